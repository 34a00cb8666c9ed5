//! Specs that are files: the test folders, the shipped specs and the manual's examples.

use spec_lang::typed::Demand;

use crate::contract::check_contract;
use crate::support::evaluate::Evaluator;
use crate::support::print::print;
use crate::support::{assert_snapshot, compile_as, files, read};

fn compiled(name: &str, text: &str) -> spec_lang::Spec {
    let spec = compile_as(name, text).unwrap_or_else(|errors| panic!("{errors}"));
    check_contract(&spec);
    spec
}

#[test]
fn errors_read_as_expected() {
    for (name, text) in files("spec-lang/tests/errors", "dsl") {
        let errors = compile_as(&name, &text).expect_err(&name);
        assert_snapshot("spec-lang/tests/errors", &name, &errors.to_string());

        // Each mistake is marked in the source, so that a missing or a follow-on error cannot be overlooked.
        let marked = text.lines().zip(1..).filter(|(line, _)| line.ends_with("// error")).map(|(_, number)| number);
        assert_eq!(
            errors.errors.iter().map(|error| error.line).collect::<Vec<_>>(),
            marked.collect::<Vec<_>>(),
            "{name}"
        );
    }
}

#[test]
fn specs_lower_as_expected() {
    let classic = ("classic.dsl".into(), read("examples/filesystem/filesystem.dsl"));
    for (name, text) in files("spec-lang/tests/lowering", "dsl").into_iter().chain([classic]) {
        assert_snapshot("spec-lang/tests/lowering", &name, &print(&compiled(&name, &text)));
    }
}

/// Every constraint in these files is true of the image whose byte `i` is `i`.
#[test]
fn expressions_have_their_values() {
    let image: Vec<u8> = (0..=255).collect();
    for (name, text) in files("spec-lang/tests/values", "dsl") {
        let spec = compiled(&name, &text);
        for (_, constraint) in spec.constraints.iter() {
            let Demand::Holds(holds) = constraint.demand else { panic!("{name} has only design constraints") };
            assert_eq!(Evaluator::new(&spec, &image).value(holds), Some(1), "{name}: {}", constraint.name);
        }
    }
}

#[test]
fn shipped_specs_compile() {
    for path in ["specs/fat/fat.dsl", "specs/ext/ext.dsl"] {
        let spec = compiled(path, &read(path));
        assert!(spec.format.is_some() && !spec.constraints.is_empty());
    }
    assert!(!compiled("specs/foreign.dsl", &read("specs/foreign.dsl")).foreign.is_empty());
}

#[test]
fn the_manual_s_examples_compile() {
    let mut examples = 0;
    for (name, page) in files("docs", "md") {
        for block in page.split("```dsl\n").skip(1) {
            compiled(&name, block.split("```").next().unwrap());
            examples += 1;
        }
    }
    assert!(examples >= 5);
}
