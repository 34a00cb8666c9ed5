// Hints for repairs. Where two rank alike, the earlier counts.

import "repairs/end.dsl";
import "repairs/names.dsl";
import "repairs/copies.dsl";
import "repairs/cut.dsl";
import "repairs/directory.dsl";
import "repairs/lines.dsl";

advice "{no_data()}" when is_hollow();
advice "entries that share their bytes are the mark of a ZIP bomb. \
    If you trust it, take out one at a time: unzip FILE NAME" when size(shared_units) > 0;
advice "get the archive again from its source or a backup, in binary mode" when size(kept) == 0;
advice "get the archive again from its source or a backup. Until then, `bsdtar -xf - < FILE` extracts by the local \
    headers, and `unzip FILE` by the central directory";
