//! A candidate as an explanation remembers it.

use spec_lang::typed::Script;

use super::Ops;
use crate::analysis::Env;

pub const STAYS_FALSE: &str = "leaves the violation";
pub const WORSE_PLAN: &str = "led to a worse plan";

#[derive(Clone)]
pub struct Considered<'a> {
    pub ops: Ops,
    pub script: Option<(&'a Script, Env)>,
    pub score: Criteria,
}

/// Each criterion and its value, the most important first; or why there is no score.
pub type Criteria = Result<Vec<(&'static str, i64)>, &'static str>;
