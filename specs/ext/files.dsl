// The files, as `repair extract` writes them.

// A large inode adds a word to each time: two more bits of seconds, and the nanoseconds.
fn time_of(n: Inode, seconds, offset) = {
    let extra = if INODE_SIZE > 128 and 128 + n.extra_size >= offset + 4 { word(address(n) + offset) } else { 0 };
    (seconds - (seconds >> 31 << 32) + ((extra & 3) << 32)) * 1_000_000_000 + min(extra >> 2, 999_999_999)
};

// One block past the end is legal, but may as well mean that the size is wrong.
fn is_longer(i, n: Inode) = n.kind == Regular and not n.has_verity and written_blocks(i, n) > size_in_blocks(n);

// With an access list, the group's bits are only a bound on its entries. The list is not extracted, so the group and
// the others keep just what every entry that may cover one of them allows.
enum Grantee { User = 2, OwningGroup = 4, Group = 8 }
struct Grant size 4 + 4 * int(tag in [Grantee.User, Grantee.Group]) { tag: u16le, rights: u16le }
view grants(n: Inode) {
    for (first, base, end) in lists(n), a in listed(first, end), let at = base + a.value_offset,
        holds(a.space == 2 and a.value_inode == 0 and at + a.value_size <= end),
        p in steps(p in at + 4..at + a.value_size - 3 => p + len(Grant @ p)) => Grant @ p;
}
fn may_all(n: Inode, class, bit) = not exists(g in grants(n), holds(g.tag in [Grantee.User, class]
    and g.rights & n.mode >> 3 & bit == 0));
fn rights_of_all(n: Inode, class) = sum(bit in [1, 2, 4], may_all(n, class, bit) => bit);
fn plain_mode(i, n: Inode) = if i not in with_attributes { n.mode }
    else { n.mode & (~0x3F | rights_of_all(n, Grantee.OwningGroup) << 3 | rights_of_all(n, Grantee.Group)) };

// Each name of each inode. One that has none goes to lost+found.
extract "": for ROOT in directories, let n = inode(ROOT)
    => (.id = ROOT, .mode = plain_mode(ROOT, n), .user = n.user, .group = n.group,
        .modified = time_of(n, n.modified_at, 0x88));

view names_and_orphans(): (file, folder, entry) {
    for (d, e) in entries(), e.inode in files, e.inode != ROOT => (e.inode, d, address(e));
    for i in unnamed => (i, undefined, 0);
}
label file_name(i, d, at) = if at == 0 or holds(d in encrypted) { "#{i}" } else { cat(name(Entry @ at)) };

extract "{file_name(i, d, at)}": for (i, d, at) in names_and_orphans(), let n = inode(i)
    => (.id = i, .parent = d, .size = n.size, .mode = plain_mode(i, n), .user = n.user, .group = n.group,
        .modified = time_of(n, n.modified_at, 0x88), .accessed = time_of(n, n.accessed_at, 0x8C),
        .suspect = n.is_encrypted or n.generation == RESCUED or is_longer(i, n), .partial = i in holed or i in wild)
    holds for n.kind != Directory, (logical, start, length, _, is_written) in runs(i, n), is_written
        => span(start * BLOCK, length * BLOCK) at logical * BLOCK
    holds for n.is_inline or is_short_link(n) => n.map at 0
    holds for n.is_inline, let rest = inline_rest(n), holds(rest.value_size > 0)
        => span(inner_list(n) + rest.value_offset, rest.value_size) at 60;
