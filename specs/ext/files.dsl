// The files, as `repair extract` writes them.

// A large inode adds a word to each time: two more bits of seconds, and the nanoseconds.
fn time_of(n: Inode, seconds, offset) = {
    let extra = if INODE_SIZE > 128 and 128 + n.extra_size >= offset + 4 { word(address(n) + offset) } else { 0 };
    (seconds - (seconds >> 31 << 32) + ((extra & 3) << 32)) * 1_000_000_000 + min(extra >> 2, 999_999_999)
};

// One block past the end is legal, but may as well mean that the size is wrong.
fn is_longer(i, n: Inode) = n.kind == Regular and not n.has_verity and written_blocks(i, n) > size_in_blocks(n);

// Each name of each inode. One that has none goes to lost+found.
extract "": for ROOT in directories, let n = inode(ROOT)
    => (.id = ROOT, .mode = n.mode, .user = n.user, .group = n.group, .modified = time_of(n, n.modified_at, 0x88));

view names_and_orphans(): (file, folder, entry) {
    for (d, e) in entries(), e.inode in files, e.inode != ROOT => (e.inode, d, address(e));
    for i in unnamed => (i, undefined, 0);
}
label file_name(i, d, at) = if at == 0 or holds(d in encrypted) { "#{i}" } else { cat(name(Entry @ at)) };

extract "{file_name(i, d, at)}": for (i, d, at) in names_and_orphans(), let n = inode(i)
    => (.id = i, .parent = d, .size = n.size, .mode = n.mode, .user = n.user, .group = n.group,
        .modified = time_of(n, n.modified_at, 0x88), .accessed = time_of(n, n.accessed_at, 0x8C),
        .suspect = n.is_encrypted or n.generation == RESCUED or is_longer(i, n), .partial = i in holed or i in wild)
    holds for n.kind != Directory, (logical, start, length, _, is_written) in runs(i, n), is_written
        => span(start * BLOCK, length * BLOCK) at logical * BLOCK
    holds for n.is_inline or is_short_link(n) => n.map at 0
    holds for n.is_inline, let rest = inline_rest(n), holds(rest.value_size > 0)
        => span(inner_list(n) + rest.value_offset, rest.value_size) at 60;
