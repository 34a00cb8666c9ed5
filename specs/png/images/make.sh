# A grey ramp with a title, by Netpbm.
# Run it in an empty folder, and bring back the images.
set -e
echo 'Title A ramp of greys' >text
pgmramp -lr 24 16 | pnmtopng -force -text text >ramp.png
