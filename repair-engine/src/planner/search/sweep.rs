//! Faults that lie apart are independent, so one model can score the moves for all of them.

use std::cmp::{Ordering, Reverse};

use foldhash::{HashMap, HashSet};

use super::moves::{Basis, Breadth, Move};
use super::outlook::Outlook;
use super::survey::{Score, Survey};
use super::trials::{Search, SymptomId};
use crate::Error;
use crate::planner::state::Grounds;

/// No more than these are better taken one at a time.
const FEW_SYMPTOMS: usize = 8;

impl Search<'_> {
    /// Makes the plain move for each symptom that has one, and scores them together. Returns whether they helped.
    pub fn sweep(&mut self, now: &mut Survey) -> Result<bool, Error> {
        if now.faults.len() + now.fragments.len() <= if self.trail.is_empty() { FEW_SYMPTOMS } else { 1 } {
            return Ok(false);
        }
        now.outlook = self.ask(now, Outlook::of)?;
        let symptoms = self.symptoms(now, 0);
        let mut lists = Vec::new();
        for symptom in symptoms {
            if self.work < self.limit {
                lists.push(self.moves(now, symptom, Breadth::Quick)?);
            }
        }
        let plain = self.plain_moves(now, &lists)?;
        if self.make_together(now, plain, Grounds::Only)? {
            return Ok(true);
        }
        // Where a row leaves a choice of values for its one field, any will do until the others show more.
        let open = lists
            .iter()
            .filter(|moves| moves.len() > 1 && moves.iter().all(|it| it.is_solution && it.cell == moves[0].cell));
        let mut cells = HashSet::default();
        let open = Vec::from_iter(open.map(|moves| moves[0].clone()).filter(|it| cells.insert(it.cell.clone())));
        Ok(open.len() > FEW_SYMPTOMS && self.make_together(now, open, Grounds::Searched)?
            || self.join_fragments(now)?)
    }

    /// The same for votes. They mean little while members are missing.
    pub fn sweep_votes(&mut self, now: &mut Survey) -> Result<bool, Error> {
        let dissenter = now.votes.iter().position(|it| it.dissents).filter(|_| now.fragments.is_empty());
        let flips = dissenter.map(|it| self.moves(now, SymptomId::Vote(it), Breadth::Quick)).transpose()?;
        let Some(flips) = flips.filter(|flips| flips.len() > 1) else { return Ok(false) };
        Ok(self.work < self.limit && self.make_together(now, flips, Grounds::OneBit)?)
    }

    /// Where nothing says in which order the fragments of a chain go, any will do.
    fn join_fragments(&mut self, now: &mut Survey) -> Result<bool, Error> {
        let mut missing = Vec::from_iter((0..now.fragments.len()).filter(|&it| now.fragments[it].is_missing));
        missing.sort_by_key(|&it| now.fragments[it].relation);
        let mut chosen = Vec::new();
        for (place, &index) in missing.iter().enumerate() {
            let next =
                missing.get(place + 1).filter(|&&next| now.fragments[next].relation == now.fragments[index].relation);
            chosen.extend(self.moves(now, SymptomId::Gap(index, *next.unwrap_or(&index)), Breadth::Quick)?);
        }
        Ok(chosen.len() > FEW_SYMPTOMS && self.make_together(now, chosen, Grounds::Searched)?)
    }

    /// Keeps the moves if they help, or else half of them, and so on.
    fn make_together(&mut self, now: &mut Survey, mut chosen: Vec<Move>, grounds: Grounds) -> Result<bool, Error> {
        while !chosen.is_empty() {
            let start = self.trail.len();
            chosen.iter().try_for_each(|it| self.make(it.clone(), grounds))?;
            let values = Vec::from_iter(chosen.iter().map(|it| it.value));
            let (spec, structure) = (self.setting.spec, self.structure);
            let pays = |after: &Survey| {
                let (Score { errors, lost, dissent, .. }, least) =
                    (now.score(spec, structure, after, &values), -(chosen.len() as i64));
                errors < least || errors <= 0 && lost <= 0 && dissent <= least
            };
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
    fn plain_moves(&self, now: &Survey, lists: &[Vec<Move>]) -> Result<Vec<Move>, Error> {
        let (heads, mut votes) = (HashSet::from_iter(now.heads(self.structure)), HashMap::<_, usize>::default());
        lists.iter().flatten().for_each(|it| *votes.entry((it.cell.clone(), it.value)).or_default() += 1);
        let rank = |it: &Move| {
            let leads_on = it.basis == Basis::Named && heads.contains(&it.value);
            (it.basis == Basis::Leading, Reverse(votes[&(it.cell.clone(), it.value)] + usize::from(leads_on)), it.basis)
        };
        let mut chosen = Vec::new();
        for mut moves in lists.iter().cloned() {
            moves.sort_by_cached_key(|it| (rank(it), it.is_null));
            let rival = moves.get(1).filter(|next| rank(next) == rank(&moves[0]));
            let is_plain = rival.is_none_or(|next| next.is_null && !moves[0].is_null);
            if let Some(first) = moves
                .first()
                .filter(|it| is_plain && !matches!(it.basis, Basis::Leading | Basis::Arbitrary | Basis::Evasion))
            {
                let is_far = first.cell.bits_between(first.cell.read(self.bytes.memory())?, first.value) > 1;
                chosen.push((
                    (rank(first), first.is_null, is_far),
                    self.without_scores(first.clone(), &moves, "is asked for by fewer symptoms")?,
                ));
            }
        }
        // Of the moves for one field the best is made, unless another is as good.
        let mut best = HashMap::default();
        for (index, (rank, it)) in chosen.iter().enumerate() {
            let (least, winner) = best.entry(&it.cell).or_insert((*rank, Some(index)));
            match rank.cmp(least) {
                Ordering::Less => (*least, *winner) = (*rank, Some(index)),
                Ordering::Equal => *winner = winner.filter(|&other| chosen[other].1.value == it.value),
                Ordering::Greater => {}
            }
        }
        let wins = |(index, (_, it)): &(usize, &(_, Move))| {
            // A field that was found through a suspect may be a healthy neighbour's.
            best[&it.cell].1 == Some(*index) && it.through.iter().all(|cell| !best.contains_key(cell))
        };
        Ok(chosen.iter().enumerate().filter(wins).map(|(_, (_, it))| it.clone()).collect())
    }
}
