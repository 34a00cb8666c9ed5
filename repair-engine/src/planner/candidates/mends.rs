//! Repairs that a constraint spells out. The first that writes something is taken; the next check judges it.

use spec_lang::typed::{Constraint, Mend, Moment};

use super::Repair;
use crate::analysis::{Env, Origin, Row, Subject};
use crate::planner::state::{Considered, Decision, Grounds, Op, STAYS_FALSE, State, WORSE_PLAN};
use crate::{Error, Grade};

impl<'a> State<'a, '_, '_> {
    /// The row's variables over the bytes as they are now, unless earlier repairs have dealt with it.
    pub fn still_violating(&self, constraint: &'a Constraint, row: &Row) -> Result<Option<Env>, Error> {
        let bound = Env::of(constraint.query.bound(), &row.binding);
        let Some(env) = self.eval().rows(&constraint.query.clauses, &bound, 1)?.pop() else { return Ok(None) };
        let holds = constraint.demand.holds().map_or(Ok(false), |holds| self.eval().is((holds, true), &env))?;
        Ok((!holds).then_some(env))
    }

    /// The first that writes something, and that the look-ahead has not ruled out. One that is doubted must also end
    /// the violation at once.
    pub fn first_mend(
        &mut self,
        origin: Origin,
        (constraint, is_doubted): (&'a Constraint, bool),
        row: &Row,
        reversed: &[Decision],
    ) -> Result<Option<Repair<'a>>, Error> {
        let Some(env) = self.still_violating(constraint, row)? else {
            self.considered = None;
            return Ok(None);
        };
        for (index, mend) in constraint.mends.iter().enumerate() {
            let (flaw, ops) = self.tentatively(|state| {
                let mark = state.mark();
                state.obstacle = None;
                Ok(if !state.execute(&mend.script.body, &mut env.clone())? {
                    state.obstacle.or(Some("does not apply"))
                } else if state.since(mark).iter().all(|op| op.written().is_none()) {
                    Some("writes nothing")
                } else if !reversed.is_empty() && reversed.contains(&Decision::of(origin, row, state.since(mark))) {
                    Some(WORSE_PLAN)
                } else {
                    (is_doubted && state.still_violating(constraint, row)?.is_some()).then_some(STAYS_FALSE)
                })
            })?;
            let script = || Some((&mend.script, env.clone()));
            self.note_candidate(|| Considered {
                ops: ops.clone(),
                script: script(),
                score: flaw.map_or(Ok(Vec::new()), Err),
            });
            if flaw.is_some() {
                continue;
            }
            // A check must lay the same patches over the image, and no later mend keeps more than a rescue does.
            let is_open = constraint.moment == Moment::Check && !ops.iter().any(|op| matches!(op, Op::Take(..)));
            let may_do_better = |later: &Mend| later.grade <= mend.grade.max(Grade::Rescue);
            return Ok(Some(Repair {
                ops,
                subjects: Vec::from_iter(Subject::of(&constraint.query, &env)),
                harms: Vec::new(),
                script: Some((&mend.script, env)),
                grounds: Grounds::Scripted,
                declared: Some(mend.grade),
                has_runner_up: is_open && constraint.mends[index + 1..].iter().any(may_do_better),
            }));
        }
        Ok(None)
    }
}
