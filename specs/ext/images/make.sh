# An ext2 and an ext4 volume, by e2fsprogs.
# Run it in an empty folder, and bring back the images.
set -e
export E2FSPROGS_FAKE_TIME=1700000000
mkdir -p tree/docs
seq 700 >tree/numbers
echo hello >"tree/docs/A long name.txt"
find tree -exec touch -d @1700000000 {} +
id=11111111-2222-3333-4444-555555555555
format() { mke2fs -q -F -b 1024 -N 32 -U $id -E hash_seed=$id -d tree "$@"; }
format -t ext2 -O ^resize_inode ext2.img 128k
format -t ext4 -O ^has_journal,^resize_inode,metadata_csum ext4.img 128k
gzip -9n ext2.img ext4.img
