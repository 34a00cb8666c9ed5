# A database with a tree of two levels, a value in overflow pages, duplicates and a free list, by lmdb-utils.
# Run it in an empty folder, and bring back the image.
set -e
load() {
    { printf 'VERSION=3\nformat=print\n%b\nHEADER=END\n' "$2"; cat; echo DATA=END; } | mdb_load -n -s "$1" data.mdb
}
for n in $(seq 100 159); do printf ' key %s\n %0100d\n' $n $n; done | load text type=btree
printf ' large\n %05000d\n' 1 | load text type=btree
for n in 1 2 3; do printf ' few\n value %s\n' $n; done | load tags dupsort=1
for n in $(seq 100 149); do printf ' many\n %050d\n' $n; done | load tags dupsort=1
for n in $(seq 1000 1009); do printf ' fixed\n %s\n' $n; done | load numbers 'dupsort=1\ndupfixed=1'
rm data.mdb-lock
gzip -9n data.mdb
