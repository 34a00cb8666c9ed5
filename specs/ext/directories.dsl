// Directories: blocks that records tile, and the names in them.

struct Entry size 12 {
    inode: u32le,           // 0 in an empty record
    coded_length: u16le,
    name_length: u8,
    kind: u8,
    name_start: u16le,
}

const TAIL = if CHECKSUMS { 12 } else { 0 };
const TAIL_MARK = "\0\0\0\0\x0C\0\0\xDE";
const FILETYPE = S.filetype;

// From an entry's kind to an inode's, and back.
const KINDS = "\0\x08\x04\x02\x06\x01\x0C\x0A";
const ENTRY_KINDS = "\0\x05\x03\0\x02\0\x04\0\x01\0\x07\0\x06\0\0\0";
fn entry_kind(i) = if i in directories { 2 } else if i in others { ENTRY_KINDS[inode(i).kind] } else { 1 };

// Most entries name a regular file, and say so. They need no closer look at their targets.
fn is_plain_entry(e: Entry) = e.inode in regular and e.kind == int(FILETYPE);

fn name(e: Entry) = span(address(e) + 8, e.name_length);
fn record_length(e: Entry) = if BLOCK == 65536 and (e.coded_length == 0 or e.coded_length == 65535) { 65536 }
    else { e.coded_length };
fn record_end(e: Entry) = address(e) + record_length(e);
fn room_for(name_length) = max(round_up(8 + name_length, 4), 12);

fn is_dot(e: Entry) = e.name_length == 1 and e.name_start & 0xFF == '.';
fn is_dot_dot(e: Entry) = e.name_length == 2 and e.name_start == 0x2E2E;
fn is_own_dot(i, at) = { let e = Entry @ at; e.inode == i and is_dot(e) and is_dot_dot(Entry @ record_end(e)) };

// Where names are encrypted and also ignore case, each is followed by its hash.
fn stores_hashes(d) = S.casefold and inode(d).is_encrypted and inode(d).is_casefolded;
fn used_end(d, e: Entry) =
    address(e) + room_for(e.name_length) + 8 * int(stores_hashes(d) and not is_dot(e) and not is_dot_dot(e));

fn is_record(e: Entry, end) = record_length(e) & 3 == 0 and record_length(e) >= 12
    and record_length(e) >= 8 + e.name_length
    and (record_end(e) == end or record_end(e) + 12 <= end);

// To older readers, the blocks of an index are records that hold nothing. They have no tail.
fn is_index_block(n: Inode, logical, at) =
    n.is_indexed and (logical == 0 or word(at) == 0 and record_length(Entry @ at) == BLOCK);

// A directory, an address, how many bytes the records there must cover, and the logical block; -1 if inline.
relation areas(directory: int, at: int, length: int, logical: int);
rule for d in directories, let n = inode(d), (logical, start, blocks_long, _, _) in runs(d, n), k in 0..blocks_long,
    is_usable(start + k),
    let at = (start + k) * BLOCK
    => (d, at, if CHECKSUMS and not is_index_block(n, logical + k, at) { BLOCK - TAIL }
        else { BLOCK }, logical + k) in areas;
rule for S.inline_data, d in directories, let n = inode(d), n.is_inline => (d, address(n.map) + 4, 56, -1) in areas;
rule for S.inline_data, d in directories, let n = inode(d), n.is_inline, let rest =
    inline_rest(n), holds(rest.value_size >= 12)
    => (d, inner_list(n) + rest.value_offset, rest.value_size & ~3, -1) in areas;

// The records from an address on, up to and including the first that is broken.
view tiled(at, end) {
    for p in steps(q in at..end => if is_record(Entry @ q, end) { record_end(Entry @ q) } else { undefined }), let e =
        Entry @ p => e;
}
fn is_name(e: Entry, end) = is_record(e, end) and e.inode != 0 and not is_dot(e) and not is_dot_dot(e);

