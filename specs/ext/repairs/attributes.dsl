// Repairs for ../attributes.dsl.

action add_inline_rest(n: Inode) {
    need(inner_list(n) + 24 <= address(n) + INODE_SIZE and not (has_inner_list(n) and word(inner_list(n)) != 0));
    fill(span(inner_list(n), 24), 0);
    word(inner_list(n) - 4) = ATTRIBUTE_MAGIC;
    let a = Attribute @ inner_list(n);
    a.name_length = 4;
    a.space = 7;
    attribute_name(a) = "data";
}

repair attribute_block
    mend "turn the feature on" likely "the block holds attributes"
    { need(not S.ext_attr); S.ext_attr = true; need(has_attribute_block(n)); }
    mend "rebuild the block's header" likely "the block is allocated, and has no other owner" {
        let header = AttributeBlock @ n.attributes * BLOCK;
        need(S.ext_attr and n.attributes in strays
            and (header.magic == ATTRIBUTE_MAGIC or header.blocks == 1 and header.users in 1..1025));
        header.magic = ATTRIBUTE_MAGIC;
        header.blocks = 1;
    }
    mend "clear the pointer" likely "the block count leaves it out" { need(not i in miscounted); n.attributes = 0; }
    mend "point to the only unowned block of attributes" likely "no other file lacks a block" {
        need(few_strays() and count(b in stray_heads, word(b * BLOCK) == ATTRIBUTE_MAGIC) == 1
            and size(miscounted) == 1);
        n.attributes = min(b in stray_heads, word(b * BLOCK) == ATTRIBUTE_MAGIC => b);
    }
    discard "clear the pointer" { n.attributes = 0; n.sectors = counted_sectors(i, n); };

repair attribute
    mend "mark its value's inode" likely "the sizes agree" {
        need(S.ea_inode and a.value_inode in files and not a.value_inode in
            named and inode(a.value_inode).size == a.value_size);
        inode(a.value_inode).is_value = true;
    }
    mend "end the list, as it once did" likely "the attribute has no name and no value"
        { need(a.name_length == 0 and a.value_size == 0); word(address(a)) = 0; }
    discard "end the list before it" { word(address(a)) = 0; };

repair attribute_users mend "count them" likely "it only says when the block is freed"
    { header.users = size(b.attribute_users); };
