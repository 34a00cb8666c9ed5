//! The cycles of the dependence graph along which repair might go on for ever.

use std::collections::HashMap;

use petgraph::algo::{astar, kosaraju_scc};
use petgraph::graphmap::DiGraphMap;
use spec_lang::typed::ConstraintId;

use super::dependence::Edge;

/// For each group of constraints that can all violate each other, a short cycle that does more than shrink.
pub fn knots(edges: &[Edge]) -> Vec<Vec<Edge>> {
    let graph: DiGraphMap<ConstraintId, Edge> = edges.iter().map(|&edge| (edge.from, edge.to, edge)).collect();
    let groups = kosaraju_scc(&graph);
    let group_of: HashMap<_, _> =
        groups.iter().enumerate().flat_map(|(index, group)| group.iter().map(move |&id| (id, index))).collect();
    let mut openings = vec![None; groups.len()];
    for edge in edges.iter().filter(|edge| !edge.only_shrinks() && group_of[&edge.from] == group_of[&edge.to]) {
        // Two constraints that undo each other say more than one that undoes itself, or than a long way round.
        let rank = (edge.from == edge.to || !graph.contains_edge(edge.to, edge.from), edge.from != edge.to);
        let best: &mut Option<(_, &Edge)> = &mut openings[group_of[&edge.from]];
        if best.is_none_or(|(best, _)| rank < best) {
            *best = Some((rank, edge));
        }
    }
    let knot = |opening: Option<(_, &Edge)>| {
        let (_, &first) = opening?;
        let (_, back) = astar(&graph, first.to, |id| id == first.from, |_| 1, |_| 0)?;
        let rest = back.array_windows().map(|&[from, to]| graph[(from, to)]);
        Some(Vec::from_iter([first].into_iter().chain(rest)))
    };
    let mut knots = Vec::from_iter(openings.into_iter().filter_map(knot));
    knots.sort_by_key(|knot| knot[0].from);
    knots
}
