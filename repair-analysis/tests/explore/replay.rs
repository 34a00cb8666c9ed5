//! Searching around a recorded run.

use std::fs;
use std::thread::{Builder, scope};

use repair_analysis::explore::{Error, Extent, Harm, Harness, Next, Schedule, Search, Strategy};
use repair_runtime::{Layout, Loss, Policy, Setup, Store, Transaction};
use zerocopy::{FromBytes, Immutable, KnownLayout};

use crate::setup;

#[derive(Layout, FromBytes, KnownLayout, Immutable)]
#[repr(C)]
pub struct Log {
    pub n: [u8; 1],
    pub rest: [u8],
}

const SEATS: u32 = 5_000;
/// How many seats are sold, and how many are left.
type Hall = [u32; 2];

fn hall() -> Setup {
    setup(&format!(
        "root n: u32le[2] @ 0; constraint room \"{{n[0]}} seats are sold\": n[0] <= {SEATS} else refuse;
         external n[1] = max({SEATS} - n[0], 0);"
    ))
}

fn start() -> Vec<u8> {
    [0, SEATS].map(u32::to_le_bytes).concat()
}

/// A sale is two transactions: one looks for a seat, and one takes it.
fn step(hall: &mut Transaction<Hall>, has_seen_one: &mut bool, sells: bool, looks_again: bool) {
    let sold = match (std::mem::take(has_seen_one), sells) {
        (true, _) if looks_again && hall[1] == 0 => return,
        (true, _) => hall[0] + 1,
        (false, true) => return *has_seen_one = hall[1] > 0,
        (false, false) => hall[0].saturating_sub(1),
    };
    hall.set(|it| it, [sold, SEATS.saturating_sub(sold)]);
}

fn harness(setup: Setup, looks_again: bool) -> Harness<Hall> {
    ["east", "west"].into_iter().fold(Harness::new(setup, &start()).unwrap(), |harness, name| {
        harness.thread(name, (false, 0_u32), move |hall, (has_seen_one, refunds)| {
            let sells = *has_seen_one || hall.choose(0..2) == 0;
            *refunds += u32::from(!sells);
            step(hall, has_seen_one, sells, looks_again);
            Ok(Next::Again)
        })
    })
}

fn sell(store: &mut Store<Hall>, name: &str, seats: u32) {
    let mut has_seen_one = false;
    let work = || {
        (0..2 * seats).try_for_each(|_| {
            store.transact(|hall| {
                step(hall, &mut has_seen_one, true, false);
                Ok::<_, repair_runtime::Error>(())
            })
        })
    };
    scope(|scope| Builder::new().name(name.into()).spawn_scoped(scope, work).unwrap().join()).unwrap().unwrap();
}

fn recorded(work: impl FnOnce(&mut Store<Hall>)) -> Vec<u8> {
    let (file, mut store) =
        (tempfile::NamedTempFile::new().unwrap(), Store::<Hall>::from_bytes(hall(), &start()).unwrap());
    store.record(file.reopen().unwrap()).unwrap();
    work(&mut store);
    store.stop_recording().unwrap();
    fs::read(file).unwrap()
}

#[test]
fn replay_finds_the_race_near_a_long_run_that_a_search_from_the_start_misses_and_dismisses_a_harmless_one() {
    let trace = recorded(|store| ["east", "west"].repeat(25).iter().for_each(|name| sell(store, name, SEATS / 50)));
    let schedule = Schedule::of_trace(&trace).unwrap();
    assert_eq!(schedule.0.len(), 1 + 10_000);
    let around =
        |back| Search { most_states: 20_000, ..Strategy::Replay { schedule: schedule.clone(), back, depth: 6 }.into() };

    let mut racy = harness(hall(), false);
    let example = racy.explore(around(4)).unwrap().counterexamples.remove(0);
    assert_eq!(example.fault.message.to_string(), "5001 seats are sold [room]");
    assert_eq!(racy.explore(example.schedule).unwrap().counterexamples[0].fault, example.fault);
    for strategy in [Strategy::BreadthFirst, Strategy::DepthFirst, Strategy::Random(1)] {
        let unguided = racy.explore(Search { strategy, ..around(0) }).unwrap();
        assert!(unguided.counterexamples.is_empty() && unguided.extent == Extent::OutOfBudget, "{unguided}");
    }

    let dismissed = harness(hall(), true).explore(around(4)).unwrap();
    assert!(
        dismissed.counterexamples.is_empty() && dismissed.extent == Extent::WithinDepth && dismissed.states > 10_010
    );
}

#[test]
fn a_trace_is_followed_in_part_or_without_its_names_and_a_foreign_or_damaged_one_is_an_error() {
    let trace = recorded(|store| ["north", "south"].iter().for_each(|name| sell(store, name, 3)));
    let (schedule, mut harness) = (Schedule::of_trace(&trace).unwrap(), harness(hall(), false));
    assert!(matches!(harness.explore(schedule.clone()), Err(Error::Diverged { number: 1, .. })));
    assert!(harness.explore(schedule.anonymous()).is_ok_and(|found| found.states >= 13 && !found.passes()));
    // Without the frame that ends it, and with half of that.
    assert!(harness.explore(Schedule::of_trace(&trace[..trace.len() - 9]).unwrap().anonymous()).is_ok());
    assert!(Schedule::of_trace(&trace[..trace.len() - 4]).is_err());

    let foreign = recorded(|store| {
        let mut hall = store.begin().unwrap();
        hall.set(|it| it, [9, SEATS - 9]);
        hall.commit().unwrap();
    });
    assert!(matches!(harness.explore(Schedule::of_trace(&foreign).unwrap().anonymous()), Err(Error::Diverged { .. })));
}

#[test]
fn a_service_that_was_repaired_keeps_running_around_there() {
    let trace = recorded(|store| {
        sell(store, "east", 5);
        *store.untracked(|it| it) = [40, 0];
        assert!(store.repair(Loss::Refuse).unwrap().repair.is_some());
        sell(store, "west", 2);
    });
    let replay = Strategy::Replay { schedule: Schedule::of_trace(&trace).unwrap(), back: 4, depth: 8 };
    let mut sold = Vec::new();
    let mut note = |visit: &repair_analysis::explore::Visit| sold.push(visit.memory.window(0).unwrap().unwrap()[0]);
    let found = harness(hall(), false).explore_with(replay, &mut [&mut note]).unwrap();
    assert!(found.counterexamples.is_empty() && found.extent == Extent::WithinDepth);
    assert_eq!(sold.iter().max(), Some(&46));
}

#[test]
fn under_the_policy_to_repair_only_damage_that_stays_is_a_fault() {
    let careless = |policy, most: u32| {
        let mut setup = hall();
        setup.policies.on_commit = Some(policy);
        let mut harness = Harness::<Hall>::new(setup, &start()).unwrap().thread("t", (), move |hall, ()| {
            let sold = most.min(hall[0] + SEATS / 2);
            hall.set(|it| &it[0], sold);
            Ok(Next::Again)
        });
        harness
            .explore(Search::default())
            .unwrap()
            .counterexamples
            .pop()
            .map(|it| (it.fault.harm, it.schedule.to_string()))
    };
    assert_eq!(careless(Policy::RollBack, SEATS), Some((Harm::Violation, "t".into())));
    assert_eq!(careless(Policy::Repair, SEATS), None);
    assert_eq!(careless(Policy::Repair, SEATS + 1), Some((Harm::NotRepairable, "t,repair,t,repair,t,repair".into())));
}
