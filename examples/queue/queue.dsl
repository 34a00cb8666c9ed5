// An append-only queue: a header, then checksummed records, each at a multiple of 16 bytes.

struct Cursor { at: u64le, check: u64le }
struct Queue { magic: bytes[8], end: u64le, cursor: Cursor }
struct Record { tag: bytes[4], sum: u32le, len: u64le }
root Q: Queue @ 0;

const FIRST = 32;
const SIZE = image_size();

fn record(at) = Record @ at;
fn body(at) = bytes[record(at).len] @ at + 16;
fn after(at) = at + 16 + ceil_div(record(at).len, 16) * 16;

// A sum covers its record's address, so that a copy of a record inside a message is no record.
fn head_sum(at) = crc32c(~0, le64(at), record(at).tag, le64(record(at).len));
fn is_message(at) = record(at).tag == "MESG" and record(at).sum == crc32c(head_sum(at), body(at));
fn is_skip(at) = record(at).tag == "SKIP" and record(at).sum == head_sum(at) and defined(body(at));
fn is_intact(at) = holds(is_message(at) or is_skip(at));

format "queue" signature Q.magic == "QUEUE\0\0\x01"
    fallback exists(unit in FIRST / 16..SIZE / 16, holds(is_message(16 * unit)));

// Records are searched for, and not reached from the one before, so damage hides none that follow it.
set intact: 0..SIZE;
rule for unit in FIRST / 16..SIZE / 16, let at = 16 * unit, is_intact(at) => at in intact;

asset "the message at byte {at}": for at in intact, record(at).tag == "MESG" => size len(body(at)) holds body(at);

view boundaries() {
    FIRST;
    for at in intact => after(at);
}

fn last_end() = max(at in boundaries() => at);
fn first_from(start) = if start >= Q.end { int(Q.end) } else { min(at in boundaries(), at >= start => at) };

// A message that fails its checksum may be only a few bits away from passing it.
evidence message "the message at byte {at} is damaged": for at in boundaries(), at < Q.end, not at in intact
    => record(at).sum == crc32c(head_sum(at), body(at));

stage "the end";

constraint tail "the queue should end at byte {Q.end}, but its last intact record ends at {last_end()}":
    exists(at in boundaries(), at == Q.end)
    mend "take in the records that follow" { if Q.end < last_end() { Q.end = last_end(); } }
    discard "drop what is torn" { Q.end = last_end(); };

// A record reaches the disk before the header that speaks of it.
note constraint unannounced "intact records follow the end, up to byte {last_end()}": Q.end >= last_end()
    mend "take them in" { Q.end = last_end(); };

stage "the middle";

constraint whole "the record at byte {at} is damaged": for at in boundaries() => at >= Q.end or at in intact
    discard "skip to the next intact record" {
        let len = min(next in steps(p in at..SIZE => if is_intact(p) { undefined } else { p + 16 }), next in intact => next) - at - 16;
        record(at).tag = "SKIP";
        record(at).len = len;
        record(at).sum = head_sum(at);
    };

stage "the cursor";

// To deliver a message twice is better than to lose one.
constraint cursor_check "the cursor is damaged": Q.cursor.check == ~Q.cursor.at and Q.cursor.at & 15 == 0
    mend "start again from the first message" { Q.cursor.at = FIRST; Q.cursor.check = ~u64(FIRST); };

constraint cursor "the cursor is at byte {Q.cursor.at}, where no record starts":
    Q.cursor.at == Q.end or Q.cursor.at < SIZE and Q.cursor.at in intact
    mend "move it on to the next record" { Q.cursor.at = first_from(Q.cursor.at); Q.cursor.check = ~Q.cursor.at; };

external magic "the header is damaged": Q.magic = "QUEUE\0\0\x01";
