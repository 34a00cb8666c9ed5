# The spec's own sample has every kind of page, in as few as LMDB can do with.
sh "$0/../../../../specs/lmdb/images/make.sh"
gzip -dc data.mdb.gz >lmdb.img
rm data.mdb.gz
