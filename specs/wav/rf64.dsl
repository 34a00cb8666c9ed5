// Past 4 GiB. An RF64 file (EBU Tech 3306; BW64 is the same) has its sizes in a first chunk `ds64`.

struct Wide { id: bytes[4], size: u32le, riff: u64le, data: u64le, frames: u64le, table_len: u32le }
const W = Wide @ 12;
const IS_64 = R.id != "RIFF" and holds(W.id == "ds64");
fn capped(size: u64) = int(min(size, 1 << 60));

require "it has a chunk of over 4 GiB besides the samples; copy the sound out first: sox FILE NEW.w64":
    not holds(IS_64 and W.table_len in 1..(W.size - 28) / 12 + 1);

// A recorder that may have to switch to RF64 starts with padding.
fn has_room() = holds((W.id == "JUNK" or W.id == "ds64") and W.size >= 28 and W.size % 2 == 0);

// The size of such samples has wrapped round, stopped, or was never written.
fn is_overlong(c: Chunk) = not IS_64 and SIZE - 8 > U32 and c.id == "data" and not leads_on(c);

stage "width";

constraint wide "the chunk `ds64`, which has the sizes of an RF64 file, is missing": R.id == "RIFF" or IS_64;

constraint overlong "the samples go on past the 4 GiB that a WAV file can describe":
    for c in chunks, is_overlong(c) => is_open(c.size);
note constraint unsized_64 "the size of the samples was left open":
    for c in chunks, is_overlong(c), has_room() => not is_open(c.size);

// Some readers ask `ds64` only if the chunk itself gives the greatest size.
constraint marked "the chunk `data` claims {c.stated} bytes, and `ds64` gives it {c.size}":
    for IS_64, c in chunks, c.id == "data" => c.stated == U32 or c.stated == c.size;
