// The write-ahead log and the rollback journal. SQLite lays either over the database that has its name, and nothing in
// them says whose they are. All that is here reads their bytes, and not the database's.

// The log: a header, and frames of one page each. A frame that gives the size of the database ends a transaction.

struct LogHeader size 32 { magic: u32be, version: u32be, page_size: u32be, salt: i64be @ 16, sum: i64be }
struct Frame size 24 { page: u32be, pages: u32be, salt: i64be, sum: i64be }

fn log() = LogHeader @ 0;
const IS_LOG = holds(log().magic | 1 == 0x377F0683 and is_page_size(log().page_size));
const FRAMES = if IS_LOG { (image_size() - 32) / (24 + log().page_size) } else { 0 };
fn frame(k) = Frame @ 32 + k * (24 + log().page_size);
fn logged_page(k) = span(address(frame(k)) + 24, log().page_size);

// Each sum goes on from the one before. The magic gives the order of the bytes.
fn log_word(at) = if log().magic & 1 == 1 { u32be @ at } else { u32le @ at };
fn log_sum(before, at, n) = {
    let sums = fold(s = (before >> 32, before), k in 0..n / 8 => {
        let first = s[0] +% log_word(at + 8 * k) +% s[1];
        (first, s[1] +% log_word(at + 8 * k + 4) +% first)
    });
    sums[0] << 32 | sums[1] & U32
};
fn is_sealed(k) = frame(k).salt == log().salt and frame(k).page != 0 and frame(k).sum
    == log_sum(log_sum(if k == 0 { log().sum } else { frame(k - 1).sum }, address(frame(k)), 8), address(frame(k)) + 24,
        log().page_size);

const IS_SOUND_LOG = IS_LOG and log().version == 3007000 and log().sum == log_sum(0, 0, 24);
const SEALED = if IS_SOUND_LOG { min(k in 0..FRAMES, not is_sealed(k) => k) ?? FRAMES } else { 0 };
const COMMITTED = max(k in 0..SEALED, frame(k).pages != 0 => k + 1) ?? 0;

// A crash may tear the last transaction. A whole frame that ends one after an earlier end shows damage.
const IS_TORN = if IS_SOUND_LOG {
    exists(let torn_end = min(k in SEALED..FRAMES, frame(k).salt == log().salt, frame(k).pages != 0 => k) ?? FRAMES,
        k in torn_end + 1..FRAMES, frame(k).pages != 0, is_sealed(k))
} else { image_size() > 32 and not holds((i64be @ 0) == 0 and (i64be @ 32) == 0) };

beside "-wal"
    "it is torn, and SQLite would drop the transactions after the tear for good. Copy both files elsewhere, run \
    `PRAGMA integrity_check` there, and use that copy if it is sound and has the right rows":
    IS_TORN;

option wal "take a database whose header is lost to be in WAL mode";

replay "-wal" as wal size if COMMITTED > 0 { frame(COMMITTED - 1).pages * log().page_size } else { undefined }
    holds for k in 0..COMMITTED => logged_page(k) at (frame(k).page - 1) * log().page_size;

// The journal: segments, each with a header and the old contents of some pages. SQLite ends one by deleting it, cutting
// it to nothing, or clearing its start.

struct Segment size 28 { magic: bytes[8], records: u32be, nonce: u32be, pages: u32be, sector: u32be, page_size: u32be }
const JOURNAL_MAGIC = "\xD9\xD5\x05\xF9\x20\xA1\x63\xD7";

fn journal() = Segment @ 0;
const IS_JOURNAL = holds(journal().magic == JOURNAL_MAGIC and is_page_size(journal().page_size)
    and is_power_of_two(journal().sector) and journal().sector in 32..65537);

// A record is the number of a page, its contents, and a sum of every 200th byte.
fn record_len() = journal().page_size + 8;
fn records_in(at) = min((Segment @ at).records, (image_size() - at - journal().sector) / record_len());
fn next_segment(at) = if (Segment @ at).magic != JOURNAL_MAGIC { undefined }
    else { ceil_div(at + journal().sector + records_in(at) * record_len(), journal().sector) * journal().sector };
view saved_pages() {
    for IS_JOURNAL, at in steps(s in 0..image_size() - 27 => next_segment(s)), (Segment @ at).magic == JOURNAL_MAGIC,
        k in 0..records_in(at) => (at + journal().sector + k * record_len(), (Segment @ at).nonce);
}
fn is_saved(at, nonce) = page_number(at) != 0 and (u32be @ at + 4 + journal().page_size)
    == nonce + sum(k in 1..(journal().page_size - 1) / 200 + 1 => byte(at + 4 + journal().page_size - 200 * k)) & U32;
const SAVED_END = min((at, nonce) in saved_pages(), not is_saved(at, nonce) => at) ?? image_size();

// One that ends with the name of another journal counts only while that is there.
beside "-journal"
    "it is damaged, or belongs to a transaction over several databases, and opening this one applies it for good. \
    Copy the files elsewhere, run `PRAGMA integrity_check` there, and use that copy if it is sound and has the right \
    rows":
    byte(0) != 0 and (not IS_JOURNAL or span(image_size() - 8, 8) == JOURNAL_MAGIC);

replay "-journal" size if IS_JOURNAL { journal().pages * journal().page_size } else { undefined }
    holds for (at, _) in saved_pages(), at < SAVED_END
    => span(at + 4, journal().page_size) at (page_number(at) - 1) * journal().page_size;
