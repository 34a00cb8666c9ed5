//! Programs that have a database open, and one that a damaged database kills.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use repair_api::{Access, Error, Image, Loss, Options, Spec};

use crate::database::{Database, WRITER, build};
use crate::programs::{REPAIR, run};

/// A process that has made so many transactions, and keeps the environment open.
fn user(database: &Database, environment: &str, transactions: &str) -> Child {
    let mut command = Command::new(&*WRITER);
    command.args([environment, "2", "100", transactions, "stay"]).current_dir(database.folder());
    let mut user = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(user.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    user
}

#[test]
fn a_user_that_starts_after_the_plan_is_made_stops_the_fix() {
    let database = Database::new("1 100 1");
    let mut bytes = database.bytes();
    bytes[0] = 7;
    database.set(&bytes);
    let mut image = Image::open(database.folder().join("db"), Access::Write).unwrap();
    let fix = image.plan(&Spec::built_in("lmdb").unwrap(), &Options::default()).unwrap();
    let mut user = user(&database, "db", "0");
    assert!(matches!(fix.apply(Loss::Refuse), Err(Error::Beside { .. })));
    assert!(user.wait().unwrap().success() && database.bytes() == bytes);
}

#[test]
fn a_database_is_refused_for_as_long_as_its_user_lives() {
    let database = Database::new("1 100 1");
    for (environment, file, lock) in [("db", "db", "db-lock"), ("./", "data.mdb", "lock.mdb")] {
        let mut user = user(&database, environment, "1");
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
