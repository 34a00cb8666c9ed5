//! Takes the best move for one symptom after another. If that ends badly, it starts afresh without one of its writes.

use foldhash::HashSet;

use super::escape::Dives;
use super::moves::{Basis, Breadth};
use super::survey::{Score, Survey};
use super::trials::{Rated, Search, Step, SymptomId, net};
use crate::Error;
use crate::planner::state::Grounds;
use crate::query::Cell;

/// The budget: about half a second's worth of rows or, if that is more, so many models.
const ROWS: u64 = 25_000_000;
const MODELS: u64 = 100;
const MODELS_FOR_A_SYMPTOM: u64 = 8;
const MOST_SYMPTOMS: usize = 256;
/// So many tries in a row that end where an earlier one did show that there is nothing else to find.
const MOST_REPEATS: usize = 4;
/// A try ends after so many escapes that came no nearer, since they may go round in circles.
const MOST_ESCAPES: usize = 8;
/// Where a model costs more rows than this, symptoms are mended together.
const LARGE: u64 = 1 << 16;
/// How many symptoms without a sure move are compared, and how many rows that dissent from an agreement.
const PATIENCE: u64 = 4;
pub const DISSENTERS: usize = 4;

/// Where a try ended, what it did without, and its writes that no later try has done without.
struct DeadEnd {
    distance: (i64, i64, i64),
    banned: Vec<(Cell, i64)>,
    writes: Vec<(Cell, i64)>,
}

impl Search<'_> {
    /// The steps to a consistent state, or else the first ones that were sure.
    pub fn run(&mut self, may_rebuild: bool) -> Result<Vec<Step>, Error> {
        let (mut sure, mut ends, mut repeats, mut dives) = (None, HashSet::default(), 0, Dives::default());
        let (mut closest, mut salvaged) = (None, None);
        while self.work < self.limit
            && repeats < MOST_REPEATS
            && let Some(mut now) = self.survey()?
        {
            (self.seen, self.forced) = (HashSet::from_iter([0]), Vec::new());
            if !self.is_retry {
                let symptoms = |now: &Survey| now.faults.len() + now.fragments.len();
                let counted = symptoms(&now).min(MOST_SYMPTOMS) as u64;
                self.limit = ROWS.max(self.work * (MODELS + MODELS_FOR_A_SYMPTOM * counted));
                self.is_large = self.work > LARGE || symptoms(&now) > MOST_SYMPTOMS;
                while self.is_large && self.sweep(&mut now)? {}
                if may_rebuild && symptoms(&now) > MOST_SYMPTOMS && self.rebuild()? {
                    return Ok(std::mem::take(&mut self.trail));
                }
            }
            let (mut nearest, mut escapes) = (None, 0);
            loop {
                while !now.is_consistent() && (self.is_large && self.sweep_votes(&mut now)? || self.step(&mut now)?) {}
                if now.is_consistent() {
                    return self.compare_with_rivals(&mut now);
                }
                sure.get_or_insert_with(|| {
                    self.trail.iter().take_while(|it| !it.grounds.is_guess()).cloned().collect()
                });
                if nearest.is_none_or(|nearest| now.distance() < nearest) {
                    (nearest, escapes) = (Some(now.distance()), 0);
                }
                escapes += 1;
                if escapes == MOST_ESCAPES || !self.escape(&mut now, dives)? {
                    break;
                }
            }
            salvaged.get_or_insert_with(|| self.trail.clone());
            repeats = if ends.insert(self.state()) || !self.banned.is_empty() { 0 } else { repeats + 1 };
            self.ban_another(&now, &mut closest);
            self.undo_to(0)?;
            (self.is_retry, dives) = (true, Dives::random(&mut self.random));
        }
        // The first try has put back what it could of the order that the members had.
        for Step { made, grounds, .. } in salvaged.filter(|_| may_rebuild).unwrap_or_default() {
            if !grounds.is_guess() || self.setting.spec.fields[made.cell.field].is_ref {
                self.make(made, grounds)?;
            }
        }
        Ok(if may_rebuild && self.rebuild()? { std::mem::take(&mut self.trail) } else { sure.unwrap_or_default() })
    }

    /// A write that helps can still bar the way. So the next try does without one from the try that came closest.
    fn ban_another(&mut self, end: &Survey, closest: &mut Option<DeadEnd>) {
        closest.take_if(|it| end.distance() < it.distance);
        let DeadEnd { banned, writes, .. } = closest.get_or_insert_with(|| DeadEnd {
            distance: end.distance(),
            banned: self.banned.clone(),
            writes: net(&self.trail)
                .into_iter()
                .filter(|it| !it.made.is_null)
                .map(|it| (it.made.cell, it.made.value))
                .collect(),
        });
        let another = (!writes.is_empty()).then(|| writes.swap_remove(self.random.usize(..writes.len())));
        self.banned = another.map_or(Vec::new(), |another| [&banned[..], &[another]].concat());
    }

    /// Makes the first move that is sure, or else the best that helps. Returns whether there was one.
    pub fn step(&mut self, now: &mut Survey) -> Result<bool, Error> {
        let (mut places, mut best) = (self.symptoms(now, DISSENTERS), None::<Rated>);
        // A few symptoms may have one cause, which the first guess would hide.
        let is_hasty = self.is_large && places.len() > PATIENCE as usize;
        let mut patience = if is_hasty { 1 } else { PATIENCE };
        places.sort_by_cached_key(|place| self.deferred.contains(&place.name(now)));
        for place in places {
            let is_fresh = self.deferred.insert(place.name(now)) && !matches!(place, SymptomId::Vote(_));
            patience -= u64::from(best.is_some() && (!is_fresh || is_hasty));
            if patience == 0 || self.work >= self.limit {
                break;
            }
            let moves = self.moves(now, place, Breadth::Usual)?;
            if let Some(forced) = moves.iter().find(|it| it.basis == Basis::Forced && !self.forced.contains(&it.cell)) {
                self.forced.push(forced.cell.clone());
                self.make(self.without_scores(forced.clone(), &moves, "another value is forced")?, Grounds::Only)?;
                return Ok(self.survey()?.map(|after| *now = after).is_some());
            }
            let Some(found) = self.rate(now, moves, false)?.into_iter().next().filter(|it| it.score < Score::default())
            else {
                continue;
            };
            if !found.grounds.is_guess() {
                self.deferred.remove(&place.name(now));
                best = Some(found);
                break;
            }
            best = best.into_iter().chain([found]).min_by_key(|it| it.score);
        }
        let Some(Rated { tried, after, grounds, .. }) = best else { return Ok(false) };
        self.make(tried, grounds)?;
        self.seen.insert(self.state());
        *now = after;
        Ok(true)
    }
}
