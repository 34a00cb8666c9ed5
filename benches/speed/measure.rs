//! Timing, the table, and seeded choices.

use std::fs;
use std::io::{self, Seek};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, pidfd_open};

pub use crate::programs::REPAIR;

pub const TIME_LIMIT: Duration = Duration::from_secs(120);
const SAMPLE_PERIOD: Duration = Duration::from_micros(200);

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
    let time = watch(folder, program, arguments, &[code], None);
    assert!(time < TIME_LIMIT, "{program} {arguments:?} reached the time limit");
    time
}

/// The same, but a program that reaches the time limit is only killed. Samples its private memory, if asked to.
pub fn watch(
    folder: &Path,
    program: &str,
    arguments: &[&str],
    codes: &[i32],
    mut peak_kibibytes: Option<&mut u64>,
) -> Duration {
    let mut complaints = tempfile::tempfile().unwrap();
    let mut command = Command::new(program);
    command.args(arguments).current_dir(folder);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(complaints.try_clone().unwrap());
    command.env("PATH", format!("{}:/usr/sbin:/sbin", std::env::var("PATH").unwrap_or_default()));
    command.env("MTOOLS_SKIP_CHECK", "1");
    let pause = Timespec::try_from(if peak_kibibytes.is_some() { SAMPLE_PERIOD } else { TIME_LIMIT }).unwrap();

    let start = Instant::now();
    let mut child = command.spawn().unwrap_or_else(|error| panic!("{program}: {error}; scripts/test installs it"));
    let exit = pidfd_open(Pid::from_child(&child), PidfdFlags::empty()).unwrap();
    while poll(&mut [PollFd::new(&exit, PollFlags::IN)], Some(&pause)).unwrap() == 0 {
        if let Some(peak) = &mut peak_kibibytes {
            **peak = private_kibibytes(child.id()).unwrap_or(0).max(**peak);
        }
        if start.elapsed() >= TIME_LIMIT {
            child.kill().unwrap();
        }
    }
    let (status, time) = (child.wait().unwrap(), start.elapsed());
    if time < TIME_LIMIT && !status.code().is_some_and(|code| codes.contains(&code)) {
        complaints.rewind().unwrap();
        panic!("{program} {arguments:?}: {status} in place of {codes:?}: {}", io::read_to_string(complaints).unwrap());
    }
    time.min(TIME_LIMIT)
}

/// Leaves out the pages of a mapped image, which are the kernel's cache.
fn private_kibibytes(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.split_once("RssAnon:")?.1.split_whitespace().next()?.parse().ok()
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
        let shown_ratio = match [time, baseline].map(|time| time == TIME_LIMIT) {
            [false, false] => format!("{ratio:.3}"),
            [false, true] => format!("<{ratio:.3}"),
            [true, false] => format!(">{ratio:.1}"),
            [true, true] => "?".into(),
        };
        let [time, baseline] = [time, baseline].map(|time| match time {
            TIME_LIMIT => format!(">{}", time.as_millis()),
            _ => format!("{:.2}", time.as_secs_f64() * 1e3),
        });
        Self::print([case, work, &time, name, &baseline, &shown_ratio, &target.map(verdict).unwrap_or_default()]);
    }

    pub fn note(&mut self, case: &str, text: &str) {
        self.rows += 1;
        println!("{case:24} {text}");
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
