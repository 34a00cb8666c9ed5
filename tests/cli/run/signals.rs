//! Signals to the supervisor.

use rustix::process::Signal;

use super::{Service, supervised, with_job};

/// Lets a shell run its traps promptly.
const IDLE: &str = "echo ready; while :; do sleep 0.02; done";

#[test]
fn a_stop_is_not_a_failure() {
    for (trap, signal, code) in [
        ("", Signal::TERM, 32),
        ("", Signal::INT, 32),
        ("", Signal::HUP, 32),
        ("", Signal::USR1, 32),
        ("trap 'exit 1' TERM", Signal::TERM, 32),
        ("trap 'exit 1' QUIT", Signal::QUIT, 32),
        ("trap 'sleep 0.2; exit 0' TERM", Signal::TERM, 0),
    ] {
        let sandbox = with_job(&format!("{trap}\n{IDLE}"));
        sandbox.write("data", "x");
        sandbox.unchanged_by(|| {
            let mut service = Service::start(&sandbox, &format!("env --default-signal {}", supervised("--grace 0")));
            service.wait_for("ready");
            service.signal(signal);
            let (actual, text) = service.end();
            assert!(actual == Some(code) && !text.contains("repair: the command"), "{signal:?}: {actual:?}: {text}");
        });
    }
}

#[test]
fn other_signals_are_passed_on_and_excuse_no_failure() {
    let traps = "for s in USR1 USR2 ALRM WINCH; do trap \"echo got $s\" $s; done; trap 'printf x >data; exit 1' HUP";
    let sandbox = with_job(&format!("[ -e again ] && exit; touch again; {traps}; {IDLE}"));
    let mut service = Service::start(&sandbox, &format!("env --default-signal {}", supervised("")));
    service.wait_for("ready");
    for (signal, name) in
        [(Signal::USR1, "USR1"), (Signal::USR2, "USR2"), (Signal::ALARM, "ALRM"), (Signal::WINCH, "WINCH")]
    {
        service.signal(signal);
        assert_eq!(service.wait_for("got "), name);
    }
    service.signal(Signal::HUP);
    assert_eq!((service.end().0, sandbox.read("data")), (Some(0), b"k".into()));
}

#[test]
fn only_a_stop_cuts_the_back_off_short() {
    let sandbox = with_job("exit 1");
    let mut service = Service::start(&sandbox, &supervised("--delay 6000"));
    service.wait_for("repair: restart 1");
    service.signal(Signal::TERM);
    assert_eq!(service.end(), (Some(32), String::new()));

    let mut service = Service::start(&sandbox, &supervised("--delay 0.5"));
    service.wait_for("repair: restart 1");
    service.signal(Signal::WINCH);
    assert_eq!(service.end().0, Some(8));
}

#[test]
fn a_stop_cancels_a_long_check() {
    let sandbox = with_job("truncate --size 1T data; exit 1");
    sandbox.write("k.dsl", "constraint endless: for n in 0..image_size() => (n % 999) * (n % 999) % 4 != 2;");
    let mut service = Service::start(&sandbox, &supervised(""));
    service.wait_for("repair: the command exited");
    service.signal(Signal::TERM);
    assert_eq!(service.end().0, Some(32));
}

#[test]
fn an_ignored_sigchld_loses_no_exit_code() {
    let sandbox = with_job("");
    let (code, text) = sandbox.run("env --ignore-signal=CHLD repair run data k.dsl -- false");
    assert!(code == 8 && text.starts_with("repair: the command exited with code 1."), "{text}");
}

#[test]
fn a_command_that_signals_its_own_group_has_failed_and_not_been_stopped() {
    let descendant = "trap : TERM; sh -c 'trap : TERM; kill 0; sleep 1'";
    for tidying in ["trap 'kill 0' EXIT", descendant] {
        let sandbox = with_job(&format!("[ $(cat data) = k ] && exit; {tidying}; exit 1"));
        sandbox.write("data", "x");
        // In a session of its own, so that the group holds nothing else.
        let (code, text) = Service::start(&sandbox, &format!("setsid {}", supervised(""))).end();
        assert!(code == Some(0) && text.contains("data: repaired"), "{tidying}: {text}");
    }
}

#[test]
fn asking_the_commands_parent_to_stop_is_a_stop() {
    with_job("kill $PPID; exec sleep 600").expect(&supervised(""), 32, "");
}
