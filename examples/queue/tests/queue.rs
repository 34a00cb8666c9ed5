//! The program, on files that are damaged in every way.

use std::fs;
use std::ops::Range;
use std::path::PathBuf;
use std::process::{Command, Output};

use tempfile::TempDir;

struct Queue {
    path: PathBuf,
    folder: TempDir,
    /// Each message, and the bytes of its record without padding.
    records: Vec<(String, Range<usize>)>,
}

impl Queue {
    fn with(count: usize) -> Self {
        let (folder, mut at) = (tempfile::tempdir().unwrap(), 32);
        let record = |index: usize| {
            let (message, start) = (format!("message-{index}-{}", "x".repeat(index * 7 % 40)), at);
            at += 16 + message.len().next_multiple_of(16);
            (message.clone(), start..start + 16 + message.len())
        };
        let queue = Self { path: folder.path().join("queue"), folder, records: (0..count).map(record).collect() };
        queue.run(&[&["push"], &queue.messages(0..count)[..]].concat());
        queue
    }

    fn messages(&self, which: impl IntoIterator<Item = usize>) -> Vec<&str> {
        which.into_iter().map(|index| self.records[index].0.as_str()).collect()
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_queue"));
        command.arg(&self.path).args(arguments).env("XDG_STATE_HOME", self.folder.path());
        command
    }

    /// The lines of the output, and the complaints.
    fn run(&self, arguments: &[&str]) -> (Vec<String>, String) {
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        let complaints = String::from_utf8(stderr).unwrap();
        assert!(status.success(), "{complaints}");
        (String::from_utf8(stdout).unwrap().lines().map(String::from).collect(), complaints)
    }

    fn damage(&self, change: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = fs::read(&self.path).unwrap();
        change(&mut bytes);
        fs::write(&self.path, bytes).unwrap();
    }

    /// It starts with these messages, has nothing more to repair, and takes a new one. Gives the complaints.
    #[track_caller]
    fn starts_with(&self, expected: &[&str]) -> String {
        let (listed, complaints) = self.run(&["list"]);
        assert_eq!(listed, expected, "{complaints}");
        assert_eq!(self.run(&["push", "later"]).1, "");
        assert_eq!(self.run(&["list"]).0, [expected, &["later"]].concat());
        complaints
    }
}

#[test]
fn messages_leave_in_order_and_once() {
    let queue = Queue::with(3);
    for message in queue.messages(0..3) {
        assert_eq!(queue.run(&["pop"]), (vec![message.into()], String::new()));
    }
    assert!(queue.run(&["pop"]).0.is_empty());
    assert_eq!(queue.starts_with(&[]), "");
}

#[test]
fn a_torn_tail_costs_only_the_torn_record() {
    for cut in [1, 9, 17] {
        let queue = Queue::with(6);
        queue.damage(|bytes| bytes.truncate(queue.records[5].1.end - cut));
        assert!(queue.starts_with(&queue.messages(0..5)).contains("drop what is torn"));
    }
}

#[test]
fn a_tail_that_lacks_only_padding_is_kept() {
    let queue = Queue::with(6);
    queue.damage(|bytes| bytes.truncate(queue.records[5].1.end));
    queue.starts_with(&queue.messages(0..6));
}

#[test]
fn a_zeroed_tail_takes_the_cursor_back_with_it() {
    let queue = Queue::with(4);
    (0..3).for_each(|_| drop(queue.run(&["pop"])));
    queue.damage(|bytes| bytes[queue.records[2].1.start + 20..].fill(0));
    assert!(queue.starts_with(&[]).contains("move it on"));
}

#[test]
fn a_cursor_of_ones_and_zeros_skips_nothing() {
    let queue = Queue::with(2);
    queue.damage(|bytes| bytes[16..32].copy_from_slice(&u128::from(u64::MAX).to_le_bytes()));
    assert!(queue.starts_with(&queue.messages([0, 1])).contains("start again"));
}

#[test]
fn damage_in_the_middle_hides_no_later_record() {
    let queue = Queue::with(9);
    queue.run(&["pop"]);
    queue.damage(|bytes| {
        bytes[queue.records[1].1.start + 8] ^= 0x40;
        bytes[queue.records[4].1.end - 9..queue.records[6].1.start + 3].fill(0xEE);
    });
    assert_eq!(queue.starts_with(&queue.messages([2, 3, 7, 8])).matches("skip to the next").count(), 2);
    assert!(queue.folder.path().join("queue.1.undo").exists());
}

#[test]
fn a_message_with_little_damage_is_restored_by_its_checksum() {
    let queue = Queue::with(9);
    queue.damage(|bytes| {
        bytes[queue.records[1].1.start + 18] ^= 0x40;
        bytes[queue.records[4].1.end - 2..][..2].fill(0xEE);
    });
    queue.starts_with(&queue.messages(0..9));
}

#[test]
fn a_record_that_the_header_does_not_know_of_is_kept() {
    let queue = Queue::with(3);
    queue.damage(|bytes| bytes[8..16].copy_from_slice(&(queue.records[2].1.start as u64).to_le_bytes()));
    queue.starts_with(&queue.messages(0..3));
}

#[test]
fn a_lost_header_delivers_again_and_loses_nothing() {
    let queue = Queue::with(3);
    queue.run(&["pop"]);
    queue.damage(|bytes| bytes[..32].fill(0));
    queue.starts_with(&queue.messages(0..3));
}

#[test]
fn any_damage_keeps_the_intact_records_and_invents_none() {
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..25 {
        let queue = Queue::with(20);
        let old = fs::read(&queue.path).unwrap();
        queue.damage(|bytes| {
            for _ in 0..random.usize(1..5) {
                let (start, len) = (random.usize(..queue.records[19].1.end), random.usize(1..90));
                let stretch = bytes[start..].iter_mut().take(len);
                let zeroed = random.bool();
                stretch.for_each(|byte| *byte = if zeroed { 0 } else { random.u8(..) });
            }
            bytes.truncate(random.usize(600..2 * old.len()));
        });
        let new = fs::read(&queue.path).unwrap();
        let is_intact =
            |index: &usize| new.get(queue.records[*index].1.clone()) == old.get(queue.records[*index].1.clone());
        let (listed, all) = (queue.run(&["list"]).0, queue.messages(0..20));
        queue.starts_with(
            &queue.messages((0..20).filter(|index| is_intact(index) || listed.iter().any(|it| it == all[*index]))),
        );
    }
}

#[test]
fn processes_take_turns() {
    let queue = Queue::with(1);
    let names = Vec::from_iter((0..8).map(|index| format!("from-{index}")));
    let children = Vec::from_iter(names.iter().map(|name| queue.command(&["push", name]).spawn().unwrap()));
    children.into_iter().for_each(|mut child| assert!(child.wait().unwrap().success()));
    let mut listed = queue.run(&["list"]).0.split_off(1);
    listed.sort();
    assert_eq!(listed, names);
}

#[test]
fn another_kind_of_file_is_left_alone() {
    let (queue, text) = (Queue::with(1), "These are somebody's notes, and no queue at all.");
    fs::write(&queue.path, text).unwrap();
    let output = queue.command(&["list"]).output().unwrap();
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("not a queue"));
    assert_eq!(fs::read_to_string(&queue.path).unwrap(), text);
}
