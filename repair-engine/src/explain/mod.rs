//! Puts violations into words, and says which bytes they are about.

mod coverage;
pub mod probes;
mod reads;

use foldhash::HashMap;

pub use self::coverage::next_step;
pub use self::reads::Reads;
use crate::analysis::{Env, Origin, Row, Subject, Violated, bound_before};
use crate::check::Checked;
use crate::query::Writer;
use crate::query::{Eval, Evaluator};
use crate::{Error, Finding, Message, Report, Violation};

/// The findings of the patches, then those of the check.
pub fn report(checked: &Checked, mut findings: Vec<Finding>, detail: usize) -> Result<Report, Error> {
    let (evaluator, spec, mut writer) = (Evaluator::new(&checked.model), checked.model.spec, Writer::default());
    // A later stage's violation follows from an earlier one about the same object or the same bytes.
    let (mut by_subject, mut by_bytes) = (HashMap::default(), HashMap::default());
    for violated in &checked.violated {
        let (query, number) = (violated.origin.query(spec), findings.len());
        let mut finding = finding(evaluator.plain(), &mut writer, violated, detail)?;
        for (index, (violation, row)) in finding.violations.iter_mut().zip(&violated.rows).enumerate() {
            let subject = Subject::of(query, &Env::of(query.bound(), &row.binding)).filter(|it| it.source.is_some());
            let causes = [
                subject.map(|subject| *by_subject.entry(subject).or_insert((number, index))),
                violation.location.as_ref().map(|it| *by_bytes.entry(it.bytes.clone()).or_insert((number, index))),
            ];
            violation.cause = causes.into_iter().flatten().min().filter(|cause| cause.0 < number);
        }
        findings.push(finding);
    }
    let unchecked = coverage::unchecked(evaluator.plain(), &mut writer)?;
    let advice = coverage::advice(evaluator.plain(), &mut writer, &checked.violated)?;
    Ok(Report { findings, unchecked, advice, parts: coverage::parts(evaluator.plain(), &mut writer)? })
}

pub fn finding(eval: Eval, writer: &mut Writer, violated: &Violated, detail: usize) -> Result<Finding, Error> {
    let (spec, origin) = (eval.spec(), violated.origin);
    let (query, mut violations) = (origin.query(spec), Vec::new());
    for row in violated.rows.iter().take(detail) {
        let env = eval.bind(query, row)?;
        let names = bound_before(query, row.reached).map(|var| spec.vars[var].name.clone());
        violations.push(Violation {
            message: problem(eval, writer, origin, row, &env)?,
            binding: names.zip(row.binding.iter().copied()).collect(),
            location: eval.blame(origin, row, &env)?,
            cause: None,
        });
    }
    let (file, line) = spec.locate(match origin {
        Origin::Rule(rule) => spec.rules[rule].span,
        Origin::Constraint(constraint) => spec.constraints[constraint].span,
    });
    Ok(Finding {
        constraint: origin.name(spec).to_owned(),
        source: (file.to_owned(), line),
        severity: origin.severity(spec),
        count: violated.rows.len(),
        violations,
    })
}

/// What is wrong with one row.
pub fn problem(eval: Eval, writer: &mut Writer, origin: Origin, row: &Row, env: &Env) -> Result<Message, Error> {
    let (spec, query) = (eval.spec(), origin.query(eval.spec()));
    let what = match origin {
        Origin::Constraint(constraint) if row.reached == query.clauses.len() => {
            return writer.message(eval, &spec.constraints[constraint].message, env);
        }
        Origin::Constraint(_) => "the constraint".to_owned(),
        Origin::Rule(rule) => {
            let (file, line) = spec.locate(spec.rules[rule].span);
            format!("the rule at {file}:{line}")
        }
    };
    let binding = bound_before(query, row.reached).zip(&row.binding).filter(|it| !spec.vars[it.0].name.is_empty());
    let values: Vec<_> = binding.map(|(var, value)| format!("{} = {value}", spec.vars[var].name)).collect();
    let place = if values.is_empty() { String::new() } else { format!(" for {}", values.join(", ")) };
    Ok(format!("{what} reads something out of range{place}").into())
}
