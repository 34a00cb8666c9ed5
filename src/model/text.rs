//! Answers about a model, in words.

use std::io;

use repair_analysis::model::{Answers, Explanation, Place, Relation, tuple_in_words};

use crate::terminal::{Terminal, has_colour};
use crate::text::page::{Page, counted, place};
use crate::text::{escape, quoted};

/// How many tuples of a relation, and steps of a derivation, a folded answer shows.
const USUAL: usize = 50;

pub fn show(terminal: &mut Terminal, verbose: bool, answers: &Answers) {
    terminal.print(|out| {
        let mut page = Page::new(out, has_colour(&io::stdout()), verbose);
        let Answers { relations, values, places, explanations } = answers;
        match &relations[..] {
            [Relation { tuples: None, .. }, ..] => sizes(&mut page, relations)?,
            [] if values.is_empty() && places.is_empty() && explanations.is_empty() => sizes(&mut page, &[])?,
            _ => relations.iter().try_for_each(|relation| tuples(&mut page, relation))?,
        }
        if !values.is_empty() {
            page.heading("Values")?;
        }
        for (source, value) in values {
            let value = value.as_ref().map_or("undefined".to_owned(), ToString::to_string);
            page.line(format_args!("{} = {value}", escape(source)), None)?;
        }
        places.iter().try_for_each(|(offset, places)| fields(&mut page, *offset, places))?;
        explanations.iter().try_for_each(|explanation| why(&mut page, explanation))?;
        page.finish_without_verdict()
    });
}

fn size(relation: &Relation) -> String {
    counted(relation.size, ["member", "pair"].get(relation.columns - 1).unwrap_or(&"tuple"))
}

fn sizes(page: &mut Page, relations: &[Relation]) -> io::Result<()> {
    page.heading("Sets and relations")?;
    let Some(width) = relations.iter().map(|relation| relation.name.len()).max() else {
        return page.line("none", None);
    };
    relations.iter().try_for_each(|it| page.line(format_args!("{:width$}  {}", it.name, size(it)), None))
}

fn tuples(page: &mut Page, relation: &Relation) -> io::Result<()> {
    page.heading(&format!("{}, with {}", relation.name, size(relation)))?;
    let shown = page.shown(relation.size, USUAL);
    relation.tuples.iter().flatten().take(shown).try_for_each(|tuple| page.line(tuple_in_words(tuple), None))?;
    page.fold("", relation.size, shown, None)
}

fn fields(page: &mut Page, offset: u64, places: &[Place]) -> io::Result<()> {
    page.heading(&format!("Byte {offset}"))?;
    if places.is_empty() {
        page.line("is in no record that a check reads", None)?;
    }
    for Place { field, bytes, bits, contents } in places {
        let part = (*bits < 8 * (bytes.end - bytes.start)).then(|| format!(" ({})", counted(*bits as usize, "bit")));
        let hex = String::from_iter(contents.iter().map(|byte| format!(" {byte:02x}")));
        let more = if (contents.len() as u64) < bytes.end - bytes.start { " ..." } else { "" };
        page.line(format_args!("{}{}:{hex}{more}", place(field, bytes), part.unwrap_or_default()), None)?;
    }
    Ok(())
}

fn why(page: &mut Page, Explanation { fact, holds, steps, rules }: &Explanation) -> io::Result<()> {
    if !holds {
        page.heading(&format!("Why not {fact}"))?;
        page.line(if rules.is_empty() { "no rule adds to it" } else { "none of these leads to it:" }, None)?;
        return rules.iter().try_for_each(|rule| page.line(format_args!("  {}", quoted(rule)), None));
    }
    page.heading(&format!("Why {fact}"))?;
    let shown = page.shown(steps.len(), USUAL);
    for step in &steps[..shown] {
        let binding = Vec::from_iter(step.binding.iter().map(|(name, value)| format!("{name} = {value}"))).join(", ");
        page.line(&step.fact, None)?;
        let ground = match (&step.rule, step.walk_of) {
            (Some(rule), _) => format!("by {}", quoted(rule)),
            (None, Some(key)) => format!("by a step of the walk of {key}"),
            (None, None) => "lies too far back to follow; ask about it by itself".to_owned(),
        };
        let reads = step.reads.iter().map(|(at, value)| format!("since {} is {value}", place(&at.field, &at.bytes)));
        let premises = step.premises.iter().map(|&premise| format!("since {}", steps[premise].fact));
        let binding = (!binding.is_empty()).then(|| format!("with {binding}"));
        for line in [ground].into_iter().chain(binding).chain(reads).chain(premises) {
            page.line(format_args!("  {line}"), None)?;
        }
    }
    page.fold("", steps.len(), shown, None)
}
