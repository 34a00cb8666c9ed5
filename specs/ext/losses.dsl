// Signs that a file is not what it was. Counts and bitmaps are recomputed next, and that would erase them. Every file
// has its name back by now, so the report can give it.

stage "losses";

constraint lost_blocks "{path(i)} lacks {missing_blocks(i, n)} of the blocks that it counts":
    for i in holed, let n = inode(i), not i in orphans => not lacks_data(i);

set forgotten: blocks;
rule for few_strays(), not CRASHED, b in stray_heads, is_lost_data(b), not is_blank(b) => b in forgotten;

set unmarked: groups;
rule for size(forgotten) > 0, g in groups, has_block_bitmap(g), (k, first, bits) in words_of(g),
    bits_of_claimed(first, bits) & ~bitmap_word(descriptor(g).block_bitmap, k) != 0 => g in unmarked;

constraint free_data "{path(i)} has blocks that are marked as free, while data elsewhere belongs to no file":
    for size(unmarked) > 0, i in regular, let n = inode(i), (_, start, blocks_long, slot, _) in runs(i, n)
    => is_marked(start) or not has_block_bitmap((start - FIRST_BLOCK) / GROUP_BLOCKS) or is_confirmed(i, slot);
