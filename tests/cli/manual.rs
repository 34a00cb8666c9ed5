//! The examples of the manual, each page in one folder.

use crate::pages::follow;
use crate::sandbox::Sandbox;

#[test]
fn the_examples_of_the_command_line_page_are_true() {
    assert!(follow(&Sandbox::new(), include_str!("../../docs/command-line.md")) > 4);
}

#[test]
fn the_readme_runs_the_example_and_quotes_its_spec() {
    let readme = include_str!("../../README.md");
    let command = readme.lines().find_map(|line| line.strip_prefix("cargo run --release -- ")).unwrap();
    let sandbox = Sandbox::new();
    let (code, text) = sandbox.run(&format!("repair {}", command.replace("examples/filesystem/", "")));
    assert!(code == 4 && text.contains("block 1 is in more than one chain"), "{text}");

    let excerpt = readme.split("```text").nth(1).unwrap().split("```").next().unwrap();
    let spec = String::from_utf8(sandbox.read("filesystem.dsl")).unwrap();
    assert_eq!(excerpt.lines().find(|line| !spec.contains(line)), None);
}

#[test]
fn the_examples_of_the_page_on_disks_are_true() {
    assert!(follow(&Sandbox::new(), include_str!("../../docs/disks.md")) > 4);
}
