// An entry that the file ends in, and whose start can still be read.

fn is_stored(h: Header) = h.info.method == STORED;

// A file that was given its full size before a download ends in zeros. Stored data may end in a piece of a descriptor.
fn remains(h: Header) =
    if h.info.is_streamed and is_stored(h) { file[h.data..written_end() - 24] }
    else if not h.info.is_streamed and h.data + h.packed > SIZE and is_stored(h) { file[h.data..SIZE] }
    else { file[h.data..written_end()] };
fn readable_len(h: Header) = if is_stored(h) { len(remains(h)) } else { unpacked(h.info, remains(h)).readable };

// Data that is all there and fails its CRC is damaged, not cut off.
fn lacks_end(h: Header) =
    if not h.info.is_streamed { len(remains(h)) < h.packed and (h.packed == h.size or not is_stored(h))
        and (is_stored(h) or unpacked(h.info, remains(h)).is_cut) }
    else if is_stored(h) { not defined(extent(h)) and not defined(find(remains(h), DESCRIPTOR)) }
    else { unpacked(h.info, remains(h)).is_cut or lacks_crc(h.data + unpacked(h.info, remains(h)).used) };
fn lacks_crc(descriptor) = written_end() - descriptor < if has(descriptor, DESCRIPTOR) { 8 } else { 4 };

set cut_off: Header;
rule for not defined(END), size(records) == 0, size(found) > 0, let h = max(h in found => h),
    h in strays, not is_sound(h), is_readable(h.info), holds(is_orderly(h) and lacks_end(h) and readable_len(h) > 0),
    max(readable_len(h), len(remains(h)) + (1 << 20)) < WIDE or defined(slot(h.extra, 1)) => h in cut_off;

stage "cut";

constraint cut "{h.name} is cut off": for h in cut_off => false;
