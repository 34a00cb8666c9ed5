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
