// Inodes: which are in use, what they are, and their fields.

enum Kind { Fifo = 1, Character, Directory = 4, Block = 6, Regular = 8, Link = 10, Socket = 12 }

struct Inode size 128 {
    mode: u16le,
    kind: bits(mode, 12, 4) enum Kind,
    user_low: u16le,
    size_low: u32le,
    accessed_at: u32le,
    changed_at: u32le,
    modified_at: u32le,
    deleted_at: u32le,      // of an orphan: the next orphan
    group_low: u16le,
    links: u16le,
    sectors_low: u32le,
    flags: u32le,
    is_encrypted: flag(flags, 11),
    is_indexed: flag(flags, 12),
    is_imagic: flag(flags, 13),
    counts_blocks: flag(flags, 18),
    has_extents: flag(flags, 19),
    has_verity: flag(flags, 20),
    is_value: flag(flags, 21),
    is_inline: flag(flags, 28),
    is_casefolded: flag(flags, 30),
    version: u32le,
    map: bytes[60],         // pointers, the root of an extent tree, a short link's target, or inline data
    generation: u32le,
    attributes_low: u32le,
    size_high: u32le,
    fragment: u32le,
    sectors_high: u16le,
    attributes_high: u16le,
    user_high: u16le,
    group_high: u16le,
    sum_low: u16le,

    // Only in inodes of more than 128 bytes, and as far as `extra_size` says.
    extra_size: u16le @ 0x80,
    sum_high: u16le,
    project: u32le @ 0x9C,

    size: join(size_low, size_high),
    sectors: join(sectors_low, sectors_high if HUGE_FILES),
    attributes: join(attributes_low, attributes_high if WIDE),
    user: join(user_low, user_high),
    group: join(group_low, group_high),
    sum: join(sum_low, sum_high),
}

const HUGE_FILES = S.huge_file;
const ROOT = 2;

fn group_of(i) = (i - 1) / GROUP_INODES;
fn inode_in(g, k) = Inode @ int(descriptor(g).table) * BLOCK + k * INODE_SIZE;
fn inode(i) = inode_in(group_of(i), (i - 1) % GROUP_INODES);

view stored_inodes() {
    for g in groups, has_table(g), let table = int(descriptor(g).table) * BLOCK, k in 0..below_mark(g)
    => (g * GROUP_INODES + k + 1, Inode @ table + k * INODE_SIZE);
}

fn is_kind(kind) = 0x1556 >> kind & 1 == 1;
fn is_device(n: Inode) = 0x1046 >> n.kind & 1 == 1;     // or a pipe, or a socket
fn is_short_link(n: Inode) = n.kind == Link and n.size < 60;
fn has_map(n: Inode) = not (is_device(n) or n.is_inline or is_short_link(n));

// Damage to a few bytes spoils one or two of these; random bytes spoil nearly all.
fn is_junk(n: Inode) = int(not is_kind(n.kind)) + int(n.fragment != 0) + int(n.flags & 0x8D000700 != 0)
    + int(n.deleted_at != 0 and n.links != 0) + int(n.attributes_low >= BLOCKS) + int(n.size_high >= 1 << 16)
    + int(n.sectors_low > BLOCKS * (BLOCK / 512)) + int(n.sectors_high | n.attributes_high >= 256) >= 4;

fn is_alive(i, n: Inode) = is_kind(n.kind) and n.links > 0 and n.deleted_at == 0 and not is_junk(n)
    and (not CHECKSUMS or inode_error(i, n) == 0);
fn seems_live(i) = holds(is_alive(i, inode(i)));

// The volume's own files have no names.
fn is_system(i) = i < FIRST_INODE and i != ROOT or i == ORPHAN_FILE or i == PROJECT_QUOTA
    or i == USER_QUOTA or i == GROUP_QUOTA;

fn is_used(i, n: Inode) =
    if i >= FIRST_INODE or i == ROOT { n.links > 0 or i in orphans }
    else { i == BAD_BLOCKS and is_bad_block_list(n) or n.kind == Regular and (i == BOOT_LOADER or is_role(i)) };

set live: inodes;
set taken: inodes;          // as the bitmap must say
set files: inodes;          // of any kind, which an entry may name
set directories: inodes;
set others: inodes;         // neither directories nor regular files
set regular: inodes;        // the files that are neither
set junk: inodes;
set deep: inodes;           // their maps have blocks of their own
set attributed: inodes;
set unusual: inodes;        // the others need no closer look at their flags, fields or root

