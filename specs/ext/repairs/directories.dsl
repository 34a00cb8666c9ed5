// Repairs for ../directories.dsl.

action end_record(e: Entry, end) { e.coded_length = min(end - address(e), 65535); }

// Editing

action write_entry(e: Entry, target, kind, name_length) {
    e.inode = target;
    e.kind = if FILETYPE { kind } else { 0 };
    e.name_length = name_length;
}

action unlink(e: Entry) { write_entry(e, 0, 0, 0); }

action empty_record(at, end) {
    fill(span(at, 12), 0);
    end_record(Entry @ at, end);
}

action write_dots(d, at, parent, end) {
    empty_record(at, at + 12);
    write_entry(Entry @ at, d, 2, 1);
    name(Entry @ at) = ".";
    empty_record(at + 12, end);
    write_entry(Entry @ at + 12, parent, 2, 2);
    name(Entry @ at + 12) = "..";
}

action add_directory_block(d, logical) {
    add_block(inode(d), logical);
    let at = block_of(inode(d), logical) * BLOCK;
    fill(span(at, BLOCK), 0);
    if logical == 0 { write_dots(d, at, ROOT, at + BLOCK - TAIL); } else { empty_record(at, at + BLOCK - TAIL); }
    if CHECKSUMS { span(at + BLOCK - TAIL, 8) = TAIL_MARK; }
}

fn spare_start(d, e: Entry) = if e.inode == 0 { address(e) } else { used_end(d, e) };

// A record with so many bytes to spare, in a new block if there is none. The dots' place is never handed out.
fn host_in(d, needed) =
    min((d, at, length, logical) in areas, not is_index_block(inode(d), logical, at), e in tiled(at, at + length),
    is_record(e, at + length), record_end(e) - spare_start(d, e) >= needed, logical != 0 or spare_start(d, e) >= at + 24
    => e);
fn last_host(d) = Entry @ block_of(inode(d), size_in_blocks(inode(d)) - 1) * BLOCK;

action make_room(d, needed) { if not defined(host_in(d, needed)) { add_directory_block(d, size_in_blocks(inode(d))); } }
fn room_in(d, needed) = host_in(d, needed) ?? last_host(d);

// Parts a record's spare bytes from it, as an empty record.
action split_record(host: Entry, at) {
    let end = record_end(host);
    if at != address(host) { end_record(host, at); }
    empty_record(at, end);
}

action add_entry(d, target, kind, called: bytes) {
    make_room(d, room_for(len(called)));
    let host = room_in(d, room_for(len(called)));
    let e = Entry @ spare_start(d, host);
    split_record(host, address(e));
    write_entry(e, target, kind, len(called));
    name(e) = called;
}

fn first_hole(n: Inode, end) = min(logical in 0..end, not defined(block_of(n, logical)) => logical);

repair directory_hole
    mend "give it a first block" likely "its dot entries follow from the tree" {
        need(not defined(block_of(n, 0)));
        need(not n.has_extents
            or not holds(leaf_for(n, 0).entries > 0 and is_own_dot(d, extent(leaf_for(n, 0), 0).start * BLOCK)));
        add_directory_block(d, 0);
    }
    mend "close the gaps" likely "the order of its blocks does not matter" {
        need(n.has_extents);
        drop_index(n);
        for (logical, _, _, slot, _) in runs(d, n), let place =
            sum((other, _, blocks_long, _, _) in runs(d, n), other < logical => blocks_long) {
            (Extent @ slot).logical = place + (logical - place) % CLUSTER_BLOCKS;
        }
    }
    mend "fill the gap" likely "an empty block changes no name"
    { need(BIGALLOC); add_directory_block(d, first_hole(n, mapped_end(d, n))); }
    mend "move its last blocks into the gaps" likely "the order of its blocks does not matter" {
        need(not n.has_extents);
        drop_index(n);
        let total = mapped_blocks(d, n);
        for (logical, b, _, slot, _) in runs(d, n), logical >= total {
            word(slot) = 0;
            map_block(n, first_hole(n, total), b);
        }
    }
    discard "clear the inode" { need(d != ROOT); delete(d); };

repair logged_block mend "restore it" likely "it is the latest copy, and its files lack names"
    { span(at, BLOCK) = span(old, BLOCK); };

repair directory_size mend "set the size" likely "it follows from the map" { n.size = directory_size(d, n); };

repair unwritten_directory mend "mark them as written" likely "a directory has no others"
    { (Extent @ slot).coded_length = blocks_long; };

