// The `text` of `each` string of repair-runtime is UTF-8, as RFC 3629 has it.
module(each, String);

fn byte(s: String, i) = s.text[i] ?? 0;
fn continues(s: String, i) = byte(s, i) in 0x80..0xC0;
// The bytes of the character that starts at `i`, or 0.
fn width(s: String, i) = {
    let lead = byte(s, i);
    let low = if lead == 0xE0 { 0xA0 } else if lead == 0xF0 { 0x90 } else { 0x80 };
    let end = if lead == 0xED { 0xA0 } else if lead == 0xF4 { 0x90 } else { 0xC0 };
    if lead not in 0xC2..0xF5 or byte(s, i + 1) not in low..end { 0 }
    else if lead < 0xE0 { 2 }
    else if not continues(s, i + 2) { 0 }
    else if lead < 0xF0 { 3 }
    else if continues(s, i + 3) { 4 }
    else { 0 }
};

constraint utf8 "byte {i} of the string is part of no character":
    for s in each(), defined(s.text), i in 0..s.len, s.items[i] >= 0x80
    => exists(back in 0..4, width(s, i - back) > back)
    discard "put a question mark in its place" { s.items[i] = '?'; };
