// Short names and long names.

fn is_name_byte(b) = b >= ' ' and b != 0x7F and not b in "*?<>|\"\\/:.";

// A first byte of 5 stands for 0xE5, which would mean "deleted".
fn is_legal_at(s: Slot, i) = is_name_byte(s.name[i]) and (i > 0 or s.name[i] != ' ') or i == 0 and s.name[i] == 5;
fn has_plain_name(s: Slot) = all(i in 0..11 => is_legal_at(s, i));

// In the code pages of Japan, China and Korea a character may take two bytes, and the second may look like \ or |.
// Code page 932 alone has single bytes from 0xA0 to 0xDF.
enum Reading { Between, Within, Padding, Failed }

fn reads_as_wide(s: Slot, start, end, is_japanese: bool) = fold(state = Reading.Between, i in start..end => {
    let b = if i == 0 and s.mark == 5 { 0xE5 } else { s.name[i] };
    if state == Reading.Within { if b in [0x40..0x7F, 0x80..0xFF] { Reading.Between } else { Reading.Failed } }
    else if state != Reading.Failed and b == ' ' and i > 0 { Reading.Padding }
    else if state != Reading.Between or not is_legal_at(s, i) or b in ['a'..'z' + 1, 0x80, 0xFF] { Reading.Failed }
    else if b > 0x80 and not (is_japanese and b in 0xA0..0xE0) { Reading.Within }
    else { Reading.Between }
}) in [Reading.Between, Reading.Padding];

fn has_wide_name(s: Slot) = exists(k in 0..2, reads_as_wide(s, 0, 8, k == 0), reads_as_wide(s, 8, 11, k == 0));
fn has_legal_name(s: Slot) = if has_plain_name(s) { true } else { has_wide_name(s) };

fn has_long_name(e: Slot) = holds(not is_free(before(e)) and is_long(before(e)));
fn has_summed_name(e: Slot) = has_long_name(e) and before(e).name_sum == name_sum(e);
fn name_sum(e: Slot) = sum_with(e, e.name[0]);
fn sum_with(e: Slot, letter) = fold(sum = letter, b in e.name[1..11] => add_to_sum(sum, b));
fn add_to_sum(sum, b) = ((sum >> 1) + (sum << 7) + b) & 0xFF;

label units(s: Slot) =
    cat(s.units1, s.units2, s.units3, if not s.begins and has_long_name(s) { units(before(s)) } else { "" });
// Windows keeps a short name in upper case, with a flag for each part that is to be shown in lower case.
label cased(e: Slot, start, end, flag) =
    if e.case & flag != 0 { lowercase(trim(e.name[start..end])) } else { trim(e.name[start..end]) };
label name(e: Slot) =
    if has_long_name(e) and before(e).part == 1 and belongs(before(e), e) { utf16(units(before(e))) }
    else if e.name[8..11] == "   " { cased(e, 0, 8, 8) }
    else { cat(cased(e, 0, 8, 8), ".", cased(e, 8, 11, 0x10)) };
label below_root(e: Slot) = if e == ROOT { "" } else { "{below_root(parent(e))}/{name(e)}" };
label path(e: Slot) = if e == ROOT { "/" } else { below_root(e) };

// Short names

constraint short_name_missing "{path(e)} says that it has only a long name, and has none":
    for e in entries, e.has_no_short_name => has_long_name(e);

// Linux copies a DEL from the long name. Where the checksum fails, an odd byte is damage.
fn has_sound_name(e: Slot) = if has_plain_name(e) { true }
    else if not has_long_name(e) { has_wide_name(e) }
    else { has_summed_name(e) and (has_wide_name(e) or all(i in 0..11 => is_legal_at(e, i) or e.name[i] == 0x7F)) };

constraint short_name "the short name of {path(e)} has a forbidden character":
    for e in entries, not e.is_volume, not e.has_no_short_name or e.is_encrypted => has_sound_name(e);

unique distinct_names "{path(s)} has the short name of another entry":
    for (d, at, n) in areas, s in Slot[n] @ at, s in entries, not s.is_volume
    => (d, s.name);

// Long names: parts that count down to 1, followed by their entry.

// Sectors are lost and linked one by one. So where the checksum changes between two, they may hold different names.
fn starts_sector(s: Slot) = address(s) % 512 == 0;
fn is_seam(a: Slot, b: Slot) = starts_sector(b) and a.name_sum != b.name_sum;

