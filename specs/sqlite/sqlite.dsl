// SQLite 3 databases.
//
// Stages run in the order of these files: what loses nothing comes first.

import "../foreign.dsl";
import "../tools.dsl";
import "header.dsl";
import "cells.dsl";
import "schema.dsl";
import "pages.dsl";
import "plain.dsl";
import "editing.dsl";
import "layout.dsl";
import "trees.dsl";
import "keys.dsl";
import "children.dsl";
import "overflow.dsl";
import "losses.dsl";
import "balance.dsl";
import "freelist.dsl";
import "maps.dsl";

// Without its magic, a database still shows in the rest of its header, or in a first page whose cells add up.
format "SQLite" signature holds(H.magic == MAGIC)
    fallback holds(is_kind(head_at(0).kind) and (H.fractions == FRACTIONS and is_page_size(PAGE)
        or head_at(0).cells > 0 and defined(implied_end(0))));

// SQLite ends a rollback journal by deleting it, cutting it to nothing, or clearing its start.
beside "-journal" "a transaction is unfinished; let SQLite open the database once, and it will roll that back": (u8 @ 0) != 0;
beside "-wal" "it may hold newer pages; have SQLite run `PRAGMA wal_checkpoint(TRUNCATE)`, and close the database";

unchecked "whether indexes are in order and agree with their tables" when exists((_, _, 0) in trees);
unchecked "the SQL of the schema, and whether rows obey it";
unchecked "the {H.reserved} bytes that each page reserves for an extension" when H.reserved > 0;
