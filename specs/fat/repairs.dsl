// Hints for repairs. Where two rank alike, the earlier counts.

import "repairs/boot.dsl";
import "repairs/table.dsl";
import "repairs/directories.dsl";
import "repairs/size.dsl";
import "repairs/chains.dsl";
import "repairs/names.dsl";
import "repairs/label.dsl";
import "repairs/rescue.dsl";
