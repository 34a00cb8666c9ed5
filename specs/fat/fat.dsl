// FAT12, FAT16 and FAT32, with long names.

import "../disks.dsl";
import "../covered.dsl";
import "geometry.dsl";
import "rebuild.dsl";
import "boot.dsl";
import "table.dsl";
import "directories.dsl";
import "size.dsl";
import "chains.dsl";
import "names.dsl";
import "label.dsl";
import "rescue.dsl";
import "files.dsl";
import "repairs.dsl";

foreign "an ext2, ext3 or ext4 volume": has(1080, "\x53\xEF") and (u32le @ 1048) <= 6 and (u32le @ 1100) <= 1;

// A backup alone may be left over from before the volume was formatted as something else.
format "FAT" signature holds(is_boot(PRIMARY)) and not is_gpt_disk() and not is_mbr_disk()
    fallback defined(B) or names_fat() or shows_geometry() or shows_frame();
