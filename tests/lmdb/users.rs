//! Programs that have a database open, and one that a damaged database kills.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::database::{Database, WRITER, build};
use crate::programs::{REPAIR, run};

#[test]
fn a_database_is_refused_for_as_long_as_its_user_lives() {
    let database = Database::new("1 100 1");
    for (environment, file, lock) in [("db", "db", "db-lock"), ("./", "data.mdb", "lock.mdb")] {
        let mut command = Command::new(&*WRITER);
        command.args([environment, "2", "100", "1", "stay"]).current_dir(database.folder());
        let mut user = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(user.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        for verb in ["check", "fix"] {
            let text = database.expect(&format!("{verb} {file}"), 8);
            assert!(text.contains("a program has this database open") && text.contains(lock), "{text}");
        }
        // It has no time to clear its entry in the lock table.
        user.kill().unwrap();
        user.wait().unwrap();
        database.expect(&format!("check {file}"), 0);
    }
}

/// The lines of the manual's example that start with `$` must print the others.
#[test]
fn the_supervisor_ends_the_crash_loop_of_the_manual() {
    let folder = tempfile::tempdir().unwrap();
    build("examples/lmdb/ledger.c", &folder.path().join("ledger"));
    let page = include_str!("../../docs/lmdb.md");
    let example = page.split("```console\n").nth(1).unwrap().split("```").next().unwrap();
    let programs = Path::new(REPAIR).parent().unwrap().display();
    for step in example.split("$ ").skip(1) {
        let (command, expected) = step.split_once('\n').unwrap();
        let script = format!("ulimit -c 0; PATH=\"{programs}:$PATH\"; exec 2>&1; {command}");
        assert_eq!(run(folder.path(), "sh", &["-c", &script]).text, expected, "{command}");
    }
}
