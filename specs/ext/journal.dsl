// The journal. Nothing can be judged until what it has committed is laid over the image.

struct Header size 12 { magic: u32be, kind: u32be, transaction: u32be }
enum Logged { Descriptor = 1, Commit, OldSuper, Super, Revoke }
const LOG_MAGIC = 0xC03B3998;
const SHORTEST_LOG = 1024;

struct Journal size 1024 {
    header: Header,
    block_size: u32be,
    blocks: u32be,
    first: u32be,
    transaction: u32be,
    start: u32be,           // 0 if the log is empty
    error: u32be,
    compatible: u32be,
    incompatible: u32be,
    read_only: u32be,
    uuid: bytes[16],
    users: u32be,
    checksum_type: u8 @ 0x50,
    fast_blocks: u32be @ 0x54,
    checksum: u32be @ 0xFC,
    whole: bytes[1024] @ 0,
}

// The flags are in the same place in both layouts.
struct Tag size 8 {
    block_low: u32be,
    short_sum: u16be,
    flags: u16be,
    is_escaped: flag(flags, 0),
    has_no_uuid: flag(flags, 1),
    is_last: flag(flags, 3),
    block_high: u32be,
    long_sum: u32be,
}

require "the volume has an external journal, which the ext spec does not cover; use `e2fsck -j JOURNAL`":
    not S.has_journal or S.journal_inode != 0 or is_zero(S.journal_uuid);

// The first word of a file that the superblock names. A wrong number must not make a user's file the volume's.
fn first_word(i) = if i in FIRST_INODE..INODES + 1 { word(block_of(inode(i), 0) * BLOCK) } else { undefined };

const JOURNAL = if not S.has_journal { 0 } else if holds(first_word(S.journal_inode) == 0x98393BC0) { S.journal_inode }
    else { 8 };
const LOG = if JOURNAL != 0 { inode(JOURNAL) } else { undefined };
fn log_at(k) = block_of(LOG, k) * BLOCK;
const J = Journal @ log_at(0);

// If its superblock is gone, a journal has the features that the kernel would give it.
const LOG_FEATURES = if not is_log_head(address(J)) { 0x10 * int(CHECKSUMS) + 0x02 * int(WIDE) }
    else if J.header.kind == Logged.Super { J.incompatible } else { 0 };
const LONG_TAGS = LOG_FEATURES & 0x10 != 0;
const LOG_SUMS = LOG_FEATURES & 0x18 != 0;
const WIDE_TAGS = LOG_FEATURES & 0x02 != 0;
const WHOLE_SUMS = J.header.kind == Logged.Super and J.compatible & 1 != 0;
const TAG = if LONG_TAGS { 16 } else { 8 + 2 * int(LOG_SUMS) + 4 * int(WIDE_TAGS) };
const FAST_BLOCKS = if LOG_FEATURES & 0x20 == 0 { 0 } else if J.fast_blocks == 0 { 256 } else { J.fast_blocks };
const RING = J.blocks - FAST_BLOCKS - J.first;
const LOG_SEED = crc32c(U32, J.uuid);

fn sum_around(seed, at, n, hole) = crc32c(seed, span(at, hole), le32(0), span(at + hole + 4, n - hole - 4));
fn journal_checksum() = sum_around(U32, address(J), 1024, 0xFC);

const JOURNAL_READS = holds(J.header.magic == LOG_MAGIC and J.header.kind in [Logged.OldSuper, Logged.Super]
    and J.block_size == BLOCK and J.blocks in 1024..LOG.size / BLOCK + 1 and J.first in 1..J.blocks - FAST_BLOCKS
    and (J.start == 0 or J.start - J.first in 0..RING) and (J.header.kind == Logged.OldSuper or J.users <= 1)
    and (not LOG_SUMS or LOG_FEATURES & 0x18 != 0x18 and not WHOLE_SUMS and J.checksum_type == 4));
const JOURNAL_IS_SOUND = JOURNAL_READS and (not LOG_SUMS or J.checksum == journal_checksum());

action seal_journal() { if LOG_SUMS { J.checksum = journal_checksum(); } }

fn is_log_head(at) = holds((Header @ at).magic == LOG_MAGIC);

const LOG_IS_FILE = holds(LOG.kind == Regular and LOG.links > 0 and LOG.size >= SHORTEST_LOG * BLOCK);
const SPARE_LOG = Inode @ address(S.journal_map) - 0x28;
const SPARE_HAS_TREE = root_node(SPARE_LOG).magic == NODE_MAGIC;
fn spare_log_at(k) =
    BLOCK * if SPARE_HAS_TREE { mapped_by_extents(SPARE_LOG, k) } else { word(slot_for(SPARE_LOG, k)) };

