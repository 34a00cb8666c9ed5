//! Weighs a candidate by what it does to the objects that it touches, without rebuilding the model.

use std::ops::Range;

use foldhash::HashMap;
use repair_store::Ranges;
use spec_lang::typed::{Source, Target};

use super::standing::{LOSS, Standing};
use crate::Error;
use crate::analysis::Subject;
use crate::planner::candidates::Harm;
use crate::planner::state::{Content, Op, State};

/// How many of a long script's operations are looked at for the records that they touch.
const MOST_OPS: usize = 64;

/// What a candidate costs, most important first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost {
    /// Bytes of assets that cease to be, are written over or are exchanged for others; where a spec declares none, tuples.
    pub gone: i64,
    pub doubts: i64,
    pub basis: Basis,
    /// Bytes that assets shrink or grow by, and nodes that walks let go.
    pub resized: i64,
    pub bits: u64,
}

impl Cost {
    pub fn criteria(self) -> Vec<(&'static str, i64)> {
        let basis = match self.basis {
            Basis::Evidence(_) => 0,
            Basis::Exact => 1,
            Basis::Nearest => 2,
            Basis::Evasion => 3,
            Basis::Fallback => 4,
        };
        vec![
            ("loss", self.gone),
            ("doubts", self.doubts),
            ("basis", basis),
            ("resized", self.resized),
            ("bits", self.bits as i64),
        ]
    }
}

/// Why a candidate might be right, best first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    /// The image holds evidence for it, of the kind that the suggestion with this index names.
    Evidence(usize),
    /// Its values are the only ones that will do, or a single bit explains the damage.
    #[default]
    Exact,
    Nearest,
    /// It takes the row out of the constraint's reach.
    Evasion,
    Fallback,
}

impl<'a> State<'a, '_, '_> {
    /// Adds the records that some writes fall in, and the keys whose walks they cut.
    pub fn touched(&self, ops: &[Op], subjects: &mut Vec<Subject<'a>>) -> Result<(), Error> {
        for op in ops.iter().take(MOST_OPS) {
            if let Op::Cut(walk, key) = *op {
                self.key_subjects(walk, key)?.into_iter().for_each(|subject| note(subjects, subject));
            }
            if let Op::Unfire(rule, tuple) = op {
                note(
                    subjects,
                    Subject { source: Subject::source(&self.spec.rules[*rule].query), tuple: tuple.clone() },
                );
            }
            op.written().map_or(Ok(()), |bytes| self.records_at(bytes.start, subjects))?;
        }
        Ok(())
    }

    /// What the pointers that some operations overwrite were: the old values of `ref` fields as wide as an address.
    pub fn old_pointers(&self, ops: &[Op]) -> impl Iterator<Item = u64> {
        ops.iter().take(MOST_OPS).filter_map(|op| match op {
            Op::Store { cell, old, .. } if self.spec.fields[cell.field].is_ref && cell.width() == 64 => {
                Some(*old as u64)
            }
            _ => None,
        })
    }

    /// Adds the records that hold a byte.
    pub fn records_at(&self, address: u64, subjects: &mut Vec<Subject<'a>>) -> Result<(), Error> {
        for source in &self.model.analysis.record_sets {
            if let &Source::Relation(set) = source
                && let Some(at) = self.model.tuples(set).at_or_below(address as i64)
                && self.model.record_at(Some(source), &[at])?.is_some_and(|record| record.contains(&address))
            {
                note(subjects, Subject::new(source, &[at]));
            }
        }
        Ok(())
    }

