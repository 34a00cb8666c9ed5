//! Hands the scripts of each `repair` declaration to the constraint that it names.

use std::mem::take;

use foldhash::HashMap;

use super::ast::{Ast, Demand, Item};
use crate::diagnostics::{Failure, Problems};

/// Later scripts come first, so that a spec can put its own before those that it imports.
pub fn attach(ast: &mut Ast, problems: &mut Problems) {
    let named = ast.declarations.iter().enumerate().filter_map(|(index, declaration)| match &declaration.item {
        Item::Constraint(constraint) => Some((constraint.name?.global, index)),
        _ => None,
    });
    let constraints = HashMap::from_iter(named);
    for index in 0..ast.declarations.len() {
        let Item::Repair(repair) = &mut ast.declarations[index].item else { continue };
        let (name, fresh, mends, fallbacks) =
            (repair.name, repair.fresh.take(), take(&mut repair.mends), take(&mut repair.fallbacks));
        let word = ast.word(name).to_owned();
        let fail = |reason: &str| Failure::new(name.span, format!("`{word}` {reason}"));
        let Some(Item::Constraint(constraint)) =
            constraints.get(&name.global).map(|&at| &mut ast.declarations[at].item)
        else {
            if !ast.incomplete && !ast.skipped_words.contains(&*word) {
                let mut names = Vec::from_iter(constraints.keys().map(|symbol| &*ast.words[symbol.0 as usize]));
                names.sort_unstable();
                problems.report(fail("is not the name of a constraint").suggest(&word, names));
            }
            continue;
        };
        match (&mut constraint.demand, fresh) {
            _ if constraint.is_draft => problems.report(fail("is a draft, and has no part in repairs")),
            (Demand::Unique { fresh: own, .. }, fresh @ Some(_)) => *own = fresh,
            (_, Some(_)) => problems.report(fail("is not a `unique`, and so takes no `fresh`")),
            (_, None) => {}
        }
        constraint.mends.splice(..0, mends);
        constraint.fallbacks.splice(..0, fallbacks);
    }
}
