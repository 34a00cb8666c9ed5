// A partition table that was written over a volume. Unless it goes, the disk is still taken for a partitioned one.

import "disks.dsl";

// Some formatters of FAT list the volume itself, from sector 0 on, and boot code may look like an empty table.
fn has_stray_mbr() = is_signed(mbr()) and all(s in mbr().slots => has_legal_status(s)
        and (s.kind == 0 and s.sectors == 0 or is_filled(s) and (s.start + s.sectors) * 512 <= image_size()))
    and (exists(s in mbr().slots, is_filled(s)) or has_ext_magic(0) and (u32le @ 440) != 0 and (u8 @ 0) != 0xEB);

const SHOWS_TABLE = has_gpt_magic() or has_ext_magic(0) and has(510, "\x55\xAA")
    or holds(exists(s in mbr().slots, is_filled(s)));
const IS_COVERED = SHOWS_TABLE and holds(has_stray_mbr() or is_gpt_disk() or is_mbr_disk());

action erase_gpt_header(at) { if has(at, "EFI PART") { fill(bytes[92] @ at, 0); } }

patch covered "a partition table lies over the volume": for IS_COVERED => false
    mend "erase the table" guess "none of its partitions holds anything that is known" {
        fill(bytes[if has_fat_geometry() { 64 } else { 66 }] @ 446, 0);
        for unit in [512, 4096] { erase_gpt_header(unit); erase_gpt_header((image_size() / unit - 1) * unit); }
    };
