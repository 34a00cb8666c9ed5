//! The binary and the library beside e2fsck. Each shape comes in several sizes, so that growth shows.

use std::path::Path;
use std::time::Duration;

use repair_api::{Access, Image, Options, Spec};

use crate::Settings;
use crate::ext_shapes::{SHAPES, damaged_copy};
use crate::measure::{REPAIR, Random, Row, TIME_LIMIT, Table, execute, medians, time};
use crate::race::{Contender, Race, copy};

/// The most that our time should be, in multiples of e2fsck's.
const TARGETS: [(&str, &str, f64); 2] = [("ext/holes/50k", "fix", 1.0), ("ext/specks/50k", "fix", 1.0)];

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
            damaged_copy(folder, &damage);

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
    let mut race = |work: &str, contenders| {
        let target = TARGETS.iter().find(|target| (target.0, target.1) == (case, work)).map(|target| target.2);
        Race { settings, case, folder }.run(table, work, contenders, target)
    };
    // e2fsck adds 8 if a destroyed journal keeps it from going on.
    let checkers = |image, code| {
        [
            Contender::new("e2fsck", &["-fn", image], &[code, 3 * code]),
            Contender::new(REPAIR, &["check", image], &[code]),
        ]
    };

    let (check, peer) = race("check", checkers("image", 0));
    let (check_damaged, _) = race("check damaged", checkers("damaged", 4));
    // e2fsck does not count the release of orphans as a repair.
    let fixers =
        [Contender::new("e2fsck", &["-fy", "copy"], &[0, 1]), Contender::new(REPAIR, &["fix", "-y", "copy"], &[1])];
    let (fix, _) = race("fix", fixers);
    // A call cannot be stopped, so it is made only where the binary has shown that it ends.
    if check < TIME_LIMIT {
        let [time] = medians(settings.runs, [&|| time_library(&folder.join("image"))]);
        table.add(case, Row { work: "check, API", time, baseline: ("e2fsck -fn", peer), target: None });
    }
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
