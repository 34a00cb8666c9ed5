// The GUID partition table: two headers, two copies of the table, and the MBR that protects them.

import "../tables.dsl";
import "layout.dsl";
import "headers.dsl";
import "partitions.dsl";
import "earlier.dsl";
import "../lost.dsl";
import "rebuild.dsl";
import "copies.dsl";
import "protective.dsl";
import "repairs.dsl";

// A backup alone may be left over from before the disk was formatted as one volume.
format "GPT" signature is_gpt_disk() fallback not starts_as_volume() and not has(54, "FAT1") and not has(82, "FAT32")
    and if defined(H) { not shows_fat_table(first_taken() * SECTOR) }
        else { not is_signed_table() and IS_BARE and (IS_ASKED or shows_gpt() or NEEDS_GPT) };

fn first_taken() = min(k in 0..H.entries, entry(k).is_partition => entry(k).first) ?? END;
