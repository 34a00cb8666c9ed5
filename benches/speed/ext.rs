//! The binary and the library beside e2fsck. Each shape comes in several sizes, so that growth shows.

use std::cell::Cell;
use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use repair_api::{Access, Image, Options, Spec};

use crate::Settings;
use crate::ext_shapes::SHAPES;
use crate::measure::{REPAIR, Random, Row, TIME_LIMIT, Table, execute, medians, time, watch};

/// The most that our time should be, in multiples of e2fsck's.
const TARGETS: [(&str, &str, f64); 6] = [
    ("ext/files/1k", "check", 3.0),
    ("ext/files/200k", "check", 0.25),
    ("ext/files/200k", "fix", 0.25),
    ("ext/files/1m", "check", 0.25),
    ("ext/holes/50k", "fix", 1.0),
    ("ext/specks/50k", "fix", 1.0),
];

pub fn run(settings: &Settings, table: &mut Table) {
    for shape in SHAPES {
        let mut smaller: Option<(usize, [Duration; 3])> = None;
        for &(label, size) in shape.sizes {
            let case = format!("ext/{}/{label}", shape.name);
            if !settings.selects(&case) {
                continue;
            }
            let temporary = tempfile::tempdir().unwrap();
            let folder = temporary.path();
            let damage = (shape.make)(folder, size, &mut Random(settings.seed));
            copy(folder, "image", "damaged");
            fs::write(folder.join("commands"), damage.join("\n") + "\n").unwrap();
            execute(folder, "debugfs", &["-w", "-f", "commands", "damaged"], 0);

            if let Some(destination) = &settings.save {
                for (image, suffix) in [("image", ""), ("damaged", "-damaged")] {
                    let path = destination.join(format!("{}-{label}{suffix}.img", shape.name));
                    copy(folder, image, path.to_str().unwrap());
                    table.note(&case, &format!("saved {}", path.display()));
                }
                continue;
            }
            let times = compare(settings, table, &case, folder);
            if let Some((smaller_size, smaller_times)) = smaller.replace((size, times)) {
                let factor = (size / smaller_size) as u32;
                let works = ["check, growth", "check damaged, growth", "fix, growth"];
                for ((work, time), smaller) in works.into_iter().zip(times).zip(smaller_times) {
                    if time.max(factor * smaller) < TIME_LIMIT {
                        let baseline = (&*format!("{factor} x the smaller"), factor * smaller);
                        table.add(&case, Row { work, time, baseline, target: None });
                    }
                }
            }
        }
    }
}

/// Gives our times for a check of the healthy image, a check of the damaged one, and a fix.
fn compare(settings: &Settings, table: &mut Table, case: &str, folder: &Path) -> [Duration; 3] {
    let race = |table: &mut Table, work, contenders: [Contender; 2]| {
        let [peer, ours] = &contenders;
        let [peer_memory, memory] = contenders.each_ref().map(|contender| contender.peak_mebibytes(folder));
        let [peer_time, time] = medians(settings.runs, [&|| peer.time(folder), &|| ours.time(folder)]);
        let target = TARGETS.iter().find(|target| (target.0, target.1) == (case, work)).map(|target| target.2);
        table.add(case, Row { work, time, baseline: (&format!("e2fsck {}", peer.arguments[0]), peer_time), target });
        table.note(case, &format!("{work}: {memory:.1} MiB of private memory, e2fsck {peer_memory:.1}"));
        (time, peer_time)
    };
    // e2fsck adds 8 if a destroyed journal keeps it from going on.
    let checkers = |image, code| {
        [
            Contender::new("e2fsck", &["-fn", image], &[code, 3 * code]),
            Contender::new(REPAIR, &["check", image], &[code]),
        ]
    };

    let (check, peer) = race(table, "check", checkers("image", 0));
    // A call cannot be stopped, so it is made only where the binary has shown that it ends.
    if check < TIME_LIMIT {
        let [time] = medians(settings.runs, [&|| time_library(&folder.join("image"))]);
        table.add(case, Row { work: "check, API", time, baseline: ("e2fsck -fn", peer), target: None });
    }
    let (check_damaged, _) = race(table, "check damaged", checkers("damaged", 4));
    // e2fsck does not count the release of orphans as a repair.
    let fixers =
        [Contender::new("e2fsck", &["-fy", "copy"], &[0, 1]), Contender::new(REPAIR, &["fix", "-y", "copy"], &[1])];
    let (fix, _) = race(table, "fix", fixers);
    if fix < TIME_LIMIT {
        // The copy is as the last of our fixes left it.
        execute(folder, "e2fsck", &["-fn", "copy"], 0);
    }
    [check, check_damaged, fix]
}

fn time_library(path: &Path) -> Duration {
    let (spec, options) = (Spec::built_in("ext").unwrap(), Options { parallel: true, ..Options::default() });
    time(|| assert!(Image::open(path, Access::Read).unwrap().check(&spec, &options).unwrap().is_clean()))
}

/// Keeps the holes. Flushed, so that a fix does not wait for the writes that made its input.
fn copy(folder: &Path, from: &str, to: &str) {
    execute(folder, "cp", &["--sparse=always", from, to], 0);
    File::open(folder.join(to)).unwrap().sync_all().unwrap();
}

/// A command that is not run again once it has reached the time limit.
struct Contender {
    program: &'static str,
    arguments: Vec<&'static str>,
    codes: Vec<i32>,
    is_too_slow: Cell<bool>,
}

impl Contender {
    fn new(program: &'static str, arguments: &[&'static str], codes: &[i32]) -> Self {
        Self { program, arguments: arguments.into(), codes: codes.into(), is_too_slow: Cell::new(false) }
    }

    fn time(&self, folder: &Path) -> Duration {
        if self.is_too_slow.get() { TIME_LIMIT } else { self.run(folder, None) }
    }

    /// From a run of its own, since sampling takes time.
    fn peak_mebibytes(&self, folder: &Path) -> f64 {
        let mut kibibytes = 0;
        self.run(folder, Some(&mut kibibytes));
        kibibytes as f64 / 1024.0
    }

    fn run(&self, folder: &Path, peak_kibibytes: Option<&mut u64>) -> Duration {
        if self.arguments.contains(&"copy") {
            // Or the undo journals of all runs would pile up.
            let journals = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
            journals
                .filter(|path| path.extension() == Some("undo".as_ref()))
                .for_each(|path| fs::remove_file(path).unwrap());
            copy(folder, "damaged", "copy");
        }
        let time = watch(folder, self.program, &self.arguments, &self.codes, peak_kibibytes);
        self.is_too_slow.set(time >= TIME_LIMIT);
        time
    }
}
