// Which of an entry's two names is right. No checksum covers either.

fn has_control(name: bytes) = exists(b in name, b < ' ' or b == 0x7F);
fn has_high_byte(name: bytes) = exists(b in name, b >= 0x80);
// How many bytes do not belong in UTF-8.
fn misfits(name: bytes) = count(i in 0..len(name), name[i] >= 0x80,
    not holds(if name[i] >= 0xC0 { name[i] < 0xF5 and name[i + 1] in 0x80..0xC0 } else { name[i - 1] >= 0x80 }));
fn oddity(name: bytes) = misfits(name)
    + sum(b in name => if b < ' ' or b == 0x7F { 4 } else { int(b in "\"*:<>?\\^`|{{}}") });
fn is_legible(c: Record) = is_whole(c) and oddity(record_name(c)) < 4;

// Old archives have names in any code page, so bytes outside UTF-8 show damage only where that is the encoding.
fn is_garbled(name: bytes, other: bytes, is_utf8: bool) = not has_control(other)
    and (has_control(name) or misfits(name) > 0 and misfits(other) == 0 and (is_utf8 or has_high_byte(other)));
fn is_clear(c: Record, h: Header) = is_garbled(record_name(c), header_name(h), c.info.is_utf8)
    or is_garbled(header_name(h), record_name(c), c.info.is_utf8);

// The name with fewer odd bytes stands, and else the one that readers go by, unless junk follows its record.
fn record_names(c: Record, h: Header) = holds(not is_sound(h) or c.info.name_len == h.info.name_len
    and oddity(record_name(c)) < oddity(header_name(h)) + int(slack(c) == 0));

fn name_of(h: Header) =
    if holds(defined(h.paired) and record_names(h.paired, h)) { record_name(h.paired) } else { header_name(h) };
label entry(h: Header) = "{name_of(h)}";

action settle_name(c: Record, h: Header) {
    if record_names(c, h) { header_name(h) = record_name(c); }
    else if c.info.name_len == h.info.name_len { record_name(c) = header_name(h); }
    else { erase(c); }
}
