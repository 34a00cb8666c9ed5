// Orphans: files that were deleted while open, or were being truncated. Finishing that work loses nothing.

const ORPHAN_FILE = if S.orphan_file and defined(first_word(S.orphan_inode))
    and exists(k in 0..2 => is_orphan_block(block_of(inode(S.orphan_inode), k)))
    { S.orphan_inode } else { 0 };
const ORPHAN_LIST = if ORPHAN_FILE != 0 { inode(ORPHAN_FILE) } else { undefined };
const ORPHAN_MAGIC = 0x0B10CA04;

fn may_be_orphan(i) =
    i in FIRST_INODE..INODES + 1 and not is_system(i) and holds(is_kind(inode(i).kind) and not is_past_mark(i));

// Each block of the orphan file is an array of inode numbers, then a magic number and a checksum.
const ORPHAN_BLOCKS = min(size_in_blocks(ORPHAN_LIST), BLOCKS) ?? 0;
fn is_orphan_block(b) = holds(word((b + 1) * BLOCK - 8) == ORPHAN_MAGIC);
view orphan_blocks() { for k in 0..ORPHAN_BLOCKS, let b = block_of(ORPHAN_LIST, k), is_orphan_block(b) => b; }

set orphans: int;
rule for may_be_orphan(S.first_orphan) => S.first_orphan in orphans;
rule for i in orphans, let next = inode(i).deleted_at, may_be_orphan(next) => next in orphans;
rule for S.orphan_present, b in orphan_blocks(), k in 0..POINTERS - 2, let i = word(b * BLOCK + 4 * k), i != 0,
    may_be_orphan(i) => i in orphans;

// A value in an inode of its own goes with the last file that uses it.
set kept_values: int;
rule for size(orphans) > 0 and size(values) > 0, i in with_attributes, inode(i).links > 0,
    (first, _, end) in lists(inode(i)), a in listed(first, end), has_value_inode(a) => a.value_inode in kept_values;
set spent_values: inodes;
rule for size(orphans) > 0, v in values, not v in kept_values, not v in named,
    inode(v).version == size(v.value_users) => v in spent_values;

stage "orphans";

// The block count is worked out afresh: the old one would call the freed blocks lost.
pending constraint orphan "{path(i)} was being deleted or truncated": for i in orphans, let n = inode(i) => false;

pending constraint orphan_value "inode {v} holds an attribute of a file that was being deleted":
    for v in spent_values => false;

pending constraint orphans_listed "the orphan file is in use": not S.orphan_present;

constraint orphan_list "the list of orphans starts at inode {S.first_orphan}, which cannot be one":
    S.first_orphan == 0 or may_be_orphan(S.first_orphan);

constraint orphan_file "the orphan file is damaged": for S.orphan_file
    => ORPHAN_FILE in live and ORPHAN_LIST.kind == Kind.Regular and JOURNAL != 0
        and all(k in 0..ORPHAN_BLOCKS => defined(block_of(ORPHAN_LIST, k))) and ORPHAN_BLOCKS > 0;

constraint orphan_block "block {k} of the orphan file is damaged":
    for not S.orphan_present, k in 0..ORPHAN_BLOCKS, let b = block_of(ORPHAN_LIST, k), defined(b)
    => is_orphan_block(b) and is_zero(span(b * BLOCK, BLOCK - 8));

external orphan_checksum "a block of the orphan file has the wrong checksum": for CHECKSUMS, b in orphan_blocks()
    => word((b + 1) * BLOCK - 4) = crc32c(inode_seed(ORPHAN_FILE, ORPHAN_LIST), le64(b), span(b * BLOCK, BLOCK - 8));
// The kernel does not read it, but e2fsck asks about it.
note external unused_orphan_checksum "a block of the orphan file has a checksum, though the volume keeps none":
    for not CHECKSUMS, b in orphan_blocks() => word((b + 1) * BLOCK - 4) = 0;
external orphan_inode "the superblock names an orphan file, but lacks that feature":
    for not S.orphan_file => S.orphan_inode = 0;
