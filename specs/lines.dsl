// Undoes a transfer in text mode, for any format whose pieces have a length and a checksum.
//
// A CR before every LF is simply dropped. That also drops the CRs that were there before, unless they were doubled,
// and a transfer the other way has dropped just those. So a piece that is now too short gets CRs back, before the LFs
// with which its checksum matches.
//
// The spec that imports this declares:
// piece_end(p, end)  where the piece at p ends, in a file of `end` bytes
// piece_body(p)      where its part under the checksum starts
// lacking(p, q)      how many bytes it is short of, if it ends at q
// mismatch(p, copy)  0 if its copy at that address has the right checksum

import "appending.dsl";

fn whole() = bytes[image_size()] @ 0;
fn follows_cr(at) = holds((u8 @ at - 1) == '\r');

fn has_only_crlf() = if follows_cr(find(whole(), "\n")) {
    not exists(at in 0..image_size(), (u8 @ at) == '\n', not follows_cr(at))
} else { false };

action restore_lines() {
    let size = image_size();
    if has_only_crlf() {
        append_replaced(whole(), "\r\n", "\n");
        move_tail(size, 0);
    }
    let end = image_size();
    for p in steps(p in 0..end => piece_end(p, end)), let q = piece_end(p, end), let count = lacking(p, q) ?? 0 {
        let copy = image_size();
        if count > 0 {
            append(bytes[piece_body(p) - p] @ p);
            let body = bytes[q - piece_body(p)] @ piece_body(p);
            append_replaced(body, "\n", "\r\n", count, mismatch(p, copy) == 0);
        } else { append(bytes[q - p] @ p); }
    }
    move_tail(end, 0);
}
