// Repairs for ../cut.dsl.

import "../../appending.dsl";

// The next round finds a sound entry that no directory lists.
repair cut discard "keep its first {readable_len(h)} bytes" likely "they are what the file still has" {
    let size = readable_len(h);
    if is_stored(h) { resize(h.data + size); }
    else {
        append_packed(unpacked(h.info, remains(h)), size);
        move_tail(SIZE, h.data);
    }
    let data = span(h.data, image_size() - h.data);
    let crc = plain(h.info, data).crc32;
    h.info.is_streamed = false;
    if defined(slot(h.extra, 1)) { h.info.size = WIDE; h.info.packed = WIDE; }
    state(h.info, h.extra, len(data), size, crc);
};
