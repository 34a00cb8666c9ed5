//! Violations grouped by cause: each is counted once, under the first in its chain of causes.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use repair_api::{Finding, Report, Violation};

use super::Limits;

/// How many consequences are put into words under one example.
const FOLLOWERS: usize = 3;

/// The violations of one constraint that follow from no other, with all that follows from them.
pub struct Cause<'a> {
    /// The index of its finding.
    pub index: usize,
    pub finding: &'a Finding,
    /// Those that the report does not describe count too, since no cause is known for them.
    pub count: usize,
    pub examples: Vec<Example<'a>>,
    /// How many violations of each constraint follow.
    pub followers: BTreeMap<&'a str, usize>,
    /// The bytes at fault in all of these that name some.
    pub places: Vec<Range<u64>>,
}

pub struct Example<'a> {
    pub violation: &'a Violation,
    /// The first few.
    pub followers: Vec<&'a Violation>,
}

/// The most severe first.
pub fn causes(report: &Report, limits: Limits) -> Vec<Cause<'_>> {
    // For each violation, its cause, and its example there if it has one.
    let (mut causes, mut homes) = (Vec::<Cause>::new(), Vec::<Vec<(usize, Option<usize>)>>::new());
    for (index, finding) in report.findings.iter().enumerate() {
        let (examples, followers, places) = Default::default();
        causes.push(Cause { index, finding, count: finding.count, examples, followers, places });
        let mut own = Vec::with_capacity(finding.violations.len());
        for violation in &finding.violations {
            let home = violation.cause.and_then(|(finding, index)| homes.get(finding)?.get(index).copied());
            // An error must not be hidden under a note.
            let home = match home.filter(|&(cause, _)| causes[cause].finding.severity >= finding.severity) {
                Some((cause, example)) => {
                    causes[index].count -= 1;
                    *causes[cause].followers.entry(&finding.constraint).or_default() += 1;
                    let followers = example.map(|example| &mut causes[cause].examples[example].followers);
                    followers.into_iter().filter(|it| it.len() < FOLLOWERS).for_each(|it| it.push(violation));
                    (cause, example)
                }
                None => {
                    let examples = &mut causes[index].examples;
                    let example = Some(examples.len()).filter(|&shown| shown < limits.examples);
                    examples.extend(example.map(|_| Example { violation, followers: Vec::new() }));
                    (index, example)
                }
            };
            causes[home.0].places.extend(violation.location.as_ref().map(|location| location.bytes.clone()));
            own.push(home);
        }
        homes.push(own);
    }
    causes.retain(|cause| cause.count > 0);
    causes.sort_by_key(|cause| Reverse(cause.finding.severity));
    causes
}
