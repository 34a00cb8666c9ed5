// `each` Bool of repair-runtime has all its bits alike.
module(each);

fn ones(bits) = count(k in 0..8, bits >> k & 1 == 1);

constraint valid "the bits 0x{b.bits:02X} are neither true nor false": for b in each() => b.bits in [0, 0xFF]
    mend "flip one back" likely "the other seven agree" {
        need(ones(b.bits) in [1, 7]);
        b.bits = if b.value { 0xFF } else { 0 };
    }
    discard "take what most of them say" { b.bits = if b.value { 0xFF } else { 0 }; };
