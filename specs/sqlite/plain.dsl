// A short cut. Most pages hold only whole records, with sizes of one or two bytes and rowids of up to six. One pass
// over their cells shows that they are sound and in order. Any other page is `intricate`, and gets the full rules.

fn small_len(w) = 1 + (w >> 63);
fn small_value(w) = if w >= 0 { w >> 56 } else { w >> 49 & 0x3F80 | w >> 48 & 0xFF };
fn is_small(w) = w >> 48 & 0x8080 != 0x8080;

// The bytes of a rowid order as its value does, unless the first adds nothing.
fn rowid_bytes(w) = w << 8 * small_len(w) | 0xFFFF >> 16 - 8 * small_len(w);
fn is_ranked(w) = rowid_bytes(w) >> 56 != 0x80 and len_in(rowid_bytes(w)) < 9;
fn rowid_rank(w) = rowid_bytes(w) >> (64 - 8 * len_in(rowid_bytes(w)) & 63);

// The sizes that up to seven bytes of serial types give, all at once. Each flag is the low bit of its byte.
fn in_pairs(w) = (w & 0x00FF00FF00FF00FF) +% (w >> 8 & 0x00FF00FF00FF00FF);
fn sizes_in(w, n) = {
    let with_previous = w >> (56 - 8 * n & 63);
    let wanted = ONES >> (64 - 8 * n & 63);
    let low = with_previous & wanted *% 0x7F;
    let goes_on = with_previous >> 7 & wanted;
    let is_second = with_previous >> 15 & wanted;
    let is_string = (low +% 0x74 * ONES >> 7 | is_second) & (wanted ^ goes_on);
    let number = low & (wanted & ~(is_string | goes_on | low >> 3)) *% 7;
    let is_wide = number >> 2 & ONES;
    let widths = number +% (is_wide & number) +% (is_wide & number >> 1 & ~number) *% 2;
    // A string has half its type, less 6. That is taken from all eight bytes in the end.
    let sizes = (low >> 1 & is_string *% 0x3F) +% widths +% (ONES ^ is_string) *% 6;
    let total = (in_pairs(sizes) +% 64 *% in_pairs(low & goes_on *% 0x7F)) *% 0x0001000100010001 >> 48;
    if goes_on & is_second == 0 { total - 48 } else { undefined }
};

fn sizes_after_seven(record, header) =
    sum(n in 1..(header + 5) / 7 => sizes_in(i64be @ record + 7 * n, min(header - 1 - 7 * n, 7)));

fn prefix_len(w, kind) = small_len(w) + if is_table(kind) { len_in(rowid_bytes(w)) } else { 0 };
fn plain_end(at, kind) = at + max(prefix_len(i64be @ at, kind) + small_value(i64be @ at), 4);

fn is_plain_leaf(p, kind) = holds(head(p).cells > 0 and has_room(p, kind) and weight_for_cells(p) == sum(
    k in 0..cell_count(p), let at = cell_as(p, kind, k), let w = i64be @ at, let size = small_value(w),
    let record = at + prefix_len(w, kind), let start = i64be @ record, let header = start >> 56,
    let is_in_order = not is_table(kind) or is_ranked(w)
        and (k == 0) != (rowid_rank(i64be @ cell_as(p, kind, max(k - 1, 0))) < rowid_rank(w)),
    let first_sizes = sizes_in(start, min(header - 1, 7)),
    let other_sizes = if header > 8 { sizes_after_seven(record, header) } else { 0 },
    let its_weight = weight_between(p, at, max(record + size, at + 4))
    => if is_small(w) and size <= most_local(kind) and header in 2..0x80 and header + first_sizes + other_sizes == size
        and is_in_order
        { its_weight } else { undefined }));

set intricate: pages;
rule for p in owned, kind(p) == Kind.TableLeaf, not is_plain_leaf(p, Kind.TableLeaf) => p in intricate;
rule for p in owned, kind(p) == Kind.IndexLeaf, not is_plain_leaf(p, Kind.IndexLeaf) => p in intricate;
rule for p in owned, not is_leaf(kind(p)) => p in intricate;
