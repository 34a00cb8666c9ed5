//! Runs one case, and holds what came of it against what is expected.

use repair_api::{Grade, Message, Options};
use serde::{Deserialize, Serialize};

use super::Case;
use super::differences::{Difference, differences};
use crate::stress::{Attempt, Error, Stress, Verdict};
use crate::wording::{described, first_violation};

/// How many violations of each constraint are searched for the words of `reports`.
const DETAIL: usize = 100;

/// What must come of a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Expect {
    /// A check finds nothing but notes.
    #[serde(rename = "clean")]
    Clean,
    /// After a fix, every byte is as it was.
    #[serde(rename = "exact")]
    Exact,
    /// After a fix, every asset has all its bytes.
    #[serde(rename = "nothing lost")]
    NothingLost,
    /// A fix gives up some bytes of an asset.
    #[serde(rename = "loss")]
    Loss,
    /// A fix refuses, finds no repair, or leaves work to a person.
    #[serde(rename = "refused")]
    Refused,
}

/// A case and what came of it.
#[derive(Clone, Debug)]
pub struct Tested {
    /// The case.
    pub case: Case,
    /// As `stress` would give it. There is none if the image is not healthy, or the damage does not fit it.
    pub verdict: Option<Verdict>,
    /// How it differs from what is expected. There is none if it passes.
    pub failure: Option<Message>,
    /// Of a case that fails: the violations in the damaged image, each with its constraint.
    pub violations: Vec<Message>,
    /// Of a case that fails: what the fix does.
    pub actions: Vec<Message>,
    /// Of a case that fails: where the result differs from the healthy image.
    pub differences: Vec<Difference>,
}

impl Case {
    /// Damages the image of `stress`, and repairs it in memory.
    pub fn run(&self, stress: &Stress) -> Result<Tested, Error> {
        stress.may_go_on()?;
        let (damage, places) = match self.damage(stress) {
            Err(error @ Error::Damage(_)) => return Ok(self.untried(&error)),
            damage => damage?,
        };
        let attempt = stress.attempt(&damage, &places, &Options { detail: DETAIL, ..stress.options.clone() })?;
        let findings = attempt.plan.iter().flat_map(|plan| &plan.before.findings);
        let violations = findings.flat_map(|finding| finding.violations.iter().map(|it| described(finding, it)));
        let violations = Vec::from_iter(violations);
        let mut tested = self.tested(Some(attempt.verdict), self.objection(&attempt, &violations));
        if tested.failure.is_some() {
            tested.violations = violations;
            if let Some(plan) = attempt.plan.as_ref().filter(|plan| !plan.patch.is_empty()) {
                let details = plan.changes.iter().filter_map(|change| change.detail.as_ref());
                tested.actions = details.map(|detail| detail.action.clone()).collect();
            }
            tested.differences = differences(stress, &attempt.difference)?;
        }
        Ok(tested)
    }

    /// The failure of a case that could not be tried.
    pub fn untried(&self, error: &Error) -> Tested {
        let why = match error {
            Error::Unhealthy(report) => join("its image is not healthy: ", &first_violation(report)),
            Error::Run(error) => format!("its image cannot be checked: {error}").into(),
            other => other.to_string().into(),
        };
        self.tested(None, Some(why))
    }

    fn tested(&self, verdict: Option<Verdict>, failure: Option<Message>) -> Tested {
        let (violations, actions, differences) = Default::default();
        Tested { case: self.clone(), verdict, failure, violations, actions, differences }
    }

    fn objection(&self, attempt: &Attempt, violations: &[Message]) -> Option<Message> {
        use Verdict::{Exact, Loss, NotRepairable, Rejected, Repaired, Rescued};
        let (verdict, is_clean) = (attempt.verdict, attempt.plan.as_ref().is_some_and(|plan| plan.before.is_clean()));
        let (is_met, expected) = match self.expect {
            Expect::Clean => (is_clean && verdict != Rejected, "a clean check"),
            Expect::Exact => (verdict == Exact, "an exact repair"),
            Expect::NothingLost => (matches!(verdict, Exact | Repaired | Rescued), "a repair that loses nothing"),
            Expect::Loss => (verdict == Loss, "a loss"),
            Expect::Refused => (verdict == NotRepairable, "a refusal"),
        };
        if !is_met {
            let lead = format!("expected {expected}, but {}", self.outcome(attempt));
            return Some(attempt.reason.as_ref().map_or(lead.clone().into(), |why| join(&format!("{lead}: "), why)));
        }
        if let Some(grade) = attempt.grade
            && (grade == Grade::Discard) != self.consent
        {
            let asks = if self.consent { "does not ask" } else { "asks" };
            let advice = format!("if that is right, add `consent = {}`", !self.consent);
            return Some(format!("the fix {asks} for consent; {advice}").into());
        }
        let words = self.reports.as_ref()?;
        let is_said = violations.iter().chain(&attempt.reason).any(|it| String::from_utf8_lossy(&it.0).contains(words));
        let missing = format!("nothing in the report has the words `{words}`");
        (!is_said).then(|| attempt.reason.as_ref().map_or(missing.clone().into(), |it| join(&(missing + ": "), it)))
    }

    fn outcome(&self, attempt: &Attempt) -> String {
        match attempt.verdict {
            Verdict::Undetected => "the check finds nothing",
            Verdict::Rejected => "the checker objects",
            Verdict::NotRepairable => "it is not repairable",
            _ if self.expect == Expect::Clean => "it finds violations",
            Verdict::Exact => "the fix restores every byte",
            Verdict::Repaired if let Some(size) = attempt.difference.resize => {
                return format!("the fix keeps every asset, in an image of {size} bytes");
            }
            Verdict::Repaired => "the fix keeps every asset, and leaves other bytes",
            Verdict::Rescued => "the fix changes an asset",
            Verdict::Concealed => "the fix conceals the damage",
            Verdict::Loss => "the fix loses data",
        }
        .into()
    }
}

fn join(lead: &str, rest: &Message) -> Message {
    Message([lead.as_bytes(), &rest.0].concat())
}
