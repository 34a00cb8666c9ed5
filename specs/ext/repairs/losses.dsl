// Repairs for ../losses.dsl.

repair lost_blocks
    rescue "leave holes there" likely "a crash came before they were written"
        { need(CRASHED); n.sectors = counted_sectors(i, n); }
    discard "leave holes there" { n.sectors = counted_sectors(i, n); };

repair free_data mend "mark them" guess "the bitmap or the file may be wrong"
    { for b in start..start + blocks_long { mark(b, 1); } };
