// Hints for repairs.

fn free_from(at) = at + (end_of(logical(at)) ?? 1);

// A table usually follows the partition before it closely, and its link's size reaches to the end of its own partition.
fn following(at) = min(other in free_from(at)..free_from(at) + 8192, is_table(other), is_signed(table(other)),
    holds(end_of(logical(other)) == link(at).sectors) => other);

repair link
    mend "link it to the table in sector {following(at)}"
        likely "that table follows, and has the size that the link gives" {
        // A link into the gap before it may be right, and lead to a table that was destroyed.
        need(not next(at) in free_from(at)..following(at) - 16 and not is_visited(following(at), i));
        link(at).start = following(at) - EXTENDED.start;
    }
    discard "end the chain there, and give up any partitions that came later" {
        need(not is_inside(next(at)) or is_visited(next(at), i) or IS_ASKED and size(found) == 0);
        fill(link(at).whole, 0);
    };

repair status
    mend "turn it on" likely "it is one bit from that" {
        let rest = s.status ^ 0x80;
        need(rest & (rest - 1) == 0);
        s.status = 0x80;
    }
    mend "turn it off" likely "it is one bit from that" { need(is_power_of_two(s.status)); s.status = 0; }
    mend "turn it off" guess "it may have been on" { s.status = 0; };

repair inside
    mend "end it with the disk" likely "what it holds ends before that, or is made to fit" {
        need(base + s.start < SECTORS and (is_extended(s) or can_fit((base + s.start) * SECTOR, disk_size())));
        s.sectors = SECTORS - base - s.start;
    }
    discard "make the image long enough, with zeros in place of what is missing" {
        need(starts_volume((base + s.start) * SECTOR) and not has_vhd_footer());
        resize((base + end_of(s)) * SECTOR);
    }
    discard "end it with the disk" { need(base + s.start < SECTORS); s.sectors = SECTORS - base - s.start; }
    discard "erase it, since none of it is left" { need(size(found) == 0); fill(s.whole, 0); };

repair outgrown mend "let it reach that far" likely "no other partition lies there" {
    for (n, base, s) in listed { s.sectors = ceil_div(end, SECTOR) - base - s.start; }
};

repair first_table discard "start an empty one, since no volume was found there" {
    need(IS_ASKED and size(found) == 0);
    new_table(EXTENDED.start);
};
