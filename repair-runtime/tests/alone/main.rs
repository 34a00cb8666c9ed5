//! What the library does to its process. Other tests would disturb that, so these run alone, one after another.

#[path = "../runtime/bank.rs"]
mod bank;
mod events;

use std::fs;
use std::process::Command;

use repair_runtime::{Loss, Sharing, Store};

use self::bank::{Bank, fill, setup, setup_of};

fn main() {
    if std::env::args().any(|argument| argument == "--child") {
        return starts_no_thread();
    }
    let child = Command::new(std::env::current_exe().unwrap()).arg("--child").output().unwrap();
    assert!(child.status.success() && child.stdout.is_empty() && child.stderr.is_empty(), "{child:?}");
    events::failures_damage_and_losses_are_told_in_single_lines();
    depends_on_nothing_for_command_lines_or_file_formats();
}

fn starts_no_thread() {
    // A scan this long would be split, were threads allowed.
    let long = setup_of("root b: u8[image_size()] @ 0; constraint zero: for x in b => x == 0;");
    let mut bytes = Store::<[u8]>::from_bytes(long, &vec![0; 1 << 22]).unwrap();
    *bytes.untracked(|it| &it[77]) = 1;
    assert!(bytes.repair(Loss::Allow).unwrap().repair.is_some());

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("bank");
    let mut store = Store::<Bank>::open_or_create(setup(), &path, Sharing::Shared, fill).unwrap();
    let mut damaged = fs::read(&path).unwrap();
    damaged[8] ^= 1;
    fs::write(&path, damaged).unwrap();
    assert!(store.serve(|_| Err::<(), _>("no")).is_err() && store.total == 2000);
    assert_eq!(fs::read_dir("/proc/self/task").unwrap().count(), 1);
}

fn depends_on_nothing_for_command_lines_or_file_formats() {
    let arguments = "tree --locked --offline --package repair-runtime --edges normal --prefix none".split(' ');
    let tree = Command::new(env!("CARGO")).args(arguments).output().unwrap();
    let names = String::from_utf8(tree.stdout).unwrap();
    let has = |name| names.lines().any(|line| line.split(' ').next() == Some(name));
    assert!(has("tracing"), "{}", String::from_utf8_lossy(&tree.stderr));
    assert!(!["clap", "indicatif", "console", "signal-hook", "serde_json"].into_iter().any(has), "{names}");
    assert!(!["repair-specs", "bzip2", "zlib-rs", "miniz_oxide"].into_iter().any(has), "{names}");
}
