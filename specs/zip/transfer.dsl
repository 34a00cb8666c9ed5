// What a transfer does to a whole archive: it changes the line endings, or sends text before it.

import "../lines.dsl";

// Line endings

fn is_damaged() = size(faults) + size(unproven) > 0;

// The end record then does not lie where it says, and no prefix accounts for that.
fn displacement() = LAST_END - (End @ LAST_END).size - (End @ LAST_END).offset;
constraint line_endings "its line endings seem to have been changed, as by a transfer in text mode":
    for is_damaged(), has(0, HEADER), holds(displacement() != 0)
    => not has_only_crlf()
    else advise "if `repair fix` cannot undo the change of line endings, copy the archive again in binary mode";

// A piece is an entry. One with a descriptor ends before that, since it has the length.
fn described_len_at(at) = (Descriptor32 @ at + 4).packed;
fn stated_end(h: Header, q) = h.data + if h.info.is_streamed { described_len_at(q) } else { h.packed };
fn is_followed(q) = has(q, HEADER) or has(q, RECORD);
fn next_signature(from, end) = next(RECORD, from, next(HEADER, from, end));
fn may_end(h: Header, q) = holds(stated_end(h, q) - q in 0..(q - h.data) + 1);
fn data_limit(h: Header, end) =
    if h.info.is_streamed { max(q in steps(q in h.data..end
        => if has(q, DESCRIPTOR) and may_end(h, q) { undefined } else { next(DESCRIPTOR, q + 1, end) }) => q) }
    else { max(q in max(h.data, h.data + h.packed - 8)..h.data + h.packed + 1, is_followed(q) => q)
        ?? next_signature(h.data, end) };

// A header that lacks a CR in its time, its CRC or its sizes has the length of its name a byte early.
fn is_short_header(p) = has(p, HEADER) and holds('\n' in span(p + 10, 15) and byte(p + 25) > 0 and byte(p + 26) == 0);

fn piece_end(p, end) = (if is_short_header(p) { next_signature(p + 29, end) }
    else if is_header(p) { data_limit(Header @ p, end) } else { undefined }) ?? next(HEADER, p + 1, end);
fn piece_body(p) = if is_short_header(p) { p } else { (Header @ p).data };
fn lacking(p, q) = if is_short_header(p) { 1 }
    else if is_header(p) and is_readable((Header @ p).info) and may_end(Header @ p, q)
    { stated_end(Header @ p, q) - q } else { 0 };
fn mismatch(p, copy) = {
    let h = Header @ copy;
    let crc = if h.info.is_streamed { (Descriptor32 @ data_limit(Header @ p, copy) + 4).crc } else { h.info.crc };
    crc ^ plain(h.info, span(h.data, image_size() - h.data)).crc32
};

// Text before a document. Office programs and readers of books know one only by its first bytes.

fn is_document() = has(BASE + 30, "mimetype") or defined(find(file[DIRECTORY..TAIL], "[Content_Types].xml"));
fn has_text_before() = if BASE in 1..4097 and has(BASE, HEADER) and not is_program()
    { holds(is_document()) and all(b in file[0..BASE] => b >= ' ' or b in "\t\n\r") } else { false };
fn is_spacing() = all(b in file[0..BASE] => b in " \t\n\r\xEF\xBB\xBF");

patch spacing "white space comes before the document, so its programs do not know it":
    for has_text_before() and is_spacing() => false
    mend "remove it" likely "the archive's offsets do not count it" { move_tail(BASE, 0); };

constraint text_before "{BASE} bytes of text come before the document, so its programs do not know it":
    for has_text_before() => false
    else advise "read them, as they may be a server's error; then drop them: tail -c +{BASE + 1} FILE > NEW";
