// New cells. One is put together on a spare page, with its overflow pages, and then copied to its place.

// The kind of page that the cell is for; where its next serial type and its next value go; room for a number.
struct Desk size 17 { kind: u8, type: u32be, value: u32be, number: i64be }
fn desk_at(ticket) = Desk @ base(page_in(ticket));
fn draft_cell(d: Desk) = address(d) + 17;

action put_away(d: Desk) {
    let p = page_of(address(d));
    fill(page(p), 0);
    if p > FILE_PAGES and p * PAGE == image_size() and is_page(p - 1) { resize(base(p)); H.page_count = p - 1; }
    else { free_page(p); }
}

// The free space of pages holds leftovers. A repair that takes from a pool may write over them.
action own_free_space() { let ticket = take tickets; put_away(desk_at(ticket)); }

// `types` and `values` are how many bytes each will take.
action start_cell(d: Desk, kind, id, types, values) {
    let at = draft_cell(d);
    let header = types + min(n in 1..5, len_of_varint(types + n) == n => n);
    d.kind = kind;
    write_varint(at, header + values);
    if is_table(kind) { write_varint(after_varint(at), id); }
    write_varint(body(at, kind), header);
    d.type = header - types;
    d.value = header;
    if does_spill(at, kind) {
        for i in 0..pages_needed(at) {
            let ticket = take tickets;
            page_number(if i == 0 { overflow_slot(at, kind) }
                else { base(page_of(payload_at(at, kind, local(at, kind) + i * SPILL - 1))) }) = page_in(ticket);
        }
    }
}

fn draft_byte(d: Desk, offset) = byte(payload_at(draft_cell(d), d.kind, offset));

action copy_in(d: Desk, to, record, room, from, n) {
    let own = body(draft_cell(d), d.kind);
    let own_room = room_as(draft_cell(d), d.kind);
    for k in steps(done in 0..n => done + min(in_piece(own_room, to + done), in_piece(room, from + done))),
        let length = min(n - k, min(in_piece(own_room, to + k), in_piece(room, from + k))),
        let target = spot(own, own_room, to + k), let source = spot(record, room, from + k)
        { span(target, length) = span(source, length); }
}

action put_serial(d: Desk, serial) {
    let n = len_of_varint(serial);
    for k in 0..n { draft_byte(d, d.type + k) = serial >> 7 * (n - 1 - k) & 0x7F | 0x80 * int(k < n - 1); }
    d.type = d.type + n;
}

action put_bytes(d: Desk, record, room, offset, n) {
    let to = d.value;
    copy_in(d, to, record, room, offset, n);
    d.value = to + n;
}

// A record of 0 makes the offset a number.
action put_value(d: Desk, serial, record, room, offset) {
    put_serial(d, serial);
    if record == 0 { d.number = offset; }
    let from = if record == 0 { address(d) + 17 - serial_size(serial) } else { record };
    let its_room = if record == 0 { WHOLE } else { room };
    let start = if record == 0 { 0 } else { offset };
    put_bytes(d, from, its_room, start, serial_size(serial));
}

// Text is put in parts, after one serial type for it all.
fn text_serial(letters) = 13 + 2 * WIDTH * letters;
action put_letter(d: Desk, c) {
    for k in 0..WIDTH { draft_byte(d, d.value + k) = c * int((k == 1) == (ENCODING == Encoding.Utf16be)); }
    d.value = d.value + WIDTH;
}
action put_text(d: Desk, letters: bytes) { for c in letters { put_letter(d, c); } }
action put_digits(d: Desk, n) { for k in 0..digits_in(n), let c = digit(n, k) { put_letter(d, c); } }
