// Repairs for ../index.dsl. An index is built in the blocks that the directory has: the root, the leaves, the nodes.

action drop_index(n: Inode) { if n.is_indexed { n.is_indexed = false; n.fragment = AWAITS_INDEX; } }

repair broken_index mend "set the index aside" likely "the names read the same without it" { drop_index(inode(d)); };

// A record with room to spare, in the leaf to which the index leads for this hash.
fn host_for(d, hash, room) = min((d, logical, 0, least, most, _, _) in index, hash in least..most,
    (d, at, length, logical) in areas, e in tiled(at, at + length), is_record(e, at + length),
    record_end(e) - spare_start(d, e) >= room => e);

repair misfiled_name
    mend "move them to the leaves that it leads to" likely "they are few, and those have room" {
        need(count((.directory = d) in misfiled_entries) <= 16);
        for (d, e, kind) in misfiled_entries, let room = used_end(d, e) - address(e) {
            let host = host_for(d, name_hash(e, kind, d in casefolded), room);
            let at = spare_start(d, host);
            let end = record_end(host);
            split_record(host, at);
            span(at, room) = span(address(e), room);
            end_record(Entry @ at, end);
            unlink(e);
        }
    }
    mend "set the index aside" likely "the names read the same without it" { drop_index(inode(d)); };

const ROOT_LIMIT = (BLOCK - 32) / 8 - int(CHECKSUMS);
const NODE_LIMIT = (BLOCK - 8) / 8 - int(CHECKSUMS);
const PAST_ALL_NAMES = 0xFFFFFFFE;

fn nodes_among(total) = if total - 1 <= ROOT_LIMIT { 0 } else { ceil_div(total - 1, NODE_LIMIT + 1) };
fn leaves_among(total) = total - 1 - nodes_among(total);
fn leaves_per_node(total) = ceil_div(leaves_among(total), max(nodes_among(total), 1));

fn start_of(n: Inode, logical) = block_of(n, logical) * BLOCK;
fn node_list(n: Inode, total, k) = {
    let logical = if nodes_among(total) == 0 { 0 } else { 1 + leaves_among(total) + k };
    index_list(start_of(n, logical), logical)
};

// Its children are consecutive blocks, and hold no names yet.
action start_list(list: IndexList, limit, first, children) {
    for k in 0..children, let x = index_entry(list, k) { x.hash = PAST_ALL_NAMES; x.block = first + k; }
    list.limit = limit;
    list.count = children;
}

action start_index(n: Inode, total) {
    let leaves = leaves_among(total);
    let each = leaves_per_node(total);
    for logical in 0..total, let at = start_of(n, logical) {
        fill(span(at, BLOCK), 0);
        end_record(Entry @ at, at + BLOCK - (if logical <= leaves { TAIL } else { 0 }));
        if CHECKSUMS and logical in 1..leaves + 1 { span(at + BLOCK - TAIL, 8) = TAIL_MARK; }
    }
    let top = index_list(start_of(n, 0), 0);
    if nodes_among(total) == 0 {
        start_list(top, ROOT_LIMIT, 1, leaves);
    } else {
        start_list(top, ROOT_LIMIT, 1 + leaves, nodes_among(total));
        for k in 0..nodes_among(total)
            { start_list(node_list(n, total, k), NODE_LIMIT, 1 + k * each, min(each, leaves - k * each)); }
    }
}

// The least hash of a node's first leaf is kept in the root.
action set_least_hash(n: Inode, total, leaf, hash) {
    let each = leaves_per_node(total);
    if leaf % each == 0 { index_entry(index_list(start_of(n, 0), 0), leaf / each).hash = hash; }
    else { index_entry(node_list(n, total, leaf / each), leaf % each).hash = hash; }
}

// How far the filing of names has come. It lies where the dot entries will.
struct Filing size 24 { bytes_done: i64le, leaf: u32le, last_record: u32le, used: u32le, last_hash: u32le }

// Each leaf gets an equal share of the names, in the order of their hashes. An odd hash in the index says that the
// leaf before has names with that hash too.
action file_names(d, n: Inode, total, kind, name_bytes) {
    let filing = Filing @ start_of(n, 0);
    let folds = d in casefolded;
    for e in entries_of(d), let room = used_end(d, e) - address(e), let hash = name_hash(e, kind, folds)
        rank k by hash {
        if k == 0 { start_index(n, total); filing.bytes_done = 0; }
        if filing.bytes_done * leaves_among(total) / name_bytes > filing.leaf {
            filing.leaf = filing.leaf + 1;
            filing.used = 0;
            set_least_hash(n, total, filing.leaf, hash | int(hash == filing.last_hash));
        }
        let leaf = start_of(n, 1 + filing.leaf);
        let at = leaf + filing.used;
        if at != leaf { end_record(Entry @ leaf + filing.last_record, at); }
        span(at, room) = span(address(e), room);
        end_record(Entry @ at, leaf + BLOCK - TAIL);
        filing.last_record = at - leaf;
        filing.used = at - leaf + room;
        filing.bytes_done = filing.bytes_done + room;
        filing.last_hash = hash;
    }
}

// A leaf may get one name more than its share.
fn blocks_to_index(name_bytes, longest) = {
    let leaves = ceil_div(name_bytes, BLOCK - TAIL - longest);
    1 + leaves + (if leaves <= ROOT_LIMIT { 0 } else { ceil_div(leaves, NODE_LIMIT) })
};

repair missing_index
    mend "build it from the names" likely "it follows from them" {
        let name_bytes = sum(e in entries_of(d) => used_end(d, e) - address(e));
        let longest = max(e in entries_of(d) => used_end(d, e) - address(e));
        let total = max(size_in_blocks(n), blocks_to_index(name_bytes, longest));
        let kind = if stores_hashes(d) { Hash.Stored } else if S.default_hash <= Hash.Tea { S.default_hash }
            else { Hash.HalfMd4 };
        let at = start_of(n, 0);
        let parent = word(parent_slot(d));
        need(S.dir_index and not n.is_indexed and size_in_blocks(n) > 1 and nodes_among(total) <= ROOT_LIMIT);
        need(not (d in casefolded and exists(e in entries_of(d), b in name(e) => b >= 0x80)));
        for logical in size_in_blocks(n)..total { add_block(n, logical); }
        file_names(d, n, total, kind, name_bytes);
        write_dots(d, at, parent, at + BLOCK);
        index_root(at).hash = kind;
        index_root(at).length = 8;
        index_root(at).levels = int(nodes_among(total) > 0);
        n.is_indexed = true;
        n.fragment = 0;
    }
    mend "go on without one; if look-ups are slow, `e2fsck -fD` builds it" likely "the names read the same without it"
        { n.fragment = 0; };
