// Repairs for ../tree.dsl.

action new_directory(d) {
    new_inode(d, 0x41C0);
    add_directory_block(d, 0);
}

repair root
    mend "count its links" likely "its inode is otherwise sound"
        { need(inode(ROOT).kind == Directory and not is_junk(inode(ROOT))); inode(ROOT).links = 2; }
    mend "make a new one" likely "every volume has one"
    { need(not ROOT in live); new_directory(ROOT); inode(ROOT).mode = 0x41ED; }
    discard "make a new one in place of the file there" { new_directory(ROOT); inode(ROOT).mode = 0x41ED; };

repair directory_link mend "remove the entry" likely "the directory keeps its other name" { unlink(e); };

repair encryption_policy rescue "move it to lost+found" guess "either may be wrong" { unlink(e); };

fn can_rename(d, e: Entry) = not d in encrypted and record_length(e) - 8 > digits(e.inode);
action rename(d, e: Entry) {
    let added = 1 + digits(e.inode);
    let kept = min(e.name_length, min(record_length(e) - 8, 255) - added);
    need(can_rename(d, e));
    e.name_length = kept + added;
    span(address(e) + 8 + kept, added) = "~{e.inode}";
}

repair duplicate_name
    mend "remove it" likely "both lead to one inode" {
        need(exists(other in entries_of(d), other != e, other.inode == e.inode, name(other) == name(e)));
        unlink(e);
    }
    rescue "add its inode's number to the name" guess "either may be the wrong one" { rename(d, e); }
    rescue "move it to lost+found" likely "it cannot be renamed" { need(not can_rename(d, e)); unlink(e); };

repair duplicate_letters
    rescue "add its inode's number to the name" guess "either may be the wrong one" { rename(d, e); }
    rescue "move it to lost+found" likely "it cannot be renamed" { need(not can_rename(d, e)); unlink(e); };

repair directory_loop rescue "move it to lost+found" likely "no path leads to it"
    { for (_, d, e) in subdirectories { unlink(e); } };

repair unfit_lost_found rescue "rename it" likely "the name is needed" { name(e) = "lost_found"; };

repair lost_found mend "make it" likely "every volume has one" {
    let d = take free_inodes;
    new_directory(d);
    add_entry(ROOT, d, 2, "lost+found");
};

// What is kept there may have relied on its own folder to keep others out.
action keep_private(n: Inode) { n.mode = n.mode & ~0x3F; }

// A record's spare bytes are cut into records that each hold "#" and any inode's number.
const FOUND_ROOM = 20;
action give_room(host: Entry, first, end) {
    split_record(host, first);
    for k in 0..(end - first) / FOUND_ROOM, let at = first + k * FOUND_ROOM {
        empty_record(at, if at + 2 * FOUND_ROOM > end { end } else { at + FOUND_ROOM });
        give Entry @ at;
    }
}

// It takes the rest of a block at once, since finding room means reading the whole directory.
pool found_records "room in lost+found": Entry grow {
    let d = found();
    keep_private(inode(d));
    make_room(d, FOUND_ROOM);
    let from = address(room_in(d, FOUND_ROOM));
    let limit = from - from % BLOCK + BLOCK - TAIL;
    for host in tiled(from, limit), is_record(host, limit), let first = spare_start(d, host),
        let end = record_end(host), end - first >= FOUND_ROOM { give_room(host, first, end); }
};

action adopt(e: Entry, i) {
    write_entry(e, i, entry_kind(i), 1 + digits(i));
    name(e) = "#{i}";
}

fn lacks_blocks(d) =
    d in directories and not inode(d).is_inline and (inode(d).sectors == 0 or missing_blocks(d, inode(d)) > 0);
fn heir(b) = {
    let d = min(d in miscounted, lacks_blocks(d), d != found() => d);
    if holds(count(other in miscounted, lacks_blocks(other), other != found()) == 1
        and all(e in tiled(b * BLOCK, (b + 1) * BLOCK), e.inode in files => may_name(d, e.inode))) { d }
        else { found() }
};

repair lost_names rescue "add it to {path(heir(b))}" guess "the block does not name its directory" {
    let n = inode(heir(b));
    if n == inode(found()) { keep_private(n); }
    map_block(n, size_in_blocks(n), b);
    drop_index(n);
};

repair unnamed_file
    rescue "keep it in lost+found" likely "no name is left of it" { let e = take found_records; adopt(e, i); }
    rescue "keep it in the root directory, for its owner alone" likely "lost+found has no room" {
        keep_private(inode(i));
        let host = host_in(ROOT, room_for(1 + digits(i)));
        let e = Entry @ spare_start(ROOT, host);
        split_record(host, address(e));
        adopt(e, i);
    }
    discard "clear the inode" { need(ROOT in directories); delete(i); };

repair surplus_name rescue "count them all" guess "one of them may have been another file's"
    { inode(i).links = names_of(i); };
