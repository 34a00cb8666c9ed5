// What the specs of the two partition tables share.

import "disks.dsl";
import "tools.dsl";

// A FAT volume whose boot sector is gone still shows the start of an allocation table, before this byte.
fn shows_fat_table(end) = exists(k in 1..min(end / 512, 129), holds((u32le @ 512 * k) & 0xFFFFF0 == 0xFFFFF0));

// A VHD of a fixed size is a raw disk with a footer.
fn disk_size() = image_size() - (if has_vhd_footer() { 512 } else { 0 });
