//! Follows a page of the manual.

use crate::sandbox::Sandbox;

/// The part of a page under this second-level heading.
pub fn section<'a>(page: &'a str, heading: &str) -> &'a str {
    page.split("\n## ").find(|part| part.lines().next() == Some(heading)).expect(heading)
}

/// Saves each spec or file of cases whose first line is a comment with its name, and runs the console examples.
/// Says how many ran.
pub fn follow(sandbox: &Sandbox, page: &str) -> usize {
    let mut count = 0;
    for block in page.split("```").skip(1).step_by(2) {
        if let Some(spec) = block.strip_prefix("dsl\n")
            && let Some(name) = spec.lines().next().and_then(|line| line.strip_prefix("// "))
            && name.ends_with(".dsl")
        {
            sandbox.write(name, spec);
        }
        if let Some(cases) = block.strip_prefix("toml\n")
            && let Some(name) = cases.lines().next().and_then(|line| line.strip_prefix("# "))
            && name.ends_with(".cases.toml")
        {
            sandbox.write(name, cases);
        }
        for example in block.strip_prefix("console").into_iter().flat_map(|block| block.split("\n$ ").skip(1)) {
            let (line, expected) = example.split_once('\n').unwrap_or((example, ""));
            let (_, text) = sandbox.run(line);
            assert!(text.trim_end() == expected.trim_end(), "`{line}` printed:\n{text}");
            count += 1;
        }
    }
    count
}
