//! The repairs that might end one violation: a spec's mends, a copy's values, or writes that invert the constraint.

mod coupled;
mod cuts;
mod goals;
mod invert;
mod members;
mod mends;
mod mirrors;
mod names;

use spec_lang::typed::Script;

pub use self::coupled::is_coupled;
pub use self::goals::At;
pub use self::mirrors::{from_copies, keep_in_step};
use super::state::{Grounds, Ops};
use crate::Grade;
use crate::analysis::{Env, Subject};

#[derive(Default)]
pub struct Repair<'a> {
    pub ops: Ops,
    /// What it touches, the violation's own subject first.
    pub subjects: Vec<Subject<'a>>,
    pub harms: Vec<Harm<'a>>,
    /// The spec's words for it.
    pub script: Option<(&'a Script, Env)>,
    /// What counts unless the script gives grounds.
    pub grounds: Grounds,
    /// The grade that its mend declares.
    pub declared: Option<Grade>,
    /// Whether another repair would have worked too, or might.
    pub has_runner_up: bool,
}

/// An asset that a candidate shrinks or removes, with its sizes.
pub struct Harm<'a> {
    pub subject: Subject<'a>,
    pub from: i64,
    pub to: Option<i64>,
}