// If the journal's first block is gone too, the others show where it lies.
patch journal_map "the journal's inode does not lead to the journal":
    for JOURNAL != 0 and not (LOG_IS_FILE and is_log_head(address(J)))
    => not exists(k in 0..(if LOG_IS_FILE and not is_junk(LOG) { 1 } else { min(S.journal_size_low / BLOCK, BLOCKS) })
        => is_log_head(spare_log_at(k)))
    mend "restore it from the copy in the superblock" likely "that leads to a journal" {
        new_inode(JOURNAL, 0x8180);
        LOG.map = S.journal_map;
        LOG.has_extents = SPARE_HAS_TREE;
        LOG.size = S.journal_size_high << 32 | S.journal_size_low;
    };

patch journal_checksum "the journal's superblock has the wrong checksum": not JOURNAL_READS or JOURNAL_IS_SOUND
    mend "undo the damage that it shows" { solve(J.checksum == journal_checksum()); }
    mend "rewrite it" likely "the log is empty" { need(J.start == 0 and not S.needs_recovery); seal_journal(); }
    mend "rewrite it" guess "it may be wrong about where the log starts" { seal_journal(); };

require "the journal has features that the ext spec does not cover: incompat {feature(LOG_FEATURES, 0x3F)}, \
    ro_compat 0x{J.read_only:X}; use a recent e2fsck":
    not JOURNAL_IS_SOUND or J.header.kind == Logged.OldSuper or LOG_FEATURES & ~0x3F == 0 and J.read_only == 0;

// The log. A place in it is a count of blocks from its start, with a count of transactions in the low half.

fn logged_at(position) = log_at(J.first + (J.start - J.first + position) % RING);
fn header_at(place) = Header @ logged_at(place >> 32);

// A tag's offset in its block, with its number in the low bits.
view tags(at) {
    for t in steps(p in 12 << 16..(BLOCK - 4 * int(LOG_SUMS) - TAG + 1) << 16 => {
        let tag = Tag @ at + (p >> 16);
        if tag.is_last { undefined } else { p + ((TAG + (if tag.has_no_uuid { 0 } else { 16 })) << 16) + 1 }
    }) => (Tag @ at + (t >> 16), t & 0xFFFF);
}

fn is_logged(place) = holds({
    let h = header_at(place);
    let hole = if h.kind == Logged.Commit { 16 } else { BLOCK - 4 };
    h.magic == LOG_MAGIC and h.transaction == (J.transaction + place) & U32
        and h.kind in [Logged.Descriptor, Logged.Commit, Logged.Revoke]
        and (not LOG_SUMS or (u32be @ address(h) + hole) == sum_around(LOG_SEED, address(h), BLOCK, hole))
});

// The last step is the first block that is not part of the log.
view log_steps() {
    for place in steps(p in 0..RING << 32 => {
        let h = header_at(p);
        if not is_logged(p) { undefined }
        else if h.kind == Logged.Descriptor { p + ((1 + count((_, _) in tags(address(h)))) << 32) }
        else { p + (1 << 32) + int(h.kind == Logged.Commit) }
    }) => place;
}
view log() { for place in log_steps(), is_logged(place) => (place >> 32, place & U32, header_at(place)); }

// The oldest kind of checksum covers a whole transaction, less its revoke blocks.
fn is_torn(position, transaction, commit: Header) = WHOLE_SUMS and (u8 @ address(commit) + 12) == 1
    and (u32be @ address(commit) + 16) != fold(sum =
        U32, p in min((at, t, _) in log(), t == transaction => at)..position => {
        let h = Header @ logged_at(p);
        if h.magic == LOG_MAGIC and h.kind == Logged.Revoke { sum } else { crc32_msb(sum, span(address(h), BLOCK)) }
    });

const HAS_LOG = JOURNAL_IS_SOUND and J.start != 0;
const COMMITTED = if not HAS_LOG { 0 } else {
    min((at, t, h) in log(), h.kind == Logged.Commit, holds(is_torn(at, t, h)) => t)
        ?? count((_, _, h) in log(), h.kind == Logged.Commit)
};

relation revoked(block: int, transaction: int);     // a block, and the transaction up to which its copies are void
rule for HAS_LOG, (_, t, h) in log(), t < COMMITTED, h.kind == Logged.Revoke, let width = 4 << int(WIDE_TAGS),
    k in 0..(min(u32be @ address(h) + 12, BLOCK) - 16) / width, let at = address(h) + 16 + k * width
    => (if WIDE_TAGS { i64be @ at } else { u32be @ at }, t) in revoked;

fn target_of(tag: Tag) = tag.block_low | (if WIDE_TAGS { tag.block_high << 32 } else { 0 });

// A transaction may grow the volume, and then holds a copy of the superblock that says so.
const GROWN = if not HAS_LOG { undefined } else {
    max((position, t, h) in log(), t < COMMITTED, h.kind == Logged.Descriptor, (tag, k) in tags(address(h)),
        target_of(tag) == super_block(0), let copy = Super @ logged_at(position + 1 + k) + 1024 % BLOCK,
        holds(has_geometry(copy)) => blocks_in(copy))
};
// A resize logs the blocks of new groups first. If it got no further, they are not the volume's, and stay as they are.
// Those that the image lacks are cut off later.
const LOGGED_END = max(BLOCKS, GROWN ?? 0);
fn is_outside(b) = b in LOGGED_END..image_size() / BLOCK or b in image_size() / BLOCK..LOGGED_END;

