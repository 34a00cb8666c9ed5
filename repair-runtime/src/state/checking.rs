//! Checks, and the policies that answer them.

use std::time::Instant;

use super::State;
use crate::verdict::Summary;
use crate::{Error, Finding, Loss, Moment, Policies, Policy, Scope, Verdict};

impl State {
    /// Checks everything, and changes nothing. Inside a transaction, that includes its writes so far.
    pub fn check(&mut self) -> Result<Verdict, Error> {
        self.in_turn(|this| this.judge(Moment::Demand, Scope::Full))
    }

    /// Checks everything, and repairs what is wrong.
    pub fn repair(&mut self, loss: Loss) -> Result<Verdict, Error> {
        self.outside_transaction()?;
        self.in_turn(|this| {
            let verdict = this.judge(Moment::Demand, Scope::Full)?;
            if verdict.report.findings.is_empty() { Ok(verdict) } else { this.mend(verdict, loss) }
        })
    }

    /// After a failure: rolls back any open transaction, checks everything, and repairs what is wrong.
    pub fn recover(&mut self) -> Result<Verdict, Error> {
        if self.log.is_open {
            self.rollback()?;
        }
        self.in_turn(|this| this.judge(Moment::Recovery, Scope::Full))
    }

    /// Makes the scheduled full check, if one is due. [`State::begin`] does too; this is for idle moments.
    pub fn check_if_due(&mut self) -> Result<Verdict, Error> {
        self.outside_transaction()?;
        match self.is_due() {
            true => self.in_turn(|this| this.judge(Moment::Schedule, Scope::Full)),
            false => Ok(Verdict::empty(Moment::Schedule, Scope::Skipped)),
        }
    }

    pub(super) fn is_due(&self) -> bool {
        self.is_suspect || self.is_scheduled()
    }

    fn is_scheduled(&self) -> bool {
        let schedule = self.setup.policies.schedule;
        schedule.commits.is_some_and(|commits| self.commits_since >= commits)
            || schedule.interval.is_some_and(|interval| self.checked_at.elapsed() >= interval)
    }

    /// Checks at least as much as `scope` says, if the moment has a policy, and follows that policy.
    pub(super) fn judge(&mut self, moment: Moment, scope: Scope) -> Result<Verdict, Error> {
        self.judge_with(moment, scope, Vec::new())
    }

    /// All that a repair of a state without a heap depends on.
    fn case(&self) -> (u128, usize, Policies) {
        (repair_store::digest(0, self.arena()), self.arena().len(), self.setup.policies)
    }

    /// `breaches` are of properties over time, which no repair can undo.
    pub(super) fn judge_with(
        &mut self,
        moment: Moment,
        scope: Scope,
        breaches: Vec<Finding>,
    ) -> Result<Verdict, Error> {
        let Some(policy) = self.setup.policies.at(moment) else {
            return Ok(Verdict::empty(moment, Scope::Skipped));
        };
        let policy = if policy == Policy::Repair && !breaches.is_empty() { Policy::RollBack } else { policy };
        // After a failure the question is whether something has written unseen, which the digest tells far sooner.
        let is_inquest = moment == Moment::Recovery || moment == Moment::Schedule && !self.is_scheduled();
        if is_inquest && self.monitors().is_empty() && self.watch.vouches_for(&self.space) {
            self.is_suspect = false;
            return Ok(Verdict::empty(moment, Scope::Full));
        }
        // Otherwise each request would wait for the same search.
        if let Some((error, case)) = &self.hopeless
            && policy == Policy::Repair
            && !self.log.is_open
            && let Some(error) = error.if_lasting().filter(|_| *case == self.case())
        {
            return Err(error);
        }
        // Writes that were not tracked show now, if ever.
        self.properties.is_behind |= scope == Scope::Full;
        let (checked, mut report) = match scope {
            Scope::Full => (scope, self.watch.check_all(&self.setup, &mut self.space, &self.log)?),
            _ => self.watch.update(&self.setup, &mut self.space, &self.log, policy == Policy::RollBack)?,
        };
        report.findings.extend(breaches);
        let mut verdict = Verdict { moment, scope: checked, report, repair: None };
        if verdict.is_clean() {
            tracing::trace!(?moment, scope = ?checked, "the state is clean");
        } else {
            tracing::warn!(?moment, scope = ?checked, ?policy, problem = %Summary(&verdict.report), "the state is damaged");
            match policy {
                Policy::Report => {}
                Policy::RollBack => return Err(Error::Violated(verdict.into())),
                Policy::Repair => {
                    let mended = self.mend(verdict, self.setup.policies.loss);
                    let is_lasting = !self.log.is_open && !self.space.has_heap();
                    let failure = mended.as_ref().err().filter(|_| is_lasting).and_then(Error::if_lasting);
                    self.hopeless = failure.map(|error| (error, self.case()));
                    verdict = mended?;
                }
            }
        }
        // A check that only reports leaves the scheduled policy its turn.
        if scope == Scope::Full && (verdict.is_clean() || verdict.repair.is_some() || moment == Moment::Schedule) {
            (self.checked_at, self.commits_since, self.is_suspect) = (Instant::now(), 0, false);
        }
        Ok(verdict)
    }
}
