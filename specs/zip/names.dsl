// Which of an entry's two names is right. No checksum covers either.

fn has_high_byte(name: bytes) = exists(b in name, b >= 0x80);
// How many bytes do not belong in UTF-8.
fn misfits(name: bytes) = count(i in 0..len(name), name[i] >= 0x80,
    not holds(if name[i] >= 0xC0 { name[i] < 0xF5 and name[i + 1] in 0x80..0xC0 } else { name[i - 1] >= 0x80 }));
fn oddity(name: bytes) = misfits(name)
    + sum(b in name => if b < ' ' or b == 0x7F { 4 } else { int(b in "\"*:<>?\\^`|{{}}") });
fn is_legible(c: Record) = is_whole(c) and oddity(c.name) < 4;

// The name with fewer odd bytes stands, and else the one that readers go by, unless junk follows its record.
fn record_names(c: Record, h: Header) = holds(not is_sound(h) or c.info.name_len == h.info.name_len
    and oddity(c.name) < oddity(h.name) + int(slack(c) == 0));

fn name_of(h: Header) =
    if holds(defined(h.paired) and record_names(h.paired, h)) { h.paired.name } else { h.name };
label entry(h: Header) = "{name_of(h)}";
