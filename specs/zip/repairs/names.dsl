// Repairs for ../names.dsl.

fn has_control(name: bytes) = exists(b in name, b < ' ' or b == 0x7F);

// Old archives have names in any code page, so bytes outside UTF-8 show damage only where that is the encoding.
fn is_garbled(name: bytes, other: bytes, is_utf8: bool) = not has_control(other)
    and (has_control(name) or misfits(name) > 0 and misfits(other) == 0 and (is_utf8 or has_high_byte(other)));
fn is_clear(c: Record, h: Header) = is_garbled(c.name, h.name, c.info.is_utf8)
    or is_garbled(h.name, c.name, c.info.is_utf8);

action settle_name(c: Record, h: Header) {
    if record_names(c, h) { h.name = c.name; }
    else if c.info.name_len == h.info.name_len { c.name = h.name; }
    else { erase(c); }
}
