mkfs.fat --invariant -C -F 12 -s 1 -r 32 -n SMALL 12.img 100
mcopy -s -m -i 12.img tree/* ::
# It stays empty, since mtools takes a volume this small for FAT12.
mkfs.fat --invariant -C -F 32 -s 1 -n WIDE 32.img 200
