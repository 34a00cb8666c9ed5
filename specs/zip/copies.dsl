// An entry's header, descriptor and record, each put right from the others.

// An entry takes more than a unit, so two that do not overlap never start in the same one.
const UNIT = max(16, SIZE >> 30);
set units: 0..SIZE / UNIT + 1 repeated shared_units;
rule for (h, _, data, packed, _, _) in entries(), u in address(h) / UNIT..(data + packed) / UNIT => u in units;

constraint overlap "{entry(h)} overlaps another entry":
    for size(shared_units) > 0, h in kept => not address(h) / UNIT in shared_units else refuse;

constraint undecided "the two descriptions of {entry(h)} differ, and its data cannot be read to tell which is right":
    for (h, c) in paired, (h, _, size, crc) in sound, not is_readable(h.info), not is_readable(c.info), is_whole(c)
    => is_alike(h.info, c.info) and crc == c.info.crc and not holds(size != c.size) else refuse;

// A bit that has flipped changes the CRC by what becomes of a single 1 in the steps after it. In more than 128 KiB,
// other damage would too often look the same.
fn crc_step(state) = state >> 1 ^ (state & 1) * 0xEDB88320;
fn flipped_bit(data: bytes, crc) = {
    let change = crc ^ crc_of(data);
    let bits = if len(data) <= 128 << 10 { 8 * len(data) } else { 0 };
    fold(s = (crc_step(1), -1), k in 0..bits => (crc_step(s[0]), if s[0] == change { bits - 1 - k } else { s[1] }))[1]
};
relation flips(record: Record, bit: int);
rule for size(spoiled) in 1..9, c in spoiled, c.info.method == STORED, c.packed == c.size,
    let bit = flipped_bit(spoiled_data(c), c.info.crc), bit >= 0 => (c, bit) in flips;
fn spoiled_data(c: Record) = span(header_of(c).data, c.packed);

constraint flipped "a bit has flipped in the data of {c.name}": for (c, bit) in flips => false;
constraint crc "the data of {c.name} is damaged": for c in spoiled, not (c, _) in flips => false
    else advise "{c.name} is left as it is. {use_of(c)}";
label use_of(c: Record) =
    if is_zero(spoiled_data(c)) { "It holds no data, only zeros: get the archive again from its source" }
    else { "unzip extracts what there is of it; then `zip -d` can remove it" };

stage "lengths";

constraint record_length "the lengths in the record at byte {c} do not lead to the next":
    for c in records => not has_wrong_length(c);

stage "entries";

// Stores a value in the 32-bit field at `at`, or in its slot.
action put(at, extra: bytes, n, value) {
    if not holds(widened(u32le @ at, extra, n) == value) {
        if holds(slot(extra, n) == value) { (u32le @ at) = WIDE; }
        else if (u32le @ at) == WIDE and defined(slot(extra, n)) { slot(extra, n) = value; }
        else { (u32le @ at) = value; }
    }
}

action state(i: Info, extra: bytes, packed, size, crc) {
    i.crc = crc;
    put(address(i) + 18, extra, 0, size);
    put(address(i) + 14, extra, packed_slot(i), packed);
}

constraint header "the local header of {entry(h)} is damaged":
    for (h, source, data, packed, size, crc) in recovered
    => accounts_for(file[address(h)..data]) and h.magic == HEADER and h.data == data
        and is_alike(h.info, source)
        and (if h.info.is_streamed { source.is_streamed or defined(descriptor_len(data + packed, packed, size, crc)) }
            else { states(h.info, h.extra, packed, size, crc) });

constraint descriptor "the data descriptor of {entry(h)} is damaged or missing":
    for (h, source, data, packed, size, crc) in recovered, h.info.is_streamed, source.is_streamed, let at =
        data + packed
    => defined(descriptor_len(at, packed, size, crc));

fn describes(c: Record, h: Header, source: Info, packed, size, crc) = holds(c.magic == RECORD and header_of(c) == h
    and is_alike(c.info, source) and states(c.info, c.extra, packed, size, crc));

constraint record "the central directory is wrong about {entry(h)}":
    for (h, source, _, packed, size, crc) in recovered, (h, c) in paired, slack(c) == 0
    => describes(c, h, source, packed, size, crc);

constraint name "{h.name} is called {c.name} in the central directory":
    for (h, c) in paired, is_sound(h), slack(c) == 0 or record_names(c, h) => h.name == c.name;

// Android reads past all of these, and a change would break an APK's signature.
stage "details";

view details() { for not IS_SIGNED, (h, c) in listed() => (h, c); }

// Writers differ in what they put into these. Readers give up only at a later version, or at the flags for patches,
// strong encryption and masked headers.
fn is_odd(i: Info) = i.version & 0xFF > 45 + int(i.method == BZIP2) or i.flags & 0x2060 != 0;

constraint features "{entry(h)} asks for features that it does not use":
    for (h, c) in details(), is_readable(c.info), is_alike(h.info, c.info) => is_odd(h.info) == is_odd(c.info);

// A name in ASCII reads the same either way.
constraint encoding "only one description of {entry(h)} says that its name is UTF-8":
    for (h, c) in details(), is_alike(h.info, c.info), is_odd(h.info) == is_odd(c.info)
    => h.info.is_utf8 == c.info.is_utf8 or not has_high_byte(name_of(h));

constraint disk "{entry(h)} is said to start on disk {c.disk}":
    for (h, c) in details() => c.disk == 0 or c.disk == 0xFFFF and defined(slot(c.extra, 0));

constraint header_extra "an extra block in the local header of {entry(h)} is too long":
    for not IS_SIGNED, (h, _, data, _, _, _) in entries(), h.data == data
    => is_well_formed(h.extra);

constraint record_extra "an extra block in the record of {entry(h)} is too long":
    for (h, c) in details(), slack(c) == 0 => is_well_formed(c.extra);
