//! Each step may be the best for its symptom, and the whole still not be the only explanation.

use foldhash::{HashMap, HashSet};
use spec_lang::typed::ExprId;

use super::escape::Dives;
use super::joins::Join;
use super::moves::{Basis, Move};
use super::programs::Programs;
use super::survey::Survey;
use super::trials::{Search, Step, net};
use crate::Error;
use crate::analysis::{Link, as_var};
use crate::planner::state::Grounds;

/// A larger plan would take too many searches to dispute.
const FEW_WRITES: usize = 6;

impl Search<'_> {
    /// Searches again without each write of the trail, which has led to `end`. Returns the steps of the smallest plan.
    pub fn compare_with_rivals(&mut self, end: &mut Survey) -> Result<Vec<Step>, Error> {
        self.minimise(end)?;
        let (mut best, writes) = (self.trail.clone(), net(&self.trail));
        // Among several faults, fragments can be joined in more ways than any search would find.
        let is_unconfirmed = |Step { made, .. }: &Step| !made.is_solution && !made.is_null && self.sets_order(made);
        let unconfirmed = Vec::from_iter(best.iter().filter(|it| is_unconfirmed(it)).map(|it| it.made.clone()));
        let are_apart =
            unconfirmed.is_empty() || self.ask(end, |programs, _| are_apart(programs, &unconfirmed, &writes))?;
        let (mut least, mut is_disputed) = (size(&writes), writes.len() > 1 && !are_apart);
        // Any other single write would have ended the same symptom, and so has been compared with this one. But a tie
        // on a detour says nothing about the given bytes.
        let is_stale_tie = matches!(&writes[..], [only] if only.grounds == Grounds::Tied) && best.len() > 1;
        let is_asked = is_stale_tie || (2..=FEW_WRITES).contains(&writes.len());
        for Step { made: Move { cell, value: new, .. }, .. } in writes.iter().filter(|_| is_asked) {
            if best.iter().any(|it| it.made.cell == *cell && it.made.basis == Basis::Forced) {
                continue;
            }
            self.undo_to(0)?;
            self.banned = vec![(cell.clone(), *new)];
            let rival = self.descend(end, writes.len())?;
            // What the budget leaves no time to ask is not known.
            is_disputed |= self.work >= self.limit || rival.is_some_and(|rival| rival.0 <= writes.len());
            if let Some(rival) = rival.filter(|rival| *rival < least) {
                (best, least) = (self.trail.clone(), rival);
            }
            if self.work >= self.limit {
                break;
            }
        }
        best.iter_mut()
            .filter(|it| is_disputed && (is_stale_tie || !it.grounds.is_guess()))
            .for_each(|it| it.grounds = Grounds::Tied);
        best.iter_mut().filter(|_| is_stale_tie && !is_disputed).for_each(|it| it.grounds = Grounds::Searched);
        Ok(best)
    }

    /// Whether it writes a link that gives the same tuple wherever it stands, so that no test speaks for the place.
    fn sets_order(&self, made: &Move) -> bool {
        let (spec, structure) = (self.setting.spec, self.structure);
        let keeps_rest = |link: &Link| {
            let is_plain = |(column, &value): (usize, &ExprId)| column == link.column || as_var(spec, value).is_some();
            link.head.iter().enumerate().all(is_plain)
        };
        structure.links.iter().filter(|link| link.follows(spec, made.cell.field)).any(keeps_rest)
    }

    /// The size of a plan from the given bytes that is as good as `end`.
    fn descend(&mut self, end: &Survey, writes: usize) -> Result<Option<(usize, u32)>, Error> {
        let Some(mut now) = self.survey()? else { return Ok(None) };
        (self.seen, self.forced, self.deferred) = (HashSet::from_iter([0]), Vec::new(), HashSet::default());
        while !now.is_consistent() && self.trail.len() <= 2 * writes + 2 {
            if !(self.step(&mut now)? || self.escape(&mut now, Dives::SHORT)?) {
                break;
            }
        }
        if !now.is_as_good_as(end) {
            return Ok(None);
        }
        self.minimise(end)?;
        Ok(Some(size(&net(&self.trail))))
    }

    /// Takes back the writes that later ones have made needless.
    fn minimise(&mut self, end: &Survey) -> Result<(), Error> {
        let mut cells = HashSet::default();
        let firsts = Vec::from_iter(self.trail.iter().filter(|it| cells.insert(it.made.cell.clone())).cloned());
        for Step { made, old, .. } in firsts.iter().rev().skip(1).take(if self.is_large { 0 } else { 256 }) {
            self.make(Move { value: *old, ..made.clone() }, Grounds::Only)?;
            if !self.survey()?.is_some_and(|it| it.is_as_good_as(end)) {
                self.undo_to(self.trail.len() - 1)?;
            }
        }
        Ok(())
    }
}

/// How many fields change, and how many bits.
fn size(writes: &[Step]) -> (usize, u32) {
    (writes.len(), writes.iter().map(|Step { made, old, .. }| made.cell.bits_between(*old, made.value)).sum())
}

/// Whether joins show that no two of the members that these moves lead to could change places.
fn are_apart(programs: Programs, moves: &[Move], writes: &[Step]) -> Result<bool, Error> {
    let written = HashSet::from_iter(writes.iter().map(|it| it.made.cell.field));
    let members = Vec::from_iter(HashSet::from_iter(moves.iter().map(|it| it.value)));
    for (index, link) in programs.structure.links.iter().enumerate() {
        let mut own = moves.iter().filter(|it| link.follows(programs.model.spec, it.cell.field)).peekable();
        if own.peek().is_none() {
            continue;
        }
        let Some(join) = Join::of(programs, index).filter(|it| !it.rests_on(&written)) else { return Ok(false) };
        let (keys, mut counts) = (join.keys_of(&members)?, HashMap::<i64, usize>::default());
        keys.values().for_each(|&key| *counts.entry(key).or_default() += 1);
        if !own.all(|it| keys.get(&it.value).is_some_and(|key| counts[key] == 1)) {
            return Ok(false);
        }
    }
    Ok(true)
}