// Old records also tile, but they lead to inodes that have been given to other files since.
fn is_stale(d, e: Entry) = e.inode in files and not is_dot(e) and not is_dot_dot(e)
    and (not lacks_name(e.inode) or inode(d).user != 0 and not may_name(d, e.inode));
fn tiles_anew(d, at, end) = tiles(at, end) and not exists(e in tiled(at, end) => holds(is_stale(d, e)));
fn resumes(d, at, end) =
    { let i = word(at); lacks_name(i) or i == 0 or not i in live and at + record_length(Entry @ at) < end }
        and tiles_anew(d, at, end);
fn resumption(d, from, end) =
    min(k in 0..(end - from - 8) / 4, let at = from + 4 * k, holds(is_record(Entry @ at, end)), resumes(d, at, end)
        => at) ?? end;

fn text_in(e: Entry, end) = text_length(span(address(e) + 8, min(end - address(e) - 8, 255)));

repair record
    mend "take the length of its name from the name" likely "the name then fits" {
        need(e.inode in files and record_length(e) % 4 == 0 and record_length(e) >= 12
            and tiles(record_end(e), at + length));
        need(record_end(e) <= at + length and text_in(e, record_end(e)) > 0);
        e.name_length = text_in(e, record_end(e));
        need(is_record(e, at + length));
    }
    mend "correct the length of the record before it" likely "an inode lacks the name behind that one" {
        let before = max(other in tiled(at, address(e)) => other);
        need(before.inode != 0 and used_end(d, before) != address(e) and lacks_name(word(used_end(d, before))));
        need(tiles_anew(d, used_end(d, before), at + length));
        end_record(before, used_end(d, before));
    }
    mend "end it where sound records go on" likely "the rest of the block then reads" {
        need(e.inode in files and e.name_length > 0 and used_end(d, e) <= at + length);
        need(inode(d).is_encrypted or is_text(name(e)));
        end_record(e, resumption(d, used_end(d, e), at + length));
    }
    mend "write its dot entries, up to where sound records go on" likely "no record can be read there" {
        need(logical == 0 and address(e) == at);
        write_dots(d, at, ROOT, resumption(d, at + 24, at + length));
    }
    mend "empty it up to where sound records go on" likely "no record can be read there"
        { empty_record(address(e), resumption(d, address(e) + 12, at + length)); };

repair tail mend "write one" likely "no name lies there" { span(at + length, 8) = TAIL_MARK; };

repair hidden_entry mend "uncover it" likely "that inode lacks a name" {
    if not tiles_anew(d, address(behind), at + length) { end_record(behind, record_end(e)); }
    end_record(e, address(behind));
};

// A dot entry whose name is damaged is known by its target.
fn is_in_the_way(d, e: Entry, end) = is_name(e, end) and e.inode in files and e.inode != d and e.inode != ROOT
    and (e.name_length > 2 or not e.inode in directories);

repair dots
    mend "move the entries that are in the way, and write them" likely "they follow from the tree" {
        need(not stores_hashes(d));
        for e in tiled(at, at + length), address(e) < at + 24,
            is_in_the_way(d, e, at + length) { add_entry(d, e.inode, e.kind, name(e)); }
        write_dots(d, at, ROOT, min(e in tiled(at, at + length), address(e) >= at + 24 => address(e)) ?? at + length);
    }
    mend "write them" likely "they follow from the tree"
    { write_dots(d, at, ROOT, resumption(d, at + 24, at + length)); };

repair misplaced_dot mend "remove it" likely "it names no file" { unlink(e); };

// A dot stands for a forbidden byte, as is the custom, but not where it would hide the file.
action replace_byte(e: Entry, k) { name(e)[k] = if k == 0 or e.name_start & 0xFF == '.' { '_' } else { '.' }; }

repair name
    mend "take the length of the name from the name" likely "only zeros follow it" {
        let found = text_in(e, record_end(e));
        need(not d in encrypted and found > 0
            and (e.name_length == 0 or is_zero(span(address(e) + 8 + found, room_for(found) - 8 - found))));
        need(e.name_length == 0 or room_for(found) == record_length(e)
            or is_zero(span(address(e) + 8 + found, e.name_length - found)));
        e.name_length = found;
    }
    rescue "replace those bytes" guess "the old bytes are not known"
        { need(not d in encrypted); for k in 0..e.name_length, name(e)[k] in [0, '/'] { replace_byte(e, k); } }
    rescue "remove the entry" guess "the name is not known" { need(d in encrypted or e.name_length == 0); unlink(e); };

repair name_encoding rescue "replace the bytes that are not ASCII" guess "the old bytes are not known"
    { for k in 0..e.name_length, name(e)[k] >= 0x80 { replace_byte(e, k); } };
