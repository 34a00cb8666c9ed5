//! The same spec in other orders, encodings and files; and keywords as names.

use std::io;

use spec_lang::typed::Demand;

use crate::support::evaluate::Evaluator;
use crate::support::print::print;
use crate::support::{accept, compile, files, read};

const CLASSIC: &str = "examples/filesystem/filesystem.dsl";

/// The printed spec, without what depends on the order of declarations.
fn unordered(text: &str) -> Vec<String> {
    let printed = print(&accept(text));
    let mut lines: Vec<Vec<&str>> = printed.lines().map(|line| line.split([' ', ',']).collect()).collect();
    for words in &mut lines {
        words.retain(|word| !word.starts_with("external:"));
        if words.contains(&"stratum") {
            words.sort_unstable();
        }
    }
    lines.sort();
    lines.iter().map(|words| words.join(" ")).collect()
}

#[test]
fn declarations_come_in_any_order() {
    let text = read(CLASSIC).replace(":\n", ":");
    let (mut lines, mut random) = (text.lines().collect::<Vec<_>>(), fastrand::Rng::with_seed(1));
    for _ in 0..100 {
        random.shuffle(&mut lines);
        assert_eq!(unordered(&lines.join("\n")), unordered(&text));
    }
}

#[test]
fn the_classic_example_takes_any_sizes() {
    for (entries, blocks) in [(0, 0), (1, 1), (0, 5), (7, 300), (1000, 1_000_000), (1 << 30, 1_i64 << 40)] {
        let text = read(CLASSIC).replace("= 2;", &format!("= {entries};")).replace("= 4;", &format!("= {blocks};"));
        let spec = accept(&text);
        assert!(print(&spec).starts_with(&format!("const D = Mapped(0, {})\n", 12 * entries + 16 * blocks)));
        assert_eq!(spec.constraints.len(), 4);
    }
}

#[test]
fn encodings_make_no_difference() {
    let variants = |text: &str| {
        [format!("\u{FEFF}{text}"), text.replace('\n', "\r\n"), text.replace('\n', "\r"), text.replace(' ', "\t")]
    };
    let text = read(CLASSIC).replace("block {b} is in more than one chain", "blöck·{b}") + "// déjà vu 日本";
    for variant in variants(&text) {
        assert_eq!(print(&accept(&variant)), print(&accept(&text)));
    }
    for (name, text) in files("spec-lang/tests/errors", "dsl") {
        for variant in &variants(&text)[..2] {
            assert_eq!(compile(variant).unwrap_err(), compile(&text).unwrap_err(), "{name}");
        }
    }
}

#[test]
fn columns_count_characters() {
    let errors = compile("\trequire \"é日\": missing;").unwrap_err();
    assert_eq!((errors.errors[0].line, errors.errors[0].column), (1, 16));
    assert!(errors.to_string().contains("test.dsl:1:16"));
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let import = &mut |_: &str| Err(io::Error::other("\u{1B}[2J"));
    let text = "import \"a\"; // \u{1B}]0;x\u{7} \u{9B} \u{202E} \r\nconst \u{1B}[31m = 1;\nforeign \"\\x1B\": true;";
    let errors = spec_lang::compile("\u{1B}[1m.dsl", text, import).unwrap_err();
    assert_eq!(errors.errors.len(), 3);
    assert!(!errors.to_string().contains(|it: char| it != '\n' && (it.is_control() || it == '\u{202E}')));
    assert!(errors.render(true).contains('\u{1B}'));
}

#[test]
fn imports_are_relative_and_read_once() {
    let mut asked = Vec::new();
    let import = &mut |path: &str| {
        asked.push(path.to_owned());
        Ok(match path {
            "base.dsl" => r#"import "top/main.dsl"; import "../outside.dsl"; constraint second: A == 1;"#,
            "top/sub/part.dsl" => r#"import "../../base.dsl"; root n: u8 @ 0; external n = 1;"#,
            _ => "const A = 1;",
        }
        .into())
    };
    let text = r#"constraint first: true; import "../base.dsl"; import "./sub//part.dsl"; constraint third: true;"#;
    let spec = spec_lang::compile("./top/main.dsl", text, import).unwrap();
    let names: Vec<_> = spec.constraints.iter().map(|(_, constraint)| constraint.name.as_str()).collect();
    assert_eq!(names, ["first", "second", "third", "external:part:1"]);
    assert_eq!(asked, ["base.dsl", "../outside.dsl", "top/sub/part.dsl"]);
}

#[test]
fn an_error_names_the_imported_file() {
    let errors =
        spec_lang::compile("/a/main.dsl", "import \"b.dsl\";", &mut |_| Ok("\nconst A = B;".into())).unwrap_err();
    let [error] = &errors.errors[..] else { panic!("{errors}") };
    assert_eq!((error.file.as_str(), error.line, error.column), ("/a/b.dsl", 2, 11));
}

#[test]
fn keywords_are_good_names() {
    let words = "first next size len end last name step until over from count sum min max label root set rule note \
        pending format signature free used join flag bits holds after named when grow fresh version parent null ref \
        import const enum struct fn action relation walk constraint external mirror unique require foreign expect \
        suggest recipe pool asset partition refuse fallback take stop cycle text fill repeated stage patch evidence mend \
        discard advice beside unchecked part at steps crc32 le16";
    for word in words.split(' ') {
        let text = "struct S { W: u8 null 0, view: flag(W, 0), tail: bytes[W] }
            root R: S @ 0;
            fn W(W) = W + 1;
            set nodes = 0..4;
            walk links(int) over W in nodes step W until W == W(W);
            rule for W in nodes => links(W) from W;
            constraint W \"{W}\": for W in nodes, let other = W(W) => R.W == other;
            external for W in nodes => R.W = W;
            asset \"{W}\": for W in nodes => size W named (W) holds R.tail;
            suggest \"s\": { let W = R.W; let other = W; R.W = W(other); }
            view rows(W) { W; for other in nodes => W(other); }
            rule for n in rows(1), let other = W(n) => links(n) from other;";
        let spec = accept(&text.replace('W', word));
        assert_eq!(spec.constraints.iter().next().unwrap().1.name, word);
    }
}

#[test]
fn each_import_of_a_module_has_its_own_names() {
    let module = "module(at, legal); root n: u8 @ at; fn twice() = 2 * n; constraint fits: n in legal;";
    let text = r#"const AT = 3; import "m.dsl"(AT, 0..4) as a; import "m.dsl"(9, 9..10) as b;
        constraint both: a::twice() + b::twice() == 24; repair a::fits mend "clear it" { a::n = 0; };"#;
    let spec = spec_lang::compile("test.dsl", text, &mut |_| Ok(module.into())).unwrap_or_else(|it| panic!("{it}"));
    let (image, mut found) = (Vec::from_iter(0..16), Vec::new());
    for (_, constraint) in spec.constraints.iter() {
        let Demand::Holds(holds) = constraint.demand else { panic!("{}", constraint.name) };
        found.push((constraint.name.as_str(), Evaluator::new(&spec, &image).value(holds), constraint.mends.len()));
    }
    assert_eq!(found, [("a::fits", Some(1), 1), ("b::fits", Some(1), 0), ("both", Some(1), 0)]);
}
