//! `repair watch`, beside a program that runs.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::process::Stdio;

use repair_runtime::{Answer, Error, Loss, Policy, Setup, Spec, Store, transaction};
use repair_store::trace::{Event, Writer};

use crate::pages::follow;
use crate::sandbox::Sandbox;

const SPEC: &str = r#"
    struct Header { generation: u8, check: u8 }
    root H: Header @ 0;
    external check: H.check = 255 - H.generation;
    always rising "the generation went from {old(H.generation)} to {H.generation}": H.generation >= old(H.generation);"#;

#[derive(repair_runtime::Layout, zerocopy::FromBytes, zerocopy::KnownLayout, zerocopy::Immutable)]
#[repr(C)]
struct Header {
    generation: u8,
    check: u8,
}

const LINE: u32 = line!() + 3;
#[transaction]
fn set(header: &mut Store<Header>, generation: u8) -> Result<(), Error> {
    header.set(|it| &it.generation, generation);
    header.set(|it| &it.check, !generation);
    Ok(())
}

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("h.dsl", SPEC);
    sandbox
}

fn recording(sandbox: &Sandbox, policy: Policy) -> Store<Header> {
    let mut setup = Setup::new(&Spec::compile("h.dsl", SPEC).unwrap());
    setup.policies.on_commit = Some(policy);
    let mut store = Store::<Header>::from_bytes(setup, &[0, 255]).unwrap();
    store.record(File::create(sandbox.path("run.trace")).unwrap()).unwrap();
    store
}

#[test]
fn inline_and_outline_say_no_at_the_same_commit_and_blame_names_the_line() {
    for (policy, fate) in [(Policy::Report, ""), (Policy::RollBack, ", which was rolled back")] {
        let sandbox = sandbox();
        let mut store = recording(&sandbox, policy);
        let mut watch =
            sandbox.shell("exec repair watch run.trace h.dsl --interval 0.01").stdout(Stdio::piped()).spawn().unwrap();
        for generation in [1, 2, 5, 3] {
            assert_eq!(set(&mut store, generation).is_err(), generation == 3 && policy == Policy::RollBack);
            assert!(store.check().unwrap().is_clean());
        }
        assert!(matches!(store.properties()[0].answer, Answer::No { transaction: Some(4), .. }));
        // The alarm comes while the program still runs.
        let (mut out, mut text) = (BufReader::new(watch.stdout.take().unwrap()), String::new());
        out.read_line(&mut text).unwrap();
        set(&mut store, 9).unwrap();
        drop(store);
        out.read_to_string(&mut text).unwrap();
        let thread = std::thread::current().name().unwrap().to_owned();
        let expected = format!(
            "no, at transaction 4{fate}: the generation went from 5 to 3 [rising]\n  \
             transaction 4 of thread {thread} wrote Header.generation at {}:{LINE}\n\
             always rising: no\nrun.trace: 5 transactions, 1 alarm.\n",
            file!()
        );
        assert_eq!((text, watch.wait().unwrap().code()), (expected, Some(4)));
    }
}

#[test]
fn only_a_whole_trace_without_a_gap_passes() {
    let sandbox = sandbox();
    let mut store = recording(&sandbox, Policy::RollBack);
    (1..3).for_each(|generation| set(&mut store, generation).unwrap());
    drop(store);
    let passed = "always rising: yes\n/dev/stdin: 2 transactions, and everything has held.\n";
    sandbox.unchanged_by(|| sandbox.expect("cat run.trace | repair watch /dev/stdin h.dsl", 0, passed));
    let trace = sandbox.read("run.trace");
    for at in (0..trace.len()).step_by(9).chain([trace.len() - 9]) {
        let mut damaged = trace.clone();
        damaged[at] ^= 4;
        for bytes in [&trace[..at], &damaged] {
            sandbox.write("bad.trace", bytes);
            let (code, text) = sandbox.run("cat bad.trace | repair watch /dev/stdin h.dsl");
            assert!(code == 8 && text.contains("trace") && !text.contains("yes"), "{text}");
        }
    }

    let mut store = recording(&sandbox, Policy::RollBack);
    *store.untracked(|it| &it.generation) = 7;
    store.repair(Loss::Refuse).unwrap();
    drop(store);
    let (code, text) = sandbox.run("repair watch run.trace h.dsl --json");
    let json: serde_json::Value = serde_json::from_str(&text).unwrap();
    assert!(code == 8 && json["watch"]["properties"][0]["answer"] == "inconclusive", "{text}");
}

