//! The binary and a volume's native checker in turn, with their memory. A folder holds the healthy `image`, the
//! `damaged` one, and the `copy` of that which a fix works on.

use std::cell::Cell;
use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use rustix::fs::{Advice, fadvise};

use crate::Settings;
use crate::family::Family;
use crate::measure::{REPAIR, Row, TIME_LIMIT, Table, execute, medians, watch};

pub struct Race<'a> {
    pub settings: &'a Settings,
    pub case: &'a str,
    pub folder: &'a Path,
}

impl Race<'_> {
    /// The peer comes first. Gives our time, and then the peer's.
    pub fn run(
        &self,
        table: &mut Table,
        work: &str,
        contenders: [Contender; 2],
        target: Option<f64>,
    ) -> (Duration, Duration) {
        let Self { settings, case, folder } = *self;
        let [peer, ours] = &contenders;
        let [peer_memory, memory] = contenders.each_ref().map(|contender| contender.peak_mebibytes(folder));
        let [peer_time, time] = medians(settings.runs, [&|| peer.time(folder), &|| ours.time(folder)]);
        let name = format!("{} {}", peer.program, peer.arguments[0]);
        table.add(case, Row { work, time, baseline: (&name, peer_time), target });
        table.note(case, &format!("{work}: {memory:.1} MiB of private memory, {} {peer_memory:.1}", peer.program));
        (time, peer_time)
    }

    /// Checks of the healthy image, with a warm cache and with a cold one.
    pub fn checks(&self, table: &mut Table, family: Family, warm_target: Option<f64>, cold_target: Option<f64>) {
        let [checker, check, _] = family.checker();
        for (work, is_cold, target) in [("check", false, warm_target), ("check, cold cache", true, cold_target)] {
            let contenders = [(checker, check), (REPAIR, "check")]
                .map(|(program, verb)| Contender { is_cold, ..Contender::new(program, &[verb, "image"], &[0]) });
            self.run(table, work, contenders, target);
        }
    }

    /// Fixes of the damaged image, and how many files each leaves at their paths.
    pub fn fixes(&self, table: &mut Table, family: Family, target: Option<f64>) {
        let ([checker, _, fix], folder) = (family.checker(), self.folder);
        let contenders =
            [Contender::new(checker, &[fix, "copy"], &[1]), Contender::new(REPAIR, &["fix", "-y", "copy"], &[1])];
        let all = family.paths(folder, "image");
        let [theirs, ours] = contenders.each_ref().map(|contender| {
            contender.run(folder, None);
            family.paths(folder, "copy").intersection(&all).count()
        });
        if self.run(table, "fix", contenders, target).0 < TIME_LIMIT {
            assert!(family.accepts(folder, "copy"), "{checker} rejects our repair");
        }
        table.note(self.case, &format!("fix: {ours} of {} files keep their paths, {checker} {theirs}", all.len()));
    }
}

/// Keeps the holes. Flushed, so that a fix does not wait for the writes that made its input.
pub fn copy(folder: &Path, from: &str, to: &str) {
    execute(folder, "cp", &["--sparse=always", from, to], 0);
    File::open(folder.join(to)).unwrap().sync_all().unwrap();
}

/// A command that is not run again once it has reached the time limit.
pub struct Contender {
    program: &'static str,
    arguments: Vec<&'static str>,
    codes: Vec<i32>,
    is_cold: bool,
    is_too_slow: Cell<bool>,
}

impl Contender {
    pub fn new(program: &'static str, arguments: &[&'static str], codes: &[i32]) -> Self {
        Self {
            program,
            arguments: arguments.into(),
            codes: codes.into(),
            is_cold: false,
            is_too_slow: Cell::new(false),
        }
    }

    fn time(&self, folder: &Path) -> Duration {
        self.run(folder, None)
    }

    /// From a run of its own, since sampling takes time.
    fn peak_mebibytes(&self, folder: &Path) -> f64 {
        let mut kibibytes = 0;
        self.run(folder, Some(&mut kibibytes));
        kibibytes as f64 / 1024.0
    }

    fn run(&self, folder: &Path, peak_kibibytes: Option<&mut u64>) -> Duration {
        if self.is_too_slow.get() {
            return TIME_LIMIT;
        }
        if self.arguments.contains(&"copy") {
            // Or the undo journals of all runs would pile up.
            let journals = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
            journals
                .filter(|path| path.extension() == Some("undo".as_ref()))
                .for_each(|path| fs::remove_file(path).unwrap());
            copy(folder, "damaged", "copy");
        }
        if self.is_cold {
            let image = File::open(folder.join("image")).unwrap();
            image.sync_all().unwrap();
            fadvise(&image, 0, None, Advice::DontNeed).unwrap();
        }
        let time = watch(folder, self.program, &self.arguments, &self.codes, peak_kibibytes);
        self.is_too_slow.set(time >= TIME_LIMIT);
        time
    }
}
