//! One case: damage, repair, and a comparison with the healthy image.

use repair_api::{Effect, End, Grade, Message};
use repair_store::Overlay;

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
    /// Some bytes of the healthy image's assets are given up.
    Loss,
    /// A fix would write nothing, or could not run.
    NotRepairable,
}

impl Verdict {
    /// All six, in the order of their discriminants.
    pub const ALL: [Self; 6] =
        [Self::Undetected, Self::Exact, Self::Repaired, Self::Rescued, Self::Loss, Self::NotRepairable];

    /// Whether the user would be without some data.
    pub fn is_hole(self) -> bool {
        matches!(self, Self::Loss | Self::NotRepairable)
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
    /// The worst that became of an asset, or what stood in the way of a repair.
    pub reason: Option<Message>,
}

impl Trial {
    /// Whether data is lost by a fix that would not have asked for consent.
    pub fn is_silent_loss(&self) -> bool {
        self.verdict == Verdict::Loss && self.grade != Some(Grade::Discard)
    }
}

impl Stress<'_> {
    pub(super) fn trial(&self, case: Case) -> Result<Trial, Error> {
        let (spec, mut image) = (self.spec.typed(), Overlay::new(&self.healthy));
        image.apply(&case.damage)?;
        let ends = |verdict, grade, reason| Ok(Trial { case, verdict, grade, reason });
        let plan = match repair_engine::plan(spec, &image, &self.options) {
            Err(error) if error.is_about_the_bytes() => return ends(Verdict::NotRepairable, None, Some(words(error))),
            plan => plan?,
        };
        if let End::Refused(left) | End::Stuck(left) | End::TooManyRounds(left) = &plan.end {
            let advice = plan.advice.first().filter(|_| left.findings.is_empty());
            let reason = advice.cloned().unwrap_or_else(|| first_violation(left));
            return ends(Verdict::NotRepairable, None, Some(reason));
        } else if plan.patch.is_empty() {
            return ends(Verdict::Undetected, None, None);
        }
        image.apply(&plan.patch)?;
        let (difference, grade) = (image.patch()?, Some(plan.grade()));
        if difference.is_empty() {
            return ends(Verdict::Exact, grade, None);
        }
        match repair_engine::compare(spec, &self.healthy, &difference, &self.options)?.first() {
            None => ends(Verdict::Repaired, grade, None),
            Some(Effect { grade: harm, asset, fate, .. }) => {
                let verdict = if *harm == Grade::Discard { Verdict::Loss } else { Verdict::Rescued };
                ends(verdict, grade, Some(Message([&asset.0[..], b" ", &fate.0].concat())))
            }
        }
    }
}
