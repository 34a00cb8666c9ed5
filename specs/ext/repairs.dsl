// Hints for repairs. Where two rank alike, the earlier counts.

import "repairs/superblock.dsl";
import "repairs/groups.dsl";
import "repairs/journal.dsl";
import "repairs/cuts.dsl";
import "repairs/checksums.dsl";
import "repairs/inodes.dsl";
import "repairs/special.dsl";
import "repairs/maps.dsl";
import "repairs/attributes.dsl";
import "repairs/claims.dsl";
import "repairs/ranges.dsl";
import "repairs/fast_commits.dsl";
import "repairs/orphans.dsl";
import "repairs/directories.dsl";
import "repairs/index.dsl";
import "repairs/salvage.dsl";
import "repairs/tree.dsl";
import "repairs/losses.dsl";
import "repairs/allocation.dsl";
import "repairs/quota.dsl";
import "repairs/backups.dsl";
