// SQLite 3 databases.
//
// Stages run in the order of these files: what loses nothing comes first.

import "../foreign.dsl";
import "../tools.dsl";
import "header.dsl";
import "cells.dsl";
import "schema.dsl";
import "sql.dsl";
import "indexes.dsl";
import "virtual.dsl";
import "pages.dsl";
import "plain.dsl";
import "layout.dsl";
import "trees.dsl";
import "keys.dsl";
import "children.dsl";
import "overflow.dsl";
import "losses.dsl";
import "balance.dsl";
import "freelist.dsl";
import "maps.dsl";
import "checksums.dsl";
import "repairs.dsl";

// Without its magic, a database still shows in the rest of its header, or in a first page whose cells add up.
format "SQLite" signature holds(H.magic == MAGIC)
    fallback holds(is_kind(head_at(0).kind) and (H.fractions == FRACTIONS and is_page_size(PAGE)
        or head_at(0).cells > 0 and defined(implied_end(0))));

// SQLite applies a journal or a log to whatever database has its name, and nothing in either says whose it is.
// It ends a journal by deleting it, cutting it to nothing, or clearing its start. A log's header holds no pages.
beside "-journal"
    "it may undo an unfinished transaction, or be another database's, and opening this one applies it for good. If \
    this database was restored or replaced, move the journal away. Otherwise copy both files elsewhere, run `PRAGMA \
    integrity_check` there, and use that copy if it is sound and has the right rows":
    (u8 @ 0) != 0;
beside "-wal"
    "it may hold newer pages, or be another database's, and opening this one merges it for good. If this database \
    was restored or replaced, move the log and the -shm file away. Otherwise copy both files elsewhere, run `PRAGMA \
    integrity_check` there, and use that copy if it is sound and has the right rows":
    image_size() > 32;

unchecked "whether indexes are in order and agree with their tables, beyond the number of entries"
    when exists((.rowids = 0) in trees);
unchecked "whether full-text, R-tree and other virtual tables agree with their shadow tables"
    when size(virtual_tables) > 0;
unchecked "the SQL of the schema, and whether rows obey it";
unchecked "the values in rows, which have no checksum" when not HAS_SUMS;
unchecked "the {H.reserved} bytes that each page reserves for an extension" when H.reserved > 0 and not HAS_SUMS;
unchecked "what write version {H.write_version} adds to the format; SQLite only reads such a file" when IS_READ_ONLY;

extract "database.sqlite": (.size = image_size()) holds bytes[image_size()] @ 0;
