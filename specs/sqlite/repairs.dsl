// Hints for repairs. Where two rank alike, the earlier counts.

import "repairs/header.dsl";
import "repairs/indexes.dsl";
import "repairs/virtual.dsl";
import "repairs/editing.dsl";
import "repairs/layout.dsl";
import "repairs/keys.dsl";
import "repairs/children.dsl";
import "repairs/overflow.dsl";
import "repairs/losses.dsl";
import "repairs/balance.dsl";
import "repairs/freelist.dsl";
import "repairs/checksums.dsl";
