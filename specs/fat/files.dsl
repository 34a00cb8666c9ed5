// The files, as `repair extract` writes them.

import "../dos_time.dsl";

// A lost chain does not say where its file ends.
fn is_found(e: Slot) = e.name[8..11] == "CHK" and parent(e).name[0..8] == "FOUND   ";

extract "": (.id = address(ROOT), .mode = dos_mode(0x10));

extract "{name(e)}": for e in entries, not e.is_volume or e.first != 0
    => (.id = address(e), .parent = address(parent(e)), .size = e.size,
        .mode = dos_mode(if is_folder(e) { 0x10 } else { e.attributes & 1 }),
        .modified = dos_time(e.written_date << 16 | e.written_time, 0), .accessed = dos_time(e.read_date << 16, 0),
        .suspect = is_found(e))
    holds for (_, c) in chain(e) => cluster(c);
