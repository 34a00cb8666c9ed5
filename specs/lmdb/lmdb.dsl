// LMDB 0.9, as a little-endian machine with 64-bit words writes it.

import "../foreign.dsl";
import "pages.dsl";
import "meta.dsl";
import "trees.dsl";
import "free.dsl";
import "keys.dsl";
import "heirs.dsl";
import "headers.dsl";
import "constraints.dsl";
import "repairs.dsl";

format "LMDB" signature holds((Meta @ 0).magic == MAGIC) fallback defined(SECOND);
foreign "an LMDB database of a 32-bit machine" advice "run mdb_dump on such a machine": has(12, "\xDE\xC0\xEF\xBE");
foreign "an LMDB database of a big-endian machine" advice "run mdb_dump on such a machine":
    has(12, "\xBE\xEF\xC0\xDE") or has(16, "\xBE\xEF\xC0\xDE");
require "no meta page of LMDB's data version 1 is left": defined(M);

// Whoever has the environment open holds a lock on its lock table, and loses that when it dies.
beside "lock.mdb" for "data.mdb" "a program has this database open; stop it, or check a copy from mdb_copy" when locked;
beside "-lock" "a program has this database open; stop it, or check a copy from mdb_copy -n" when locked;

unchecked "the bytes of keys and values, which have no checksum";
unchecked "the snapshot before the last, which LMDB does not read";
unchecked "the order of keys that are not in LMDB's own order. If the program sets no comparison of its own, they are \
    damaged: use -E standard_order" when size(misordered) > 0 and not standard_order;

extract "data.mdb": (.size = image_size()) holds bytes[image_size()] @ 0;
