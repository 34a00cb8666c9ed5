//! Questions and Ctrl-C, on a pseudo-terminal.

use std::fs::File;

use crate::sandbox::{BROKEN, Sandbox};
use crate::session::Session;

fn at_the_question(sandbox: &Sandbox) -> Session {
    let mut session = Session::start(sandbox, "repair fix broken.img filesystem.dsl");
    assert!(session.wait_for("Go ahead? [y/N] ").contains("Lost by this repair"));
    session
}

#[test]
fn only_yes_consents_to_a_loss() {
    for (answer, last_words, code) in [
        ("y\n", "repaired", 1),
        ("n\n", "nothing was written", 4),
        ("\n", "nothing was written", 4),
        ("\x04", "nothing was written", 4),
    ] {
        let sandbox = Sandbox::new();
        let mut session = at_the_question(&sandbox);
        session.press(answer);
        assert_eq!(session.end(last_words), Some(code));
        assert_eq!(sandbox.read("broken.img") != BROKEN, code == 1);
    }
}

#[test]
fn json_asks_nothing() {
    let sandbox = Sandbox::new();
    assert_eq!(Session::start(&sandbox, "repair fix --json broken.img filesystem.dsl").end("needs_consent"), Some(4));
}

#[test]
fn ctrl_c_at_the_question_cancels() {
    let sandbox = Sandbox::new();
    sandbox.unchanged_by(|| {
        let session = at_the_question(&sandbox);
        session.interrupt();
        assert_eq!(session.end("cancelled"), Some(32));
    });
}

#[test]
fn long_work_shows_progress_and_can_be_cancelled() {
    let sandbox = Sandbox::new();
    File::create(sandbox.path("huge.img")).unwrap().set_len(1 << 40).unwrap();
    sandbox.write("slow.dsl", "constraint endless: for n in 0..image_size() => (n % 999) * (n % 999) % 4 != 2;");
    let mut session = Session::start(&sandbox, "repair check huge.img slow.dsl");
    session.wait_for("rows examined");
    session.interrupt();
    assert_eq!(session.end("cancelled"), Some(32));
}
