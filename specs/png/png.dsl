// PNG pictures. Each chunk has a CRC, and from one that fails the planner works out which bit has flipped.

import "../tools.dsl";
import "../zeros.dsl";
import "lines.dsl";
import "cut.dsl";
import "chunks.dsl";
import "picture.dsl";
import "repairs.dsl";
import "salvage.dsl";

const MAGIC = "\x89PNG\r\n\x1A\n";
root magic: bytes[8] @ 0;

format "PNG" signature magic == MAGIC or first.length == 13 and first.kind == "IHDR"
    or is_reversible() or is_irreversible();
external signature "the signature is damaged": magic = MAGIC;

asset "the chunk `{c.kind}`": for c in chunks, holds(c.is_sealed) => size c.length holds c.body.data;

// Decoders stop at the end mark, and programs keep data of their own behind it.
unchecked "the {trailer()} bytes after the picture" when holds(trailer() > 0);
fn trailer() = max((_, at) in last() => image_size() - at - 12);

extract "picture.png": (.size = image_size()) holds bytes[image_size()] @ 0;
