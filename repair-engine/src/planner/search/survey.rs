//! What is wrong with one state, counted by causes, and how two states compare.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use spec_lang::Spec;
use spec_lang::typed::RelationId;

use super::outlook::Outlook;
use super::programs::{Found, Programs, Sink};
use crate::Error;
use crate::analysis::{Feeder, Origin, Row, Structure, TestKind, Tuple, whole_tuple};
use crate::facts::{Facts, hash};

/// A fragment weighs less than a false row, so that it does not pay to attach one where it does not fit.
pub const ROW: i64 = 4;
pub const FRAGMENT: i64 = 3;
/// Nor does it pay to be rid of a false row by cutting members off.
const CUT: i64 = 2;

/// A row that fails.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Fault {
    pub origin: Origin,
    pub row: Row,
    /// Unless it is unreadable, or has another row's key.
    pub test: Option<usize>,
}

/// Tuples that hang together, and are all missing from a relation or all in it wrongly. They have one cause.
#[derive(Clone)]
pub struct Fragment {
    pub fault: Fault,
    pub relation: RelationId,
    pub is_missing: bool,
    /// The tuple that leads to the others.
    pub head: Tuple,
    /// The last that it leads to.
    pub tail: Tuple,
    pub size: usize,
    /// Each link that leads out of it: the tuple that holds the pointer, and the one that this gives.
    pub exits: Vec<(Tuple, Tuple)>,
}

/// A row of a rule that gives a value to an agreement.
pub struct Vote {
    pub test: usize,
    pub origin: Origin,
    pub binding: Tuple,
    pub value: i64,
    pub dissents: bool,
}

#[derive(Default)]
pub struct Survey {
    pub facts: Facts,
    pub faults: Vec<Fault>,
    /// The largest first.
    pub fragments: Vec<Fragment>,
    pub votes: Vec<Vote>,
    /// Only a sweep fills this.
    pub outlook: Outlook,
    pub dissent: i64,
    /// The rows of external constraints that fail.
    pub stale: i64,
    /// It grows with the members that links rightly lead to.
    pub reach: i64,
}

/// What a write changes, the most important first. Less is better.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Score {
    /// False rows and fragments. Rows that only come into view with more members do not count.
    pub errors: i64,
    pub lost: i64,
    pub revealed: i64,
    pub dissent: i64,
    pub stale: i64,
}

impl Score {
    /// With the two that break ties.
    pub fn criteria(self, basis: i64, bits: u32) -> Vec<(&'static str, i64)> {
        let Self { errors, lost, revealed, dissent, stale } = self;
        let names = ["errors", "unreached", "revealed", "dissent", "stale", "basis", "bits"];
        names.into_iter().zip([errors, lost, revealed, dissent, stale, basis, bits.into()]).collect()
    }
}

impl Survey {
    /// All but the facts.
    pub fn of(programs @ Programs { model, structure }: Programs) -> Result<Self, Error> {
        let (spec, found, mut this) = (model.spec, programs.survey()?, Self::default());
        for (sink, width, values) in &found {
            let rows = values.chunks_exact(*width).map(|row| &row[1..]);
            match *sink {
                Sink::Unreadable(origin, reached) => {
                    this.faults.extend(rows.map(|it| Fault {
                        origin,
                        row: Row { binding: it.into(), reached },
                        test: None,
                    }));
                }
                Sink::Fails(test) if structure.tests[test].kind == TestKind::External => {
                    this.stale += rows.len() as i64
                }
                Sink::Fails(test) => this.faults.extend(rows.map(|binding| Fault::of(spec, structure, test, binding))),
                Sink::Strays(test) if rows.len() > 0 => this.group(spec, structure, test, rows.collect(), &found),
                Sink::Votes(test, origin) => {
                    let vote =
                        |row: &[i64]| Vote { test, origin, binding: row[1..].into(), value: row[0], dissents: true };
                    this.votes.extend(rows.map(vote));
                }
                Sink::Assets => this.reach += rows.len() as i64,
                Sink::Strays(_) | Sink::Edges(_) => {}
            }
        }
        let uniques = Vec::from_iter(structure.uniques.iter().copied().map(Origin::Constraint));
        for violated in if uniques.is_empty() { Vec::new() } else { model.violations(&uniques)? } {
            this.faults.extend(violated.rows.into_iter().map(|row| Fault { origin: violated.origin, row, test: None }));
        }
        this.count_votes(spec, structure);
        this.fragments.sort_by_key(|fragment| Reverse(fragment.size));
        for (relation, _) in spec.relations.iter().filter(|(id, _)| !structure.feeders[*id].is_empty()) {
            let members = model.store(relation)?.len() as i64;
            let faulty = this.faults.iter().filter(|fault| fault.subject(spec).is_some_and(|it| it.0 == relation));
            this.reach += if structure.names_members() { 0 } else { members - faulty.count() as i64 };
        }
        Ok(this)
    }

