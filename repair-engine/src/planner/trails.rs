//! One key's walk over the bytes as they are now.
//!
//! It jumps along the model's trails from one changed link to the next, so that trying a repair on a
//! chain of a million nodes does not cost a million steps.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use spec_lang::Spec;
use spec_lang::typed::{Expr, FieldId, Table, Target, WalkEnd, WalkId};

use super::bench::{Bench, Op};
use crate::Error;
use crate::analysis::for_each_within;
use crate::cell::Cell;
use crate::model::successors::{BAD, STOP, Successors};
use crate::model::{Model, Run, Walked};
use crate::probe::Env;

pub struct Trails(Table<WalkId, Changes>);

#[derive(Default)]
struct Changes {
    /// The fields that the walk's start or step reads.
    fields: HashSet<FieldId>,
    /// Nodes whose link has changed, and how many times.
    relinked: HashMap<u32, usize>,
    /// Their positions, for those that the model's trails hold.
    positions: BTreeSet<u32>,
    /// Nodes outside the model's trails that earlier repairs gave to a key.
    adopted: HashMap<u32, i64>,
    links: RefCell<Option<Successors>>,
    known: RefCell<HashMap<(i64, bool), Rc<Trail>>>,
}

pub struct Trail {
    stretches: Vec<Stretch>,
    pub len: u32,
    pub end: WalkEnd,
    /// For a walk that joined another: that key, and how many nodes it visits before the shared one.
    pub rival: Option<(i64, u32)>,
}

enum Stretch {
    Positions(Range<u32>),
    /// A node that is on no trail of the model.
    Loose(u32),
}

impl Trail {
    pub fn runs<'a>(&'a self, walked: &'a Walked) -> impl Iterator<Item = Run> {
        self.stretches.iter().flat_map(|stretch| {
            let (positions, loose) = match stretch {
                Stretch::Positions(positions) => (Some(walked.runs_at(positions.clone())), None),
                Stretch::Loose(first) => (None, Some(Run { first: *first, len: 1 })),
            };
            positions.into_iter().flatten().chain(loose)
        })
    }

    /// How many nodes come before a node, given its position if it has one.
    fn index_of(&self, node: u32, position: Option<u32>) -> Option<u32> {
        let mut before = 0;
        for stretch in &self.stretches {
            match (stretch, position) {
                (Stretch::Positions(it), Some(position)) if it.contains(&position) => {
                    return Some(before + position - it.start);
                }
                (Stretch::Positions(it), _) => before += it.end - it.start,
                (Stretch::Loose(it), _) if *it == node => return Some(before),
                (Stretch::Loose(_), _) => before += 1,
            }
        }
        None
    }
}

impl Trails {
    pub fn new(spec: &Spec) -> Self {
        Self(spec.walks.map(|id, walk| {
            let (mut roots, mut changes) = (vec![walk.step, walk.until], Changes::default());
            for (_, rule) in spec.rules.iter().filter(|(_, rule)| rule.target == Target::Walk(id)) {
                rule.query.for_each_expr(&mut |expr| roots.push(expr));
                roots.extend(&rule.head);
            }
            for_each_within(spec, roots, |_, expr| {
                changes.fields.extend(if let Expr::Load(place) = expr { Some(place.field) } else { None });
                true
            });
            changes
        }))
    }

    pub fn redo(&mut self, model: &Model, op: &Op) {
        self.forget(op);
        if let Op::Relink(walk, node) = *op {
            *self.0[walk].relinked.entry(node).or_default() += 1;
            self.0[walk].positions.extend(model.walks[walk].locate(node).map(|spot| spot.position));
        }
    }

    pub fn undo(&mut self, model: &Model, op: &Op) {
        self.forget(op);
        let Op::Relink(walk, node) = *op else { return };
        let changes = &mut self.0[walk];
        let count = changes.relinked.entry(node).and_modify(|count| *count -= 1).or_default();
        if *count == 0 {
            changes.relinked.remove(&node);
            model.walks[walk].locate(node).map(|spot| changes.positions.remove(&spot.position));
        }
    }

    fn forget(&self, op: &Op) {
        for (_, changes) in self.0.iter() {
            if !matches!(op, Op::Store { cell, .. } if !changes.fields.contains(&cell.field)) {
                changes.known.borrow_mut().clear();
            }
        }
    }
}

