// The checksum VFS keeps two sums in the 8 reserved bytes of each page, and refuses a page that does not match them.

fn stored_sum(p) = i64le @ limit(p);
fn page_sum(p) = {
    let sums = fold(s = (0, 0), k in 0..USABLE / 8 => {
        let words = i64le @ base(p) + 8 * k;
        let first = s[0] +% words +% s[1];
        (first, s[1] +% (words >> 32) +% first)
    });
    sums[0] & U32 | sums[1] << 32
};

// Other extensions may reserve 8 bytes too. Only a sum that matches shows this one, and any page of zeros matches.
const HAS_SUMS = H.reserved == 8 and (H.valid_for == IN_REPAIR_WITH_SUMS
    or exists(p in 1..min(FILE_PAGES, WITNESSES) + 1, stored_sum(p) != 0, stored_sum(p) == page_sum(p)));

view summed() { for HAS_SUMS, p in 1..last_page() + 1, p != LOCK_PAGE => (p); }

// A fix must tell the pages that it found damaged from those that it changes. So it first swaps each sum that fails
// for a tag and a hash of that sum, which still shows whether a repair brings the page back.
const TAG = 0xBAD5;
fn tagged(sum) = (sum ^ sum >> 32) *% 0x2545F4914F6CDD1D >> 16 | TAG << 48;

evidence failed_sum "page {p} does not match its checksum":
    for HAS_SUMS, not IS_IN_REPAIR, p in pages, p != LOCK_PAGE, p <= STATED_PAGES => stored_sum(p) == page_sum(p)
    mend "mark the page" likely "its checksum fails" { stored_sum(p) = tagged(stored_sum(p)); };

// Connections keep pages in a cache until the counter moves. The mark keeps one fix from counting twice.
evidence change_counter "the database is about to change": IS_IN_REPAIR
    mend "count the change" likely "open connections then read the file again" {
        if not IS_COUNTED { H.page_count = FILE_PAGES; }
        H.change_counter = (H.change_counter + 1) & U32;
        H.valid_for = H.change_counter ^ U32 ^ int(HAS_SUMS);
    };

fn is_damaged(p) = stored_sum(p) != page_sum(p)
    and (not IS_IN_REPAIR or stored_sum(p) >> 48 == TAG and stored_sum(p) != tagged(page_sum(p)));

fn holds_values(p) = is_in_use(p) and not (p in owned and kind(p) == Kind.TableBranch);
label values_on(p) = if not p in owned { row(chain.owner(p)) }
    else if kind(p) == Kind.TableLeaf and head(p).cells > 0 { rows(tree_of(p), first_rowid(p), last_rowid(p)) }
    else { place(p) };

stage "checksums";

constraint page_checksum "page {p} does not match its checksum": for (p) in summed() => not is_damaged(p)
    mend "write a new checksum" likely "the page holds no values, and all else on it is checked"
        { need(not holds_values(p)); stored_sum(p) = page_sum(p); }
    discard "accept {values_on(p)}, right or wrong" guess "nothing tells which bytes are damaged" {
        stored_sum(p) = page_sum(p);
        touch_page(node_of(p));
        if not tree_of(node_of(p)) in indexes { advise "Compare {values_on(p)} with a backup: values may be wrong"; }
    };

external new_checksum "the checksum of page {p} has not followed its repair":
    for IS_IN_REPAIR, (p) in summed() => stored_sum(p) = page_sum(p);
