//! The trace format. What any version wrote must stay readable.

use repair_store::trace::{Action, Ending, Entry, Event, Reader, Source, TraceError, Transaction, Writer};

const VERSION_1: [&[u8]; 7] = [
    b"repair trace\n\x01",
    b"\x04\x00\x00\x00\xe0\x51\x9a\xfd\x00\x02\x61\x62",
    b"\x01\x00\x00\x00\x1b\xdf\x05\xa5\x01",
    b"\x06\x00\x00\x00\x3b\xfc\xfb\xbe\x02\x03\x70\x75\x74\x01",
    b"\x02\x00\x00\x00\x86\x10\xfd\xf3\x03\x03",
    b"\x04\x00\x00\x00\x86\x9d\x02\x60\x04\x02\x01\x63",
    b"\x01\x00\x00\x00\x02\x1b\x68\xa2\x05",
];

const VERSION_2: [&[u8]; 14] = [
    b"repair trace\n\x02",
    b"\x04\x00\x00\x00\xe0\x51\x9a\xfd\x00\x02\x61\x62",
    b"\x07\x00\x00\x00\x1c\xcb\x20\x2f\x07\x04\x61\x2e\x72\x73\x05",
    b"\x01\x00\x00\x00\x9f\xa3\x2b\xb1\x01",
    b"\x07\x00\x00\x00\x3b\x3c\x82\x1d\x06\x07\x04\x6d\x61\x69\x6e",
    b"\x03\x00\x00\x00\x3d\xfb\x16\x4b\x07\x00\x06",
    b"\x04\x00\x00\x00\x5d\xb2\x02\x24\x04\x01\x01\x63",
    b"\x01\x00\x00\x00\x44\x48\x27\xc9\x08",
    b"\x01\x00\x00\x00\xc3\xb9\x10\xd3\x05",
    b"\x01\x00\x00\x00\xa8\x5c\xbb\xa7\x01",
    b"\x01\x00\x00\x00\xaf\xc7\x74\x73\x09",
    b"\x01\x00\x00\x00\xa5\x15\x1f\xe3\x01",
    b"\x01\x00\x00\x00\xe1\x4e\x88\x94\x0a",
    b"\x01\x00\x00\x00\xa5\x6c\x49\x92\x0b",
];

const EVENTS: [Event; 13] = [
    Event::State(b"ab"),
    Event::Source { file: "a.rs", line: 5 },
    Event::Begin,
    Event::Origin { number: 7, thread: "main" },
    Event::Source { file: "", line: 6 },
    Event::Write { address: 1, bytes: b"c" },
    Event::Flush,
    Event::Commit,
    Event::Begin,
    Event::Reject,
    Event::Begin,
    Event::Mend,
    Event::End,
];

fn written(events: &[Event]) -> Vec<u8> {
    let mut writer = Writer::default();
    assert!(events.iter().all(|&event| writer.add(event)));
    writer.bytes
}

#[test]
fn version_1_is_read() {
    let actions = [Action::Pass("put".into(), 1), Action::Resize(3), Action::Write(2, b"c".into())];
    let actions = actions.map(|action| (action, Source::default())).into();
    let entries =
        [Entry::State(b"ab".into()), Entry::Transaction(Transaction { number: 1, actions, ..Default::default() })];
    assert_eq!(Reader::read(&VERSION_1.concat()), (entries.into(), Err(TraceError::Unfinished)));
}

#[test]
fn version_2_is_read_and_version_3_has_the_same_frames() {
    assert_eq!(written(&EVENTS), [b"repair trace\n\x03", &VERSION_2.concat()[14..]].concat());
    let at = |line| Source { file: "a.rs".into(), line };
    let actions = vec![(Action::Write(1, b"c".into()), at(6)), (Action::Flush, at(6))];
    let first = Transaction { number: 7, thread: "main".into(), source: at(5), actions, ending: Ending::Kept };
    let later = |number, ending| Transaction { number, source: at(6), ending, ..Default::default() };
    let transactions = [first, later(8, Ending::Rejected), later(9, Ending::Mended)].map(Entry::Transaction);
    let entries = [&[Entry::State(b"ab".into())], &transactions[..]].concat();
    assert_eq!(Reader::read(&VERSION_2.concat()), (entries.clone(), Ok(())));

    let (mut reader, mut trickled) = (Reader::default(), Vec::new());
    for byte in VERSION_2.concat() {
        reader.feed(&[byte]);
        trickled.extend(reader.entry().unwrap());
    }
    assert_eq!((trickled, reader.finish()), (entries, Ok(())));
}

#[test]
fn any_flipped_bit_any_cut_and_any_missing_frame_is_an_error() {
    for stored in [VERSION_1.concat(), VERSION_2.concat()] {
        for bit in 0..8 * stored.len() {
            let mut damaged = stored.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            if damaged == written(&EVENTS) {
                // Version 2 has become version 3, which says the same.
                continue;
            }
            assert!(!matches!(Reader::read(&damaged).1, Ok(()) | Err(TraceError::Unfinished)), "bit {bit}");
        }
        assert!((0..stored.len()).all(|len| Reader::read(&stored[..len]).1.is_err()));
    }
    for missing in 1..VERSION_2.len() - 1 {
        let (before, after) = (VERSION_2[..missing].concat(), VERSION_2[missing + 1..].concat());
        assert_eq!(Reader::read(&[&before[..], &after].concat()).1, Err(TraceError::Damaged(before.len() as u64)));
    }
}

#[test]
fn events_that_do_not_add_up_are_an_error() {
    let (state, write) = (Event::State(b"ab"), |address| Event::Write { address, bytes: b"c" });
    for events in [
        &[Event::Begin][..],
        &[state, write(0)],
        &[state, Event::Commit],
        &[state, Event::Begin, Event::Begin],
        &[state, Event::Begin, write(2)],
        &[state, Event::Begin, write(u64::MAX)],
        &[state, Event::Begin, Event::Resize(1 << 40)],
        &[state, Event::Begin, Event::Resize(3), Event::Reject, Event::Begin, write(2)],
        &[state, Event::End, state],
    ] {
        assert!(matches!(Reader::read(&written(events)).1, Err(TraceError::Incoherent(_))), "{events:?}");
    }
}
