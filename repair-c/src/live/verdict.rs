//! What a state's latest check found, and what was done about it.

use std::ptr;

use repair_runtime::{Error, Moment, Plan, Scope, Verdict};

use crate::plan::repair_plan;
use crate::report::repair_report;
use crate::view::Owned;

/// How much a check looked at.
#[repr(C)]
pub enum repair_scope {
    /// Nothing: the policy asked for no check, or the call failed before it had a verdict.
    REPAIR_UNCHECKED,
    /// What tracked writes could have changed. Any other write has escaped it.
    REPAIR_INCREMENTAL,
    /// Everything.
    REPAIR_FULL,
}

/// What a check found, and what was done about it.
#[repr(C)]
pub struct repair_verdict {
    pub scope: repair_scope,
    /// What was wrong, before any repair. It is not `clean` if nothing was checked.
    pub report: repair_report,
    /// Whether `plan` was written.
    pub repaired: bool,
    /// The repair, if one was planned. Otherwise NULL.
    pub plan: *const repair_plan,
}

/// The latest verdict. It is put into C's terms only when asked for, since most are never read.
pub struct Latest {
    verdict: Verdict,
    /// A plan that was not written.
    refused: Option<Box<Plan>>,
    view: Option<Box<Owned<repair_verdict>>>,
}

impl Default for Latest {
    fn default() -> Self {
        Verdict { moment: Moment::Demand, scope: Scope::Skipped, report: Default::default(), repair: None }.into()
    }
}

impl From<Verdict> for Latest {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, refused: None, view: None }
    }
}

impl From<&Error> for Latest {
    fn from(error: &Error) -> Self {
        match error {
            Error::Violated(verdict) => Verdict::clone(verdict).into(),
            Error::WouldLose(plan) | Error::NotRepairable(plan) => {
                let verdict = Verdict { scope: Scope::Full, report: plan.before.clone(), ..Self::default().verdict };
                Self { refused: Some(plan.clone()), ..verdict.into() }
            }
            _ => Self::default(),
        }
    }
}

impl Latest {
    pub fn view(&mut self) -> &repair_verdict {
        let Self { verdict, refused, view } = self;
        let build = || {
            Owned::new(|storage| {
                let plan =
                    verdict.repair.as_ref().or(refused.as_ref()).map(|plan| repair_plan::new(plan, None, storage));
                repair_verdict {
                    scope: match verdict.scope {
                        Scope::Skipped => repair_scope::REPAIR_UNCHECKED,
                        Scope::Incremental => repair_scope::REPAIR_INCREMENTAL,
                        Scope::Full => repair_scope::REPAIR_FULL,
                    },
                    report: repair_report { clean: verdict.is_clean(), ..repair_report::new(&verdict.report, storage) },
                    repaired: verdict.repair.is_some(),
                    plan: plan.map_or(ptr::null(), |plan| storage.array(vec![plan])),
                }
            })
        };
        &view.get_or_insert_with(build).view
    }
}
