// Fast commits: what was synced since the journal's last transaction, as records of names, inodes and ranges.
// The volume is consistent without them, so a check judges it so, and a fix applies them as pending work.

enum Change { AddRange = 1, DeleteRange, Create, Link, Unlink, Inode, Pad, Tail, Head }

struct Record size 4 + length { change: u16le enum Change, length: u16le }
struct HeadRecord: Record when change == Head and length == 8 { features: u32le, transaction: u32le }
struct TailRecord: Record when change == Tail and length >= 8 { transaction: u32le, checksum: u32le }
struct AddRecord: Record when change == AddRange and length == 16 { inode: u32le, extent: Extent }
struct DeleteRecord: Record when change == DeleteRange and length == 12 { inode: u32le, logical: u32le, blocks: u32le }
struct NameRecord: Record when change in [Change.Create, Change.Link, Change.Unlink] and length in 9..264
    { parent: u32le, inode: u32le, name: bytes[length - 8] }
struct InodeRecord: Record when change == Change.Inode and length - 4 in 128..INODE_SIZE + 1
    { inode: u32le, whole: bytes[length - 4], copy = Inode @ address(whole) }

// They fill the end of the journal. Each starts a block, and a tail ends it.

const FAST_TRANSACTION = (J.transaction + COMMITTED) & U32;
fn fast_at(k) = log_at(J.blocks - FAST_BLOCKS + 1 + k);
const FAST_HEAD = if HAS_LOG and FAST_BLOCKS > 1 { HeadRecord(Record @ fast_at(0)) } else { undefined };

// The last one is a tail, fills the block, or is broken.
fn is_inner(r: Record) =
    r in HeadRecord or r in AddRecord or r in DeleteRecord or r in NameRecord or r in InodeRecord or r.change == Pad;
view records_in(at) {
    for p in steps(q in at..at + BLOCK - 3 => if is_inner(Record @ q) { q + len(Record @ q) } else { undefined }),
        let r = Record @ p => r;
}
fn last_record(k) = max(r in records_in(fast_at(k)) => r);
fn has_tail(k) = holds(TailRecord(last_record(k)).transaction == FAST_TRANSACTION);
fn summed_bytes(k) = { let r = last_record(k); address(r) - fast_at(k) + (if r in TailRecord { 8 } else { len(r) }) };
fn goes_on(k) = holds(is_inner(last_record(k)) and summed_bytes(k) <= BLOCK);

// The block behind the commit that starts in this one, if that is whole.
fn commit_end(start) = {
    let k = max(k in steps(j in start..FAST_BLOCKS - 1 => if goes_on(j) { j + 1 } else { undefined }) => k);
    let sum = fold(sum = 0, j in start..k + 1 => crc32c(sum, span(fast_at(j), summed_bytes(j))));
    if has_tail(k) and TailRecord(last_record(k)).checksum == sum { k + 1 } else { undefined }
};
view commit_starts() { for start in steps(k in 0..FAST_BLOCKS => commit_end(k)) => start; }

const HAS_FAST_HEAD = holds(FAST_HEAD.transaction == FAST_TRANSACTION);
const FAST_END = if HAS_FAST_HEAD { max(start in commit_starts() => start) } else { 0 };

require "the fast commits have features that the ext spec does not cover: 0x{FAST_HEAD.features:X}; mount the volume \
    once to replay them": FAST_END == 0 or FAST_HEAD.features == 0;

// A crash can tear only the last one.
const FAST_IS_CUT_SHORT = HAS_LOG and FAST_BLOCKS > 1
    and exists(k in FAST_END + 1..FAST_BLOCKS - 1, has_tail(k - 1) or not goes_on(k - 1), defined(commit_end(k)));

const HAS_FAST_COMMITS = FAST_END > 0 or FAST_IS_CUT_SHORT;
const AWAITS_FAST_COMMITS = HAS_FAST_COMMITS and COMMITTED == 0 and S.needs_recovery;

// A record, the first block of its commit, and its place in the log.
view fast_records() {
    for FAST_END > 0, commit in commit_starts(), commit < FAST_END, k in commit..commit_end(commit),
        let at = fast_at(k), r in records_in(at) => (r, commit, k * BLOCK + address(r) - at);
}

// Records are states, not steps: of each inode and each name, the last one counts.

relation fast_copies(inode: int, place: int, commit: int, record: InodeRecord);
rule for (r, commit, place) in fast_records(), r in InodeRecord
    => (InodeRecord(r).inode, place, commit, InodeRecord(r)) in fast_copies;
fn last_copy(i) =
    { let latest = max((i, place, _, _) in fast_copies => place); max((i, latest, _, r) in fast_copies => r) };

