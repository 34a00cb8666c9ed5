//! Threads and choices.

use std::collections::{BTreeSet, VecDeque};

use fastrand::Rng;
use repair_analysis::explore::{Error, Extent, Harm, Harness, Next, Search, Strategy, Visit};

use crate::{classic, searches, setup};

/// Reads one cell into a register, or stores the register plus a chosen number into one.
#[derive(Clone, Copy, Debug)]
struct Instruction {
    stores: bool,
    cell: usize,
    choices: usize,
}

type Cells = [u8; 4];
/// The next instruction, and the register.
type Local = (usize, u8);

/// Every reachable state of the cells, and the fewest steps to one whose sum is `bad`.
fn brute_force(programs: &[Vec<Instruction>], bad: u8, steps: usize) -> (BTreeSet<Cells>, Option<usize>) {
    let mut open = VecDeque::from([([0; 4], vec![(0, 0); programs.len()], 0)]);
    let (mut cells, mut seen) = (BTreeSet::new(), BTreeSet::<(Cells, Vec<Local>)>::new());
    while let Some((state, locals, depth)) = open.pop_front() {
        if depth > steps || !seen.insert((state, locals.clone())) {
            continue;
        } else if state.iter().sum::<u8>() == bad {
            return (cells, Some(depth));
        }
        cells.insert(state);
        for (thread, &(at, register)) in locals.iter().enumerate() {
            let Some(&Instruction { stores, cell, choices }) = programs[thread].get(at) else { continue };
            for choice in 0..choices as u8 {
                let (mut state, mut locals) = (state, locals.clone());
                state[cell] = if stores { register + choice + 1 } else { state[cell] };
                locals[thread] = (at + 1, if stores { register } else { state[cell] });
                open.push_back((state, locals, depth + 1));
            }
        }
    }
    (cells, None)
}

fn machine(programs: &[Vec<Instruction>], bad: u8) -> Harness<Cells> {
    let setup = setup(&format!("root cells: u8[4] @ 0; constraint safe: sum(n in cells => n) != {bad};"));
    programs.iter().cloned().enumerate().fold(Harness::new(setup, &[0; 4]).unwrap(), |harness, (index, program)| {
        harness.thread(&format!("t{index}"), (0, 0), move |turn, (at, register): &mut Local| {
            let Instruction { stores, cell, choices } = program[*at];
            turn.reads(|cells: &Cells| &cells[cell]);
            let choice = turn.choose(0..choices) as u8;
            if stores {
                turn.set(|cells| &cells[cell], *register + choice + 1);
            } else {
                *register = turn[cell];
            }
            *at += 1;
            Ok(if *at == program.len() { Next::Done } else { Next::Again })
        })
    })
}

#[test]
fn verdicts_states_and_shortest_schedules_equal_brute_force() {
    let (mut random, mut failing, mut steps) = (Rng::with_seed(7), 0, [0, 0]);
    for case in 0..40 {
        let mut instruction =
            |_| Instruction { stores: random.u8(..3) > 0, cell: random.usize(..4), choices: random.usize(1..3) };
        let programs = Vec::from_iter((0..3).map(|_| Vec::from_iter((0..3).map(&mut instruction))));
        let (bad, most_steps) = (random.u8(5..14), (case % 3 == 0).then_some(5));
        let ((cells, shortest), mut harness) =
            (brute_force(&programs, bad, most_steps.unwrap_or(99)), machine(&programs, bad));
        failing += usize::from(shortest.is_some());
        for search in searches().map(|search| Search { most_steps, ..search }) {
            let mut visited = BTreeSet::new();
            let mut note = |visit: &Visit| {
                let mut cells = [0; 4];
                visit.memory.read(0, &mut cells).unwrap();
                visited.insert(cells);
            };
            let found = harness.explore_with(search.clone(), &mut [&mut note]).unwrap();
            let example = found.counterexamples.first();
            assert_eq!(example.map(|it| it.schedule.0.len()), shortest, "{search:?} {programs:?}");
            if let Some(example) = example {
                let again = harness
                    .explore(example.schedule.to_string().parse::<repair_analysis::explore::Schedule>().unwrap())
                    .unwrap();
                assert!(example.is_shortest && again.counterexamples[0].fault == example.fault);
            } else {
                assert_eq!(visited, cells, "{search:?} {programs:?}");
                assert_eq!(found.extent, if most_steps.is_some() { Extent::WithinDepth } else { Extent::Exhaustive });
                steps[usize::from(search.reduces)] += found.steps;
            }
        }
    }
    assert!((8..32).contains(&failing), "{failing}");
    assert!(steps[1] < steps[0], "{steps:?}");
}

