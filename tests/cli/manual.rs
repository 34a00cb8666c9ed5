//! The examples of the manual, each page in one folder.

use crate::sandbox::Sandbox;

#[test]
fn the_examples_of_the_command_line_page_are_true() {
    let sandbox = Sandbox::new();
    let blocks = include_str!("../../docs/command-line.md").split("```console").skip(1);
    let examples: Vec<_> = blocks.flat_map(|block| block.split("```").next().unwrap().split("\n$ ").skip(1)).collect();
    assert!(examples.len() > 4);
    for example in examples {
        let (line, expected) = example.split_once('\n').unwrap_or((example, ""));
        let (_, text) = sandbox.run(line);
        assert!(text.trim_end() == expected.trim_end(), "`{line}` printed:\n{text}");
    }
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
