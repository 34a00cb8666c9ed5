//! A process that is really killed, in the middle of its commits. `REPAIR_TEST_SCALE=50` makes that 2,000 times.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use fastrand::Rng;
use orders::{Book, Change};
use repair_runtime::{Error, Policy, Sharing, Store};

use crate::damage::{any, place_any};

const SLOTS: usize = 60;
const OPEN: u64 = 40;
const FILE: &str = "ORDERS_FILE_TO_BE_KILLED_ON";

/// Nothing is repaired, so only the log can make the file whole.
fn open(path: &Path, sync: bool) -> Result<Store<Book<SLOTS>>, Error> {
    let mut setup = orders::setup()?;
    (setup.sync, setup.policies.on_read, setup.settings.state_folder) = (sync, Some(Policy::RollBack), None);
    Store::open_or_create(setup, path, Sharing::Exclusive, |book| {
        let random = &mut Rng::with_seed(2004);
        orders::rebuild(book).map(|()| (0..OPEN).for_each(|_| _ = place_any(book, random)))
    })
}

/// Replaces an order, and stamps all with the new id. The spec cannot see half of that.
fn step(book: &mut Change<SLOTS>) -> Result<u64, Error> {
    let random = &mut Rng::with_seed(book.last_id);
    let old = book.at(any(book, random, |_| true)).id;
    orders::cancel(book, old);
    let id = place_any(book, random);
    (1..SLOTS).for_each(|slot| book.set(|it| &it.order[slot].owner, id as u32));
    Ok(id)
}

#[test]
fn a_kill_loses_no_acknowledged_commit_and_leaves_no_half() {
    // The victim is this test again.
    if let Some(path) = std::env::var_os(FILE) {
        let mut store = open(path.as_ref(), Path::new(&path).ends_with("true")).unwrap();
        loop {
            println!("committed {}", store.transact(step).unwrap());
        }
    }
    let kills = 40 * std::env::var("REPAIR_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());
    let (folder, random, mut halves) = (tempfile::tempdir().unwrap(), &mut Rng::with_seed(2005), 0);
    for sync in [true, false].into_iter().cycle().take(kills) {
        let (path, mut command) =
            (folder.path().join(sync.to_string()), Command::new(std::env::current_exe().unwrap()));
        let command = command.args(["a_kill_loses", "--nocapture"]).env(FILE, &path);
        let mut victim = command.stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(victim.stdout.take().unwrap()).lines().map_while(Result::ok);
        let mut ids = lines.filter_map(|line| line.split_once("committed ")?.1.parse::<u64>().ok());
        let first = ids.next().unwrap();
        std::thread::sleep(Duration::from_micros(random.u64(..2000)));
        victim.kill().and_then(|()| victim.wait()).unwrap();
        let (acknowledged, bare) = (ids.last().unwrap_or(first), std::fs::read(&path).unwrap());

        let book = open(&path, sync).unwrap();
        assert!((acknowledged..=acknowledged + 1).contains(&book.last_id) && book.len == OPEN);
        assert!(book.order[1..].iter().all(|it| u64::from(it.owner) == book.last_id));
        halves += usize::from(book.arena() != bare);
    }
    println!("{halves} of {kills} kills left a commit for the log to finish");
}
