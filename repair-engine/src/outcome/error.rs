//! Why the engine could not run.

use super::Message;

/// Why there is no verdict.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The image could not be read.
    #[error(transparent)]
    Read(#[from] repair_store::ReadError),
    /// The spec's signature does not match.
    #[error("not {} {expected} image{}{}", article(.expected), after(": it is ", .found), after("; ", .advice))]
    WrongFormat {
        /// The spec's format.
        expected: String,
        /// What the image is instead, if the spec can tell.
        found: Option<String>,
        /// How to turn that into something that can be checked.
        advice: Option<String>,
    },
    /// A precondition of the spec does not hold.
    #[error("{0}")]
    Precondition(Message),
    /// The spec asks for far more work or memory than an image of this size can need.
    #[error("the spec needs {0}, which is more than an image of this size allows")]
    Budget(&'static str),
    /// The spec has an `extern fn` of this name, and the host has not supplied it.
    #[error("the spec needs the function `{0}`, which the program that owns the data must supply")]
    MissingFunction(String),
    /// The host's function of this name does not take what the spec's `extern fn` does.
    #[error("the function `{0}` takes other parameters than the spec declares")]
    WrongParameters(String),
    /// The library was built without the Cargo feature of this name.
    #[error("this needs the feature `{0}`: turn it on for repair-runtime or repair-api in Cargo.toml")]
    MissingFeature(&'static str),
    /// The caller's deadline has passed.
    #[error("the deadline passed before the work was done")]
    Deadline,
    /// The caller asked to stop.
    #[error("cancelled")]
    Cancelled,
}

fn after(lead: &str, words: &Option<String>) -> String {
    words.as_ref().map(|words| format!("{lead}{words}")).unwrap_or_default()
}

fn article(noun: &str) -> &'static str {
    if noun.starts_with(['a', 'e', 'i', 'o', 'A', 'E', 'I', 'O']) { "an" } else { "a" }
}

impl Error {
    /// Whether other bytes might have been given a verdict.
    pub fn is_about_the_bytes(&self) -> bool {
        matches!(self, Self::Precondition(_) | Self::WrongFormat { .. } | Self::Budget(_))
    }
}
