# A FAT12 and a FAT32 volume, by dosfstools and mtools.
# Run it in an empty folder, and bring back the images.
set -e
export SOURCE_DATE_EPOCH=1700000000 MTOOLS_SKIP_CHECK=1 TZ=UTC
mkdir -p tree/docs
seq 700 >tree/numbers
echo hello >"tree/docs/A long name.txt"
find tree -exec touch -d @1700000000 {} +
mkfs.fat --invariant -C -F 12 -s 1 -r 32 fat12.img 100
mcopy -s -m -i fat12.img tree/* ::
# It stays empty, since mtools takes a volume this small for FAT12.
mkfs.fat --invariant -C -F 32 -s 1 fat32.img 200
gzip -9n fat12.img fat32.img
