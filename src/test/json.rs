//! The cases' part of the JSON document. `docs/test.md` describes it.

use repair_analysis::cases::{self, Expect, Tested};
use serde::Serialize;

use super::Results;
use crate::json::{Text, hex, messages};

#[derive(Serialize)]
pub struct Json<'a> {
    #[serde(flatten)]
    file: Text<'a>,
    cases: Vec<Case<'a>>,
}

#[derive(Serialize)]
struct Case<'a> {
    name: &'a str,
    line: usize,
    #[serde(flatten)]
    image: Text<'a>,
    expect: Expect,
    verdict: Option<&'static str>,
    passed: bool,
    #[serde(flatten)]
    failure: Text<'a>,
    violations: Vec<Text<'a>>,
    actions: Vec<Text<'a>>,
    differences: Vec<Difference<'a>>,
}

#[derive(Serialize)]
struct Difference<'a> {
    field: Option<&'a str>,
    start: u64,
    end: u64,
    healthy: String,
    found: String,
}

impl<'a> Json<'a> {
    pub fn new(results: &'a Results) -> Self {
        Self { file: Text::path("file", Some(&results.file)), cases: results.tested.iter().map(Case::new).collect() }
    }
}

impl<'a> Case<'a> {
    fn new(tested: &'a Tested) -> Self {
        let difference = |it: &'a cases::Difference| Difference {
            field: it.field.as_deref(),
            start: it.bytes.start,
            end: it.bytes.end,
            healthy: hex(&it.healthy),
            found: hex(&it.found),
        };
        Self {
            name: &tested.case.name,
            line: tested.case.line,
            image: Text::path("image", Some(&tested.case.image)),
            expect: tested.case.expect,
            verdict: tested.verdict.map(crate::stress::key),
            passed: tested.failure.is_none(),
            failure: Text("failure", tested.failure.as_ref().map(|failure| &failure.0[..])),
            violations: messages(&tested.violations),
            actions: messages(&tested.actions),
            differences: tested.differences.iter().map(difference).collect(),
        }
    }
}
