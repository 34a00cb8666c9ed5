//! What a verdict leaves to others: the spec's reservations, its advice, and the parts that need other specs.

use std::collections::BTreeSet;

use crate::analysis::{Env, Violated};
use crate::query::{Eval, Writer};
use crate::{Error, Message, Part};

const MOST_PARTS: usize = 4096;

/// A reservation stands unless its condition is plainly false.
pub fn unchecked(eval: Eval, writer: &mut Writer) -> Result<Vec<Message>, Error> {
    let (env, mut messages) = (Env::default(), Vec::new());
    for unchecked in &eval.spec().unchecked {
        if !unchecked.when.map_or(Ok(false), |when| eval.is((when, false), &env))? {
            messages.push(writer.message(eval, &unchecked.message, &env)?);
        }
    }
    Ok(messages)
}

/// The first `advice` whose condition is plainly true.
pub fn next_step(eval: Eval) -> Result<Option<Message>, Error> {
    let env = Env::default();
    for advice in &eval.spec().advice {
        if advice.when.map_or(Ok(true), |when| eval.is((when, true), &env))? {
            return Writer::default().message(eval, &advice.message, &env).map(Some);
        }
    }
    Ok(None)
}

/// Each text once.
pub fn advice(eval: Eval, writer: &mut Writer, violated: &[Violated]) -> Result<Vec<Message>, Error> {
    let (spec, mut advice) = (eval.spec(), BTreeSet::new());
    for Violated { origin, rows } in violated {
        let Some(text) = origin.advice(spec) else { continue };
        for row in rows {
            advice.insert(writer.message(eval, text, &eval.bind(origin.query(spec), row)?)?);
        }
    }
    Ok(Vec::from_iter(advice))
}

pub fn parts(eval: Eval, writer: &mut Writer) -> Result<Vec<Part>, Error> {
    let mut parts = Vec::new();
    for declared in &eval.spec().parts {
        for row in eval.rows(&declared.query.clauses, &Env::default(), MOST_PARTS + 1)? {
            // A part whose place is undefined or negative lies outside every image.
            let place =
                |expr| eval.value(expr, &row).map(|it| it.and_then(|it| it.try_into().ok()).unwrap_or(u64::MAX));
            let start = place(declared.start)?;
            parts.push(Part {
                number: eval.value(declared.number, &row)?.unwrap_or_default(),
                name: writer.message(eval, &declared.name, &row)?,
                bytes: start..start.saturating_add(place(declared.size)?),
                ..Part::default()
            });
        }
        if parts.len() > MOST_PARTS {
            return Err(Error::Budget("over 4,096 parts"));
        }
    }
    parts.sort_by_key(|part| part.number);
    Ok(parts)
}
