//! The order of constraints and preconditions, which puts causes before their consequences.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashSet;

use super::strata::readings;
use super::{Components, graph};
use crate::draft::Draft;
use crate::typed::*;

/// The expansions of one written constraint, which stay together.
type Expansions = Vec<Constraint>;

pub fn order_constraints(draft: &mut Draft, implicit: Vec<Constraint>, depths: &Table<RelationId, usize>) {
    let mut design: Vec<Expansions> = implicit.into_iter().map(|constraint| vec![constraint]).collect();
    let (mut patches, mut staged, mut externals) = (Vec::new(), Vec::new(), [Vec::new(), Vec::new(), Vec::new()]);
    for expansions in std::mem::take(&mut draft.constraints) {
        match expansions[0] {
            Constraint { demand: Demand::Equals { .. }, .. } => externals[0].push(expansions),
            Constraint { demand: Demand::Copies { mirror, .. }, .. } => {
                externals[1 + usize::from(mirror)].push(expansions)
            }
            Constraint { moment: Moment::Patch(_) | Moment::Evidence, .. } => patches.push(expansions),
            Constraint { stage: 0, .. } => design.push(expansions),
            _ => staged.push(expansions),
        }
    }
    design.sort_by_cached_key(|expansions| expansions.iter().map(|constraint| depth(draft, constraint, depths)).max());
    let externals = externals.map(|group| writers_first(draft, group));
    draft.spec.constraints = [patches, design, staged].into_iter().chain(externals).flatten().flatten().collect();
}

fn depth(draft: &mut Draft, constraint: &Constraint, depths: &Table<RelationId, usize>) -> Option<usize> {
    let mut depth =
        |body: &[ExprId]| readings(draft, &constraint.query, body).into_iter().map(|(it, _)| depths[it]).max();
    // One that is about no set at all still comes after the sets that its body reads.
    depth(&[]).or_else(|| depth(constraint.demand.holds().as_slice()))
}

/// Each external constraint after those that write what it reads. Source order breaks ties and cycles.
fn writers_first(draft: &mut Draft, externals: Vec<Expansions>) -> Vec<Expansions> {
    if externals.len() < 2 {
        return externals;
    }
    // Fields are nodes too, numbered first, so that many writers and readers of one need few edges.
    let fields = draft.spec.fields.len();
    let mut edges = Vec::new();
    let numbered = externals.iter().enumerate();
    for (index, constraint) in numbered.flat_map(|(index, expansions)| expansions.iter().map(move |it| (index, it))) {
        let (written, read) = accesses(draft, constraint);
        let storage = |field: FieldId| draft.views.get(&field).cloned().unwrap_or_else(|| vec![field]);
        edges.extend(written.into_iter().flat_map(storage).map(|field| (fields + index, field.index())));
        edges.extend(read.into_iter().flat_map(storage).map(|field| (field.index(), fields + index)));
    }
    let components = Components::new(&graph(fields + externals.len(), edges.iter().copied()));
    let (mut waits_for, mut unblocks) = (vec![0; components.members.len()], vec![Vec::new(); components.members.len()]);
    for (from, to) in edges.into_iter().map(|(from, to)| (components.of[from], components.of[to])) {
        if from != to {
            waits_for[to] += 1;
            unblocks[from].push(to);
        }
    }

    let constraints_of = |group: usize| components.members[group].iter().filter_map(|node| node.checked_sub(fields));
    let entry = |group| Reverse((constraints_of(group).next(), group));
    let mut ready: BinaryHeap<_> = (0..waits_for.len()).filter(|&group| waits_for[group] == 0).map(entry).collect();
    let (mut unplaced, mut ordered): (Vec<_>, _) = (externals.into_iter().map(Some).collect(), Vec::new());
    while let Some(Reverse((_, group))) = ready.pop() {
        ordered.extend(constraints_of(group).filter_map(|index| unplaced[index].take()));
        for &next in &unblocks[group] {
            waits_for[next] -= 1;
            ready.extend((waits_for[next] == 0).then(|| entry(next)));
        }
    }
    ordered
}

/// The field that an external constraint writes, and those that say where and what.
fn accesses(draft: &mut Draft, constraint: &Constraint) -> (Option<FieldId>, Vec<FieldId>) {
    let (mut roots, mut read) = (Vec::new(), Vec::new());
    constraint.query.for_each_expr(&mut |expr| roots.push(expr));
    let written = match &constraint.demand {
        Demand::Equals { place, value, .. } => {
            roots.extend(place.pieces.iter().flat_map(|piece| [piece.address, piece.bit]).chain([*value]));
            Some(place.field)
        }
        Demand::Copies { holds, place, value, .. } => {
            draft.exprs[*holds].for_each_operand(|operand| roots.push(operand));
            read.extend(stored_field(value));
            Some(place.field)
        }
        Demand::Holds(_) | Demand::Unique { .. } => None,
    };
    for expr in draft.exprs.below(roots, |reads| reads.image) {
        match &draft.exprs[expr] {
            Expr::Load(place) => read.push(place.field),
            Expr::BytesEqual(left, right) => read.extend([left, right].into_iter().filter_map(stored_field)),
            Expr::Crc(_, _, Message::Bytes(bytes)) => read.extend(stored_field(bytes)),
            Expr::Call(_, arguments) => read.extend(arguments.iter().filter_map(|argument| match argument {
                crate::typed::Argument::Bytes(stored) => Some(stored.field),
                crate::typed::Argument::Number(_) => None,
            })),
            _ => {}
        }
    }
    (written, read)
}

fn stored_field(bytes: &Bytes) -> Option<FieldId> {
    match bytes {
        Bytes::Stored(stored) => Some(stored.field),
        Bytes::Literal(_) => None,
    }
}

/// A root's precondition comes after every written one that does not read it, since those explain more.
pub fn order_requirements(draft: &mut Draft) {
    let (written, roots) = (std::mem::take(&mut draft.requirements), std::mem::take(&mut draft.roots));
    let mut positions = vec![0; roots.len()];
    let mut ordered = Vec::new();
    for (index, (requirement, evaluated)) in written.into_iter().enumerate() {
        if !roots.is_empty() && !draft.exprs.is_exhausted() {
            let read = constants_behind(draft, evaluated);
            draft.exprs.spend(roots.len());
            for ((root, _), position) in roots.iter().zip(&mut positions) {
                *position = if read.contains(root) { *position } else { index + 1 };
            }
        }
        ordered.push(((index, true), requirement));
    }
    ordered.extend(roots.into_iter().zip(positions).map(|((_, root), position)| ((position, false), root)));
    ordered.sort_by_key(|&(key, _)| key);
    for before in
        draft.constraints.iter_mut().flatten().filter_map(|constraint| {
            if let Moment::Patch(before) = &mut constraint.moment { Some(before) } else { None }
        })
    {
        *before = ordered.partition_point(|&((position, _), _)| position < *before);
    }
    draft.spec.requirements = ordered.into_iter().map(|(_, requirement)| requirement).collect();
}

fn constants_behind(draft: &mut Draft, mut exprs: Vec<ExprId>) -> HashSet<ConstId> {
    let mut found = HashSet::default();
    while !exprs.is_empty() {
        for expr in draft.exprs.below(std::mem::take(&mut exprs), |reads| reads.constants) {
            if let Expr::Const(constant) = draft.exprs[expr]
                && found.insert(constant)
            {
                exprs.push(draft.spec.consts[constant].value);
            }
        }
    }
    found
}