view entries() { for (d, at, length, _) in areas, e in tiled(at, at + length), is_name(e, at + length) => (d, e); }
view entries_of(d) { for (d, at, length, _) in areas, e in tiled(at, at + length), is_name(e, at + length) => e; }

fn is_likely(e: Entry, end) = is_record(e, end) and (e.inode == 0 or e.inode in inodes and e.name_length > 0);
fn tiles(at, end) = holds(all(e in tiled(at, end) => is_likely(e, end)));
fn is_directory_block(d, logical, b) = if logical == 0 { holds(is_own_dot(d, b * BLOCK)) }
    else { tiles(b * BLOCK, (b + 1) * BLOCK) };

// A directory's blocks

stage "directory blocks";

fn mapped_blocks(d, n: Inode) = sum((_, _, blocks_long, _, _) in runs(d, n) => blocks_long);
fn mapped_end(d, n: Inode) = max((logical, _, blocks_long, _, _) in runs(d, n) => logical + blocks_long) ?? 0;

constraint directory_hole "{path(d)} lacks one of its blocks":
    for d in directories, let n = inode(d), not n.is_inline => mapped_blocks(d, n) == max(mapped_end(d, n), 1);

stage "directory sizes";

// A copy that names a file which is gone, or has a name, may be stale. Its entries are then judged one by one.
fn is_current_copy(d, logical, b, old) = {
    let is_index = is_index_block(inode(d), logical, old);
    let end = old + BLOCK - (if is_index { 0 } else { TAIL });
    tiles(old, end) and (logical != 0 or is_own_dot(d, old)) and (not is_index or is_index_list(old, logical))
        and (not CHECKSUMS or stored_leaf_sum(old)
            == if is_index { index_checksum(d, old, index_list(old, logical)) } else { leaf_checksum(d, old) })
        and all(e in tiled(old, end), is_name(e, end)
            => lacks_name(e.inode) and may_name(d, e.inode) and agrees(d, e, e.inode) and not is_later_name(e, b))
};

constraint logged_block "block {logical} of {path(d)} is blank, but the journal has a copy":
    for size(old_copies) > 0, (d, at, _, logical) in areas, logical >= 0, is_blank(at / BLOCK),
        let old = latest_copy(at / BLOCK)
    => not holds(is_current_copy(d, logical, at / BLOCK, old));

fn directory_size(d, n: Inode) = if n.is_inline { 60 + inline_rest(n).value_size } else { mapped_end(d, n) * BLOCK };

constraint directory_size "{path(d)} has a size of {n.size}, but holds {directory_size(d, n)} bytes":
    for d in directories, let n = inode(d) => holds(n.size == directory_size(d, n));

constraint unwritten_directory "{path(d)} has blocks that are marked as never written":
    for d in directories, let n = inode(d), n.has_extents, (_, _, blocks_long, slot, is_written) in runs(d, n)
    => is_written;

stage "indexes";

constraint broken_index "the index of {path(d)} is damaged": for d in broken_indexes => false;

// Records

// Slack holds deleted entries too, so a record counts only if its inode lacks a name.
set short_of_names: inodes;
rule for i in linked, i in files, inode(i).links > max(names_of(i), 1) => i in short_of_names;
fn lacks_name(i) = i in unnamed and inode(i).generation != RESCUED or i in short_of_names;

fn is_text(s: bytes) = not exists(b in s => b == 0 or b == '/');

stage "records";

constraint record "{path(d)} has a broken record in its block {logical}":
    for (d, at, length, logical) in areas, e in tiled(at, at + length) => is_record(e, at + length);

constraint tail "a block of {path(d)} has no place for its checksum":
    for CHECKSUMS, (d, at, length, logical) in areas, logical >= 0, length < BLOCK => span(at + length, 8) == TAIL_MARK;

stage "hidden records";

