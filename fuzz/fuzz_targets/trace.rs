//! A trace of any events, sound or damaged, through all that reads one.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use repair_analysis::explore::{PowerCuts, Schedule, Search, Visit, WriteLog};
use repair_analysis::watch::Watcher;
use repair_api::{Options, Slice, Spec};
use repair_store::trace::{Ending, Entry, Event, Reader, TraceError, Writer};

const START: [u8; 16] = [0; 16];
const SECTOR: u64 = 4;
const RULES: &str = r#"
    struct Table { generation: u8, used: u8, slot: u8[6] }
    root T: Table @ 0;
    set taken: 0..6;
    rule for at in 0..6, T.slot[at] != 0 => at in taken;
    constraint small "slot {at} is too large": for at in 0..6 => T.slot[at] < 200;
    external T.used = size(taken);
"#;
const PROPERTIES: &str = "always rising: T.generation >= old(T.generation);";

static SPEC: LazyLock<Spec> = LazyLock::new(|| Spec::compile("table.dsl", RULES).unwrap());
static WATCHED: LazyLock<Spec> = LazyLock::new(|| Spec::compile("table.dsl", &[RULES, PROPERTIES].concat()).unwrap());

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = run(&mut Unstructured::new(data));
});

fn run(input: &mut Unstructured) -> Result<()> {
    let (is_damaged, is_cut, place, bits, piece): (bool, bool, u16, u8, u8) = input.arbitrary()?;
    let sound = write(input)?;
    let (mut trace, at) = (sound.clone(), usize::from(place) % sound.len());
    match (is_damaged, is_cut) {
        (true, true) => trace.truncate(at),
        (true, false) => trace[at] ^= bits,
        _ => {}
    }
    let (entries, end) = Reader::read(&trace);
    assert!(Reader::read(&sound).0.starts_with(&entries), "damage invents an entry");
    // An end may come before the last event, and a cut just behind it leaves a whole trace.
    let is_whole = is_cut && entries == Reader::read(&sound).0;
    assert!(trace == sound || end.is_err() || is_whole, "damage goes unseen");
    assert_eq!(read_in_pieces(&trace, usize::from(piece) + 1), (entries.clone(), end), "pieces read differently");
    Schedule::of_entries(&entries);
    let last = watch(&entries);
    explore(&trace, &last, end);
    repair_fuzz::fix(&SPEC, &last);
    Ok(())
}

/// Frames with right checksums, around events that need not add up.
fn write(input: &mut Unstructured) -> Result<Vec<u8>> {
    let mut writer = Writer::default();
    assert!(writer.add(Event::State(&START)));
    while !input.is_empty() {
        // A length between these would be legal, and only slow.
        let number = match input.arbitrary::<u8>()? {
            small @ ..240 => u64::from(small % 24),
            large => u64::MAX >> (large - 240),
        };
        let len = input.int_in_range(0..=20)?.min(input.len().saturating_sub(1));
        let events: &[Event] = match input.int_in_range(0..=15)? {
            0 => &[Event::Begin],
            1 => &[Event::Commit, Event::Begin],
            2 => &[Event::Reject, Event::Begin],
            3 => &[Event::Mend],
            4 => &[Event::Commit],
            5 => &[Event::Flush],
            6 => &[Event::Resize(number)],
            7 => &[Event::State(input.bytes(len)?)],
            8 => &[Event::Pass { operation: "close", address: number }],
            9 => &[Event::Origin { number, thread: "east" }],
            10 => &[Event::Source { file: &"a.c"[..len.min(3)], line: number as u32 }],
            11 => &[Event::End],
            _ => &[Event::Write { address: number, bytes: input.bytes(len % 7)? }],
        };
        assert!(events.iter().all(|&event| writer.add(event)));
    }
    assert!(writer.add(Event::Commit) && writer.add(Event::End));
    Ok(writer.bytes)
}

fn read_in_pieces(trace: &[u8], size: usize) -> (Vec<Entry>, Result<(), TraceError>) {
    let (mut reader, mut entries) = (Reader::default(), Vec::new());
    for piece in trace.chunks(size) {
        reader.feed(piece);
        while let Some(entry) = reader.entry().transpose() {
            match entry {
                Ok(entry) => entries.push(entry),
                Err(error) => return (entries, Err(error)),
            }
        }
    }
    (entries, reader.finish())
}

/// Gives the last state. A watcher must raise an alarm for whatever a check from scratch finds on the way.
fn watch(entries: &[Entry]) -> Vec<u8> {
    let (mut watcher, mut state) = (Watcher::new(&WATCHED, &Options::default(), &START, true).ok(), START.to_vec());
    assert!(watcher.is_some());
    for entry in entries {
        match entry {
            Entry::State(bytes) => state.clone_from(bytes),
            Entry::Transaction(transaction) => transaction.apply(&mut state),
        }
        watcher.take_if(|watcher| !watcher.see(entry).is_ok_and(|can_go_on| can_go_on));
        let is_kept = !matches!(entry, Entry::Transaction(it) if it.ending == Ending::Rejected);
        if let (Some(watcher), Ok(report), true) = (&watcher, SPEC.check(&state), is_kept) {
            assert!(!report.has_violations() || !watcher.alarms.is_empty(), "the watcher misses {report:?}");
        }
    }
    state
}

/// Each state must be judged as a check from scratch judges it, and be what its schedule's patch makes.
fn explore(trace: &[u8], last: &[u8], end: Result<(), TraceError>) {
    let image = Slice::new(&START);
    let Ok(log) = WriteLog::read(&Slice::new(trace), &image) else { return };
    assert!(end.is_ok() || log.gap.is_some(), "a damaged trace could pass");
    let (cuts, mut has_last) = (PowerCuts::new(&image, &log, Some(SECTOR)).unwrap(), false);
    let mut compare = |visit: &Visit| {
        let (mut state, mut patched) = (vec![0; visit.memory.held() as usize], START.to_vec());
        visit.memory.read(0, &mut state).unwrap();
        cuts.patch(&(visit.schedule)()).apply_to_vec(&mut patched).unwrap();
        assert_eq!(state, patched, "a schedule's patch makes another state");
        assert_eq!(visit.fault.is_none(), SPEC.check(&state).is_ok_and(|it| !it.has_violations()), "{state:?}");
        has_last |= state == last;
    };
    let search = Search { most_states: 40, reduces: false, ..Search::default() };
    let found = cuts.explore(&SPEC, &Options::default(), &search, &mut [&mut compare]).unwrap();
    assert!(has_last || found.states >= search.most_states, "the state without a power cut is left out");
}
