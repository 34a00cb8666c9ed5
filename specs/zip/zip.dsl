// ZIP archives, with ZIP64, data descriptors and a prefix.
//
// Each entry is described twice: by a header before its data, and by a record in the central directory. The data and
// its CRC decide between them. A CRC is never recomputed.

import "../foreign.dsl";
import "../tools.dsl";
import "../zeros.dsl";
import "layout.dsl";
import "scan.dsl";
import "end.dsl";
import "entries.dsl";
import "names.dsl";
import "transfer.dsl";
import "copies.dsl";
import "cut.dsl";
import "directory.dsl";
import "files.dsl";
import "repairs.dsl";

// A volume may hold an archive anywhere, so a file that starts as something else must end as a ZIP does.
format "ZIP"
    signature has(0, HEADER) or has(0, END_32) or has(0, END_64) or has(0, SPLIT) or has(0, "PK00PK\x03\x04")
    fallback holds(SIZE in [LAST_END + 22, comment_end(LAST_END)]) or is_evident(LAST_END)
        or is_wrapped() or is_cut_in_directory() or is_cut_in_entry();

foreign "a tar archive" advice "unpack it first: tar -xf FILE": has(257, "ustar");

// A few bytes before it, where a volume would have many, and any after it.
fn is_wrapped() = holds({
    let directory = LAST_END - (End @ LAST_END).size;
    let base = directory - (End @ LAST_END).offset;
    base in 1..4097 and has(base, HEADER) and has(directory, RECORD)
});

fn is_cut_in_directory() = {
    let start = max(0, SIZE - 512);
    holds(next(END_32, start + find_last(file[start..SIZE], RECORD), SIZE) > SIZE - 22)
};

fn is_cut_in_entry() = holds({
    let first = address(
        if is_program() { max(h in headers_in(0, SIZE) => h) }
        else { min(h in headers_in(0, min(SIZE, 1 << 20)) => h) });
    exists(p in steps(p in first..SIZE => if is_header(p) { after(Header @ p) } else { undefined }),
        is_header(p), after(Header @ p) > SIZE - 46)
});

require "it is one part of a split archive; join the parts first: zip -s 0 ARCHIVE.zip --out WHOLE.zip":
    not is_last_part() and not (has(0, SPLIT) and not defined(END));

require "its central directory is encrypted; open it with the program that wrote it, such as SecureZIP":
    not holds(E64.version & 0xFF == 62 and E64.rest > 44);

unchecked "the {BASE} bytes before the ZIP archive" when BASE > 0;
unchecked "the APK's signature" when IS_SIGNED;
unchecked "the data of {entry_count(count_opaque())}: encrypted, or packed in a way that is not covered"
    when count_opaque() > 0;
fn count_opaque() = count((_, source, _, _, _, _) in entries(), not is_readable(source));
