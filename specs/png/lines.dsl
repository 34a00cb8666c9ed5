// Line endings that a transfer has changed. The signature is made to show that.

import "../lines.dsl";

fn starts_with(text: bytes) = holds(span(0, len(text)) == text);
fn is_reversible() = starts_with("\x89PNG\r\r\n\x1A\r\n") or starts_with("\x89PNG\r\n\x1A\r\n")
    or starts_with("\x89PNG\n\x1A\n\0\0\0");
fn is_irreversible() = starts_with("\x89PNG\r\r\x1A\r") or starts_with("\x89PNG\n\n\x1A\n");

patch line_endings "its line endings were changed, as by a transfer in text mode": for is_reversible() => false
    mend "change them back" proven "the signature and the CRCs match again" { restore_lines(); };

// The pieces are the signature, which lacks one CR, and the chunks.
fn may_start(at, end) = is_named(at) and holds((Chunk @ at).length < 2 * end);
fn piece_end(p, end) = if p == 0 { 7 } else if holds((Chunk @ p).kind == "IEND") { end } else {
    let c = Chunk @ p;
    let near = max(at in c.next - c.length / 2..min(c.next + 1, end), may_start(at, end) => at);
    // Letters after a chunk's kind make it seem to start a little later too.
    min(at in near - 3..near + 1, may_start(at, end) => at) ?? end
};
fn piece_body(p) = if p == 0 { 0 } else { p + 8 };
fn lacking(p, q) = if p == 0 { 1 } else { (Chunk @ p).next - q };
fn mismatch(p, copy) = if p == 0 { int(span(copy, 8) != MAGIC) }
    else { let c = Chunk @ copy; c.body.crc ^ crc(c.kind, c.body) };
