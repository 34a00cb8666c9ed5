// Every page has up to three keys. Those of an inner page are the least of its children.
struct Page { count: u32le, depth: u32le, key: u32le[3], child: u32le[3] ref pages null 0, sibling: u32le ref pages null 0 }
const N = image_size() / 36;
root top: u32le @ 0 ref pages null 0;
root page: Page[N] @ 0;
set pages = 1..N;

// A page, its least key, and the limit of its keys.
relation covers(pages, int, int);
fn limit(p, k, high) = if k + 1 < page[p].count { page[p].key[k + 1] } else { high };
fn fits(p, low, high) = page[p].key[0] == low and page[p].key[page[p].count - 1] < high;
rule for top in pages => (top, 1, 1 << 32) in covers;
rule for (p, low, high) in covers, fits(p, low, high), page[p].depth > 0, k in 0..page[p].count, page[p].child[k] in pages
    => (page[p].child[k], page[p].key[k], limit(p, k, high)) in covers;
set reached: pages;
rule for (p, _, _) in covers => p in reached;

asset "page {p}": for p in pages => size 12 named (page[p].count, page[p].depth, page[p].key[0]);

constraint ordered: for (p, low, high) in covers => fits(p, low, high);
constraint level: for p in reached, page[p].depth > 0, k in 0..page[p].count, let child = page[p].child[k]
    => child in pages and page[child].depth + 1 == page[p].depth;
constraint siblings: for (p, _, high) in covers, page[p].depth == 0, let next = page[p].sibling
    => if high == 1 << 32 { next == 0 } else { next in pages and page[next].depth == 0 and page[next].key[0] == high };
constraint found: for p in pages => p in reached;
