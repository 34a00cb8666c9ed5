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
        need(not is_inside(next(at)) or is_visited(next(at), i));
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
