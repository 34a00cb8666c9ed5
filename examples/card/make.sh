#!/bin/sh
# Makes card.img.gz: a camera's memory card, written by dosfstools and mtools, and then damaged.
# The photos hold filler, so that the image packs well.
set -eu
export SOURCE_DATE_EPOCH=1700000000 MTOOLS_SKIP_CHECK=1 TZ=UTC PATH="$PATH:/usr/sbin:/sbin"
here=$(pwd)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

mkfs.fat --invariant -C -F 16 -s 8 -n CAMERA card.img 24576 >/dev/null
mmd -i card.img ::DCIM ::DCIM/100TRIP ::DCIM/101PARTY ::VIDEO
add() {
    yes "$1" | head -c "$2" >file
    touch -d @1700000000 file
    mcopy -m -i card.img file "::$1"
}
for n in $(seq 1001 1120); do add "DCIM/100TRIP/IMG_$n.JPG" $((90000 + n * 7919 % 60000)); done
for n in $(seq 1121 1132); do add "DCIM/101PARTY/IMG_$n.JPG" $((90000 + n * 7919 % 60000)); done
for n in 1 2 3; do add "VIDEO/CLIP$n.MOV" $((1000000 + n * 111111)); done

zero() { dd if=/dev/zero of=card.img bs=1 seek="$1" count="$2" conv=notrunc status=none; }
entry() { grep -abo "$1" card.img | head -1 | cut -d: -f1; }
# Both tables lose the link that follows the Nth cluster of a file.
unlink() {
    first=$(mshowfat -i card.img "::$1" | sed 's/.*<\([0-9]*\).*/\1/')
    table=$(($(od -An -tu2 -j14 -N2 card.img) * 512))
    length=$(($(od -An -tu2 -j22 -N2 card.img) * 512))
    for at in $table $((table + length)); do zero $((at + 2 * (first + $2))) 2; done
}
unlink DCIM/100TRIP/IMG_1042.JPG 7
# A folder loses its entry.
zero "$(entry '101PARTY   ')" 32

gzip -9n <card.img >"$here/card.img.gz"
