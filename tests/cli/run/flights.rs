//! `examples/flights`, and the manual's page about it.

use std::fs;
use std::ops::Range;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;

use rustix::process::Signal;
use tempfile::TempPath;

use super::Service;
use crate::sandbox::Sandbox;
use crate::{c, pages};

const PAGE: &str = include_str!("../../../docs/supervisor.md");
const FIRST_FLIGHT: usize = 136;
const FLIGHT_SIZE: usize = 24;
/// The destination of AA77, and the count of flights that are bound for DFW.
const DAMAGED: [Range<usize>; 2] = [172..176, 28..32];

/// The example, built, and a segment of its own.
struct Example {
    sandbox: Sandbox,
    segment: TempPath,
}

impl Example {
    fn new() -> Self {
        let (sandbox, source) = (Sandbox::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/flights"));
        for name in ["flights.dsl", "requests.txt"] {
            fs::copy(source.join(name), sandbox.path(name)).unwrap();
        }
        c::output(c::compiler().arg(source.join("flights.c")).arg("-o").arg(sandbox.path("flights")));
        let segment = tempfile::Builder::new().prefix("flights-").tempfile_in("/dev/shm").unwrap().into_temp_path();
        fs::remove_file(&segment).unwrap();
        Self { sandbox, segment }
    }

    /// The manual's words, about this segment.
    fn localise(&self, text: &str) -> String {
        let name = self.segment.file_name().unwrap().display();
        text.replace("/shm/flights", &format!("/shm/{name}")).replace(" /flights ", &format!(" /{name} "))
    }

    fn worker(&self) -> String {
        self.localise("./flights /flights requests.txt")
    }

    fn supervised(&self, command: &str) -> String {
        self.localise(&format!("repair run /dev/shm/flights flights.dsl -- {command}"))
    }

    fn crash(&self) {
        let output = self.sandbox.shell(&format!("ulimit -c 0; exec {}", self.worker())).output().unwrap();
        assert_eq!(output.status.signal(), Some(Signal::SEGV.as_raw()));
    }

    fn table(&self) -> Vec<u8> {
        fs::read(&self.segment).unwrap()
    }
}

impl Drop for Example {
    fn drop(&mut self) {
        self.sandbox.run(&self.localise("rm -f /dev/shm/flights.*.undo"));
    }
}

#[test]
fn plain_restarts_die_for_ever_and_a_supervised_worker_carries_on() {
    let example = Example::new();
    example.crash();
    let damaged = example.table();
    for _ in 0..10 {
        example.crash();
        assert!(example.table() == damaged);
    }

    // The worker has nothing more to do, so that only the repair changes the table.
    let requests = String::from_utf8(example.sandbox.read("requests.txt")).unwrap();
    example.sandbox.write("requests.txt", &requests[..requests.find("divert DL405").unwrap()]);
    example.sandbox.must(&example.supervised(&example.worker()));
    let repaired = example.table();
    let mut changed = (0..damaged.len()).filter(|&at| repaired[at] != damaged[at]);
    assert!(repaired.len() == damaged.len() && changed.all(|at| DAMAGED.iter().any(|field| field.contains(&at))));
    assert_eq!(&repaired[FIRST_FLIGHT + FLIGHT_SIZE..][..5], b"AA77\0");

    // It ends up just as a worker that was never sent the fatal request.
    example.sandbox.write("requests.txt", &requests);
    example.sandbox.must(&example.supervised(&example.worker()));
    let spared = Example::new();
    spared.sandbox.write("requests.txt", requests.replace("divert AA77 XXX", ""));
    spared.sandbox.must(&spared.worker());
    assert!(example.table() == spared.table());
}

#[test]
fn the_name_of_a_segment_is_told_from_its_path() {
    let example = Example::new();
    example.crash();
    let (code, text) = example.sandbox.run(&example.localise("repair run /flights flights.dsl -- false"));
    assert!(code == 8 && text.contains(&example.localise("Did you mean /dev/shm/flights?")), "{text}");
}

#[test]
fn a_writer_is_found_by_its_mapping_alone() {
    let example = Example::new();
    example.sandbox.must("mkfifo pipe");
    // The worker closes the segment once it is mapped, and then waits for more requests.
    let feed = "exec 3<>pipe; printf 'airport BOS\\nplan X1 100 BOS BOS\\nboard\\n' >&3";
    example.sandbox.write("job", example.localise(&format!("{feed}; exec ./flights /flights pipe")));
    let mut writer = Service::start(&example.sandbox, "sh job");
    writer.wait_for("X1");
    let damage = "printf '\\7' | dd of=/dev/shm/flights bs=1 seek=12 conv=notrunc; false";
    let line = example.localise(&format!("repair run --grace 0 /dev/shm/flights flights.dsl -- sh -c \"{damage}\""));
    let (code, text) = example.sandbox.run(&line);
    assert!(code == 8 && text.contains(&format!("process {} (flights) can still write", writer.child.id())), "{text}");
}

#[test]
fn the_example_of_the_supervisor_page_is_true() {
    let example = Example::new();
    assert_eq!(pages::follow(&example.sandbox, &example.localise(PAGE)), 1);
}

#[test]
fn the_systemd_unit_runs_and_stops_as_it_says() {
    let example = Example::new();
    let here = example.sandbox.path("").display().to_string();
    let unit = example.localise(PAGE.split("```ini").nth(1).unwrap().split("```").next().unwrap());
    let unit = unit.replace("/usr/local/bin/repair", env!("CARGO_BIN_EXE_repair")).replace("/opt/flights/", &here);
    let setting = |key| unit.lines().find_map(|line| line.strip_prefix(key)).unwrap();
    example.sandbox.must(setting("ExecStart="));

    example.sandbox.must("rm requests.txt; mkfifo requests.txt");
    let _requests = fs::File::options().read(true).write(true).open(example.sandbox.path("requests.txt")).unwrap();
    let mut service = Service::start(&example.sandbox, setting("ExecStart="));
    service.wait_for("B6210");
    service.signal(Signal::TERM);
    assert_eq!(service.end().0, setting("SuccessExitStatus=").parse().ok());

    // Nobody is made to install an init system for a test.
    example.sandbox.write("flights.service", &unit);
    if Command::new("systemd-analyze").arg("--version").output().is_ok() {
        let (code, text) = example.sandbox.run("systemd-analyze verify ./flights.service");
        assert!(code == 0 && !text.contains("flights.service"), "{text}");
    }
}
