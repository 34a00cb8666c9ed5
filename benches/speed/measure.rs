//! Timing, the table, and seeded choices.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub const REPAIR: &str = env!("CARGO_BIN_EXE_repair");

pub fn time<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    std::hint::black_box(work());
    start.elapsed()
}

/// The median time of each contender. They take turns, so that a busy moment slows all alike.
pub fn medians<const N: usize>(runs: usize, contenders: [&dyn Fn() -> Duration; N]) -> [Duration; N] {
    let rounds: Vec<[Duration; N]> = (0..runs).map(|_| contenders.map(|contender| contender())).collect();
    std::array::from_fn(|contender| {
        let mut times: Vec<Duration> = rounds.iter().map(|round| round[contender]).collect();
        times.sort();
        times[runs / 2]
    })
}

/// Runs a program in `folder`, and insists on its exit code: a fast failure is not a fast run.
pub fn execute(folder: &Path, program: &str, arguments: &[&str], code: i32) -> Duration {
    let mut command = Command::new(program);
    command.args(arguments).current_dir(folder).stdin(Stdio::null()).stdout(Stdio::null());
    command.env("PATH", format!("{}:/usr/sbin:/sbin", std::env::var("PATH").unwrap_or_default()));
    command.env("MTOOLS_SKIP_CHECK", "1");
    time(|| {
        let output = command.output().unwrap_or_else(|error| panic!("{program}: {error}; scripts/test installs it"));
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(code), "{program} {arguments:?}: {complaint}");
    })
}

/// Prints each row as soon as it is measured.
#[derive(Default)]
pub struct Table {
    rows: usize,
}

/// A time, and what it is compared with.
pub struct Row<'a> {
    pub work: &'a str,
    pub time: Duration,
    pub baseline: (&'a str, Duration),
    /// The most that `time` should be, in multiples of the baseline.
    pub target: Option<f64>,
}

impl Table {
    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    pub fn add(&mut self, case: &str, Row { work, time, baseline: (name, baseline), target }: Row) {
        if self.is_empty() {
            Self::print(["case", "work", "ms", "baseline", "ms", "ratio", "target"]);
        }
        self.rows += 1;
        let ratio = time.div_duration_f64(baseline);
        let verdict = |limit| format!("{limit:.2} {}", if ratio <= limit { "met" } else { "MISSED" });
        let [time, baseline] = [time, baseline].map(|time| format!("{:.2}", time.as_secs_f64() * 1e3));
        Self::print([
            case,
            work,
            &time,
            name,
            &baseline,
            &format!("{ratio:.3}"),
            &target.map(verdict).unwrap_or_default(),
        ]);
    }

    fn print([case, work, time, name, baseline, ratio, target]: [&str; 7]) {
        println!("{case:24} {work:22} {time:>9}  {name:20} {baseline:>9} {ratio:>7}  {target}");
    }
}

/// A 64-bit linear congruential generator, of which only the high bits are used.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (((self.0 >> 32) * limit as u64) >> 32) as usize
    }
}
