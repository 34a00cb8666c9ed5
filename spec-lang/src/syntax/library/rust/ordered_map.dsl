// The index of `each` ordered map of repair-runtime: an AVL tree. A link is the number of an entry plus one, or 0. A
// node knows its height and the two ends of its subtree, so each constraint needs only neighbours.
module(each, Map, N, key, in_use, set_length);

fn node(m: Map, link) = m.nodes[link - 1];
fn height(m: Map, link) = if link == 0 { 0 } else { node(m, link).height };
fn is_child(m: Map, link, parent) = link == 0 or link <= m.len and node(m, link).parent == parent;

// The new tree halves the entries again and again. Meanwhile `least` lists them by key.
fn ranked(m: Map, r) = m.nodes[r].least;
fn middle(m: Map, start, end) = if start < end { ranked(m, (start + end) / 2) } else { 0 };
// The ranks that the subtree of rank `r` has, and the rank of its parent.
fn subtree(m: Map, r) = fold(s = (0, in_use(m), -1), _ in 0..32 => {
    let half = (s[0] + s[1]) / 2;
    if r < half { (s[0], half, half) } else if r > half { (half + 1, s[1], half) } else { s }
});
action rebuild(m: Map) {
    for i in 0..in_use(m) rank r by (key(m, i)) { m.nodes[r].least = i + 1; }
    m.top = middle(m, 0, in_use(m));
    for r in 0..in_use(m), let s = subtree(m, r), let n = node(m, ranked(m, r)) {
        n.left = middle(m, s[0], r);
        n.right = middle(m, r + 1, s[1]);
        n.parent = if s[2] < 0 { 0 } else { ranked(m, s[2]) };
        n.height = fold(bits = 0, k in 0..32 => bits + int((s[1] - s[0]) >> k != 0));
        n.greatest = ranked(m, s[1] - 1);
    }
    for i in 0..in_use(m) {
        m.nodes[i].least = fold(n = i + 1, _ in 0..32 => if node(m, n).left == 0 { n } else { node(m, n).left });
    }
}

constraint top "the tree starts at no entry": for m in each() => is_child(m, m.top, 0)
    mend "index the entries again" likely "their keys say how" { rebuild(m); };

constraint linked "entry {i} and its neighbours do not link to each other":
    for m in each(), i in 0..N, i < m.len, let n = m.nodes[i]
    => is_child(m, n.left, i + 1) and is_child(m, n.right, i + 1) and (n.left != n.right or n.left == 0)
        and if n.parent == 0 { m.top == i + 1 }
        else { n.parent <= m.len and (node(m, n.parent).left == i + 1 or node(m, n.parent).right == i + 1) }
    mend "index the entries again" likely "their keys say how" { rebuild(m); };

constraint balanced "the tree is out of balance at entry {i}":
    for m in each(), i in 0..N, i < m.len, let n = m.nodes[i]
    => height(m, n.left) - height(m, n.right) in -1..2 and n.height == max(height(m, n.left), height(m, n.right)) + 1
    mend "index the entries again" likely "their keys say how" { rebuild(m); };

fn before(m: Map, i) = node(m, m.nodes[i].left).greatest - 1;
fn behind(m: Map, i) = node(m, m.nodes[i].right).least - 1;
constraint ordered "entry {i} is out of order": for m in each(), i in 0..N, i < m.len, let n = m.nodes[i]
    => (if n.left == 0 { n.least == i + 1 }
        else { n.least == node(m, n.left).least and key(m, before(m, i)) <= key(m, i) })
    and (if n.right == 0 { n.greatest == i + 1 }
        else { n.greatest == node(m, n.right).greatest and key(m, i) <= key(m, behind(m, i)) })
    mend "index the entries again" likely "their keys say how" { rebuild(m); };

constraint distinct "entry {i} has the key of another": for m in each(), i in 0..N, i < m.len
    => not holds(key(m, before(m, i)) == key(m, i)) and not holds(key(m, behind(m, i)) == key(m, i))
    discard "drop it" {
        let last = m.len - 1;
        m.raw[i] = m.raw[last];
        m.raw_values[i] = m.raw_values[last];
        fill(m.raw[last], 0);
        fill(m.raw_values[last], 0);
        set_length(m, last);
        rebuild(m);
    };
