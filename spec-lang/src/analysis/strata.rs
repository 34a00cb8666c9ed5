//! Groups relations by mutual recursion, and refuses recursion whose result would depend on the order
//! in which rules fire. A walk is the same node of the graph as the set of its visited nodes.

use petgraph::graph::NodeIndex;

use super::{Components, Graph, graph};
use crate::diagnostics::{Failure, Problems, cycle};
use crate::draft::Draft;
use crate::typed::*;

/// How something reads a relation.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reading {
    /// More tuples only give more rows, so the relation may still be growing.
    Monotone,
    /// Inside an expression.
    Nested,
    /// As a walk's visited set or facts.
    WalkResult,
}

/// Fills in the strata, and gives the depth of each relation's: 1 if it reads no other.
pub fn stratify(draft: &mut Draft, problems: &mut Problems) -> Table<RelationId, usize> {
    let rules = std::mem::take(&mut draft.spec.rules);
    let mut edges = Vec::new();
    for (id, rule) in rules.iter() {
        let target = filled(&draft.spec, rule);
        edges.extend(readings(draft, &rule.query, &rule.head).into_iter().map(|(read, how)| (id, target, read, how)));
        problems.check(draft.exprs.within_limits(rule.span));
    }
    draft.spec.rules = rules;
    let spec = &mut draft.spec;
    // A set and its repeats are filled together.
    let repeats: Vec<_> = spec.relations.iter().filter_map(|(id, relation)| Some((relation.repeats?, id))).collect();
    let ties = repeats.iter().flat_map(|&(set, repeats)| [(set, repeats), (repeats, set)]);
    let links = edges.iter().map(|&(_, target, read, _)| (target, read)).chain(ties);
    let graph = graph(spec.relations.len(), links.map(|(from, to)| (from.index(), to.index())));
    let components = Components::new(&graph);

    let new_stratum = |members: &Vec<usize>| {
        let relations: Vec<_> = members.iter().map(|&member| RelationId::new(member)).collect();
        let walks = relations.iter().filter_map(|&relation| spec.relations[relation].walk).collect();
        (1, Stratum { relations, walks, rules: Vec::new(), recursive: false })
    };
    let mut strata: Vec<_> = components.members.iter().map(new_stratum).collect();
    for (id, rule) in spec.rules.iter() {
        strata[components.of[filled(spec, rule).index()]].1.rules.push(id);
    }

    // In this order, the depth of what an edge reads is final before the edge is seen.
    edges.sort_by_key(|&(_, target, ..)| components.of[target.index()]);
    let mut repeated = vec![None; strata.len()];
    repeats.iter().for_each(|&(set, _)| repeated[components.of[set.index()]] = Some(set));
    let mut refused = None;
    for &(rule, target, read, how) in &edges {
        let (own, other) = (components.of[target.index()], components.of[read.index()]);
        if own != other {
            strata[own].0 = strata[own].0.max(strata[other].0 + 1);
            continue;
        }
        strata[own].1.recursive = true;
        if let Some(set) = repeated[own].take() {
            let message = format!("this rule makes `{}` recursive, but it has `repeated`", spec.relations[set].name);
            let help = "find the members in another set, and fill this one from that";
            problems.report(Failure::new(spec.rules[rule].span, message).help(help));
        } else if how != Reading::Monotone && refused.replace(rule) != Some(rule) && !problems.is_stopped() {
            problems.report(unstratified(spec, &graph, rule, [target, read], how));
        }
    }

    let depths = components.of.iter().map(|&component| strata[component].0).collect();
    strata.sort_by_key(|(depth, stratum)| (*depth, stratum.relations[0]));
    spec.strata = strata.into_iter().map(|(_, stratum)| stratum).collect();
    depths
}

pub fn filled(spec: &Spec, rule: &Rule) -> RelationId {
    match rule.target {
        Target::Relation(relation) => relation,
        Target::Walk(walk) => spec.walks[walk].visited,
    }
}

/// The relations that a query and some more expressions read.
pub fn readings(draft: &mut Draft, query: &Query, more: &[ExprId]) -> Vec<(RelationId, Reading)> {
    let spec = &draft.spec;
    let relation =
        |id: RelationId, how| (id, if spec.relations[id].walk.is_some() { Reading::WalkResult } else { how });
    let sources = |query: &Query, how, found: &mut Vec<_>| {
        found.extend(query.clauses.iter().filter_map(|clause| match *clause {
            Clause::For(_, Source::Relation(id)) => Some(relation(id, how)),
            Clause::For(_, Source::Walk(walk, _)) => Some((spec.walks[walk].visited, how)),
            _ => None,
        }));
    };

    let (mut found, mut nested) = (Vec::new(), more.to_vec());
    sources(query, Reading::Monotone, &mut found);
    for clause in &query.clauses {
        match clause {
            Clause::Filter(filter) => match &draft.exprs[*filter] {
                Expr::Contains(id, tuple) => {
                    found.push(relation(*id, Reading::Monotone));
                    nested.extend(tuple);
                }
                _ => nested.push(*filter),
            },
            _ => clause.for_each_expr(&mut |expr| nested.push(expr)),
        }
    }
    for expr in draft.exprs.below(nested, |reads| reads.model) {
        match draft.exprs[expr] {
            Expr::Contains(id, _) => found.push(relation(id, Reading::Nested)),
            Expr::Walk(walk, ..) => found.push((spec.walks[walk].visited, Reading::WalkResult)),
            Expr::Aggregate(_, ref query, _) => sources(query, Reading::Nested, &mut found),
            _ => {}
        }
    }
    found.sort_unstable();
    found.dedup();
    found
}

fn unstratified(spec: &Spec, graph: &Graph, rule: RuleId, [target, read]: [RelationId; 2], how: Reading) -> Failure {
    let name = |node: NodeIndex| spec.relations[RelationId::new(node.index())].name.as_str();
    let (target, read) = (NodeIndex::new(target.index()), NodeIndex::new(read.index()));
    let (_, back) = petgraph::algo::astar(graph, read, |node| node == target, |_| 1, |_| 0).unwrap_or_default();
    let names = [target].into_iter().chain(back).map(name).collect();
    let (target, read) = (name(target), name(read));
    let (message, advice) = match how {
        Reading::WalkResult => (
            format!("this rule for `{target}` needs the finished walk `{read}`, which depends on the rule"),
            format!("a recursive rule may read a walk only as the source `node in {read}(key)`"),
        ),
        _ => (
            format!("this rule for `{target}` needs all of `{read}`, which depends on the rule"),
            format!("a recursive rule may read `{read}` only in a clause that is just `... in {read}`"),
        ),
    };
    Failure::new(spec.rules[rule].span, message).help(format!("{}; {advice}", cycle(names)))
}
