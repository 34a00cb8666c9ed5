// exFAT, as Microsoft's specification 1.00 gives it.

import "../disks.dsl";
import "../tools.dsl";
import "../covered.dsl";
import "boot.dsl";
import "geometry.dsl";
import "directories.dsl";
import "clusters.dsl";
import "strays.dsl";
import "names.dsl";
import "constraints.dsl";
import "files.dsl";
import "repairs.dsl";

format "exFAT" signature has(3, "EXFAT   ") and not is_gpt_disk() and not is_mbr_disk()
    fallback defined(B) or defined(LONE_SHIFT);
