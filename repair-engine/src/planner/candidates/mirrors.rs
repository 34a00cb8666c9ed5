//! Spare copies as evidence. Which copy is right shows only in the constraints that read it, so the
//! image is checked once more with the copy in the original's place.

use std::collections::hash_map::Entry;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use spec_lang::typed::{Bytes, Demand, Source, WalkId};

use crate::Error;
use crate::analysis::{Env, Origin, Row, Subject, Violated};
use crate::check::{Checked, Purpose, check};
use crate::explain::Reads;
use crate::model::Successors;
use crate::planner::state::{Fit, Op, Ops, State};

/// For each violation of a constraint that a copy explains, the stores that take over the copy's values.
pub fn from_copies<'a>(
    state: &mut State<'a, '_, '_>,
    checked: &Checked<'a>,
    violated: &'a Violated,
) -> Result<Vec<(&'a Row, Ops)>, Error> {
    let mut found = Vec::new();
    for (copy, original) in differing(state, checked)? {
        let mut swapped = state.overlay.fork();
        swapped.copy(original, copy)?;
        let other = match check(state.model.setting, &swapped, Purpose::Verdict) {
            Err(error) if error.is_about_the_bytes() => continue,
            other => other?,
        };
        let mut verdict =
            Comparison { here: tally(checked), there: tally(&other), other: &other, links: HashMap::default() };
        let recurring: HashSet<_> = other
            .violated
            .iter()
            .filter(|it| it.origin == violated.origin)
            .flat_map(|it| &it.rows)
            .map(|row| &row.binding)
            .collect();
        for row in violated.rows.iter().filter(|row| !recurring.contains(&row.binding)) {
            let ops = verdict.stores(state, violated.origin, row)?;
            found.extend((!ops.is_empty()).then_some((row, ops)));
        }
        if !found.is_empty() {
            break;
        }
    }
    Ok(found)
}

/// Copies that agreed with their originals follow this round's repairs. Otherwise they would seem to be
/// evidence against them.
pub fn keep_in_step(state: &mut State, checked: &Checked) -> Result<(), Error> {
    for (id, constraint) in state.spec.constraints.iter() {
        let Demand::Copies { holds, mirror: true, .. } = constraint.demand else { continue };
        if checked.violated.iter().all(|violated| violated.origin != Origin::Constraint(id)) {
            for row in state.eval().rows_where(&constraint.query.clauses, &Env::default(), &[(holds, 0)], usize::MAX)? {
                state.dictate(&constraint.demand, &row)?;
            }
        }
    }
    state.commit();
    Ok(())
}

/// The copies that differ, each with the address of its original.
fn differing(state: &State, checked: &Checked) -> Result<Vec<(Range<u64>, u64)>, Error> {
    let (eval, mut copies) = (state.evaluator.plain(), Vec::new());
    for violated in &checked.violated {
        let Origin::Constraint(id) = violated.origin else { continue };
        let constraint = &state.spec.constraints[id];
        let Demand::Copies { place, value: Bytes::Stored(value), mirror: true, .. } = constraint.demand else {
            continue;
        };
        for row in violated.rows.iter().take(4) {
            let env = eval.bind(&constraint.query, row)?;
            copies.extend(eval.extent(place, &env)?.zip(eval.extent(value, &env)?.map(|original| original.start)));
        }
    }
    Ok(copies)
}

/// How many design constraints each subject violates.
fn tally<'a>(checked: &Checked<'a>) -> HashMap<Subject<'a>, usize> {
    let (spec, mut counts) = (checked.model.spec, HashMap::default());
    for violated in checked.violated.iter().filter(|violated| !violated.origin.is_external(spec)) {
        let query = violated.origin.query(spec);
        for subject in violated.rows.iter().filter_map(|row| Subject::of(query, &Env::of(query.bound(), &row.binding)))
        {
            *counts.entry(subject).or_default() += 1;
        }
    }
    counts
}

struct Comparison<'c, 'a> {
    here: HashMap<Subject<'a>, usize>,
    there: HashMap<Subject<'c>, usize>,
    other: &'c Checked<'c>,
    /// The links of a walk, here and there.
    links: HashMap<WalkId, [Successors; 2]>,
}

impl<'c, 'a: 'c> Comparison<'c, 'a> {
    /// How many fewer violations a subject has under the copy, if it exists there.
    fn gain(&self, subject: &Subject<'a>) -> Result<Option<isize>, Error> {
        if let Some(&Source::Relation(relation)) = subject.source
            && !self.other.model.store(relation)?.contains(&subject.tuple)
        {
            return Ok(None);
        }
        let [here, there] =
            [self.here.get(subject), self.there.get(subject)].map(|count| count.map_or(0, |&count| count as isize));
        Ok(Some(here - there))
    }

    fn stores(&mut self, state: &mut State<'a, '_, '_>, origin: Origin, row: &Row) -> Result<Ops, Error> {
        let (eval, query) = (state.evaluator.plain(), origin.query(state.spec));
        let env = eval.bind(query, row)?;
        let Some(subject) = Subject::of(query, &env) else { return Ok(Ops::new()) };
        if self.gain(&subject)?.is_none_or(|gain| gain <= 0) {
            return Ok(Ops::new());
        }
        let mut reads = Reads::default();
        eval.reads(origin.inputs(state.spec, row), &env, &mut reads)?;
        let is_partial = reads.is_partial;
        let ops = self.differences(state, reads)?;
        if !ops.is_empty() || !is_partial {
            return Ok(ops);
        }
        let mut reads = Reads::thorough();
        eval.reads(origin.inputs(state.spec, row), &env, &mut reads)?;
        self.differences(state, reads)
    }

    /// Stores the copy's value in each cell that was read, and in each link of the walks.
    fn differences(&mut self, state: &mut State<'a, '_, '_>, mut reads: Reads) -> Result<Ops, Error> {
        let eval = state.evaluator.plain();
        for (walk, key) in reads.walks.clone() {
            let Some((rival, _)) = state.trail(walk, key)?.rival else { continue };
            for subject in state.key_subjects(walk, rival)? {
                reads.walks.extend(self.gain(&subject)?.filter(|&gain| gain >= 0).map(|_| (walk, rival)));
            }
        }
        let (mut cells, there) = (reads.cells, &self.other.model);
        for (walk, key) in reads.walks {
            let [ours, theirs] = match self.links.entry(walk) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert([state.model.links(walk)?, there.links(walk)?]),
            };
            let walked = &there.walks[walk];
            if (walked.start, walked.size) != (state.model.walks[walk].start, state.model.walks[walk].size) {
                continue;
            }
            ours.begin(key);
            theirs.begin(key);
            for node in walked.runs_of(key, &mut 0).iter().flat_map(|run| run.first..run.first + run.len) {
                if ours.next(state.model, node)? != theirs.next(there, node)? {
                    cells.extend(eval.link_cells(walk, walked.start + i64::from(node))?);
                }
            }
        }
        let mut ops = Ops::new();
        for cell in cells.into_iter().filter(|cell| !state.spec.fields[cell.field].is_fixed) {
            let (old, new) = (cell.read(state.model.memory)?, cell.read(there.memory)?);
            ops.extend((old != new).then_some(Op::Store { cell, old, new, fit: Fit::Exact }));
        }
        Ok(ops)
    }
}