#[test]
fn a_write_in_progress_raises_no_alarm_however_long_it_pauses() {
    let sandbox = sandbox();
    let file = File::create(sandbox.path("state")).unwrap();
    file.write_all_at(&[1, 255], 0).unwrap();
    let expect = |options: &str, code, words: &str| {
        // An alarm ends it at once, and only a slow machine needs the time.
        let time = if code == 4 { 100.0 } else { 0.3 };
        let (actual, text) =
            sandbox.run(&format!("repair watch state h.dsl --interval 0.01 --first --for {time} {options}"));
        assert!(actual == code && text.contains(words), "{options}: {text}");
    };
    sandbox.unchanged_by(|| {
        expect("", 8, "0 snapshots. Inconclusive");
        expect("--settle 600", 8, "0 snapshots. Inconclusive");
        expect("--settle 0.05", 4, "[check]");
        file.lock().unwrap();
        expect("--locks", 8, "0 snapshots. Inconclusive");
        file.unlock().unwrap();
        expect("--locks", 4, "[check]");
        drop(file);
        expect("", 4, "no, in a whole state: H.check is 255, but must be 254 [check]");
    });
    sandbox.write("state", [1, 254]);
    expect("--locks", 8, "Inconclusive: snapshots can miss commits");
    sandbox.write("h.dsl", SPEC.split("always").next().unwrap());
    expect("--locks", 0, "1 snapshot, and everything has held");
}

#[test]
fn snapshots_show_a_generation_that_goes_down() {
    let (sandbox, mut generation) = (sandbox(), 255_u8);
    sandbox.write("state", [generation, !generation]);
    let mut watch =
        sandbox.shell("exec repair watch state h.dsl --interval 0.01 --first").stdout(Stdio::piped()).spawn().unwrap();
    while watch.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(100));
        generation = generation.wrapping_sub(1);
        sandbox.write("new", [generation, !generation]);
        std::fs::rename(sandbox.path("new"), sandbox.path("state")).unwrap();
    }
    let output = watch.wait_with_output().unwrap();
    assert!(
        output.status.code() == Some(4) && output.stdout.starts_with(b"no, in a whole state: the generation went from"),
        "{output:?}"
    );
}

#[test]
fn the_examples_of_the_page_on_monitors_are_true() {
    let (sandbox, mut trace) = (Sandbox::new(), Writer::default());
    assert!(trace.add(Event::State(&[0; 4])));
    for (number, generation) in [(1, 5), (2, 3)] {
        let (origin, source) =
            (Event::Origin { number, thread: "main" }, Event::Source { file: "src/main.rs", line: 12 });
        let events = [Event::Begin, origin, source, Event::Write { address: 0, bytes: &[generation] }, Event::Commit];
        assert!(events.into_iter().all(|event| trace.add(event)));
    }
    assert!(trace.add(Event::End));
    sandbox.write("run.trace", trace.bytes);
    assert!(follow(&sandbox, include_str!("../../docs/monitors.md")) > 1);
}

#[test]
fn a_file_beside_the_state_and_a_late_start_leave_it_inconclusive() {
    let sandbox = sandbox();
    sandbox
        .write("b.dsl", r#"root n: u8 @ 0; constraint zero: n == 0; beside "-log" "it has a log"; unchecked "much";"#);
    sandbox.write("state", [1]);
    sandbox.write("state-log", [1]);
    let (code, text) = sandbox.run("repair watch state b.dsl --locks --for 0");
    assert!(code == 8 && text.contains("it has a log"), "{text}");
    let (code, text) = sandbox.run("rm state-log; repair watch state b.dsl --locks --for 0");
    assert!(code == 4 && text.contains("not checked: much"), "{text}");

    let mut trace = Writer::default();
    let events =
        [Event::State(&[1]), Event::Begin, Event::Origin { number: 500, thread: "" }, Event::Commit, Event::End];
    assert!(events.into_iter().all(|event| trace.add(event)));
    sandbox.write("late.trace", trace.bytes);
    sandbox.write("l.dsl", "root n: u8 @ 0; history made: for n != old(n) => n; always known: made(n);");
    assert_eq!(sandbox.run("repair watch late.trace l.dsl").0, 8);
}
