// Repairs for ../names.dsl.

repair short_name_missing mend "clear that flag" likely "the short name is all that it has"
    { e.has_no_short_name = false; };

repair short_name
    rescue "flip a bit of it back" likely "the checksum in its long name confirms that" {
        let bit = min(has_long_name(e), n in 0..88, not is_legal_at(e, n / 8), is_name_byte(flipped(e, n / 8, n)),
            fold(sum = 0, i in 0..11 => add_to_sum(sum, flipped(e, i, n))) == before(e).name_sum => n);
        e.name[bit / 8] = flipped(e, bit / 8, bit);
    }
    rescue "put an underscore for each" likely "the name cannot stay, and no contents depend on it" {
        for i in 0..11, not is_legal_at(e, i) { e.name[i] = '_'; }
        if has_long_name(e) { sum_again(e); }
    };

fn flipped(e: Slot, i, bit) = e.name[i] ^ int(bit / 8 == i) << bit % 8;

expect for e in entries, has_long_name(e) => before(e).name_sum == name_sum(e);
expect for e in entries => e.case & ~0x18 == 0;

fn part_before(s: Slot) = if holds(precedes(before(s), s)) { before(s) } else { undefined };
view parts_up_to(last: Slot) {
    for k in 0..20, let s = fold(t = last, i in 0..k => part_before(t)), holds(s in long_slots) => s;
}

action sum_again(e: Slot) { for s in parts_up_to(before(e)) { s.name_sum = name_sum(e); } }

repair distinct_names fresh k "give it a new short name" guess "either name may be the damaged one" {
    let is_alias = int(has_long_name(s) and belongs(before(s), s));
    s.name[0..8] = "REN{k:05}";
    if is_alias == 1 { sum_again(s); }
};

repair distinct_long_names mend "leave it its short name" guess "either name may be the damaged one"
    { for t in parts_up_to(before(e)) { erase(t); } };

repair long_name_left mend "drop it" likely "it names nothing" { for t in parts_up_to(s) { erase(t); } };

repair long_name_torn rescue "drop it" likely "no reader shows it" {
    let last = fold(t = s, i in 0..20 => if holds(precedes(t, after(t))) { after(t) } else { t });
    for t in parts_up_to(last) { erase(t); }
};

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
    => not (is_last and (s.mark == UNUSED or not is_first)
        or is_same_name(s, next) and not next.begins and next.part < 20)
    mend "number it again" likely "its neighbour has the same checksum"
    { s.mark = (if is_last { 1 } else { next.part + 1 }) + 0x40 * int(is_first); };

evidence misnumbered_part "{path(parent(s))} has a part of a long name with the wrong number":
    for s in long_slots, not is_in_order(s), not lacks_start(s), let is_first = not is_same_name(s, before(s)),
        let end = fold(t = (s, 0), i in 0..20 => if is_same_name(s, t[0]) { (after(t[0]), t[1] + 1) } else { t }),
        holds(end[0] in entries and name_sum(end[0]) == s.name_sum),
        not is_first or is_padded(s) or not holds(before(s) in long_slots or before(s) in junk_slots)
    => s.mark == end[1] + 0x40 * int(is_first)
    mend "number it again" likely "its checksum leads to its entry" { s.mark = end[1] + 0x40 * int(is_first); };
