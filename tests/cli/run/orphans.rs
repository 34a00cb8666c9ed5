//! No descendant outlives its run.

use std::path::Path;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::{Service, eventually, supervised, with_job};
use crate::sandbox::Sandbox;

/// A plain child, a stopped one, and a daemon that ignores `SIGTERM` and has a child of its own.
const FAMILY: &str = r#"
    sleep 600 & echo $! >>family
    sleep 600 & echo $! >>family; kill -STOP $!
    (setsid sh -c 'trap "" TERM; sleep 600 & echo $! >>family; echo $$ >>family; wait' &)
    until [ $(wc -l <family) = 4 ]; do sleep 0.01; done
"#;

/// A zombie, which waits for the system's first process, can do nothing.
fn is_alive(id: &str) -> bool {
    std::fs::read_to_string(Path::new("/proc").join(id).join("stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

fn has_survivors(sandbox: &Sandbox) -> bool {
    String::from_utf8(sandbox.read("family")).unwrap().lines().any(is_alive)
}

fn process(id: &str) -> Pid {
    Pid::from_raw(id.parse().unwrap()).unwrap()
}

#[test]
fn descendants_end_with_the_command() {
    let sandbox = with_job(FAMILY);
    sandbox.expect(&supervised("--grace 0.2"), 0, "repair: ended 4 processes that the command left behind.\n");
    assert!(!has_survivors(&sandbox));
}

#[test]
fn the_repair_waits_for_the_last_write_of_a_leftover() {
    let sandbox = with_job(
        "[ -e armed ] && exec cat data
         (trap 'sleep 0.3; printf x >data; exit' TERM; touch armed; while :; do sleep 0.02; done) &
         until [ -e armed ]; do sleep 0.01; done; exit 1",
    );
    let (code, text) = sandbox.run(&supervised("--grace 60"));
    assert!(code == 0 && text.contains("data: repaired") && text.ends_with("\nk"), "{text}");
}

#[test]
fn descendants_end_if_the_supervisor_or_its_group_is_killed() {
    for kill in [kill_process, kill_process_group] {
        let sandbox = with_job(&format!("{FAMILY} echo $$ >>family; echo ready; wait"));
        let mut service = Service::start(&sandbox, &format!("setsid {}", supervised("")));
        service.wait_for("ready");
        kill(Pid::from_child(&service.child), Signal::KILL).unwrap();
        eventually(|| !has_survivors(&sandbox));
    }
}

#[test]
fn descendants_end_if_the_keeper_is_killed() {
    let sandbox = with_job(&format!("[ -e family ] && exit; {FAMILY} echo $$ >>family; echo keeper $PPID; wait"));
    let mut service = Service::start(&sandbox, &supervised("--grace 0.2"));
    kill_process(process(&service.wait_for("keeper ")), Signal::KILL).unwrap();
    assert_eq!(service.wait_for("repair: the command "), "died of SIGKILL.");
    assert!(!has_survivors(&sandbox));
    assert_eq!(service.end().0, Some(0));
}

#[test]
fn the_command_itself_ends_if_both_are_killed() {
    let sandbox = with_job("echo $$ >family; echo keeper $PPID; exec sleep 600");
    let mut service = Service::start(&sandbox, &supervised(""));
    let keeper = process(&service.wait_for("keeper "));
    kill_process(keeper, Signal::STOP).unwrap();
    drop(service);
    kill_process(keeper, Signal::KILL).unwrap();
    eventually(|| !has_survivors(&sandbox));
}

#[test]
fn orphans_are_reaped_while_the_command_runs() {
    let sandbox = with_job("(true & echo $! >family); while [ -e /proc/$(cat family) ]; do sleep 0.01; done");
    sandbox.expect(&format!("timeout 60 {}", supervised("")), 0, "");
}
