//! `cargo bench --bench damage -- [OPTIONS] [FILTER]` damages volumes and linked structures whose contents are known,
//! and counts what each repair keeps. As a test, it tries a few cases and the counting itself.

#[allow(dead_code)]
#[path = "../../tests/ext/e2fsprogs.rs"]
mod e2fsprogs;
#[allow(dead_code)]
#[path = "../common/family.rs"]
mod family;
#[path = "../../tests/exfat/fuse.rs"]
mod fuse;
#[path = "../../tests/ext/mount.rs"]
mod mount;
#[path = "../../tests/common/programs.rs"]
mod programs;
#[path = "../../tests/support/skip.rs"]
mod skip;
#[path = "../../tests/common/unmount.rs"]
mod unmount;

mod structures;
mod volumes;

use std::fmt::Display;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::ExitCode;

use clap::Parser;
use fastrand::Rng;

#[derive(Parser)]
#[command(bin_name = "cargo bench --bench damage --")]
struct Settings {
    /// Only the tables whose names contain this, such as files/, files/fat, structure/ or plan/list
    #[arg(default_value = "")]
    filter: String,
    /// The first seed
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many volumes of each format are made, each from the next seed
    #[arg(long, default_value_t = 5)]
    seeds: u64,
    /// How many cases of each kind of damage a volume or a structure gets
    #[arg(long, default_value_t = 20)]
    cases: usize,
    /// The size of a structure. Plans are timed at 100 and 1,000 times that
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(10..=10_000))]
    entries: u32,
    /// Cargo adds this
    #[arg(long, hide = true)]
    bench: bool,
}

/// Each case has its own generator, so that it does not depend on the order or the number of the others.
fn random_for(case: impl Hash) -> Rng {
    let mut hasher = DefaultHasher::new();
    case.hash(&mut hasher);
    Rng::with_seed(hasher.finish())
}

fn print_row(label: &str, cells: impl IntoIterator<Item = impl Display>) {
    println!("  {label:14}{}", String::from_iter(cells.into_iter().map(|cell| format!("{cell:>17}"))));
}

fn sum<const N: usize>(rows: impl IntoIterator<Item = [usize; N]>) -> [usize; N] {
    rows.into_iter().fold([0; N], |total, row| std::array::from_fn(|column| total[column] + row[column]))
}

fn main() -> ExitCode {
    if !std::env::args().any(|argument| argument == "--bench") {
        volumes::test();
        structures::test();
        return ExitCode::SUCCESS;
    }
    let settings = Settings::parse();
    if volumes::run(&settings) + structures::run(&settings) == 0 {
        eprintln!("no table matches; their names start with files/, structure/ or plan/");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
