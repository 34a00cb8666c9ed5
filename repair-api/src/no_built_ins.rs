//! Stands in for `repair-specs` in a build without the feature `built-in`.

use repair_engine::{Error, Prepared};
use repair_store::Memory;

pub static ALL: [BuiltIn; 0] = [];

pub struct BuiltIn {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    spec: Prepared,
}

impl BuiltIn {
    pub fn named(_: &str) -> Option<&'static Self> {
        None
    }

    pub fn spec(&self) -> &Prepared {
        &self.spec
    }
}

#[expect(dead_code, reason = "nothing is ever detected")]
pub enum Detection<'a> {
    Found(&'a BuiltIn),
    Ambiguous(Vec<&'static str>),
    Foreign(String),
    Unknown,
}

pub fn detect(_: &dyn Memory) -> Result<Detection<'static>, Error> {
    Err(Error::MissingFeature("built-in"))
}

pub use self::detect as detect_part;

pub fn advice(_: &str) -> Option<&'static str> {
    None
}
