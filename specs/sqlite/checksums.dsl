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

fn is_damaged(p) =
    stored_sum(p) != page_sum(p) and stored_sum(p) >> 48 == TAG and stored_sum(p) != tagged(page_sum(p));

stage "checksums";

// As an equation, a sum is a witness to a flipped bit.
constraint page_witness "page {p} does not match its checksum":
    for not IS_IN_REPAIR, (p) in summed() => stored_sum(p) == page_sum(p);

constraint page_checksum "page {p} does not match its checksum":
    for IS_IN_REPAIR, (p) in summed() => not is_damaged(p);

external new_checksum "the checksum of page {p} has not followed its repair":
    for IS_IN_REPAIR, (p) in summed() => stored_sum(p) = page_sum(p);
