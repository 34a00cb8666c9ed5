//! One key's walk over the bytes as they are now.
//!
//! It jumps along the model's trails from one changed link to the next, so that trying a repair on a
//! chain of a million nodes does not cost a million steps.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use spec_lang::Spec;
use spec_lang::typed::{Clause, Expr, FieldId, Rule, Table, Target, WalkEnd, WalkId};

use super::{Op, State};
use crate::Error;
use crate::analysis::{Env, Subject, as_var, for_each_within};
use crate::facts::{BAD, Run, STOP, Walked};
use crate::model::Model;
use crate::model::Successors;
use crate::query::{Cell, variables};

pub struct Trails(Table<WalkId, Changes>);

#[derive(Default)]
struct Changes {
    /// The fields that the walk's start or step reads.
    fields: HashSet<FieldId>,
    /// Nodes whose link has changed, and how many times.
    relinked: HashMap<u32, usize>,
    /// Their positions, for those that the model's trails hold.
    positions: BTreeSet<u32>,
    /// Loose nodes that earlier repairs gave to a key: from the first to their end and that key.
    adopted: BTreeMap<u32, (u32, i64)>,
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

/// Consecutive positions on the model's trails or, if loose, consecutive nodes that are on none.
struct Stretch {
    span: Range<u32>,
    loose: bool,
}

impl Stretch {
    fn runs<'a>(&self, skip: u32, walked: &'a Walked) -> impl Iterator<Item = Run> + use<'a> {
        let span = self.span.start + skip..self.span.end;
        let loose = self.loose.then_some(Run { first: span.start, len: span.end - span.start });
        (!self.loose).then(|| walked.runs_at(span)).into_iter().flatten().chain(loose)
    }
}

