# A database with a tree of two levels, overflow pages, each kind of duplicates and a free list.
load() { { printf 'VERSION=3\nformat=print\n%b\nHEADER=END\n' "$2"; cat; echo DATA=END; } | mdb_load -n -s "$1" db; }
for n in $(seq 100 129); do printf ' key %s\n %0*d\n' $n $((n % 13 ? 200 : 3000)) $n; done | load text type=btree
for n in $(seq 100 149); do printf ' key %s\n %050d\n' $((n / 145)) $n; done | load tags dupsort=1
for n in $(seq 1000 1009); do printf ' fixed\n %s\n' $n; done | load numbers 'dupsort=1\ndupfixed=1'
mv db out
