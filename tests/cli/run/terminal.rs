//! Interactive commands.

use super::{supervised, with_job};
use crate::session::Session;

#[test]
fn a_restarted_command_reads_from_a_terminal_that_is_as_it_was() {
    let sandbox = with_job(
        "[ -e modes ] || { stty -g >modes; stty raw -echo; kill -SEGV $$; }
         stty -g | cmp - modes && printf 'name? ' && read name && echo hello $name",
    );
    let mut session = Session::start(&sandbox, &supervised(""));
    session.wait_for("name? ");
    session.press("world\n");
    assert_eq!(session.end("hello world"), Some(0));
}

#[test]
fn the_foreground_is_taken_back_from_a_shell_that_died() {
    let sandbox = with_job(
        "[ -e again ] || { touch again; exec bash --norc -ic 'kill -KILL $$'; }
         printf 'name? '; read name && echo hello $name",
    );
    let mut session = Session::start(&sandbox, &supervised(""));
    session.wait_for("name? ");
    session.press("world\n");
    assert_eq!(session.end("hello world"), Some(0));
}

#[test]
fn ctrl_c_stops_a_command_that_quits_on_it() {
    for trap in ["", "trap 'exit 1' INT"] {
        let sandbox = with_job(&format!("{trap}\necho ready; read line"));
        let mut session = Session::start(&sandbox, &format!("env --default-signal {}", supervised("")));
        session.wait_for("ready");
        session.press("\x03");
        assert_eq!(session.end("^C"), Some(32));
    }
}

#[test]
fn ctrl_c_comes_once_to_a_command_that_handles_it() {
    let sandbox =
        with_job("trap 'n=$((n + 1)); echo caught $n.' INT; echo ready; until read line; do :; done; echo total $n.");
    let mut session = Session::start(&sandbox, &format!("env --default-signal {}", supervised("")));
    session.wait_for("ready");
    for count in 1..=3 {
        session.press("\x03");
        session.wait_for(&format!("caught {count}."));
    }
    session.press("\n");
    assert_eq!(session.end("total 3."), Some(0));
}

#[test]
fn a_shell_can_suspend_and_resume_the_job() {
    // A job that is reading when it is told to stop can still take the line that is meant for the shell.
    let sandbox = with_job("echo ready; until [ -e go ]; do :; done; read name; echo hello $name");
    let mut session = Session::start(&sandbox, "env --default-signal HISTFILE= LC_ALL=C bash --norc -i");
    session.press(&format!("{}\n", supervised("")));
    session.wait_for("ready");
    session.press("\x1A");
    session.wait_for("Stopped");
    session.press("fg; exit\n");
    session.wait_for("fg; exit");
    session.wait_for("sh job\r\n");
    sandbox.write("go", "");
    session.press("world\n");
    assert_eq!(session.end("hello world"), Some(0));
}

#[test]
fn a_loss_is_asked_about_and_what_was_typed_for_the_command_is_no_answer() {
    for (answer, last_words, code) in [("y\n", "restart 1", 0), ("n\n", "nothing was written", 4)] {
        let sandbox = with_job("[ -e again ] || { touch again; echo ready; read line; exit 1; }");
        let mut session = Session::start(&sandbox, "repair run broken.img filesystem.dsl -- sh job");
        session.wait_for("ready");
        session.press("line\ny\n");
        session.wait_for("Go ahead? [y/N] ");
        session.press(answer);
        assert_eq!(session.end(last_words), Some(code));
    }
}
