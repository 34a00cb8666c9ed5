# An archive of two files and two folders, by Info-ZIP.
# Run it in an empty folder, and bring back the images.
set -e
export TZ=UTC
mkdir -p tree/docs
seq 700 >tree/numbers
echo hello >"tree/docs/A long name.txt"
find tree -exec touch -d @1700000000 {} +
zip -q -X files.zip tree tree/numbers tree/docs tree/docs/*
