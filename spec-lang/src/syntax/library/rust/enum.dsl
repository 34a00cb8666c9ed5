// `each` Enum of repair-runtime holds four copies of the number of one of its `VARIANTS`.
module(each, VARIANTS);

constraint valid "the bytes 0x{e.all:08X} name no variant":
    for e in each() => e.copies[0] < VARIANTS and e.all == e.copies[0] * 0x01010101
    mend "restore one copy" likely "the other three agree" {
        let usual = min(v in e.copies, v < VARIANTS, count(other in e.copies, other == v) == 3 => v);
        fill(e.copies, usual);
    }
    discard "take the first copy that names one, or else the first variant" {
        let named = first(k in 0..4, e.copies[k] < VARIANTS => e.copies[k]) ?? 0;
        fill(e.copies, named);
    };