// Most of an inode table has never been written.
view written_inodes() { for (i, n) in stored_inodes(), n.mode | n.links | n.deleted_at != 0 or i < FIRST_INODE
    => (i, n); }
view used_inodes() { for (i, n) in written_inodes(), is_used(i, n) and not is_junk(n) => (i, n); }

rule for (i, n) in written_inodes(), n.links > 0 and is_junk(n) => i in junk;
rule for (i, n) in used_inodes() => i in live;
rule for (i, n) in used_inodes() => i in taken;
rule for i in 1..FIRST_INODE => i in taken;
rule for (i, n) in used_inodes(), n.links > 0 and not is_system(i) => i in files;
rule for (i, n) in used_inodes(), n.kind == Directory and n.links > 0 and not is_system(i) => i in directories;
rule for (i, n) in used_inodes(), n.kind != Directory and n.kind != Regular => i in others;
rule for (i, n) in used_inodes(), n.kind == Regular and n.links > 0 and not is_system(i) => i in regular;
rule for (i, n) in used_inodes(), is_deep(n) => i in deep;
rule for (i, n) in used_inodes(), n.attributes != 0 => i in attributed;

fn has_odd_flag(n: Inode) = n.is_inline or n.is_encrypted or n.is_casefolded or n.is_indexed or n.is_imagic
    or n.is_value;
fn has_odd_field(n: Inode) = n.fragment | n.sectors_high | n.attributes_high != 0
    or INODE_SIZE > 128 and not is_extra_size(n.extra_size);
fn has_odd_root(n: Inode) = if n.has_extents { not (EXTENTS and has_tree(n)) or root_node(n).depth > 0 }
    else { has_root(n) };
rule for (i, n) in used_inodes(), has_odd_flag(n) or has_odd_field(n) or has_odd_root(n) => i in unusual;

action wipe(n: Inode) { fill(span(address(n), INODE_SIZE), 0); }

action empty_map(n: Inode) {
    fill(n.map, 0);
    n.is_inline = false;
    n.has_extents = S.extents;
    if S.extents { start_node(root_node(n), 4, 0); }
}

action reach_inode(i) {
    if is_past_mark(i) {
        for j in first_inode_of(group_of(i)) + below_mark(group_of(i))..i { wipe(inode(j)); }
        move_mark(group_of(i), (i - 1) % GROUP_INODES + 1);
    }
}

action new_inode(i, mode) {
    let n = inode(i);
    reach_inode(i);
    wipe(n);
    n.mode = mode;
    n.links = 1;
    n.accessed_at = NOW;
    n.changed_at = NOW;
    n.modified_at = NOW;
    if INODE_SIZE > 128 { n.extra_size = 32; }
    empty_map(n);
}

// What an inode is. A wrong kind would have a file's data repaired as entries, or a directory's children
// orphaned, so its contents and its entry are asked first.

fn has_own_dot(i, n: Inode) = holds(not n.is_inline and is_own_dot(i, block_of(n, 0) * BLOCK));
fn has_no_blocks(n: Inode) = n.sectors == 0 or n.attributes != 0 and n.sectors == CLUSTER / 512;

fn could_be(i, n: Inode, kind) = holds(
    if kind == Kind.Directory
    { has_own_dot(i, n) or n.is_inline and word(address(n.map)) in directories and n.links > 1 }
    else if kind == Kind.Regular
    { not has_own_dot(i, n) and (n.is_inline or has_root(n) or not has_no_blocks(n) or is_zero(n.map)) }
    else if kind == Kind.Link { link_length(n) == n.size and n.size > 0 }
    else { is_kind(kind) and n.size == 0 and has_no_blocks(n) and not n.has_extents });

fn is_erased(i) = holds(i in FIRST_INODE..INODES + 1 and not i in taken and has_table(group_of(i))
    and (is_past_mark(i) or inode(i).mode | inode(i).links | inode(i).deleted_at == 0));

relation dead_names(inode: int, kind: int);
rule for (_, e) in entries(), not is_plain_entry(e), not e.inode in files, e.inode in inodes
    => (e.inode, e.kind) in dead_names;
set missed: inodes;                // erased, though an entry or the bitmap says that they were in use
rule for (i, _) in dead_names, is_erased(i) => i in missed;
rule for size(strays) > 0, i in inodes, not i in taken, is_inode_marked(i), is_erased(i) => i in missed;

stage "logged inodes";

