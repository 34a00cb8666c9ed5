//! Puts the candidates for one violation into words.

use super::round::Round;
use crate::analysis::{Origin, Row};
use crate::explain::problem;
use crate::planner::state::{Considered, Op};
use crate::{Candidate, Error, Explanation};

impl<'a> Round<'_, 'a, '_, '_> {
    /// Starts to note candidates, if a violation of this constraint is still to be explained.
    pub fn open_explanation(&mut self, origin: Origin) {
        let is_wanted = || self.history.explained.get(&origin).copied().unwrap_or(0) < self.options.detail;
        self.state.considered = (self.options.explain && is_wanted()).then(Vec::new);
    }

    /// `chosen` are the writes that won.
    pub fn explain(&mut self, origin: Origin, row: &Row, chosen: Option<&[Op]>) -> Result<(), Error> {
        let Some(mut considered) = self.state.considered.take() else { return Ok(()) };
        let writes = |ops: &[Op]| Vec::from_iter(ops.iter().filter(|op| op.written().is_some()).cloned());
        let is_chosen = |it: &Considered| it.score.is_ok() && chosen.is_some_and(|ops| writes(ops) == writes(&it.ops));
        considered.sort_by_cached_key(|it| (!is_chosen(it), it.score.clone()));
        let best = considered.first().filter(|it| is_chosen(it)).and_then(|it| it.score.clone().ok());
        let (mut suspects, mut candidates) = (Vec::new(), Vec::<Candidate>::new());
        for Considered { ops, script, score } in considered {
            let (writes, action) = self.action(&ops, script.as_ref())?;
            let is_chosen = candidates.is_empty() && best.is_some();
            let verdict = match (&score, &best) {
                _ if is_chosen => "chosen".to_owned(),
                (Err(why), _) => (*why).to_owned(),
                (Ok(_), None) => "leads to no consistent image".to_owned(),
                (Ok(own), Some(best)) => match own.iter().zip(best).find(|(own, best)| own != best) {
                    Some(((criterion, own), (_, best))) if own > best => format!("loses on {criterion}"),
                    Some(_) => "scores better by itself, but leads to no better whole".to_owned(),
                    None => "is as good, but came later".to_owned(),
                },
            };
            writes.iter().for_each(|it| suspects.extend((!suspects.contains(it)).then(|| it.clone())));
            if candidates.iter().all(|it| (&it.action, &it.writes) != (&action, &writes)) {
                candidates.push(Candidate { action, writes, score: score.unwrap_or_default(), is_chosen, verdict });
            }
        }
        let (eval, spec) = (self.state.evaluator.plain(), self.state.spec);
        let problem = problem(eval, &mut self.writer, origin, row, &eval.bind(origin.query(spec), row)?)?;
        let explanation = Explanation { constraint: origin.name(spec).to_owned(), problem, suspects, candidates };
        // A violation that stays comes up again in every round.
        if chosen.is_some() || !self.history.explanations.contains(&explanation) {
            *self.history.explained.entry(origin).or_default() += 1;
            self.history.explanations.push(explanation);
        }
        Ok(())
    }
}
