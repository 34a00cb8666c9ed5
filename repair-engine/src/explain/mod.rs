//! Puts violations into words, and says which bytes they are about.

mod coverage;
pub mod probes;
mod reads;

use foldhash::HashMap;
use spec_lang::typed::Constraint;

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
        is_derived: origin.is_external(spec) && !is_checksum(eval, origin),
        count: violated.rows.len(),
        violations,
    })
}

fn is_checksum(eval: Eval, origin: Origin) -> bool {
    matches!(origin, Origin::Constraint(id) if eval.model().analysis.stakes(eval.spec()).checksums[id].is_some())
}

/// What is wrong with one row.
pub fn problem(eval: Eval, writer: &mut Writer, origin: Origin, row: &Row, env: &Env) -> Result<Message, Error> {
    let (spec, query) = (eval.spec(), origin.query(eval.spec()));
    let what = match origin {
        Origin::Constraint(constraint) if row.reached == query.clauses.len() => {
            let constraint = &spec.constraints[constraint];
            return own_up_to_gaps(eval, constraint, env, writer.message(eval, &constraint.message, env)?);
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

/// The words that the compiler gives a constraint without a message take for granted that its values can be read.
fn own_up_to_gaps(eval: Eval, constraint: &Constraint, env: &Env, message: Message) -> Result<Message, Error> {
    const UNREADABLE: [(&str, &str); 2] = [
        (" does not hold", " rests on something that cannot be read"),
        (", but must be ?", ", and what it must be cannot be read"),
    ];
    let Some((text, holds)) = str::from_utf8(&message.0).ok().zip(constraint.demand.holds()) else {
        return Ok(message);
    };
    for (said, meant) in UNREADABLE {
        if let Some((front, row)) = text.split_once(said).filter(|(_, row)| row.is_empty() || row.starts_with(" ("))
            && (said.ends_with('?') || eval.value(holds, env)?.is_none())
        {
            return Ok(format!("{front}{meant}{row}").into());
        }
    }
    Ok(message)
}
