// The index of `each` hash map of repair-runtime. A link is the number of an entry plus one, or 0. Keys ascend along a
// chain, so each constraint needs only neighbours, and the keys alone say what every link is.
module(each, Map, N, key, in_use, set_length);

// FNV-1a, with its low bits brought into the high ones.
fn hash(k: bytes) = fold(h = 0xCBF29CE484222325, b in k => (h ^ b) *% 0x100000001B3) *% 0x9E3779B97F4A7C15;
fn home(m: Map, i) = ((hash(key(m, i)) >> 32) *% N) >> 32;
// An equation would make the bucket a checksum of the key, and one so short would blame a sound key's bits.
fn is_home(m: Map, i, b) = home(m, i) in b..b + 1;

// While the links are rebuilt, `prev` lists the entries by bucket and key.
fn ranked(m: Map, r) = m.prev[r] - 1;
action rebuild(m: Map) {
    for b in 0..N, m.buckets[b] != 0 { m.buckets[b] = 0; }
    for i in 0..in_use(m) rank r by (home(m, i), key(m, i)) { m.prev[r] = i + 1; }
    for r in 0..in_use(m), let i = ranked(m, r) {
        m.next[i] = if r + 1 < in_use(m) and home(m, ranked(m, r + 1)) == home(m, i) { m.prev[r + 1] } else { 0 };
    }
    for r in 0..in_use(m), let i = ranked(m, r), r == 0 or home(m, ranked(m, r - 1)) != home(m, i) {
        m.buckets[home(m, i)] = i + 1;
    }
    for i in 0..in_use(m) { m.prev[i] = 0; }
    for i in 0..in_use(m), m.next[i] != 0 { m.prev[m.next[i] - 1] = i + 1; }
}

constraint bucket "bucket {b} starts with an entry that does not belong there":
    for m in each(), b in 0..N, let first = m.buckets[b], first != 0
    => first <= m.len and m.prev[first - 1] == 0 and is_home(m, first - 1, b)
    mend "index the entries again" likely "their keys say how" { rebuild(m); };

constraint chain "the chain goes astray after entry {i}":
    for m in each(), i in 0..N, i < m.len, let later = m.next[i], later != 0
    => later <= m.len and later != i + 1 and m.prev[later - 1] == i + 1 and is_home(m, later - 1, home(m, i))
        and key(m, i) <= key(m, later - 1)
    mend "index the entries again" likely "their keys say how" { rebuild(m); };

constraint found "entry {i} cannot be found": for m in each(), i in 0..N, i < m.len, let earlier = m.prev[i]
    => if earlier == 0 { m.buckets[home(m, i)] == i + 1 } else { earlier <= m.len and m.next[earlier - 1] == i + 1 }
    mend "index the entries again" likely "their keys say how" { rebuild(m); };

constraint distinct "entries {i} and {later - 1} have the same key":
    for m in each(), i in 0..N, i < m.len, let later = m.next[i], later in 1..N + 1, later != i + 1
    => key(m, i) != key(m, later - 1)
    discard "drop entry {later - 1}" {
        let last = m.len - 1;
        m.raw[later - 1] = m.raw[last];
        m.raw_values[later - 1] = m.raw_values[last];
        fill(m.raw[last], 0);
        fill(m.raw_values[last], 0);
        set_length(m, last);
        rebuild(m);
    };
