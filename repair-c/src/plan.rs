//! What a repair does, or would do.

use std::ffi::c_char;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;

use repair_api::{Confidence, End, Grade, Plan};

use crate::report::repair_report;
use crate::view::{self, Storage};

/// What a repair does to what the user owns.
#[repr(C)]
pub enum repair_grade {
    /// Everything is as it was.
    REPAIR_RECOMPUTE,
    /// Something is kept, in a new place or under a new name.
    REPAIR_RESCUE,
    /// Some data is given up.
    REPAIR_DISCARD,
}

/// How sure it is that a repair puts back what was there.
#[repr(C)]
pub enum repair_confidence {
    /// It is one of several ways to be consistent.
    REPAIR_GUESS,
    /// The data holds evidence for it.
    REPAIR_LIKELY,
    /// A witness such as a checksum confirms it.
    REPAIR_PROVEN,
}

/// The repair of one violation.
#[repr(C)]
pub struct repair_change {
    /// The violated constraint.
    pub constraint: *const c_char,
    /// What was wrong.
    pub problem: *const c_char,
    /// What is done about it, such as "set Block.next from 1 to -1".
    pub action: *const c_char,
    /// Why it was chosen, such as "the checksum matches again".
    pub reason: *const c_char,
    pub grade: repair_grade,
    pub confidence: repair_confidence,
}

/// Something of the user's that is kept, but may not be what it was.
#[repr(C)]
pub struct repair_suspect {
    /// What it is called.
    pub asset: *const c_char,
    /// The first guess that was made about it.
    pub guess: *const c_char,
}

/// What becomes of something of the user's that does not stay as it was.
#[repr(C)]
pub struct repair_effect {
    /// What it was called.
    pub asset: *const c_char,
    /// Such as "is cut from 9000 to 4096 bytes".
    pub fate: *const c_char,
    pub grade: repair_grade,
}

/// What a repair does, or would do.
#[repr(C)]
pub struct repair_plan {
    /// What was wrong.
    pub before: repair_report,
    /// Whether the changes lead to a consistent state. No other plan is ever written.
    pub consistent: bool,
    /// What no repair removes, if they do not.
    pub remaining: repair_report,
    /// The worst grade of any change or effect.
    pub grade: repair_grade,
    /// How many bytes it writes.
    pub bytes: u64,
    /// How many changes there are, described or not.
    pub total: usize,
    /// The first 1,000 for each constraint.
    pub changes: *const repair_change,
    pub change_count: usize,
    /// Every loss, then the first 1,000 rescues.
    pub effects: *const repair_effect,
    pub effect_count: usize,
    /// What the described changes repair by a guess.
    pub suspects: *const repair_suspect,
    pub suspect_count: usize,
    /// The path of the undo journal, if a file was written in place. Otherwise NULL.
    pub journal: *const c_char,
}

fn grade(grade: Grade) -> repair_grade {
    match grade {
        Grade::Recompute => repair_grade::REPAIR_RECOMPUTE,
        Grade::Rescue => repair_grade::REPAIR_RESCUE,
        Grade::Discard => repair_grade::REPAIR_DISCARD,
    }
}

impl repair_plan {
    pub fn new(plan: &Plan, journal: Option<&Path>, storage: &mut Storage) -> Self {
        let described = plan.changes.iter().filter_map(|change| Some((change, change.detail.as_ref()?)));
        let changes = Vec::from_iter(described.map(|(change, detail)| repair_change {
            constraint: storage.name(&change.constraint),
            problem: storage.message(&detail.problem),
            action: storage.message(&detail.action),
            reason: storage.message(&detail.reason),
            grade: grade(change.grade),
            confidence: match change.confidence {
                Confidence::Guess => repair_confidence::REPAIR_GUESS,
                Confidence::Likely => repair_confidence::REPAIR_LIKELY,
                Confidence::Proven => repair_confidence::REPAIR_PROVEN,
            },
        }));
        let suspects = Vec::from_iter(plan.suspects.iter().map(|suspect| repair_suspect {
            asset: storage.message(&suspect.asset),
            guess: storage.message(&suspect.guess),
        }));
        let effects = Vec::from_iter(plan.effects.iter().map(|effect| repair_effect {
            asset: storage.message(&effect.asset),
            fate: storage.message(&effect.fate),
            grade: grade(effect.grade),
        }));
        let remaining = match &plan.end {
            End::Consistent => &Default::default(),
            End::Refused(left) | End::Stuck(left) | End::TooManyRounds(left) => left,
        };
        Self {
            before: repair_report::new(&plan.before, storage),
            consistent: plan.end == End::Consistent,
            remaining: repair_report::new(remaining, storage),
            grade: grade(plan.grade()),
            bytes: plan.patch.size(),
            total: plan.changes.len(),
            change_count: changes.len(),
            changes: storage.array(changes),
            effect_count: effects.len(),
            effects: storage.array(effects),
            suspect_count: suspects.len(),
            suspects: storage.array(suspects),
            journal: journal.map_or(ptr::null(), |journal| storage.string(journal.as_os_str().as_bytes())),
        }
    }

    pub fn owned(plan: &Plan, journal: Option<&Path>) -> *mut Self {
        view::new(|storage| Self::new(plan, journal, storage))
    }
}

/// Frees a plan, unless it is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_plan_free(plan: *mut repair_plan) {
    // SAFETY: the caller got it from this library.
    unsafe { view::free(plan) }
}
