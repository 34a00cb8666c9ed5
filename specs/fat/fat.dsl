// FAT12, FAT16 and FAT32, with long names.

import "../foreign.dsl";
import "boot.dsl";
import "table.dsl";
import "directories.dsl";
import "chains.dsl";
import "names.dsl";
import "rescue.dsl";

// A backup alone may be left over from before the volume was formatted as something else.
format "FAT" signature holds(is_boot(PRIMARY)) fallback defined(B) or names_fat();