fn precedes(a: Slot, b: Slot) =
    a in long_slots and b in long_slots and a.part == b.part + 1 and not b.begins and not is_seam(a, b);

fn upper(b) = if b in 'a'..'z' + 1 { b - 32 } else { b };

// A system that knows no long names leaves them behind when it renames or replaces a file. Readers pass over such
// a name, since its checksum fails. Only a short name that was made from it shows that it is still the file's.
fn is_made_from(e: Slot, s: Slot) = exists(b in e.name, b == '~')
    and exists(i in 0..5, s.units1[2 * i + 1] == 0, upper(s.units1[2 * i]) == e.name[i]);
fn belongs(s: Slot, e: Slot) = if s.name_sum == name_sum(e) { true } else {
    is_made_from(e, s) and not starts_sector(e) or not has_legal_name(e)
        or not s.begins and holds(before(s).name_sum == name_sum(e))
};

// Such a system also deletes an entry alone; and a crash may come between the sectors of a name.
fn is_left_behind(s: Slot) = s.part == 1 and holds(after(s).mark == DELETED);
fn lacks_rest(s: Slot) =
    not holds(not is_free(after(s))) or after(s) in long_slots and is_seam(s, after(s));
fn lacks_start(s: Slot) = not s.begins and not holds(not is_free(before(s))) and not is_padded(s);
fn is_padded(s: Slot) = (u16le @ address(s) + 30) in [0, 0xFFFF];

note constraint long_name_left "{path(parent(s))} has the long name of a deleted entry":
    for s in long_slots => not is_left_behind(s);

pending constraint long_name_torn "{path(parent(s))} has a piece of a long name without the rest":
    for s in long_slots => is_left_behind(s) or not lacks_rest(s) and not lacks_start(s);

fn is_in_order(s: Slot) = s.mark < 0x80 and s.part in 1..21 and (s.begins or holds(precedes(before(s), s)))
    and holds(if s.part > 1 { precedes(s, after(s)) } else { after(s) in entries });

constraint long_name_order "{path(parent(s))} has a part of a long name that is out of order":
    for s in long_slots => is_in_order(s) or lacks_rest(s) or lacks_start(s);

fn entry_of(s: Slot) = fold(t = s, i in 0..min(s.part, 20) => after(t));

// A digest of the units alone, in 64 bits.
fn mixed(h, word) = { let x = (h ^ word) *% 0x2545F4914F6CDD1D; x ^ x >> 32 };
fn with_units(h, s: Slot) = { let words = i64le[4] @ address(s);
    mixed(mixed(mixed(mixed(h, words[0] >> 8), words[1] & ~0xFFFFFF000000), words[2]), words[3]) };
fn walk_name(s: Slot) = fold(t = (s, 0), _ in 0..min(s.part, 20) => (after(t[0]), with_units(t[1], t[0])));

// Readers find only one of the two.
unique distinct_long_names "{path(e)} has the long name of another entry":
    for s in long_slots, s.begins, let e = walk_name(s)[0], let digest = walk_name(s)[1],
        holds(e in entries and s.name_sum == before(e).name_sum and before(e).part == 1 and not is_second_name(e))
    => (parent(s), digest);

external long_name_sum "the long name of {path(next)} has the wrong checksum":
    for s in long_slots, let next = after(s), s.part == 1, holds(next in entries), belongs(s, next)
    => s.name_sum = name_sum(next);
external long_name_sums "the parts of the long name of {path(entry_of(s))} differ in their checksums":
    for s in long_slots, let next = after(s), s.part > 1, holds(s.name_sum != next.name_sum),
        holds(entry_of(s) in entries)
    => s.name_sum = before(entry_of(s)).name_sum;
external long_name_empty "the long name of an entry in {path(parent(s))} is empty, so that it cannot be opened":
    for s in long_slots, s.part == 1, s.units1[0..2] == "\0\0" => s.units1[0] = '_';
external long_name_attributes "a part of a long name in {path(parent(s))} has the wrong attributes":
    for s in long_slots => s.attributes = LONG;
external long_name_kind "a part of a long name in {path(parent(s))} has a reserved byte set":
    for s in long_slots => s.case = 0;
external long_name_cluster "a part of a long name in {path(parent(s))} points to a cluster":
    for s in long_slots => s.first_low = 0;