constraint logged_inode "{path(i)} has lost its inode, but the journal has a copy":
    for size(old_copies) > 0, i in inodes, i in missed or i in junk or i in effaced, let old = logged_inode(i)
    => not holds(is_alive(i, old) and (not has_map(old) or has_no_blocks(old) or may_be_current(block_of(old, 0))));

// If the journal has lost the later copies, this one may be of a file that was deleted since. Its blocks are then free.
fn may_be_current(b) =
    not cluster_of(b) in claimed and (is_marked(b) or not has_whole_block_bitmap((b - FIRST_BLOCK) / GROUP_BLOCKS));

stage "inodes in use";

constraint junk_inode "{path(i)} is overwritten with junk": for i in junk => false;

constraint unlinked_file "{entry_path(d, e)} is not deleted, but has a link count of zero":
    for (d, e) in entries(), not is_plain_entry(e), not e.inode in files, e.inode in FIRST_INODE..INODES + 1,
        not e.inode in live, let n = inode(e.inode)
    => not holds(not is_past_mark(e.inode) and n.links == 0 and n.deleted_at == 0 and is_kind(n.kind)
        and not is_junk(n));

// A directory's first block names its inode, and so outlives it.
constraint lost_directory "{path(d)} has lost its inode, but its entries are still there":
    for b in strays, let d = word(b * BLOCK), d == ROOT or d in FIRST_INODE..INODES + 1,
        not d in live and not d in junk,
        holds(is_own_dot(d, b * BLOCK) and not is_past_mark(d) and inode(d).links == 0 and inode(d).mode == 0)
    => not (d == ROOT or d in named or exists(e in tiled(b * BLOCK, (b + 1) * BLOCK) => e.inode in unnamed));

stage "kinds";

constraint named_kind "{entry_path(d, e)} is not what its inode's mode says":
    for (d, e) in entries(), not is_plain_entry(e), e.inode in files, e.kind != entry_kind(e.inode), e.kind in 1..8,
        let n = inode(e.inode), let kind = KINDS[e.kind]
    => could_be(e.inode, n, n.kind) and not (e.inode in stale_inodes and is_confirmed_entry(d, e))
        or not could_be(e.inode, n, kind);

constraint hidden_directory "{path(i)} holds a directory, but its mode says otherwise":
    for i in files, i in others or not i in directories and (not i in named or size(unnamed) > 0 and i in linked),
        let n = inode(i), not has_no_blocks(n),
        not i in values
    => not has_own_dot(i, n);

constraint false_directory "{path(d)} is marked as a directory, but holds a file's data":
    for d in directories, let n = inode(d), n.links == 1, n.kind == Directory, n.size % BLOCK != 0, not n.is_inline,
        d != ROOT => has_own_dot(d, n);

constraint unknown_kind "{path(i)} has an impossible mode":
    for i in others, i != BAD_BLOCKS, let n = inode(i)
    => is_kind(n.kind) and not (is_device(n) and n.size > 0 and not has_no_blocks(n));

// Flags that say how the map is to be read

stage "flags";

constraint extra_size "{path(i)} has an impossible size of extra fields":
    for INODE_SIZE > 128, i in unusual, let n = inode(i) => is_extra_size(n.extra_size);

constraint inline_flag "{path(i)} is marked as holding its data inline, but cannot":
    for i in unusual, let n = inode(i), n.is_inline
    => S.inline_data and defined(inline_rest(n)) and not is_device(n) and not n.has_extents;

constraint hidden_inline "{path(i)} holds its data inline, but is not marked so":
    for S.inline_data, i in with_attributes, let n = inode(i), has_pointers(n), has_no_blocks(n), not has_root(n),
        not is_zero(n.map)
    => not defined(inline_rest(n));

// Two block numbers can spell the header of a tree.
fn has_sound_pointers(i, n: Inode) = not n.has_extents and not i in miscounted
    and all(k in 0..15, let b = pointer(n, k), b != 0
        => is_usable(b) and is_marked(b) and not cluster_of(b) in contested);

constraint extents_flag "{path(i)} has an extent tree, but it or the volume is not marked so":
    for i in unusual, let n = inode(i), not (n.has_extents and EXTENTS), has_map(n), i != BAD_BLOCKS
    => not has_root(n) or has_sound_pointers(i, n);

constraint false_extents "{path(i)} is marked as having an extent tree, but has none":
    for i in unusual, let n = inode(i), n.has_extents, not (has_map(n) and has_root(n)), not n.is_inline
    => has_map(n) and EXTENTS and (not has_only_pointers(n) or has_headless_root(n)) or n.kind == Link and has_root(n);

