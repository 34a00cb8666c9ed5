# A disk with a primary and two logical partitions, by sfdisk.
# Run it in an empty folder, and bring back the images.
set -e
truncate -s 128k disk.img
sfdisk disk.img <<END
label-id: 0x12345678
start=8, size=40, type=83, bootable
start=64, size=160, type=5
start=72, size=40, type=c
start=128, size=64, type=82
END
gzip -9n disk.img
