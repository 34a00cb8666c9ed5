# A disk with two partitions, by sgdisk.
# Run it in an empty folder, and bring back the images.
set -e
id=11111111-2222-3333-4444-55555555555
truncate -s 128k disk.img
sgdisk -a 1 -U ${id}0 -n 1:40:99 -u 1:${id}1 -c 1:boot -n 2:100:199 -u 2:${id}2 -c 2:data disk.img
gzip -9n disk.img
