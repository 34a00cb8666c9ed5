// Hints for repairs. Where two rank alike, the earlier counts.

import "repairs/end.dsl";
import "repairs/names.dsl";
import "repairs/copies.dsl";
import "repairs/directory.dsl";
