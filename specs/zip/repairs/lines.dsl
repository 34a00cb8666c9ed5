// Repairs for ../transfer.dsl. No signature shows a change of line endings, so it is undone on trial.

fn stated_crc(h: Header, q) = if h.info.is_streamed { (Descriptor32 @ q + 4).crc } else { h.info.crc };
view pieces() {
    for p in steps(p in 0..image_size() => piece_end(p, image_size())), has(p, HEADER)
    => (Header @ p, piece_end(p, image_size()));
}
fn is_exact(h: Header, q) = holds(q > h.data and stated_end(h, q) == q and (is_followed(q) or has(q, DESCRIPTOR)));
fn count_exact() = count((h, q) in pieces(), is_exact(h, q));
fn count_proven() = count((h, q) in pieces(), is_exact(h, q), is_readable(h.info),
    holds(plain(h.info, span(h.data, q - h.data)).crc32 == stated_crc(h, q)));

// Only CR CR LF would have left one.
fn has_only_lf() = not defined(find(file[0..min(SIZE, 1 << 20)], "\r\n"));
fn may_be_converted() = if not is_damaged() or SIZE > 256 << 20 { false }
    else { has_only_crlf()
        or has_only_lf() and exists((h, q) in pieces(), holds(lacking(address(h), q) > 0)) };

evidence text_mode "its line endings were changed, as by a transfer in text mode": for may_be_converted() => false
    mend "change them back" proven "the CRCs of its entries match again" {
        let before = count_proven();
        restore_lines();
        need(count_proven() > before);
    }
    mend "change them back" likely "its entries have their lengths again" {
        need(has_only_crlf());
        let before = (count_exact(), count_proven());
        restore_lines();
        need(count_exact() > before[0] and count_proven() == before[1]);
    };
