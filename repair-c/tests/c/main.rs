//! Real C programs, built through pkg-config against both libraries as `make install` leaves them.

#[path = "../../../tests/support/c.rs"]
mod c;
mod header;
mod installed;
mod structures;

use std::fs;
use std::process::Command;

use self::installed::{Linkage, Program, crate_path, sources};

fn suite(linkage: Linkage) {
    let program = Program::build(&sources("tests/c/programs"), linkage);
    let needed = c::output(Command::new("readelf").arg("--dynamic").arg(program.path()));
    assert_eq!(needed.contains("[librepair.so."), linkage == Linkage::Shared);
    let example = crate_path("../examples/filesystem");
    assert_eq!(program.run(&[&example]), "passed\n");
    assert_eq!(program.run_under_valgrind(&[&example]), "passed\n");
}

#[test]
fn the_shared_library_passes_the_suite() {
    suite(Linkage::Shared);
}

#[test]
fn the_static_library_passes_the_suite() {
    suite(Linkage::Static);
}

#[test]
fn the_examples_of_the_manual_print_what_it_says() {
    let page = include_str!("../../../docs/c.md");
    let blocks = |fence| page.split(fence).skip(1).map(|rest: &str| rest.split("```").next().unwrap());
    for (text, output) in blocks("```c\n").zip(blocks("```text\n")) {
        let source = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
        fs::write(&source, text).unwrap();
        let program = Program::build(&[source.path().into()], Linkage::Shared);
        // Valgrind reports the fault that a request survives.
        let run = if text.contains("repair_serve") { Program::run::<&str> } else { Program::run_under_valgrind };
        assert_eq!(run(&program, &[]), output);
    }
}

#[test]
fn the_order_book_of_the_benchmark_keeps_its_spec_in_memory_and_in_a_file() {
    let (spec, mut sources) = (crate_path("../examples/orders/orders.dsl"), sources("benches/orders"));
    sources.push("-llmdb".into());
    let text = Program::build(&sources, Linkage::Shared).run(&[spec.to_str().unwrap(), ".", "300", "200"]);
    assert!(text.contains("Opening 300 orders") && text.contains("this book"), "{text}");
}

/// The benchmark ends with an error if the cache is ever wrong. Its times are of no interest here.
#[test]
fn the_cache_of_the_benchmark_keeps_its_spec_and_loses_no_entry() {
    let spec = crate_path("../examples/cache/cache.dsl");
    let text = Program::build(&sources("benches"), Linkage::Shared).run(&[spec.to_str().unwrap(), "3000", "50", "30"]);
    for figure in
        ["99.9%", "Memory per entry", "A full check of 3000 entries", "Repair of 30 scattered faults", "second try"]
    {
        assert!(text.contains(figure), "{text}");
    }
}
