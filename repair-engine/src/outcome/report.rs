//! The result of a check.

use std::fmt::{self, Write};
use std::ops::Range;

pub use spec_lang::typed::Severity;

/// Everything that a check found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// One for each violated constraint, causes before consequences.
    pub findings: Vec<Finding>,
    /// What the spec says that it does not cover in this image.
    pub unchecked: Vec<Message>,
    /// How to remove the violations that no fix repairs.
    pub advice: Vec<Message>,
    /// The parts that the image contains, by their numbers.
    pub parts: Vec<Part>,
}

impl Report {
    /// Whether there is nothing but notes, and no part whose check failed.
    pub fn is_clean(&self) -> bool {
        !self.has_violations() && !self.parts.iter().any(|part| matches!(part.state, PartState::Failed(_)))
    }

    /// Whether there is an error or pending work.
    pub fn has_violations(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity != Severity::Note)
    }
}

/// A stretch of an image that has a format of its own. The engine only finds it; whoever knows other specs looks inside.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Part {
    /// What a person chooses it by.
    pub number: i64,
    /// What the spec calls it, such as "partition 2".
    pub name: Message,
    /// Where the spec says that it lies, which may be outside the image.
    pub bytes: Range<u64>,
    /// The spec that recognised it.
    pub spec: Option<String>,
    /// Which of the report's findings are about its contents.
    pub findings: Range<usize>,
    /// What came of it.
    pub state: PartState,
}

/// What came of a part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PartState {
    /// No check was tried, for this reason.
    Skipped(Message),
    /// A spec recognised it but could give no verdict, for this reason.
    Failed(Message),
    /// It has nothing but notes.
    Clean,
    /// It has violations. In a plan, they are repaired.
    Damaged,
    /// It has violations, and no repair was found.
    NotRepairable,
    /// It has violations, and its repair was left out because that discards data.
    NeedsConsent,
}

impl PartState {
    /// The reason, if there is no verdict on the part.
    pub fn why_not_checked(&self) -> Option<&Message> {
        if let Self::Skipped(reason) | Self::Failed(reason) = self { Some(reason) } else { None }
    }
}

impl Default for PartState {
    fn default() -> Self {
        Self::Skipped("nothing has looked inside it".to_owned().into())
    }
}

/// The violations of one constraint.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The constraint's name. Rules that read something undefined are all called `readable`.
    pub constraint: String,
    /// The file and line where the spec states it.
    pub source: (String, usize),
    /// How much it matters.
    pub severity: Severity,
    /// Whether it is about a value that the rest of the image dictates, such as a count, and is no checksum.
    /// Other damage is then the likely cause.
    pub is_derived: bool,
    /// How many rows violate it.
    pub count: usize,
    /// The first of them, up to [`Options::detail`](crate::Options::detail), in ascending order of binding.
    pub violations: Vec<Violation>,
}

/// One row that violates a constraint.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// What is wrong, in the spec's words.
    pub message: Message,
    /// The quantified variables and their values. A row that is unreadable has only those bound by then.
    pub binding: Vec<(String, i64)>,
    /// The bytes most likely to be at fault, if the constraint reads any.
    pub location: Option<Location>,
    /// An earlier violation that this one probably follows from: its finding, and its index there.
    pub cause: Option<(usize, usize)>,
}

/// Some bytes of the image, and what the spec calls them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The field, such as `Block.next`.
    pub field: String,
    /// The bytes that hold it.
    pub bytes: Range<u64>,
}

/// Words that may hold names from the image, and so any bytes.
///
/// `Display` is safe for a terminal: it escapes control characters, characters that reorder text,
/// backslashes, and bytes that are not UTF-8.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Message(pub Vec<u8>);

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self(text.into_bytes())
    }
}

impl fmt::Display for Message {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for chunk in self.0.utf8_chunks() {
            for letter in chunk.valid().chars() {
                match letter {
                    '\\' => out.write_str("\\\\")?,
                    '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' => {
                        write!(out, "{}", letter.escape_unicode())?;
                    }
                    _ if letter.is_ascii_control() => write!(out, "{}", (letter as u8).escape_ascii())?,
                    _ if letter.is_control() => write!(out, "{}", letter.escape_default())?,
                    _ => out.write_char(letter)?,
                }
            }
            write!(out, "{}", chunk.invalid().escape_ascii())?;
        }
        Ok(())
    }
}