constraint missing_policy "{path(i)} is marked as encrypted, but has no encryption policy":
    for i in unusual, let n = inode(i), n.is_encrypted => defined(policy(i, n));

constraint casefold_flag "{path(i)} is marked as ignoring case, but cannot":
    for i in unusual, let n = inode(i), n.is_casefolded => S.casefold and n.kind == Directory;

constraint index_flag "{path(i)} is marked as having a hash index, but cannot":
    for i in unusual, let n = inode(i), n.is_indexed => S.dir_index and n.kind == Directory and not n.is_inline;

// Symbolic links

fn target_length(n: Inode, target: bytes) = {
    let length = if n.is_encrypted { 2 + (u16le @ address(target)) } else { text_length(target) };
    if length < len(target) { length } else { undefined }
};
fn link_length(n: Inode) =
    if n.is_inline { 60 + inline_rest(n).value_size }
    else if n.size < 60 and not has_root(n) and (has_no_blocks(n) or not holds(block_of(n, 0) in strays))
    { target_length(n, n.map) }
    else if n.size >= 60 and is_block(block_of(n, 0)) { target_length(n, block(block_of(n, 0))) }
    else { undefined };

stage "links";

constraint link_target "the link {path(i)} has a size of {n.size}, which is not the length of its target":
    for i in others, let n = inode(i), n.kind == Link => holds(n.size > 0 and link_length(n) == n.size);

// Fields with only one right value

const LOW_TIMES = S.written_at in 1..INODES or S.mounted_at in 1..INODES or S.created_at in 1..INODES;

set misdated: inodes;
rule for (i, n) in written_inodes(),
    if n.links > 0 { n.deleted_at != 0 }
    else { n.deleted_at == 0 and n.mode != 0 and i >= FIRST_INODE or n.deleted_at in 1..INODES and not LOW_TIMES },
    not i in orphans => i in misdated;

external deletion_time "{path(i)} has the wrong time of deletion":
    for i in misdated, let n = inode(i) => n.deleted_at = if n.links > 0 or i < FIRST_INODE { 0 } else { NOW };
external fragment "{path(i)} has a fragment address": for i in unusual, let n = inode(i) => n.fragment = 0;
external sectors_high "{path(i)} has a block count that needs the huge_file feature":
    for not HUGE_FILES, i in unusual, let n = inode(i) => n.sectors_high = 0;
external attributes_high "{path(i)} has an attribute block that needs the 64bit feature":
    for not WIDE, i in unusual, let n = inode(i) => n.attributes_high = 0;
external imagic_flag "{path(i)} has the imagic flag, but the volume lacks that feature":
    for not S.imagic_inodes, i in unusual, let n = inode(i) => n.is_imagic = false;
external device_flags "{path(i)} is not a file or directory, but is immutable or append-only":
    for i in others, let n = inode(i) => n.flags = n.flags & ~0x30;
external device_size "{path(i)} is a device, pipe or socket, but has a size":
    for i in others, let n = inode(i), is_device(n) => n.size = 0;
external large_file "{path(i)} needs the large_file feature":
    for not S.large_file, i in live, let n = inode(i), n.size >= 1 << 31, n.kind == Regular => S.large_file = true;
external large_reserved "reserved inode {i} needs the large_file feature":
    for not S.large_file, i in 1..FIRST_INODE, let n = inode(i), n.size >= 1 << 31, n.kind == Regular, n.links > 0
    => S.large_file = true;

// What a wrong mode, flag or pointer makes a file seem to hold was never the user's.
fn data_size(n: Inode) =
    if is_device(n) or n.size >= 1 << 48 { 0 } else if n.kind == Link { link_length(n) ?? 0 } else { int(n.size) };

asset "{path(i)}": for i in files, not i in spent_values, not i in fast_inodes, let n = inode(i), n.kind != Directory,
    not (n.links > 1 and n.size % BLOCK == 0 and has_own_dot(i, n))
    => size data_size(n)
    holds for n.has_extents or not has_root(n), (logical, start, length, _, _) in runs(i, n), logical * BLOCK < n.size,
        is_marked(start),
        is_usable(start), size(overlaid) == 0
            or not exists(c in cluster_of(start)..cluster_after(start, length), c in overlaid)
    => span(start * BLOCK, min(length, ceil_div(int(n.size), BLOCK) - logical) * BLOCK);