impl Bench<'_, '_, '_> {
    pub fn trail(&self, walk: WalkId, key: i64) -> Result<Rc<Trail>, Error> {
        self.remembered(walk, key, true)
    }

    /// Notes that a script changes a link, if one of its variables is the node that the link belongs to.
    pub fn note_relink(&mut self, cell: &Cell, env: &Env) -> Result<(), Error> {
        for (walk, walked) in self.model.walks.iter() {
            for node in env.0.iter().filter_map(|(_, value)| *value) {
                if let Some(offset) = walked.offset(node).filter(|_| self.trails.0[walk].fields.contains(&cell.field))
                    && self.eval().link_cells(walk, node)?.contains(cell)
                {
                    self.apply(Op::Relink(walk, offset))?;
                }
            }
        }
        Ok(())
    }

    /// Keeps other keys off the nodes that a key has gained.
    pub fn adopt(&mut self, walk: WalkId, key: i64) -> Result<(), Error> {
        for stretch in &self.trail(walk, key)?.stretches {
            if let Stretch::Loose(node) = stretch {
                self.trails.0[walk].adopted.insert(*node, key);
            }
        }
        Ok(())
    }

    pub fn node_at(&self, walk: WalkId, trail: &Trail, mut index: u32) -> Option<i64> {
        let walked = &self.model.walks[walk];
        let offset = trail.stretches.iter().find_map(|stretch| match stretch {
            Stretch::Positions(it) if index < it.end - it.start => {
                walked.runs_at(it.start + index..it.end).next().map(|run| run.first)
            }
            Stretch::Loose(node) if index == 0 => Some(*node),
            _ => {
                index -= if let Stretch::Positions(it) = stretch { it.end - it.start } else { 1 };
                None
            }
        });
        offset.map(|offset| walked.start + i64::from(offset))
    }

    fn remembered(&self, walk: WalkId, key: i64, yields: bool) -> Result<Rc<Trail>, Error> {
        let known = &self.trails.0[walk].known;
        if let Some(trail) = known.borrow().get(&(key, yields)) {
            return Ok(trail.clone());
        }
        let trail = Rc::new(self.follow(walk, key, yields)?);
        known.borrow_mut().insert((key, yields), trail.clone());
        Ok(trail)
    }

    /// `yields` says whether to stop at nodes that another key still reaches.
    fn follow(&self, walk: WalkId, key: i64, yields: bool) -> Result<Trail, Error> {
        let (walked, changes) = (&self.model.walks[walk], &self.trails.0[walk]);
        let mut trail = Trail { stretches: Vec::new(), len: 0, end: WalkEnd::Stop, rival: None };
        let mut starts = Vec::new();
        for (rule, row) in self.eval().derivations(Target::Walk(walk), &[key], 4)? {
            starts.extend(self.eval().value(rule.head[1], &row)?);
        }
        let mut node = starts.into_iter().min().map_or(STOP, |start| walked.offset(start).unwrap_or(BAD));
        let (mut loose, mut entered) = (HashSet::default(), BTreeSet::<(u32, u32)>::new());
        while node < BAD {
            let spot = walked.locate(node);
            let position = spot.map(|spot| spot.position);
            let again = match position {
                Some(position) => entered.range(..=(position, u32::MAX)).next_back().is_some_and(|it| position < it.1),
                None => !loose.insert(node),
            };
            if again {
                return Ok(Trail { end: WalkEnd::Cycle, ..trail });
            }
            let owner = spot.map(|spot| spot.key).or_else(|| changes.adopted.get(&node).copied());
            if let Some(owner) = owner.filter(|&owner| yields && owner != key)
                && let Some(index) = self.remembered(walk, owner, false)?.index_of(node, position)
            {
                return Ok(Trail { end: WalkEnd::Joined, rival: Some((owner, index)), ..trail });
            }
            node = match spot {
                Some(spot) => {
                    let changed = changes.positions.range(spot.position..).next().map(|position| position + 1);
                    let walked_already = entered.range((spot.position, 0)..).next().map(|it| it.0);
                    let end = [changed, walked_already].into_iter().flatten().fold(spot.trail.1, u32::min);
                    entered.insert((spot.position, end));
                    trail.stretches.push(Stretch::Positions(spot.position..end));
                    trail.len += end - spot.position;
                    self.step(walk, walked.runs_at(end - 1..end).next().map_or(node, |run| run.first))?
                }
                None => {
                    trail.stretches.push(Stretch::Loose(node));
                    trail.len += 1;
                    self.loose_step(walk, node)?
                }
            };
        }
        Ok(Trail { end: if node == STOP { WalkEnd::Stop } else { WalkEnd::Bad }, ..trail })
    }

    /// The end of a chain is read afresh, since a script may extend it without naming the node.
    fn loose_step(&self, walk: WalkId, node: u32) -> Result<u32, Error> {
        let changes = &self.trails.0[walk];
        let mut links = changes.links.take().map_or_else(|| self.model.links(walk), Ok)?;
        let next = links.next(self.model, node)?;
        changes.links.replace(Some(links));
        if next >= BAD || changes.relinked.contains_key(&node) { self.step(walk, node) } else { Ok(next) }
    }

    fn step(&self, id: WalkId, node: u32) -> Result<u32, Error> {
        let (walk, walked) = (&self.spec.walks[id], &self.model.walks[id]);
        let env = Env::of([walk.node], &[walked.start + i64::from(node)]);
        Ok(match self.eval().value(walk.until, &env)? {
            Some(1) => STOP,
            Some(_) => self.eval().value(walk.step, &env)?.and_then(|next| walked.offset(next)).unwrap_or(BAD),
            None => BAD,
        })
    }
}
