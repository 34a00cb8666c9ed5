// The length of `each` container of repair-runtime, which has room for `N` entries. It is stored before them as `len`,
// and after them, scrambled, as `check`. `raw` has the bytes of each entry; those not in use are left blank.
module(each, Container, N);

// The check is the length, with the version of the layout above its 32 bits, times an odd number. This is version 0.
fn scrambled(n) = u64(n) *% 0x9E3779B97F4A7C15;
fn unscrambled(c: Container) = c.check *% 0xF1DE83E19937733D;
fn in_use(c: Container) = min(c.len, N);
fn extent(c: Container) = max(i in 0..N, exists(b in c.raw[i], b != 0) => i + 1) ?? 0;
action set_length(c: Container, n) { c.len = n; c.check = scrambled(n); }

constraint version "a later release has written this container, in version {unscrambled(c) >> 32} of the layout":
    for c in each() => unscrambled(c) >> 32 not in 1..256 or unscrambled(c) & 0xFFFFFFFF != c.len
    else refuse;

constraint length "the length {c.len} does not agree with its check":
    for c in each() => c.len <= N and c.check == scrambled(c.len)
    mend "take the length from the check" likely "noise would not pass for one" {
        need(unscrambled(c) in 1..N + 1);
        c.len = unscrambled(c);
    }
    mend "empty it" likely "the check says so, and it holds nothing" {
        need(c.check == 0 and (c.len > N or c.len & (c.len - 1) == 0) and extent(c) == 0);
        c.len = 0;
    }
    mend "write the check again" likely "the entries end by that length" {
        need(c.len <= N and (c.check != 0 or extent(c) > 0) and extent(c) <= c.len);
        c.check = scrambled(c.len);
    }
    discard "end it after the last entry that is not blank" { set_length(c, extent(c)); };

// Only an update that is under way sets it.
external stamp: for c in each() => c.stamp = 0;
