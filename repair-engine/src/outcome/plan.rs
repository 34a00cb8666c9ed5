//! The result of planning.

use repair_store::Patch;
pub use spec_lang::typed::{Confidence, Grade};

use super::{Census, Location, Message, Report};

/// What a fix would do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    /// What is wrong with the image as it is.
    pub before: Report,
    /// The repairs, in the order chosen. They are the net difference between the image as given and as repaired:
    /// no field is in two of them, and none that a later repair took back is there.
    pub changes: Vec<Change>,
    /// What they do to the user's assets: every discard, then the first
    /// [`Options::detail`](crate::Options::detail) rescues.
    pub effects: Vec<Effect>,
    /// How many rescues `effects` leaves out.
    pub more_rescues: usize,
    /// The assets that a guess has repaired, as far as the changes are described.
    pub suspects: Vec<Suspect>,
    /// How many `suspects` leaves out.
    pub more_suspects: usize,
    /// What becomes of the files, if the spec has any, the image is damaged, and the plan may be written.
    pub files: Option<Census>,
    /// Pools that ran dry where that led to a loss or a failure.
    pub shortages: Vec<Shortage>,
    /// If planning failed: the constraints whose repair couples several fields, and so needs the feature `smt`.
    pub needs_solver: Vec<String>,
    /// What the writes leave for a person to do; or, if there are none, what can be done in their place.
    pub advice: Vec<Message>,
    /// With [`Options::explain`](crate::Options::explain): how the repairs were chosen, or why none was, for the first
    /// [`Options::detail`](crate::Options::detail) violations of each constraint.
    pub explanations: Vec<Explanation>,
    /// How planning ended.
    pub end: End,
    /// The writes. Empty unless planning ended consistent, for the image or for some of its parts, or with `advice`.
    pub patch: Patch,
    /// How many times the image was checked.
    pub checks: usize,
}

impl Plan {
    /// The worst grade of any change or effect.
    pub fn grade(&self) -> Grade {
        let changes = self.changes.iter().map(|change| change.grade);
        let unlisted = (self.more_rescues > 0).then_some(Grade::Rescue);
        self.effects.iter().map(|effect| effect.grade).chain(changes).chain(unlisted).max().unwrap_or(Grade::Recompute)
    }
}

/// How planning ended.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum End {
    /// A check from scratch finds nothing after the patch, or only notes that cannot be refreshed.
    #[default]
    Consistent,
    /// A constraint that says `else refuse` is violated, or the spec leaves work to a person; these violations remain.
    Refused(Report),
    /// No candidate repairs the first of these violations.
    Stuck(Report),
    /// Repairs kept causing new violations until the limit on rounds; these remain.
    TooManyRounds(Report),
}

/// The repair of one violation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// The violated constraint.
    pub constraint: String,
    /// What it does to the assets that it touches.
    pub grade: Grade,
    /// How sure it is that this is the right repair.
    pub confidence: Confidence,
    /// Whether it only brings derived data, such as a count or a checksum, in step with the other changes.
    pub follows: bool,
    /// In words and field by field, for the first [`Options::detail`](crate::Options::detail) changes of
    /// each constraint.
    pub detail: Option<ChangeDetail>,
}

/// A change, described.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangeDetail {
    /// What was wrong.
    pub problem: Message,
    /// What is done about it, such as "set Block.next from 1 to -1".
    pub action: Message,
    /// Why it was chosen, such as "the checksum matches again".
    pub reason: Message,
    /// The first few fields that end up changed, the likeliest culprit first.
    pub writes: Vec<Location>,
}

/// What the planner considered for one violation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Explanation {
    /// The violated constraint.
    pub constraint: String,
    /// What was wrong.
    pub problem: Message,
    /// The fields that the candidates would write.
    pub suspects: Vec<Location>,
    /// The chosen one first, if there is one; then the others by their scores; then those that were dropped.
    pub candidates: Vec<Candidate>,
}

/// One way that might have ended a violation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    /// What it would do.
    pub action: Message,
    /// The first few fields that it would write.
    pub writes: Vec<Location>,
    /// Each criterion and its value, the most important first. Less is better. Empty if it was not scored.
    pub score: Vec<(&'static str, i64)>,
    /// Whether it was chosen.
    pub is_chosen: bool,
    /// Why it won, lost or was dropped.
    pub verdict: String,
}

/// What becomes of one asset that does not stay as it was.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Effect {
    /// [`Grade::Rescue`] or [`Grade::Discard`].
    pub grade: Grade,
    /// What the asset was called before the repair.
    pub asset: Message,
    /// What happens to it, such as "is cut from 9000 to 4096 bytes".
    pub fate: Message,
}

/// An asset that is kept, but may not be what it was.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suspect {
    /// What it is called.
    pub asset: Message,
    /// The first guess that was made about it.
    pub guess: Message,
}

/// A pool that ran dry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shortage {
    /// What the pool holds, such as "free clusters".
    pub pool: String,
    /// At most this many more would have been enough.
    pub missing: usize,
}