// A record in slack may end where another once began. All of the slack is searched only while few names are missing.
fn is_hidden(d, e: Entry, end) =
    holds(lacks_name(e.inode) and may_name(d, e.inode) and is_name(e, end) and e.name_length > 0
    and (tiles(address(e), end) or e.kind == entry_kind(e.inode) and is_text(name(e))));

constraint hidden_entry "a record of {path(d)} covers the entry of inode {behind.inode}":
    for size(unnamed) + size(short_of_names) > 0, (d, at, length, logical) in areas,
        not is_index_block(inode(d), logical, at), e in tiled(at, at + length),
        is_record(e, at + length), let room = (record_end(e) - used_end(d, e) - 8) / 4, room > 0,
        let behind =
            min(k in 0..(if size(unnamed) in 1..65 { room } else { 1 }), let x = Entry @ used_end(d, e) + 4 * k,
            x.inode in unnamed or k == 0, is_hidden(d, x, at + length), used_end(d, x) <= record_end(e) => x)
    => not defined(behind);

stage "dots";

fn has_dots(d, at) = holds({
    let dot = Entry @ at;
    let dot_dot = Entry @ record_end(dot);
    dot.inode != 0 and is_dot(dot) and record_length(dot) <= 24 and dot.name_start == '.'
        and dot_dot.inode != 0 and is_dot_dot(dot_dot) and byte(address(dot_dot) + 10) == 0
});

constraint dots "{path(d)} does not start with its . and .. entries": for (d, at, length, 0) in areas
    => has_dots(d, at);

stage "names";

constraint misplaced_dot "{path(d)} has a dot entry in the wrong place":
    for (d, at, length, logical) in areas, e in tiled(at, at + length), is_record(e, at + length), e.inode != 0,
        is_dot(e) or is_dot_dot(e)
    => logical == 0 and (address(e) == at or address(e) == record_end(Entry @ at));

// How many continuation bytes are due, and the range of the next; -1 after an error.
fn is_utf8(s: bytes) = fold(state = (0, 0x80, 0xBF), b in s =>
    if state[0] != 0 { (if state[0] > 0 and b in state[1]..state[2] + 1 { state[0] - 1 } else { -1 }, 0x80, 0xBF) }
    else { (if b < 0x80 { 0 } else if b in 0xC2..0xF5 { 1 + int(b >= 0xE0) + int(b >= 0xF0) } else { -1 },
        if b == 0xE0 { 0xA0 } else if b == 0xF0 { 0x90 } else { 0x80 }, if b == 0xED { 0x9F } else if b == 0xF4 { 0x8F }
        else { 0xBF }) })[0] == 0;

set encrypted: inodes;
set casefolded: inodes;
rule for d in unusual, d in directories, inode(d).is_encrypted => d in encrypted;
rule for d in unusual, d in directories, inode(d).is_casefolded and not inode(d).is_encrypted => d in casefolded;

constraint name "{entry_path(d, e)} has a name that is empty, or holds a slash or a zero byte":
    for (d, e) in entries() => if d in encrypted { e.name_length >= 16 }
    else { e.name_length > 0 and is_text(name(e)) };

constraint name_encoding "{entry_path(d, e)} has a name that is not UTF-8":
    for S.encoding_flags == 1, d in casefolded, e in entries_of(d) => is_utf8(name(e));

external entry_kind "{entry_path(d, e)} has the wrong kind in its entry":
    for (d, e) in entries(), not is_plain_entry(e), e.kind != 0, e.inode in files
    => e.kind = if FILETYPE { entry_kind(e.inode) } else { 0 };
external dot_target "the . entry of {path(d)} points elsewhere": for (d, at, _, 0) in areas, has_dots(d, at)
    => word(at) = d;
external dot_kind "a dot entry of {path(d)} has the wrong kind":
    for (d, at, _, 0) in areas, has_dots(d, at), k in 0..2, let e = Entry @ at + k * record_length(Entry @ at),
        e.kind != 0
    => e.kind = if FILETYPE { 2 } else { 0 };
