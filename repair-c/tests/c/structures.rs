//! The standard modules for C's own headers, on programs that use those unchanged.

use std::fs;

use crate::installed::{Linkage, Program, sources};

#[test]
fn each_structure_keeps_its_entries_through_bugs_and_stray_writes() {
    let text = Program::build(&sources("tests/c/campaign"), Linkage::Shared).run(&["16", "1", "2000"]);
    let totals = Vec::from_iter(text.lines().filter(|line| !line.starts_with(' ')));
    assert_eq!(totals.len(), 8, "{text}");
    for line in totals {
        let numbers = Vec::from_iter(line.split([' ', ',']).filter_map(|word| word.parse::<u32>().ok()));
        assert!(
            matches!(numbers[..], [cases, kept, unasked] if cases >= 20 && kept + 1 >= cases && unasked >= 10),
            "{text}"
        );
    }
}

#[test]
fn the_example_of_the_manual_prints_what_it_says() {
    let page = include_str!("../../../docs/structures.md");
    let (code, rest) = page.split_once("```c\n").unwrap().1.split_once("```").unwrap();
    let printed = rest.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    let source = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    fs::write(&source, code).unwrap();
    assert_eq!(Program::build(&[source.path().into()], Linkage::Shared).run_under_valgrind::<&str>(&[]), printed);
}
