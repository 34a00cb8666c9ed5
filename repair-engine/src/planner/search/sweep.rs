//! Faults that lie apart are independent, so one model can score the moves for all of them.

use foldhash::{HashMap, HashSet};

use super::moves::{Basis, Breadth, Move};
use super::survey::Survey;
use super::trials::{Place, Search};
use crate::Error;
use crate::planner::state::Grounds;

/// No more than these are better taken one at a time.
const FEW_SYMPTOMS: usize = 8;

impl Search<'_> {
    /// Makes the plain move for each symptom that has one, and scores them together. Returns whether they helped.
    pub fn sweep(&mut self, now: &mut Survey) -> Result<bool, Error> {
        if now.faults.len() + now.fragments.len() <= FEW_SYMPTOMS {
            return Ok(false);
        }
        let (faults, fragments): (Vec<_>, Vec<_>) =
            self.symptoms(now, 0).into_iter().partition(|it| matches!(it, Place::Fault(_)));
        let mut chosen = self.plain_moves(now, faults)?;
        if chosen.len() <= FEW_SYMPTOMS {
            chosen.extend(self.plain_moves(now, fragments)?);
        }
        let mut cells = HashSet::default();
        chosen.retain(|it| cells.insert(it.cell.clone()));
        while chosen.len() > 1 {
            let start = self.trail.len();
            chosen.iter().try_for_each(|it| self.make(it.clone(), Grounds::Only))?;
            let values = Vec::from_iter(chosen.iter().map(|it| it.value));
            let (spec, structure) = (self.setting.spec, self.structure);
            let pays = |after: &Survey| now.score(spec, structure, after, &values).errors < -(chosen.len() as i64);
            if let Some(after) = self.survey()?.filter(pays) {
                *now = after;
                return Ok(true);
            }
            self.undo_to(start)?;
            chosen.truncate(chosen.len() / 2);
        }
        Ok(false)
    }

    /// For each symptom the move that most others ask for too, or that leads to a fragment, or else that cuts nothing.
    fn plain_moves(&mut self, now: &mut Survey, places: Vec<Place>) -> Result<Vec<Move>, Error> {
        let (heads, mut lists, mut votes) =
            (HashSet::from_iter(now.heads(self.structure)), Vec::new(), HashMap::<_, usize>::default());
        for place in places {
            if self.work < self.limit {
                lists.push(self.moves(now, place, Breadth::Quick)?);
            }
        }
        lists.iter().flatten().for_each(|it| *votes.entry((it.cell.clone(), it.value)).or_default() += 1);
        let rank = |it: &Move| {
            let leads_on = it.basis == Basis::Named && heads.contains(&it.value);
            (
                it.basis == Basis::Leading,
                std::cmp::Reverse(votes[&(it.cell.clone(), it.value)] + usize::from(leads_on)),
                it.basis,
            )
        };
        let plain = |mut moves: Vec<Move>| {
            moves.sort_by_cached_key(|it| (rank(it), it.is_null));
            let rival = moves.get(1).filter(|next| rank(next) == rank(&moves[0]));
            let is_plain = rival.is_none_or(|next| next.is_null && !moves[0].is_null);
            moves
                .into_iter()
                .next()
                .filter(|it| is_plain && !matches!(it.basis, Basis::Leading | Basis::Arbitrary | Basis::Evasion))
        };
        Ok(lists.into_iter().filter_map(plain).collect())
    }
}