#[test]
fn the_classic_file_system_has_as_many_states_as_there_are_pairs_of_lists() {
    // For k blocks in use, there are 4!/(4 - k)! orders, and k + 1 places to cut each.
    for search in searches() {
        let found = classic::harness::<4>().explore(search).unwrap();
        assert!(found.passes() && found.states == 1 + 4 * 2 + 12 * 3 + 24 * 4 + 24 * 5, "{found:?}");
    }
    let found = classic::harness::<4>().explore(Search { most_states: 100, ..Search::default() }).unwrap();
    assert!(!found.passes() && (found.states, found.extent) == (100, Extent::OutOfBudget));
    assert!(found.to_string().starts_with("inconclusive"));
}

fn pair(more: &str) -> Harness<[u8; 2]> {
    Harness::new(setup(&format!("root n: u8[2] @ 0; constraint small: n[0] < 9; {more}")), &[0; 2]).unwrap()
}

#[test]
fn two_locks_in_either_order_deadlock() {
    let mut harness = [[0, 1], [1, 0]].into_iter().fold(pair(""), |harness, order| {
        harness.thread(&format!("from{}", order[0]), 0, move |locks, held: &mut usize| {
            let Some(&lock) = order.get(*held) else {
                locks.set(|it| it, [0, 0]);
                return Ok(Next::Done);
            };
            *held += 1;
            Ok(if std::mem::replace(locks.edit(|it| &it[lock]), 1) == 1 { Next::Wait } else { Next::Again })
        })
    });
    for search in searches() {
        let example = harness.explore(search).unwrap().counterexamples.remove(0);
        assert_eq!((example.fault.harm, example.schedule.0.len()), (Harm::Deadlock, 2));
        assert_eq!(harness.explore(example.schedule).unwrap().counterexamples[0].fault, example.fault);
    }
}

#[test]
fn a_panic_or_an_error_for_one_choice_is_found() {
    let mut harness = pair("").thread("t", (), |turn, ()| {
        let outer = turn.choose(1..4);
        assert!((outer, turn.choose(0..outer)) != (3, 1), "boom");
        Ok(Next::Done)
    });
    assert_eq!(
        harness.explore(Search::default()).unwrap().to_string(),
        "thread t failed: it panicked: boom, after t:3:1"
    );
    let mut harness = pair("").thread("t", (), |turn, ()| Ok(u8::try_from(turn.choose(255..257)).map(|_| Next::Done)?));
    assert_eq!(harness.explore(Search::default()).unwrap().counterexamples[0].schedule.to_string(), "t:256");
    let unknown = harness.explore("t:7".parse::<repair_analysis::explore::Schedule>().unwrap());
    assert!(matches!(unknown, Err(Error::Diverged { number: 1, .. })));
}

#[test]
fn properties_are_judged_on_steps_to_known_states_and_with_the_history_of_the_path() {
    let any = |harness: Harness<[u8; 2]>| {
        harness.thread("t", (), |turn, ()| {
            let value = turn.choose(0..3) as u8;
            turn.set(|it| &it[0], value);
            Ok(Next::Again)
        })
    };
    for strategy in [Strategy::BreadthFirst, Strategy::DepthFirst] {
        let schedule = |more: &str| {
            any(pair(more)).explore(strategy.clone()).unwrap().counterexamples.pop().map(|it| it.schedule.to_string())
        };
        assert_eq!(schedule("always no_jump: old(n[0]) - n[0] < 2;").as_deref(), Some("t:2,t:0"));
        assert_eq!(schedule("history odd: n[n[0]]; always unknown: not odd(9);").as_deref(), Some("t:2"));
        let left = "history left: for n[0] != old(n[0]) => old(n[0]);";
        assert_eq!(
            schedule(&format!("{left} always fresh: for n[0] == 2 => not left(2);")).unwrap().split(',').count(),
            3
        );
        assert_eq!(schedule(&format!("{left} always unknown: not left(3);")), None);
    }
}

#[test]
fn a_state_may_grow_and_shrink() {
    let setup = setup("root n: u8[1] @ 0; constraint counted: n[0] + 1 == image_size();");
    let mut harness = Harness::<crate::replay::Log>::new(setup, &[0]).unwrap().thread("t", (), |turn, ()| {
        let len = turn.choose(1..5);
        turn.resize(len)?;
        turn.set(|it| &it.n[0], len as u8 - 1);
        turn.edit(|it| &it.rest).fill(7);
        Ok(Next::Again)
    });
    let found = harness.explore(Strategy::DepthFirst).unwrap();
    assert!(found.passes() && found.states == 4, "{found:?}");
}
