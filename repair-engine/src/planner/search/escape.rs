//! Some repairs take several writes of which the first makes things worse, as a rotation does.

use foldhash::HashSet;

use super::descent::DISSENTERS;
use super::moves::{Breadth, Move};
use super::survey::{ROW, Score, Survey};
use super::trials::{Rated, Search, Step, SymptomId};
use crate::Error;
use crate::planner::state::Grounds;

/// The first moves come from so many symptoms.
const MOST_SYMPTOMS: usize = 6;

/// How far a dive goes: the symptoms that each step looks at, the steps, and the rows that it may break on the way.
#[derive(Clone, Copy)]
pub struct Dives {
    width: usize,
    depth: usize,
    height: i64,
}

impl Default for Dives {
    fn default() -> Self {
        Self { width: 2, depth: 10, height: 4 }
    }
}

impl Dives {
    pub const SHORT: Self = Self { width: 1, depth: 3, height: 3 };

    pub fn random(random: &mut fastrand::Rng) -> Self {
        Self { width: random.usize(1..=2), depth: random.usize(6..=14), height: random.i64(3..=6) }
    }
}

impl Search<'_> {
    /// Follows moves that do not help by themselves, until some together do. Returns whether they did.
    pub fn escape(&mut self, now: &mut Survey, dives: Dives) -> Result<bool, Error> {
        let mut places = self.symptoms(now, DISSENTERS / 2);
        self.random.shuffle(&mut places);
        places.truncate(MOST_SYMPTOMS);
        // The commonest value may be the wrong one.
        places.extend((now.dissent > 0).then(|| SymptomId::Vote(self.random.usize(..now.votes.len()))));
        let mut moves = Vec::<Move>::new();
        for place in places {
            for found in self.moves(now, place, Breadth::Wide)? {
                if !moves.iter().any(|it| it.value == found.value && it.cell == found.cell) {
                    moves.push(found);
                }
            }
        }
        let mut firsts = self.rate(now, moves, true)?;
        firsts.sort_by_key(|it| it.score.errors / ROW);
        for first in firsts {
            let start = self.trail.len();
            if let Some(end) = self.dive(now, first, dives)? {
                *now = end;
                self.seen.insert(self.state());
                return Ok(true);
            }
            self.undo_to(start)?;
        }
        Ok(false)
    }

    /// Makes one move, and then the best for what that has broken, until the state is better than `base`.
    fn dive(&mut self, base: &Survey, first: Rated, dives: Dives) -> Result<Option<Survey>, Error> {
        let known = HashSet::from_iter(self.symptoms(base, 0).into_iter().map(|place| place.name(base)));
        let (start, mut next) = (self.trail.len(), Some(first));
        while let Some(Rated { tried, after: mut now, .. }) = next.take() {
            let is_blind = self.trail.len() == start && self.is_blind(&tried);
            self.make(tried, Grounds::Searched)?;
            let values = Vec::from_iter(self.trail[start..].iter().map(|it| it.made.value));
            let score = Score { stale: 0, ..base.score(self.setting.spec, self.structure, &now, &values) };
            if score < Score::default() && (score.lost < 0 || score.revealed == 0 && !is_blind) {
                return Ok(Some(now));
            } else if self.trail.len() - start >= dives.depth || score.errors > dives.height * ROW {
                break;
            }
            let mut places = self.symptoms(&now, 1);
            places.sort_by_cached_key(|place| known.contains(&place.name(&now)) || matches!(place, SymptomId::Vote(_)));
            let mut moves = Vec::<Move>::new();
            for place in places.into_iter().take(dives.width) {
                for found in self.moves(&mut now, place, Breadth::Usual)? {
                    let undoes = |step: &Step| step.made.cell == found.cell && step.old == found.value;
                    let is_known = moves.iter().any(|it| it.value == found.value && it.cell == found.cell);
                    if !is_known && found.cell != self.trail[start].made.cell && !self.trail[start..].iter().any(undoes)
                    {
                        moves.push(found);
                    }
                }
            }
            next = self.rate(&now, moves, true)?.into_iter().next();
        }
        Ok(None)
    }
}
