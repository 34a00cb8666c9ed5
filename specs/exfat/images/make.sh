# An exFAT volume with clusters of 512 bytes, by exfatprogs and exfat-fuse.
# Run it as root in an empty folder, and bring back the image.
set -e
truncate -s 3M exfat.img
mkfs.exfat -c 512 -b 16K -L CARD exfat.img
device=$(losetup --find --show exfat.img)
mkdir top
mount.exfat-fuse "$device" top
mkdir top/docs
seq 200 >top/numbers
echo hello >"top/docs/A name in two entries.txt"
seq 201 400 >>top/numbers
umount top
sleep 1
losetup --detach "$device"
gzip -9n exfat.img
