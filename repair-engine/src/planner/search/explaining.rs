//! What the search tells of its moves. None of it bears on the plan.

use std::rc::Rc;

use super::descent::DISSENTERS;
use super::moves::{Breadth, Move};
use super::survey::Fault;
use super::trials::{Search, Step};
use crate::Error;
use crate::planner::state::{Considered, Criteria, Fit, Op};

const MOST_OBSTACLES: usize = 4;

pub type Alternatives = Rc<[Considered<'static>]>;

impl Search<'_> {
    /// The move must not have been made. `None` if nothing is to be explained.
    pub fn consider(
        &self,
        tried: &Move,
        score: impl FnOnce() -> Criteria,
    ) -> Result<Option<Considered<'static>>, Error> {
        let store = |old| vec![Op::Store { cell: tried.cell.clone(), old, new: tried.value, fit: Fit::Exact }];
        let old = self.setting.options.explain.then(|| tried.cell.read(self.bytes.memory())).transpose()?;
        Ok(old.map(|old| Considered { ops: store(old), script: None, score: score() }))
    }

    /// Tells a move that was picked without a score of its own why the others were not.
    pub fn without_scores(&self, mut chosen: Move, moves: &[Move], why: &'static str) -> Result<Move, Error> {
        let score =
            |it: &Move| if (&it.cell, it.value) == (&chosen.cell, chosen.value) { Ok(Vec::new()) } else { Err(why) };
        chosen.considered = moves.iter().map(|it| self.consider(it, || score(it))).collect::<Result<_, _>>()?;
        Ok(chosen)
    }

    /// The first symptoms that are left after some steps, each with its moves.
    pub fn obstacles(&mut self, steps: Vec<Step>) -> Result<Vec<(Fault, Alternatives)>, Error> {
        self.undo_to(0)?;
        (self.limit, self.banned, self.seen, self.forced) = (u64::MAX, Vec::new(), Default::default(), Vec::new());
        steps.into_iter().try_for_each(|step| self.make(step.made, step.grounds))?;
        let (Some(mut now), mut found) = (self.survey()?, Vec::new()) else { return Ok(Vec::new()) };
        for symptom in self.symptoms(&now, DISSENTERS).into_iter().take(MOST_OBSTACLES) {
            let moves = self.moves(&mut now, symptom, Breadth::Usual)?;
            let best = self.rate(&now, moves, false)?.into_iter().next();
            found.extend(best.map(|best| (best.tried.fault, best.tried.considered.unwrap_or_default())));
        }
        Ok(found)
    }
}