    /// Takes subjects out of the model if the writes so far fail the rules that gave them.
    /// Returns whether one of those left a set whose recipes are the only way out of it.
    pub fn drop_underived(&mut self, subjects: &[Subject], ops: &[Op]) -> Result<bool, Error> {
        let mut forbidden = false;
        for subject in subjects {
            let Some(&Source::Relation(relation)) = subject.source else { continue };
            // What makes a record a member is nearly always in the record.
            let writes = |record: Range<u64>| {
                ops.iter().filter_map(Op::written).any(|it| it.start < record.end && record.start < it.end)
            };
            if !self.model.record_at(subject.source, &subject.tuple)?.is_none_or(writes) {
                continue;
            }
            let mut derived = self.spec.relations[relation].walk.is_some();
            for (_, rule) in self.spec.rules.iter().filter(|(_, rule)| rule.target == Target::Relation(relation)) {
                let ((env, guards), mut passes) = (self.own_guards(rule, &subject.tuple), true);
                for guard in guards {
                    passes = passes && self.eval().is((guard, true), &env)?;
                }
                derived |= passes;
            }
            if !derived && self.is_member(relation, &subject.tuple)? {
                forbidden |= self.has_recipes(relation);
                self.set_member(relation, &subject.tuple, false)?;
            }
        }
        Ok(forbidden)
    }

    /// The cost of going from the state as it is to `after`. `before` remembers how subjects stand now.
    pub fn cost(
        &self,
        ops: &[Op],
        after: &[(Subject<'a>, Standing)],
        before: &mut HashMap<Subject<'a>, Standing>,
        harms: &mut Vec<Harm<'a>>,
    ) -> Result<Cost, Error> {
        let mut cost = Cost::default();
        for (subject, after) in after {
            // A record that is copied elsewhere is not lost, although its place is.
            let moves = |op: &Op| matches!(op, Op::Bytes { content: Content::CopyOf(from), .. } if *subject.tuple == [*from as i64]);
            if ops.iter().any(moves) {
                continue;
            }
            if !before.contains_key(subject) {
                before.insert(subject.clone(), self.standing(subject)?);
            }
            let before = &before[subject];
            cost.doubts += after.doubts - before.doubts;
            cost.resized += before.nodes - after.nodes;
            if let Some(from) = before.size.filter(|_| after.size < before.size) {
                harms.push(Harm { subject: subject.clone(), from, to: after.size });
            }
            match (before.size, after.size) {
                (Some(old), Some(new)) => {
                    cost.doubts += if new < old { LOSS } else { 0 };
                    cost.resized += (old - new).abs();
                    cost.gone += exchanged(before, after) as i64;
                }
                (Some(size), None) => cost.gone += size + 1,
                _ => {}
            }
        }
        for bytes in ops.iter().filter_map(Op::written) {
            cost.gone += self.original.holdings()?.overlap(&bytes) as i64;
        }
        for op in ops {
            match op {
                Op::Store { old, new, cell, .. } => cost.bits += u64::from(cell.bits_between(*old, *new)),
                Op::Bytes { at, .. } => cost.bits += 4 * (at.end - at.start),
                _ => cost.gone += i64::from(self.is_loss(op) || is_displaced(op, ops)),
            }
        }
        Ok(cost)
    }

    /// Whether an edit loses something, in a spec that declares no assets.
    pub fn is_loss(&self, op: &Op) -> bool {
        matches!(op, Op::Member(relation, _, false) if self.spec.assets.is_empty() && self.model.analysis.is_data[*relation])
    }
}

/// How many of its bytes an asset gives up for others that it never held.
fn exchanged(before: &Standing, after: &Standing) -> u64 {
    let [old, new] = [before, after].map(|it| Ranges::from_iter(it.content.iter().cloned()));
    old.without(&new).total().min(new.without(&old).total())
}

fn note<'a>(subjects: &mut Vec<Subject<'a>>, subject: Subject<'a>) {
    if !subjects.contains(&subject) {
        subjects.push(subject);
    }
}

/// Whether an edit removes one object's tuple in order to make room for another's.
fn is_displaced(op: &Op, ops: &[Op]) -> bool {
    let Op::Member(relation, tuple, false) = op else { return false };
    ops.iter()
        .take(MOST_OPS)
        .any(|other| matches!(other, Op::Member(same, added, true) if same == relation && added[0] != tuple[0]))
}
