// Hints for repairs. Where two rank alike, the earlier counts.

import "repairs/header.dsl";
import "repairs/marks.dsl";
import "repairs/virtual.dsl";
import "repairs/editing.dsl";
import "repairs/space.dsl";
import "repairs/writing.dsl";
import "repairs/inserting.dsl";
import "repairs/layout.dsl";
import "repairs/keys.dsl";
import "repairs/children.dsl";
import "repairs/overflow.dsl";
import "repairs/losses.dsl";
import "repairs/balance.dsl";
import "repairs/freelist.dsl";
import "repairs/orphans.dsl";
import "repairs/contents.dsl";
import "repairs/checksums.dsl";