    fn group(&mut self, spec: &Spec, structure: &Structure, test: usize, rows: Vec<&[i64]>, found: &[Found]) {
        let (TestKind::Member(relation), is_missing) = (structure.tests[test].kind, structure.tests[test].body.1)
        else {
            return;
        };
        let arity = spec.relations[relation].columns.len();
        let index = Index::of(&rows, arity);
        // Each row's latest edge, and each edge's target and the edge before it.
        let (mut latest, mut edges, mut is_head) = (vec![None::<u32>; rows.len()], Vec::new(), vec![true; rows.len()]);
        let mut outside = Vec::new();
        for (_, width, values) in found.iter().filter(|it| matches!(it.0, Sink::Edges(own) if own == test)) {
            for (from, to) in values.chunks_exact(*width).map(|row| row[1..].split_at(arity)) {
                let (Some(from), inside) = (index.get(from), index.get(to)) else { continue };
                inside.into_iter().for_each(|to| is_head[to] &= to == from);
                let target = inside.map(|row| row as u32).ok_or(outside.len() as u32);
                outside.extend(target.is_err().then_some(to));
                edges.push((target, latest[from].replace(edges.len() as u32)));
            }
        }
        let (mut is_seen, mut stack) = (vec![false; rows.len()], Vec::new());
        // What no head leads to lies on a cycle.
        for head in (0..rows.len()).filter(|&row| is_head[row]).chain(0..rows.len()) {
            let (mut size, mut tail, mut exits) = (0, head, Vec::new());
            stack.push(head);
            while let Some(row) = stack.pop() {
                if !std::mem::replace(&mut is_seen[row], true) {
                    (size, tail) = (size + 1, row);
                    for edge in std::iter::successors(latest[row], |&edge| edges[edge as usize].1) {
                        match edges[edge as usize].0 {
                            Ok(next) => stack.push(next as usize),
                            Err(exit) => exits.push((rows[row][..arity].into(), outside[exit as usize].into())),
                        }
                    }
                }
            }
            if size > 0 {
                let (head, binding) = rows[head].split_at(arity);
                let fault = Fault::of(spec, structure, test, binding);
                let (head, tail) = (head.into(), rows[tail][..arity].into());
                self.fragments.push(Fragment { fault, relation, is_missing, head, tail, size, exits });
            }
        }
        self.reach -= if is_missing { rows.len() as i64 } else { 0 };
    }

    /// The commonest values are taken for the right ones.
    fn count_votes(&mut self, spec: &Spec, structure: &Structure) {
        for votes in self.votes.chunk_by_mut(|a, b| a.test == b.test) {
            let TestKind::Agreement(_, most) = structure.tests[votes[0].test].kind else { continue };
            let mut counts = HashMap::<i64, usize>::default();
            votes.iter().for_each(|vote| *counts.entry(vote.value).or_default() += 1);
            let mut usual = Vec::from_iter(counts.into_iter().map(|(value, count)| (Reverse(count), value)));
            usual.sort_unstable();
            if usual.len() <= most {
                self.faults.push(Fault::of(spec, structure, votes[0].test, &[]));
            }
            for vote in votes {
                vote.dissents = usual.iter().take(most).all(|it| it.1 != vote.value);
                self.dissent += i64::from(vote.dissents);
            }
        }
    }

    /// The nodes that should be members, and that nothing leads to.
    pub fn heads(&self, structure: &Structure) -> impl Iterator<Item = i64> {
        let missing = self.fragments.iter().filter(|it| it.is_missing);
        missing.filter_map(|fragment| Some(fragment.head[structure.member_column(fragment.relation)?]))
    }

    /// One that can stand for all that is wrong.
    pub fn first_fault(&self, spec: &Spec, structure: &Structure) -> Option<Fault> {
        let dissent = || self.votes.iter().find(|it| it.dissents).map(|it| Fault::of(spec, structure, it.test, &[]));
        self.fragments.iter().map(|it| &it.fault).chain(&self.faults).next().cloned().or_else(dissent)
    }

    /// External constraints aside, which need no search.
    pub fn is_consistent(&self) -> bool {
        self.faults.is_empty() && self.fragments.is_empty() && self.dissent == 0
    }

    pub fn is_as_good_as(&self, other: &Self) -> bool {
        self.is_consistent() && self.reach >= other.reach && self.stale <= other.stale
    }

