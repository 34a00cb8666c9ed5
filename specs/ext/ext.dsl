// ext2, ext3 and ext4. Patches and stages run in the order of these files.

import "../disks.dsl";
import "../covered.dsl";
import "tools.dsl";
import "superblock.dsl";
import "size.dsl";
import "groups.dsl";
import "tables.dsl";
import "journal.dsl";
import "cuts.dsl";
import "checksums.dsl";
import "inodes.dsl";
import "special.dsl";
import "maps.dsl";
import "evidence.dsl";
import "attributes.dsl";
import "claims.dsl";
import "fast_commits.dsl";
import "orphans.dsl";
import "directories.dsl";
import "index.dsl";
import "salvage.dsl";
import "tree.dsl";
import "losses.dsl";
import "old_copies.dsl";
import "allocation.dsl";
import "quota.dsl";
import "backups.dsl";
import "files.dsl";
import "repairs.dsl";

foreign "a FAT volume": has(510, "\x55\xAA") and (has(54, "FAT") or has(82, "FAT32"));

// A backup alone may be left over from before the volume was formatted as something else, or be the first
// superblock of a partition.
format "ext" signature holds(S.magic == MAGIC and (S.log_block <= 6 or S.revision <= 1)) and not is_gpt_disk()
    and not is_mbr_disk()
    fallback defined(BACKUP) and not starts_ext(address(BACKUP) - 1024) or holds(has_geometry(S)) or defined(ANCHOR);
