// The files, as `repair extract` writes them.

import "../dos_time.dsl";

// A time's offset from UTC counts quarters of an hour, if its top bit is set.
fn time_of(f: Entry, stamp, hundredths, zone) = dos_time(u32le @ address(f) + stamp, hundredths)
    - (f.bytes[zone] >> 7) * ((f.bytes[zone] + 64) % 128 - 64) * 900_000_000_000;

// Lost data does not say where its file ends.
fn is_found(f: Entry) = len(name(f)) == 12 and name_text(f)[16..24] == ".\0C\0H\0K\0";

extract "": (.id = address(ROOT), .mode = dos_mode(0x10));

// What lies past the valid length was never written, and reads as zeros.
extract "{shown(f)}": for (f, e) in owners, f in files, e == part(f, 1), let d = parent(f)
    => (.id = address(f), .parent = address(first((g, d) in folders => g)), .size = true_len(f, e),
        .mode = dos_mode(if (f, e) in folders { 0x10 } else { f.attributes & 1 }),
        .modified = time_of(f, 12, f.bytes[21], 23), .accessed = time_of(f, 16, 0, 24),
        .suspect = is_found(f), .partial = count((_, _) in run(e)) < needed(e))
    holds for (f, e) not in folders, (i, c) in run(e), i * CLUSTER < e.valid_len
        => cluster(c)[0..min(CLUSTER, int(e.valid_len) - i * CLUSTER)] at i * CLUSTER;
