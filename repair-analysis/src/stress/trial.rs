//! One case: damage, repair, and a comparison with the healthy image.

use std::ops::Range;

use repair_api::{Effect, End, Grade, Message, Options, Patch, Plan};
use repair_store::Overlay;

use super::concealment::Aftermath;
use super::{Case, Error, Stress};
use crate::wording::{first_violation, words};

/// What came of a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// A check finds no fault, and a fix writes nothing.
    Undetected,
    /// Every byte is as it was.
    Exact,
    /// Some bytes differ, but every asset is as it was.
    Repaired,
    /// Every asset's bytes are kept, but one has another name, place or size.
    Rescued,
    /// The damage stays, and a sound copy or a checksum is changed to agree with it.
    Concealed,
    /// Some bytes of the healthy image's assets are given up.
    Loss,
    /// A fix would write nothing, or could not run.
    NotRepairable,
    /// The spec is content with the result, and the outside checker is not.
    Rejected,
}

impl Verdict {
    /// All eight, in the order of their discriminants.
    pub const ALL: [Self; 8] = [
        Self::Undetected,
        Self::Exact,
        Self::Repaired,
        Self::Rescued,
        Self::Concealed,
        Self::Loss,
        Self::NotRepairable,
        Self::Rejected,
    ];

    /// Whether the user would be without some data, or with damage that no check shows any more.
    pub fn is_hole(self) -> bool {
        matches!(self, Self::Concealed | Self::Loss | Self::NotRepairable | Self::Rejected)
    }
}

/// A case and what came of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trial {
    /// The damage.
    pub case: Case,
    /// The result.
    pub verdict: Verdict,
    /// The plan's own grade, if there was one to write. It is below the verdict where damage hid a loss.
    pub grade: Option<Grade>,
    /// The worst that became of an asset, what stood in the way of a repair, or what is wrong with one.
    pub reason: Option<Message>,
}

impl Trial {
    /// Whether data is lost by a fix that would not have asked for consent.
    pub fn is_silent_loss(&self) -> bool {
        self.verdict == Verdict::Loss && self.grade != Some(Grade::Discard)
    }
}

/// All that came of some damage.
pub(crate) struct Attempt {
    pub verdict: Verdict,
    pub grade: Option<Grade>,
    pub reason: Option<Message>,
    /// There is none if the damaged image cannot be checked.
    pub plan: Option<Plan>,
    /// What turns the healthy image into the repaired one. Empty if there is no repair.
    pub difference: Patch,
}

impl Attempt {
    fn refused(reason: Message, plan: Option<Plan>) -> Self {
        Self { verdict: Verdict::NotRepairable, grade: None, reason: Some(reason), plan, difference: Patch::default() }
    }
}

impl Stress<'_> {
    pub(super) fn trial(&self, case: Case) -> Result<Trial, Error> {
        let Attempt { verdict, grade, reason, .. } = self.attempt(&case.damage, &case.places, &self.options)?;
        Ok(Trial { case, verdict, grade, reason })
    }

    /// `places` are the bytes of each value that is damaged.
    pub(crate) fn attempt(&self, damage: &Patch, places: &[Range<u64>], options: &Options) -> Result<Attempt, Error> {
        let mut damaged = Overlay::new(&self.healthy);
        damaged.apply(damage)?;
        let plan = match repair_engine::plan(self.spec.typed(), &damaged, options) {
            Err(error) if error.is_about_the_bytes() => return Ok(Attempt::refused(words(error), None)),
            plan => plan?,
        };
        if let End::Refused(left) | End::Stuck(left) | End::TooManyRounds(left) = &plan.end {
            let advice = plan.advice.first().filter(|_| left.findings.is_empty());
            return Ok(Attempt::refused(advice.cloned().unwrap_or_else(|| first_violation(left)), Some(plan)));
        }
        let mut repaired = damaged.fork();
        repaired.apply(&plan.patch)?;
        let (difference, grade) = (repaired.patch()?, (!plan.patch.is_empty()).then(|| plan.grade()));
        // The checker has accepted the healthy image already.
        let checker = self.checker.filter(|_| !difference.is_empty());
        let (verdict, reason) = match checker.map(|checker| checker(&repaired)).transpose()?.flatten() {
            Some(objection) => (Verdict::Rejected, Some(objection)),
            None if plan.patch.is_empty() => (Verdict::Undetected, None),
            None if difference.is_empty() => (Verdict::Exact, None),
            None => {
                self.judge(places, &Aftermath { damaged: &damaged, repaired: &repaired, difference: &difference })?
            }
        };
        Ok(Attempt { verdict, grade, reason, plan: Some(plan), difference })
    }

    /// Of a repair that is not exact.
    fn judge(&self, places: &[Range<u64>], after: &Aftermath) -> Result<(Verdict, Option<Message>), Error> {
        let effects = repair_engine::compare(self.spec.typed(), &self.healthy, after.difference, &self.options)?;
        let words = |Effect { asset, fate, .. }: &Effect| Some(Message([&asset.0[..], b" ", &fate.0].concat()));
        Ok(match effects.first() {
            Some(worst) if worst.grade == Grade::Discard => (Verdict::Loss, words(worst)),
            _ if let Some(how) = self.concealment(places, after)? => (Verdict::Concealed, Some(how)),
            Some(worst) => (Verdict::Rescued, words(worst)),
            None => (Verdict::Repaired, None),
        })
    }
}