impl Trail {
    pub fn runs<'a>(&'a self, walked: &'a Walked) -> impl Iterator<Item = Run> {
        self.stretches.iter().flat_map(|stretch| stretch.runs(0, walked))
    }

    /// Each stretch, and how many nodes come before it.
    fn numbered(&self) -> impl Iterator<Item = (u32, &Stretch)> {
        self.stretches
            .iter()
            .scan(0, |before, it| Some((std::mem::replace(before, *before + it.span.len() as u32), it)))
    }

    /// How many nodes come before a position, or a loose node.
    fn index_of(&self, at: u32, loose: bool) -> Option<u32> {
        self.numbered()
            .find(|(_, it)| it.loose == loose && it.span.contains(&at))
            .map(|(before, it)| before + at - it.span.start)
    }

    pub fn node_at(&self, walked: &Walked, index: u32) -> Option<i64> {
        let (before, stretch) = self.numbered().find(|(before, it)| index - before < it.span.len() as u32)?;
        stretch.runs(index - before, walked).next().map(|run| walked.start + i64::from(run.first))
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

    /// Whether any walk's start or step reads a field.
    pub fn follow_field(&self, field: FieldId) -> bool {
        self.0.iter().any(|(_, changes)| changes.fields.contains(&field))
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

impl<'a> State<'a, '_, '_> {
    /// The subjects that the rules of a walk make a key from.
    pub fn key_subjects(&self, walk: WalkId, key: i64) -> Result<Vec<Subject<'a>>, Error> {
        let mut subjects = Vec::new();
        for (_, rule) in self.spec.rules.iter().filter(|(_, rule)| rule.target == Target::Walk(walk)) {
            let of = |env: &Env| Subject::of(&rule.query, env);
            if let Some(subject) = as_var(self.spec, rule.head[0]).and_then(|var| of(&Env::of([var], &[key]))) {
                subjects.push(subject);
            } else if let Some(clauses) = self.naming(rule) {
                let rows = self.eval().rows_where(clauses, &Env::default(), &[(rule.head[0], key)], 1)?;
                subjects.extend(rows.iter().filter_map(of));
            }
        }
        Ok(subjects)
    }

    /// The walks that start from a subject, and its key in each.
    pub fn walks_of(&self, subject: &Subject<'a>) -> Result<Vec<(WalkId, i64)>, Error> {
        let mut walks = Vec::new();
        for (_, rule) in self.spec.rules.iter() {
            let Target::Walk(walk) = rule.target else { continue };
            let Some(mut env) = subject.bind(&rule.query) else { continue };
            if !self.eval().can_evaluate(rule.head[0], &env) {
                let rows = self.naming(rule).map(|clauses| self.eval().rows(clauses, &env, 1)).transpose()?;
                let Some(row) = rows.and_then(|mut rows| rows.pop()) else { continue };
                env = row;
            }
            let key = self.eval().value(rule.head[0], &env)?.map(|key| (walk, key));
            walks.extend(key.filter(|key| !walks.contains(key)));
        }
        Ok(walks)
    }

    /// A rule's first loop and the names after it, if they give its key. A repair may have falsified later clauses.
    fn naming(&self, rule: &'a Rule) -> Option<&'a [Clause]> {
        let [Clause::For(..), rest @ ..] = &rule.query.clauses[..] else { return None };
        let clauses = &rule.query.clauses[..=rest.iter().take_while(|it| matches!(it, Clause::Let(..))).count()];
        let is_known = |var: &_| clauses.iter().flat_map(variables).any(|it| it == *var);
        self.spec.exprs.traits(rule.head[0]).free.iter().all(is_known).then_some(clauses)
    }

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
        for stretch in self.trail(walk, key)?.stretches.iter().filter(|stretch| stretch.loose) {
            self.trails.0[walk].adopted.insert(stretch.span.start, (stretch.span.end, key));
        }
        Ok(())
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
        let mut entered = BTreeMap::<(bool, u32), u32>::new();
        while node < BAD {
            let spot = walked.locate(node);
            let (loose, at) = (spot.is_none(), spot.map_or(node, |spot| spot.position));
            if entered.range((loose, 0)..=(loose, at)).next_back().is_some_and(|(_, &end)| at < end) {
                return Ok(Trail { end: WalkEnd::Cycle, ..trail });
            }
            let adopter =
                || changes.adopted.range(..=node).next_back().filter(|(_, it)| node < it.0).map(|(_, it)| it.1);
            if let Some(owner) = spot.map(|spot| spot.key).or_else(adopter).filter(|&owner| yields && owner != key)
                && let Some(index) = self.remembered(walk, owner, false)?.index_of(at, loose)
            {
                return Ok(Trail { end: WalkEnd::Joined, rival: Some((owner, index)), ..trail });
            }
            let limit =
                entered.range((loose, at)..=(loose, u32::MAX)).next().map_or(u32::MAX, |(&(_, start), _)| start);
            let end = match spot {
                // The model's links hold for their own keys only, and for those as they were.
                _ if self.spec.walks[walk].own_key.is_some() => {
                    node = self.step(walk, key, node)?;
                    at + 1
                }
                Some(spot) => {
                    let changed = changes.positions.range(at..).next().map_or(u32::MAX, |position| position + 1);
                    let end = spot.trail.1.min(changed).min(limit);
                    node = self.step(walk, key, walked.runs_at(end - 1..end).next().map_or(node, |run| run.first))?;
                    end
                }
                None => self.loose_run(walk, key, &mut node, limit)?,
            };
            entered.insert((loose, at), end);
            trail.stretches.push(Stretch { span: at..end, loose });
            trail.len += end - at;
        }
        Ok(Trail { end: if node == STOP { WalkEnd::Stop } else { WalkEnd::Bad }, ..trail })
    }

    /// Moves `node` along consecutive loose nodes below `limit`, to where the last leads. Returns their end.
    fn loose_run(&self, walk: WalkId, key: i64, node: &mut u32, limit: u32) -> Result<u32, Error> {
        let (changes, visited) = (&self.trails.0[walk], &self.model.tuples(self.spec.walks[walk].visited).bits);
        let limit = changes.adopted.range(*node + 1..).next().map_or(limit, |(&start, _)| start.min(limit));
        let mut links = changes.links.take().map_or_else(|| self.model.links(walk), Ok)?;
        let changed = |node: u32| !changes.relinked.is_empty() && changes.relinked.contains_key(&node);
        let (mut last, mut next) = (*node, links.next(self.model, *node)?);
        while next == last + 1 && next < limit && !visited.get(next) && !changed(last) {
            (last, next) = (next, links.next(self.model, next)?);
        }
        changes.links.replace(Some(links));
        // The end of a chain is read afresh, since a script may extend it without naming the node.
        *node = if next >= BAD || changed(last) { self.step(walk, key, last)? } else { next };
        Ok(last + 1)
    }

    fn step(&self, id: WalkId, key: i64, node: u32) -> Result<u32, Error> {
        let (walk, walked) = (&self.spec.walks[id], &self.model.walks[id]);
        let env = Env::at_node(walk, walked.start + i64::from(node), Some(key));
        Ok(match self.eval().value(walk.until, &env)? {
            Some(1) => STOP,
            Some(_) => self.eval().value(walk.step, &env)?.and_then(|next| walked.offset(next)).unwrap_or(BAD),
            None => BAD,
        })
    }
}
