// SQLite 3 databases.
//
// Stages run in the order of these files: what loses nothing comes first.

import "../foreign.dsl";
import "../tools.dsl";
import "header.dsl";
import "cells.dsl";
import "records.dsl";
import "schema.dsl";
import "sql/tokens.dsl";
import "sql/grammar.dsl";
import "sql/columns.dsl";
import "sql/keys.dsl";
import "sql/flaws.dsl";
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
import "paths.dsl";
import "rows.dsl";
import "indexes.dsl";
import "plain_rows.dsl";
import "orphans.dsl";
import "statements.dsl";
import "leaks.dsl";
import "contents.dsl";
import "maps.dsl";
import "checksums.dsl";
import "logs.dsl";
import "repairs.dsl";

// Without its magic, a database still shows in the rest of its header, or in its first pages, whose cells add up.
format "SQLite" signature holds(H.magic == MAGIC)
    fallback holds(is_kind(head_at(0).kind) and (H.fractions == FRACTIONS and is_page_size(PAGE)
        or head_at(0).cells > 0 and defined(implied_end(0)))) or has_later_pages();

unchecked "what rests on an expression, a WHERE or a custom collation{unproven_trees()}" when size(unproven) > 0;
label unproven_trees() = join((tree, _) in unproven, tree in indexes or tree in unread or has_custom_order(tree)
    => ", in {name(tree)}");
unchecked "whether full-text, R-tree and other virtual tables agree with their shadow tables"
    when size(virtual_tables) > 0;
unchecked "the expressions in CHECK constraints and generated columns, and whether rows obey them"
    when exists((.keyword) in clauses, keyword == word("check") or keyword == word("as"));
unchecked "the SQL of views and triggers, beyond names, quotes and brackets"
    when exists(row in objects, is_type(row, Type.View) or is_type(row, Type.Trigger));
unchecked "the values that no index repeats, which have no checksum" when not HAS_SUMS;
unchecked "the {H.reserved} bytes that each page reserves for an extension" when H.reserved > 0 and not HAS_SUMS;
unchecked "what write version {H.write_version} adds to the format; SQLite only reads such a file" when IS_READ_ONLY;

extract "database.sqlite": (.size = image_size()) holds bytes[image_size()] @ 0;