view copies() {
    for (position, t, h) in log(), t < COMMITTED, h.kind == Logged.Descriptor, (tag, k) in tags(address(h)),
        let target = target_of(tag), not exists((target, later) in revoked, later >= t), not is_outside(target),
        let source = logged_at(position + 1 + k)
    => (target, source, tag.is_escaped, target in 0..image_size() / BLOCK and defined(source) and (not LOG_SUMS or {
        let sum = crc32c(LOG_SEED, span(address(h) + 8, 4), span(source, BLOCK));
        if LONG_TAGS { sum == tag.long_sum } else { sum & 0xFFFF == tag.short_sum }
    }));
}

action close_log() {
    J.transaction = (FAST_TRANSACTION + 1) & U32;
    J.start = 0;
    S.needs_recovery = false;
}

// Fast commits belong to the transaction that follows, so the log stays open for them.
action replay() {
    for (target, source, is_escaped, is_intact) in copies(), is_intact {
        block(target) = span(source, BLOCK);
        if is_escaped { (u32be @ target * BLOCK) = LOG_MAGIC; }
    }
    if HAS_MEMO { note_cut(CUT, CUT_END); }
    if HAS_FAST_COMMITS {
        let replayed = max((at, t, _) in log(), t < COMMITTED => at + 1) ?? 0;
        J.start = J.first + (J.start - J.first + replayed) % RING;
        J.transaction = FAST_TRANSACTION;
        S.needs_recovery = true;
    } else {
        close_log();
    }
    seal_journal();
    seal_superblock();
}

// A crash can tear only the last transaction. A commit behind the one that ends the log shows damage.
fn is_cut_short() = exists((_, t, h) in log(), t > COMMITTED, h.kind == Logged.Commit)
    or exists(end in log_steps(), not is_logged(end) => holds(logged_at(end >> 32) / BLOCK >= GIVEN_BLOCKS))
    or LOG_SUMS and exists(end in log_steps(), not is_logged(end),
        holds(header_at(end).transaction == (J.transaction + end) & U32),
        position in end >> 32..RING, let place = position << 32 | COMMITTED + 1, is_logged(place)
        => header_at(place).kind == Logged.Commit);

// A patch cannot ask for consent, so it leaves this mark for a constraint that does.
const WRITES_LOST = 0x4C4F5354;

patch journal_copies "the journal holds damaged transactions":
    for HAS_LOG and S.needs_recovery => all((_, _, _, is_intact) in copies() => is_intact) and not is_cut_short()
    mend "replay what is sound" likely "those transactions were committed"
    { replay(); J.error = WRITES_LOST; seal_journal(); };

pending patch journal_replay "the journal holds {COMMITTED} transactions that are not yet written":
    not (HAS_LOG and S.needs_recovery) or AWAITS_FAST_COMMITS
    mend "replay them" likely "they were committed" { replay(); };

// What follows is about the volume after the replay, whose superblock may be another.

patch replayed_superblock "the superblock is damaged after the journal's replay": is_sound(S) and not is_outvoted()
    mend "restore it from a backup, and keep its state" likely "the backup is sound" { restore_layout(); };

require "the journal holds a damaged superblock, and there is no sound backup; mount the volume with `-o ro,noload` \
    and copy the files off": S.magic == MAGIC and has_geometry(S);

patch descriptor_places "the descriptor of group {g} disagrees with its backup about where the bitmaps and inodes are":
    for g in groups => not is_misplaced(g)
    mend "follow the backup" likely "these places never change" { take_places(descriptor(g), best_spare(g)); };

pending external recovery_flag "the volume is marked as needing recovery":
    for not AWAITS_FAST_COMMITS => S.needs_recovery = false;
pending external journal_error "the kernel has noted an error in the journal":
    for JOURNAL_IS_SOUND, J.error != WRITES_LOST => J.error = 0;
external journal_seal "the journal's superblock has the wrong checksum": for JOURNAL_READS, LOG_SUMS
    => J.checksum = journal_checksum();
external journal_number "the superblock names the wrong inode for the journal": S.journal_inode = JOURNAL;
external journal_uuid "the superblock names an external journal that it does not have":
    S.journal_uuid = "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0";

constraint fast_room
    "the journal keeps {J.fast_blocks} of its {J.blocks} blocks for fast commits, which leaves too few":
    for JOURNAL_IS_SOUND and S.fast_commit and J.start == 0 => J.blocks - J.fast_blocks >= SHORTEST_LOG;

fn has_whole_journal() = holds(LOG.kind == Regular and JOURNAL in live and LOG.size in 1024 * BLOCK..1 << 42
    and sum((logical, _, n, _, _) in runs(JOURNAL, LOG), logical < LOG.size / BLOCK => n) >= LOG.size / BLOCK);