// The kernel logs a name as it was asked for, which may be in another case.
fn name_key(d, called: bytes) = fold(key = 0, b in called
    => (key ^ (if holds(inode(d).is_casefolded) { lower_case(b) } else { b })) *% 0x2545F4914F6CDD1D +% 1);

relation fast_names(parent: int, key: int, place: int, commit: int, record: NameRecord);
rule for (r, commit, place) in fast_records(), r in NameRecord, let x = NameRecord(r)
    => (x.parent, name_key(x.parent, x.name), place, commit, x) in fast_names;

// An inode, a place, a commit, and the blocks that are mapped there; or with a start of 0, that are not.
relation fast_ranges(inode: int, place: int, commit: int, logical: int, blocks: int, start: int, unwritten: int);
rule for (r, commit, place) in fast_records(), r in AddRecord, let x = AddRecord(r).extent
    => (AddRecord(r).inode, place, commit, x.logical, length(x), x.start, x.coded_length - length(x)) in fast_ranges;
rule for (r, commit, place) in fast_records(), r in DeleteRecord, let x = DeleteRecord(r)
    => (x.inode, place, commit, x.logical, x.blocks, 0, 0) in fast_ranges;

// No other repair may take these.
fn is_users(i) = i in FIRST_INODE..INODES + 1 and not is_system(i);
set fast_inodes: inodes;
rule for (.inode = i) in fast_copies, is_users(i) => i in fast_inodes;
rule for (.record) in fast_names, is_users(record.inode) => record.inode in fast_inodes;
set promised: clusters;
rule for (.blocks = n, .start) in fast_ranges, is_block(start), start + n <= BLOCKS,
    c in cluster_of(start)..cluster_after(start, n) => c in promised;

// The number of a deleted file may be given to a new one at once.
fn is_reborn(i) = holds(not i in live or last_copy(i).copy.generation != inode(i).generation) and defined(last_copy(i));
fn birth(i) = min((i, _, commit, r) in fast_copies, r.copy.generation == last_copy(i).copy.generation => commit);

// The block of a new link with a long target is not logged.
fn can_exist(i) = if not is_reborn(i) { i in live }
    else { let n = last_copy(i).copy; is_kind(n.kind) and not (n.kind == Kind.Link and has_map(n)) };

relation new_names(inode: int, record: NameRecord);
rule for (d, key, place, _, r) in fast_names, r.change != Unlink, r.inode in fast_inodes, can_exist(r.inode),
    not exists((d, key, later, _, _) in fast_names, later > place) => (r.inode, r) in new_names;

set fast_parents: int;
rule for (.parent) in fast_names => parent in fast_parents;
set old_entries: Entry;
rule for d in fast_parents, e in entries_of(d), let key = name_key(d, name(e)), exists((d, key, _, _, _) in fast_names)
    => e in old_entries;
set still_named: inodes;
rule for (.inode = i) in new_names => i in still_named;
rule for FAST_END > 0, (_, e) in entries(), e.inode in fast_inodes, not e in old_entries, not is_reborn(e.inode)
    => e.inode in still_named;

// A file that loses a name and lives on is logged in the same commit.
set unlinked: inodes;
rule for (.commit, .record) in fast_names, record.change == Unlink, let i = record.inode, i in fast_inodes,
    not exists((i, _, later, r) in fast_copies, later >= commit, r.copy.links > 0) => i in unlinked;
fn is_gone(i) = not i in still_named and (i in unlinked or is_reborn(i) or holds(last_copy(i).copy.links == 0));

// One round applies all of these, in order.
stage "fast commits";

constraint lost_fast_commits "a fast commit is damaged, and others follow it": not FAST_IS_CUT_SHORT;

pending constraint fast_blocks "fast commits allocate blocks in group {g}":
    for FAST_END > 0, g in groups
    => all(c in first_cluster(g)..first_cluster(g) + clusters_in(g), c in promised => is_marked(c << CLUSTER_SHIFT));

pending constraint fast_unlink "a fast commit removes or replaces {entry_path(d, e)}":
    for d in fast_parents, e in entries_of(d),
        e in old_entries or e.inode in fast_inodes and is_reborn(e.inode) => false;

pending constraint fast_deletion "a fast commit deletes {path(i)}": for i in fast_inodes, i in live => not is_gone(i);

pending constraint fast_inode "a fast commit writes {fast_path(i)}":
    for i in fast_inodes, not is_gone(i), let r = last_copy(i), defined(r) => false;

pending constraint fast_link "a fast commit gives inode {i} the name {r.name}": for (i, r) in new_names => false;

pending constraint fast_commits "the journal holds {count(_ in commit_starts()) - 1} fast commits":
    not HAS_FAST_COMMITS;

label fast_path(i) = if is_reborn(i) { cat("the new file ", min((i, r) in new_names => r).name) } else { path(i) };
