// Short names, long names and the volume label.

fn is_name_byte(b) = b >= ' ' and b != 0x7F and not b in "*?<>|\"\\/:.";

// A first byte of 5 stands for 0xE5, which would mean "deleted".
fn is_legal_at(s: Slot, i) = is_name_byte(s.name[i]) and (i > 0 or s.name[i] != ' ') or i == 0 and s.name[i] == 5;
fn has_legal_name(s: Slot) = all(i in 0..11 => is_legal_at(s, i));
fn has_long_name(e: Slot) = holds(not is_free(before(e)) and is_long(before(e)));
fn name_sum(e: Slot) = sum_with(e, e.name[0]);
fn sum_with(e: Slot, letter) = fold(sum = letter, b in e.name[1..11] => ((sum >> 1) + (sum << 7) + b) & 0xFF);

label units(s: Slot) = cat(s.units1, s.units2, s.units3, if not s.begins and has_long_name(s) { units(before(s)) } else { "" });
label name(e: Slot) =
    if has_long_name(e) and before(e).part == 1 { utf16(units(before(e))) }
    else if e.name[8..11] == "   " { trim(e.name[0..8]) }
    else { cat(trim(e.name[0..8]), ".", trim(e.name[8..11])) };
label below_root(e: Slot) = if e == ROOT { "" } else { "{below_root(parent(e))}/{name(e)}" };
label path(e: Slot) = if e == ROOT { "/" } else { below_root(e) };

// Short names

constraint short_name_missing "{path(e)} says that it has only a long name, and has none":
    for e in entries, e.has_no_short_name => has_long_name(e);

constraint short_name "the short name of {path(e)} has a forbidden character":
    for e in entries, not e.is_volume, not e.has_no_short_name => has_legal_name(e);

expect for e in entries, has_long_name(e) => before(e).name_sum == name_sum(e);
expect for e in entries => e.case & ~0x18 == 0;
expect for e in entries, e.is_volume => not has_long_name(e) and e.name == EXTENSION.label;

suggest "put an underscore for each forbidden character" guess "nothing says what it was":
    for e in entries, not has_legal_name(e) {
    for i in 0..11, not is_legal_at(e, i) { e.name[i] = '_'; }
}

unique distinct_names "{path(s)} has the short name of another entry":
    for (d, at, n) in areas, s in Slot[n] @ at, s in entries, not s.is_volume
    => (d, s.name)
    fresh k "give it a new short name" guess "either name may be the damaged one" { s.name[0..8] = "REN{k:05}"; };

// Long names: parts that count down to 1, followed by their entry.

fn precedes(a: Slot, b: Slot) = a in long_slots and b in long_slots and a.part == b.part + 1 and not b.begins;

fn upper(b) = if b in 'a'..'z' + 1 { b - 32 } else { b };

// A system that knows no long names may have put another file where the entry was.
fn belongs(s: Slot, e: Slot) = s.name_sum == name_sum(e) or s.name[2] == 0 and upper(s.name[1]) == e.name[0];

constraint long_name_order "{path(parent(s))} has a part of a long name that is out of order":
    for s in long_slots, let next = after(s)
    => s.mark < 0x80 and s.part in 1..21 and (s.begins or holds(precedes(before(s), s)))
        and holds(if s.part > 1 { precedes(s, next) } else { next in entries and belongs(s, next) });

// Only the first part is padded, and a part that follows a wiped slot has lost the parts before it.
expect for s in long_slots, s.begins => before(s).attributes != 0 or not is_free(before(s));
expect for s in long_slots, s.begins => s.units3[2] in [0, 0xFF];
expect for s in long_slots, not s.begins => s.units3[2..4] != "\xFF\xFF";
expect for s in long_slots => not has_legal_name(s);
expect for s in long_slots, s.part == 1 => s.name_sum == name_sum(after(s));

// The first byte of a part may come to say that the slot is free. Its neighbours know better.
fn is_same_name(s: Slot, other: Slot) = holds(other in long_slots and other.name_sum == s.name_sum);

evidence freed_part "{path(d)} has a part of a long name that is marked as free":
    for (d, at, n) in areas, s in Slot[n] @ at, s.attributes == LONG, is_free(s), let next = after(s),
        let is_first = not holds(is_same_name(s, before(s)) and before(s).part > 1),
        let is_last = holds(next in entries and name_sum(next) == s.name_sum)
    => not (is_last and (s.mark == UNUSED or not is_first) or is_same_name(s, next) and not next.begins and next.part < 20)
    mend "number it again" likely "its neighbour has the same checksum"
    { s.mark = (if is_last { 1 } else { next.part + 1 }) + 0x40 * int(is_first); };

fn entry_of(s: Slot) = fold(t = s, i in 0..min(s.part, 20) => after(t));

external long_name_sum "the long name of {path(next)} has the wrong checksum":
    for s in long_slots, let next = after(s), s.part == 1, holds(next in entries) => s.name_sum = name_sum(next);
external long_name_sums "the parts of the long name of {path(entry_of(s))} differ in their checksums":
    for s in long_slots, let next = after(s), s.part > 1, holds(s.name_sum != next.name_sum),
        holds(entry_of(s) in entries)
    => s.name_sum = name_sum(entry_of(s));
external long_name_empty "the long name of an entry in {path(parent(s))} is empty, so that it cannot be opened":
    for s in long_slots, s.part == 1, s.units1[0..2] == "\0\0" => s.units1[0] = '_';
external long_name_attributes "a part of a long name in {path(parent(s))} has the wrong attributes":
    for s in long_slots => s.attributes = LONG;
external long_name_kind "a part of a long name in {path(parent(s))} has a reserved byte set":
    for s in long_slots => s.case = 0;
external long_name_cluster "a part of a long name in {path(parent(s))} points to a cluster":
    for s in long_slots => s.first_low = 0;

// The label in the root directory is the real one; the boot sector repeats it.

set volume_labels: Slot;
rule for e in entries, e.is_volume => e in volume_labels;

fn is_label_at(e: Slot, i) = is_legal_at(e, i) and not e.name[i] in ",;+=[]";

constraint label_name "the volume label \"{trim(e.name)}\" has a forbidden character":
    for e in entries, e.is_volume => all(i in 0..11 => is_label_at(e, i))
    else "put an underscore for each forbidden character" guess "nothing says what it was" {
        for i in 0..11, not is_label_at(e, i) { e.name[i] = '_'; }
    };

suggest "take the label from the boot sector" likely "the boot sector repeats it":
    for e in entries, e.is_volume, parent(e) == ROOT, EXTENSION.label != "NO NAME    " { e.name = EXTENSION.label; }

constraint one_label "the root directory has {size(volume_labels)} volume labels": size(volume_labels) <= 1;

external boot_label "the boot sector's label, \"{trim(EXTENSION.label)}\", is not the root directory's":
    for e in volume_labels, size(volume_labels) == 1 => EXTENSION.label = e.name;
external boot_label_alone "the boot sector has the label \"{trim(EXTENSION.label)}\", and the root directory none":
    for size(volume_labels) == 0 => EXTENSION.label = "NO NAME    ";
