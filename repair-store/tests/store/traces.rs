//! The trace format. What version 1 wrote must stay readable.

use repair_store::trace::{Event, TraceError, events, header};

const VERSION_1: [&[u8]; 7] = [
    b"repair trace\n\x01",
    b"\x04\x00\x00\x00\xe0\x51\x9a\xfd\x00\x02\x61\x62",
    b"\x01\x00\x00\x00\x1b\xdf\x05\xa5\x01",
    b"\x06\x00\x00\x00\x3b\xfc\xfb\xbe\x02\x03\x70\x75\x74\x01",
    b"\x02\x00\x00\x00\x86\x10\xfd\xf3\x03\x03",
    b"\x04\x00\x00\x00\x86\x9d\x02\x60\x04\x02\x01\x63",
    b"\x01\x00\x00\x00\x02\x1b\x68\xa2\x05",
];

const EVENTS: [Event; 6] = [
    Event::State(b"ab"),
    Event::Begin,
    Event::Pass { operation: "put", address: 1 },
    Event::Resize(3),
    Event::Write { address: 2, bytes: b"c" },
    Event::Commit,
];

#[test]
fn version_1_is_read_and_written() {
    let (stored, mut written) = (VERSION_1.concat(), header());
    assert_eq!(events(&stored).unwrap(), EVENTS);
    assert!(EVENTS.iter().all(|event| event.append_to(&mut written)));
    assert_eq!(written, stored);
}

#[test]
fn any_flipped_bit_and_any_cut_inside_a_frame_is_an_error() {
    let stored = VERSION_1.concat();
    for bit in 0..8 * stored.len() {
        let mut damaged = stored.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert!(events(&damaged).is_err(), "bit {bit}");
    }
    let last = stored.len() - VERSION_1[6].len();
    for len in last + 1..stored.len() {
        assert_eq!(events(&stored[..len]), Err(TraceError::Damaged(last)));
    }
}
