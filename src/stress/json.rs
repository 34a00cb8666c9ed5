//! A stress test's part of the JSON document. `docs/test.md` describes it.

use std::collections::BTreeMap;

use repair_analysis::stress::Verdict;
use serde::Serialize;

use super::Stressed;
use crate::json::Text;
use crate::text::grade_name;

#[derive(Serialize)]
pub struct Json<'a> {
    seed: u64,
    untried: usize,
    fields: Vec<Field<'a>>,
    cases: Vec<Case<'a>>,
}

#[derive(Serialize)]
struct Field<'a> {
    field: &'a str,
    instances: usize,
    has_more: bool,
    #[serde(flatten)]
    counts: BTreeMap<&'static str, usize>,
}

#[derive(Serialize)]
struct Case<'a> {
    name: &'a str,
    field: &'a str,
    way: &'static str,
    verdict: &'static str,
    grade: Option<&'static str>,
    #[serde(flatten)]
    reason: Text<'a>,
}

impl<'a> Json<'a> {
    pub fn new(stressed: &'a Stressed) -> Self {
        let fields = stressed.rows.iter().map(|row| Field {
            field: &row.field,
            instances: row.instances,
            has_more: row.has_more,
            counts: Verdict::ALL.into_iter().map(key).zip(row.counts).collect(),
        });
        let cases = stressed.trials.iter().map(|trial| Case {
            name: &trial.case.name,
            field: &trial.case.field,
            way: trial.case.way.name(),
            verdict: key(trial.verdict),
            grade: trial.grade.map(grade_name),
            reason: Text("reason", trial.reason.as_ref().map(|reason| &reason.0[..])),
        });
        Self { seed: stressed.seed, untried: stressed.untried, fields: fields.collect(), cases: cases.collect() }
    }
}

pub fn key(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Undetected => "undetected",
        Verdict::Exact => "exact",
        Verdict::Repaired => "repaired",
        Verdict::Rescued => "rescued",
        Verdict::Concealed => "concealed",
        Verdict::Rejected => "rejected",
        Verdict::Loss => "loss",
        Verdict::NotRepairable => "not_repairable",
    }
}
