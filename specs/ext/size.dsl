// A volume that is larger than its image. Patches make the two agree, and leave word of what was missing.

// A patch cannot ask for consent, and sees no later repair. It writes this into the superblock's spare bytes, for the
// constraints that can. No finished repair leaves it.
struct Memo size 24 { magic: bytes[8], cut: i64le, end: i64le, whole: bytes[24] @ 0 }
const MEMO = Memo @ address(S) + 0x3E0;
const HAS_MEMO = MEMO.magic == "REPAIRED";

// The blocks that the image lacked.
const CUT = if HAS_MEMO { MEMO.cut } else { 0 };
const CUT_END = if HAS_MEMO { MEMO.end } else { 0 };
const ROOM = image_size() / CLUSTER << CLUSTER_SHIFT;
const GIVEN_BLOCKS = if CUT > 0 { CUT } else { ROOM };

action note_cut(cut, end) {
    MEMO.magic = "REPAIRED";
    MEMO.cut = cut;
    MEMO.end = end;
    seal_superblock();
}

// That keeps all, also what the journal has of the missing blocks.
patch short_file "the image has {image_size()} bytes, but the volume has {BLOCKS * BLOCK}; if a partition was made \
    smaller, or a copy was interrupted, the rest may still be there": fits_image(S)
    mend "grow the file" likely "the superblock gives its size" { note_cut(ROOM, BLOCKS); resize(BLOCKS * BLOCK); };
