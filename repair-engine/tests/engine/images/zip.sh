seq 300 >tree/big
touch -d @$SOURCE_DATE_EPOCH tree/big
echo 'a comment' | zip -q -r -X -z plain.img tree
zip -q -r -X -fz wide.img tree
# In a pipe, the sizes follow the data.
zip -q -r -X - tree | cat >streamed.img
