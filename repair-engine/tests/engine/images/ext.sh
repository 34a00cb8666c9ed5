id=11111111-2222-3333-4444-555555555555
ln -s big tree/link
ln tree/big tree/outer/again
for n in 1 2 3 4 5 6; do : >"tree/outer/inner/$(printf %0200d $n)"; done
format() { mke2fs -q -F -b 1024 -N 32 -U $id -E hash_seed=$id -d tree "$@"; }

format -t ext2 -O ^resize_inode -g 256 blocks.img 400k

format -t ext4 -O ^has_journal,^resize_inode,inline_data,quota extents.img 200k
debugfs -w -R "ea_set big user.long $(printf %0200d 0)" extents.img
e2fsck -fyD extents.img || [ $? = 1 ]

# A transaction waits in its journal.
format -t ext4 -O ^resize_inode journal.img 2048k
printf 'jo -c\njw -b %s tree/big\njc\n' "$(debugfs -R 'bmap big 1' journal.img)" | debugfs -w -f - journal.img
