//! `cargo bench -- [--seed N] [--runs N] [--save FOLDER] [FILTER]` prints timings beside their targets.
//!
//! Cases whose names contain `FILTER` run. A missed target is shown, and is not an error: that depends on the machine.
//! With `--save`, the ext images are put in `FOLDER` for profiling, and nothing is timed.

#[allow(dead_code)]
#[path = "../common/family.rs"]
mod family;
#[path = "../../tests/exfat/fuse.rs"]
mod fuse;
#[allow(dead_code)]
#[path = "../../tests/common/programs.rs"]
mod programs;
#[path = "../../tests/common/unmount.rs"]
mod unmount;

mod classic;
mod disk;
mod ext;
mod ext_shapes;
mod ext_writer;
mod extract;
mod fat;
mod handwritten;
mod lmdb;
mod lost;
mod measure;
mod race;
mod sqlite;
mod volumes;
mod zip;

use std::path::PathBuf;
use std::process::ExitCode;

const USAGE: &str = "usage: cargo bench -- [--seed N] [--runs N] [--save FOLDER] [FILTER]";

struct Settings {
    seed: u64,
    runs: usize,
    save: Option<PathBuf>,
    filter: String,
}

impl Settings {
    fn parse(mut arguments: impl Iterator<Item = String>) -> Option<Self> {
        let mut settings = Self { seed: 1, runs: 5, save: None, filter: String::new() };
        while let Some(argument) = arguments.next() {
            match argument.as_str() {
                "--seed" => settings.seed = arguments.next()?.parse().ok()?,
                "--runs" => settings.runs = arguments.next()?.parse().ok().filter(|&runs| runs > 0)?,
                "--save" => settings.save = Some(std::fs::canonicalize(arguments.next()?).ok()?),
                // Cargo adds this.
                "--bench" => {}
                option if option.starts_with('-') => return None,
                _ => settings.filter = argument,
            }
        }
        Some(settings)
    }

    fn selects(&self, case: &str) -> bool {
        case.contains(&self.filter)
    }
}

fn main() -> ExitCode {
    let Some(settings) = Settings::parse(std::env::args().skip(1)) else {
        eprintln!("{USAGE}");
        return ExitCode::FAILURE;
    };
    let mut table = measure::Table::default();
    if settings.save.is_none() {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        println!(
            "Medians of {} interleaved runs, warm cache unless stated, {threads} threads, seed {}\n",
            settings.runs, settings.seed
        );
        classic::run(&settings, &mut table);
        disk::run(&settings, &mut table);
        lost::run(&settings, &mut table);
        extract::run(&settings, &mut table);
        fat::run(&settings, &mut table);
        lmdb::run(&settings, &mut table);
        sqlite::run(&settings, &mut table);
        volumes::run(&settings, &mut table);
        zip::run(&settings, &mut table);
    }
    ext::run(&settings, &mut table);
    if table.is_empty() {
        eprintln!(
            "no case matches; their names start with classic/, disk/, extract/, fat/, lmdb/, sqlite/, volume/, zip/ or ext/\n{USAGE}"
        );
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
