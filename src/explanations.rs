//! What a plan considered, as JSON.

use repair_api::Explanation;
use serde::Serialize;

use crate::json::{Location, Text};

#[derive(Serialize)]
pub struct Json<'a> {
    constraint: &'a str,
    #[serde(flatten)]
    problem: Text<'a>,
    suspects: Vec<Location<'a>>,
    candidates: Vec<Candidate<'a>>,
}

#[derive(Serialize)]
struct Candidate<'a> {
    #[serde(flatten)]
    action: Text<'a>,
    writes: Vec<Location<'a>>,
    score: &'a [(&'a str, i64)],
    chosen: bool,
    verdict: &'a str,
}

impl<'a> Json<'a> {
    pub fn new(Explanation { constraint, problem, suspects, candidates }: &'a Explanation) -> Self {
        let candidates = candidates.iter().map(|it| Candidate {
            action: Text("action", Some(&it.action.0)),
            writes: it.writes.iter().map(Location::new).collect(),
            score: &it.score,
            chosen: it.is_chosen,
            verdict: &it.verdict,
        });
        let (problem, suspects) = (Text("problem", Some(&problem.0)), suspects.iter().map(Location::new).collect());
        Self { constraint, problem, suspects, candidates: candidates.collect() }
    }
}