    /// The score of going from here to `after`, by writing some values. What they point to must fit where it is put.
    pub fn score(&self, spec: &Spec, structure: &Structure, after: &Self, values: &[i64]) -> Score {
        let errors = |it: &Self| ROW * it.faults.len() as i64 + FRAGMENT * it.fragments.len() as i64;
        let (lost, stale) = (self.reach - after.reach, after.stale - self.stale);
        let known = HashSet::from_iter(self.faults.iter().filter(|_| lost < 0));
        let is_new = |fault: &&Fault| {
            fault.subject(spec).is_some_and(|(relation, tuple)| {
                let is_target = |it: &Feeder| {
                    it.columns
                        .iter()
                        .zip(tuple)
                        .any(|(&column, &own)| column == structure.links[it.link].column && values.contains(&own))
                };
                let feeders = &structure.feeders[relation];
                !feeders.is_empty() && !feeders.iter().any(is_target) && !self.facts.tuples(relation).contains(tuple)
            }) && !known.contains(fault)
        };
        let revealed = if lost < 0 { after.faults.iter().filter(is_new).count() as i64 } else { 0 };
        let mut errors = errors(after) - errors(self) - ROW * revealed + if lost > 0 { CUT } else { 0 };
        // Where nothing names the members, only their number and a stored count show that some are missing.
        if !structure.names_members() {
            errors += ROW * stale.signum() + CUT * i64::from(lost.max(1).ilog2());
        }
        Score { errors, lost, revealed, dissent: after.dissent - self.dissent, stale }
    }

    /// How far it is from consistent.
    pub fn distance(&self) -> (i64, i64, i64) {
        (ROW * self.faults.len() as i64 + FRAGMENT * self.fragments.len() as i64, -self.reach, self.dissent)
    }
}

impl Fragment {
    /// The other relations that would do for it.
    pub fn alternatives(&self, spec: &Spec, structure: &Structure) -> Vec<RelationId> {
        self.fault.test.map(|test| structure.alternatives(spec, test)).unwrap_or_default()
    }
}

impl Vote {
    /// Its row, as if that had failed.
    pub fn as_fault(&self, spec: &Spec) -> Fault {
        let row = Row { binding: self.binding.clone(), reached: self.origin.query(spec).clauses.len() };
        Fault { origin: self.origin, row, test: None }
    }
}

/// Finds a row by the tuple that it starts with.
enum Index {
    /// For each number from the least on. Half of a large structure may be missing, and hashing would then take longest.
    Dense(i64, Vec<u32>),
    Hashed(HashMap<u64, u32>),
}

impl Index {
    fn of(rows: &[&[i64]], arity: usize) -> Self {
        let (least, most) =
            rows.iter().fold((i64::MAX, i64::MIN), |(least, most), row| (least.min(row[0]), most.max(row[0])));
        if arity > 1 || most.abs_diff(least) > 16 * rows.len() as u64 {
            return Self::Hashed(rows.iter().map(|row| hash(row[..arity].iter().copied())).zip(0..).collect());
        }
        let mut places = vec![u32::MAX; most.abs_diff(least) as usize + 1];
        rows.iter().zip(0..).for_each(|(row, place)| places[row[0].abs_diff(least) as usize] = place);
        Self::Dense(least, places)
    }

    fn get(&self, tuple: &[i64]) -> Option<usize> {
        let place = match self {
            Self::Dense(least, places) => places.get(tuple[0].wrapping_sub(*least) as usize),
            Self::Hashed(places) => places.get(&hash(tuple.iter().copied())),
        };
        place.filter(|&&place| place != u32::MAX).map(|&place| place as usize)
    }
}

impl Fault {
    pub fn of(spec: &Spec, structure: &Structure, test: usize, binding: &[i64]) -> Self {
        let origin = Origin::Constraint(structure.tests[test].constraint);
        Self {
            origin,
            row: Row { binding: binding.into(), reached: origin.query(spec).clauses.len() },
            test: Some(test),
        }
    }

    /// Whether it is about a tuple that links should lead to, and do not.
    pub fn is_hidden(&self, spec: &Spec, facts: &Facts) -> bool {
        self.subject(spec).is_some_and(|(relation, tuple)| !facts.tuples(relation).contains(tuple))
    }

    /// The tuple that it is about, if its first clause takes whole ones.
    pub fn subject(&self, spec: &Spec) -> Option<(RelationId, &[i64])> {
        let (relation, vars) = whole_tuple(self.origin.query(spec).clauses.first()?)?;
        Some((relation, self.row.binding.get(..vars.len())?))
    }
}
