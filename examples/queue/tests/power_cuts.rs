//! The program's own writes, cut off in every way.

use std::fs;
use std::process::Command;

use repair_analysis::explore::{Exploration, Harm, Operation, PowerCuts, Search, WriteLog};
use repair_api::{Options, Slice, Spec};

fn explore(start: &[u8], log: &WriteLog) -> Exploration {
    let (spec, image) = (Spec::compile("queue.dsl", include_str!("../queue.dsl")).unwrap(), Slice::new(start));
    PowerCuts::new(&image, log, None).unwrap().explore(&spec, &Options::default(), &Search::default(), &mut []).unwrap()
}

/// The file before, and the log of a run.
fn record(arguments: &[&str]) -> (Vec<u8>, WriteLog) {
    let folder = tempfile::tempdir().unwrap();
    let run = |monitors, arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_queue"));
        let output =
            command.current_dir(&folder).arg("file").args(arguments).env("QUEUE_MONITORS", monitors).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    };
    run("", &["push", &"a".repeat(600)]);
    let start = fs::read(folder.path().join("file")).unwrap();
    run("trace=run.trace", arguments);
    let trace = fs::read(folder.path().join("run.trace")).unwrap();
    let log = WriteLog::read(&Slice::new(&trace), &Slice::new(&start)).unwrap();
    assert_eq!(log.gap, None);
    (start, log)
}

#[test]
fn no_power_cut_harms_a_push_or_a_pop() {
    for arguments in [&["push", "b", &"c".repeat(1200), "d"][..], &["pop"]] {
        let (start, log) = record(arguments);
        let found = explore(&start, &log);
        assert!(found.passes() && found.states == 2, "{found}");
    }
}

#[test]
fn without_the_redo_log_a_push_loses_data_though_no_prefix_of_its_writes_does() {
    let (start, mut log) = record(&["push", &"b".repeat(1200)]);
    assert_eq!(log.operations.remove(0).0, Operation::Begin);
    log.operations.last_mut().unwrap().0 = Operation::EVERYTHING;

    let example = explore(&start, &log).counterexamples.remove(0);
    assert_eq!((example.fault.harm, example.schedule.to_string()), (Harm::LosesData, "sector:0:1".into()));
    assert!(example.fault.message.to_string().contains("the queue should end at"));

    // A flush after each sector leaves only the prefixes.
    let mut in_order = WriteLog::default();
    for (operation, name) in log.operations {
        let pieces = match operation {
            Operation::Write(at, bytes) => {
                (at..).step_by(16).zip(bytes.chunks(16)).map(|(at, it)| Operation::Write(at, it.into())).collect()
            }
            other => vec![other],
        };
        in_order
            .operations
            .extend(pieces.into_iter().flat_map(|it| [(it, name.clone()), (Operation::EVERYTHING, name.clone())]));
    }
    let found = explore(&start, &in_order);
    assert!(found.passes() && found.states > 75, "{found}");
}
