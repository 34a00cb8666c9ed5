//! Puts violations into words, and says which bytes they are about.

mod reads;
mod text;

use foldhash::HashMap;

pub use self::reads::Reads;
pub use self::text::Writer;
use crate::analysis::Subject;
use crate::check::{Checked, Origin, Row, bound_before};
use crate::probe::{Env, Eval, Probe};
use crate::{Error, Finding, Message, Report, Violation};

pub fn report(checked: &Checked, detail: usize) -> Result<Report, Error> {
    let (probe, spec) = (Probe::new(&checked.model), checked.model.spec);
    let (eval, mut writer, mut findings) = (probe.plain(), Writer::default(), Vec::new());
    // A later stage's violation follows from an earlier one about the same object or the same bytes.
    let (mut by_subject, mut by_bytes) = (HashMap::default(), HashMap::default());
    for (finding, violated) in checked.violated.iter().enumerate() {
        let (origin, mut violations) = (violated.origin, Vec::new());
        let query = origin.query(spec);
        for (index, row) in violated.rows.iter().take(detail).enumerate() {
            let env = eval.bind(query, row)?;
            let location = eval.blame(origin, row, &env)?;
            let subject = Subject::of(query, &env).filter(|subject| subject.source.is_some());
            let causes = [
                subject.map(|subject| *by_subject.entry(subject).or_insert((finding, index))),
                location.as_ref().map(|location| *by_bytes.entry(location.bytes.clone()).or_insert((finding, index))),
            ];
            let names = bound_before(query, row.reached).map(|var| spec.vars[var].name.clone());
            violations.push(Violation {
                message: problem(eval, &mut writer, origin, row, &env)?,
                binding: names.zip(row.binding.iter().copied()).collect(),
                location,
                cause: causes.into_iter().flatten().min().filter(|cause| cause.0 < finding),
            });
        }
        let (file, line) = spec.locate(match origin {
            Origin::Rule(rule) => spec.rules[rule].span,
            Origin::Constraint(constraint) => spec.constraints[constraint].span,
        });
        findings.push(Finding {
            constraint: origin.name(spec).to_owned(),
            source: (file.to_owned(), line),
            severity: origin.severity(spec),
            count: violated.rows.len(),
            violations,
        });
    }
    Ok(Report { findings })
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
    let binding = bound_before(query, row.reached).zip(&row.binding);
    let values: Vec<_> = binding.map(|(var, value)| format!("{} = {value}", spec.vars[var].name)).collect();
    let place = if values.is_empty() { String::new() } else { format!(" for {}", values.join(", ")) };
    Ok(format!("{what} reads something out of range{place}").into())
}
