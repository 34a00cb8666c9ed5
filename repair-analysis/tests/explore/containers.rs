//! A state of containers is traced and explored like any other.

use repair_analysis::explore::{Harness, Next, Schedule, Strategy};
use repair_runtime::collections::{HashMap, Vec};
use repair_runtime::{Setup, Store, stored};

/// The map is large enough to track its own writes, and the vector is not.
#[stored]
struct Hotel {
    guests: HashMap<u32, u32, 256>,
    bills: Vec<u32, 8>,
}

impl Hotel {
    fn book(&mut self, room: u32, guest: u32) {
        self.guests.insert(room, guest);
        self.bills.push(guest);
    }
}

fn setup() -> Setup {
    Setup::of::<Hotel>("constraint billed \"a room is booked twice\": STATE.bills.len == STATE.guests.len;").unwrap()
}

/// Each clerk looks for a free room in one transaction, and books it in the next.
fn harness() -> Harness<Hotel> {
    let empty = Harness::new(setup(), &[0; size_of::<Hotel>()]).unwrap();
    [1, 2].into_iter().fold(empty, |harness, guest| {
        harness.thread(&format!("clerk{guest}"), None, move |turn, found: &mut Option<u32>| {
            let Some(room) = *found else {
                *found = (1..).find(|room| !turn.guests.contains_key(room));
                return Ok(Next::Again);
            };
            turn.update(|hotel: &mut Hotel| hotel.book(room, guest));
            Ok(Next::Done)
        })
    })
}

#[test]
fn a_race_is_found_and_a_recorded_run_is_followed() {
    let race = harness().explore(Strategy::BreadthFirst).unwrap().counterexamples.remove(0);
    assert_eq!(
        (race.fault.message.to_string().as_str(), race.schedule.0.len()),
        ("a room is booked twice [billed]", 4)
    );

    let (file, mut store) =
        (tempfile::NamedTempFile::new().unwrap(), Store::<Hotel>::new(setup(), |_| Ok(())).unwrap());
    store.record(file.reopen().unwrap()).unwrap();
    for guest in [1, 2] {
        store.update(|_| ()).unwrap();
        store.update(|hotel| hotel.book(guest, guest)).unwrap();
    }
    store.stop_recording().unwrap();
    let run = Schedule::of_trace(&std::fs::read(file).unwrap()).unwrap().anonymous();
    assert!(harness().explore(run).unwrap().states >= 5);
}
