//! Cuts the second lowering of a spec down to its properties over time, and the rules that they need.

use super::strata::{filled, readings};
use crate::draft::Draft;
use crate::typed::*;

pub fn keep_properties(draft: &mut Draft) {
    let is_property = |it: &Vec<Constraint>| draft.properties.iter().any(|property| property.name == it[0].name);
    let constraints = std::mem::take(&mut draft.constraints).into_iter().filter(is_property).flatten();
    let Spec { vars, fields, consts, relations, walks, rules, labels, externs, .. } = std::mem::take(&mut draft.spec);
    draft.spec = Spec { vars, fields, consts, relations, walks, labels, externs, ..Spec::default() };

    let constraints: Table<ConstraintId, Constraint> = constraints.collect();
    let (mut wanted, mut needed) = (Vec::from_iter(draft.turned), draft.spec.relations.map(|_, _| false));
    for (_, constraint) in constraints.iter() {
        let read = readings(draft, &constraint.query, constraint.demand.holds().as_slice());
        wanted.extend(read.into_iter().map(|(relation, _)| relation));
        // A message may ask any set, through labels too.
        if !is_plain(draft, &constraint.message) {
            wanted.extend(draft.spec.relations.iter().map(|(id, _)| id));
        }
    }
    let mut filling = draft.spec.relations.map(|_, _| Vec::new());
    rules.iter().for_each(|(_, rule)| filling[filled(&draft.spec, rule)].push(rule));
    while let Some(relation) = wanted.pop() {
        if !std::mem::replace(&mut needed[relation], true) {
            wanted.extend(draft.spec.relations[relation].repeats);
            for rule in &filling[relation] {
                wanted.extend(readings(draft, &rule.query, &rule.head).into_iter().map(|(relation, _)| relation));
            }
        }
    }
    let rules = rules.iter().filter(|(_, rule)| needed[filled(&draft.spec, rule)]).map(|(_, rule)| rule.clone());
    (draft.spec.rules, draft.spec.constraints) = (rules.collect(), constraints);
}

fn is_plain(draft: &Draft, text: &Text) -> bool {
    match text {
        Text::Bytes(Bytes::Literal(_)) => true,
        Text::Number { value, .. } => !draft.exprs.reads(*value).model,
        Text::Concat(parts) => parts.iter().all(|part| is_plain(draft, part)),
        _ => false,
    }
}
