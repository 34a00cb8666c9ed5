//! The layout that reports and plans share: headings, tags and folding.

use std::fmt::Display;
use std::io::{self, Write};
use std::ops::Range;

use clap::builder::styling::Style;
use repair_api::Location;

use super::escape;

const MOST_LETTERS: usize = 600;

pub struct Page<'a> {
    out: &'a mut dyn Write,
    colour: bool,
    pub verbose: bool,
    has_section: bool,
    has_fold: bool,
}

/// Such as "1 error" or "2 errors".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A constraint, and where its bytes are: "name, Block.next at 0x18-0x1B".
pub(super) fn tag(constraint: &str, location: Option<&Location>) -> String {
    let constraint = escape(constraint);
    location.map_or(constraint.to_string(), |location| format!("{constraint}, {}", address(location)))
}

/// Such as "Block.next at 0x18-0x1B".
pub(super) fn address(Location { field, bytes }: &Location) -> String {
    match bytes.end.saturating_sub(bytes.start) {
        0 | 1 => format!("{} at 0x{:X}", escape(field), bytes.start),
        _ => format!("{} at 0x{:X}-0x{:X}", escape(field), bytes.start, bytes.end - 1),
    }
}

/// A damaged image can make a message of any length. Both ends stay, since a path ends with the file's name.
pub fn clipped(text: impl Display) -> String {
    let text = text.to_string();
    let starts = Vec::from_iter(text.char_indices().map(|(at, _)| at));
    match starts.len().checked_sub(MOST_LETTERS) {
        None | Some(0) => text,
        Some(over) => format!("{}[...]{}", &text[..starts[MOST_LETTERS / 2]], &text[starts[MOST_LETTERS / 2 + over]..]),
    }
}

/// Such as "Block.next at bytes 24-27".
pub fn place(field: &str, bytes: &Range<u64>) -> String {
    match bytes.end.saturating_sub(bytes.start) {
        0 | 1 => format!("{} at byte {}", escape(field), bytes.start),
        _ => format!("{} at bytes {}-{}", escape(field), bytes.start, bytes.end - 1),
    }
}

impl<'a> Page<'a> {
    pub fn new(out: &'a mut dyn Write, colour: bool, verbose: bool) -> Self {
        Self { out, colour, verbose, has_section: false, has_fold: false }
    }

    /// How many to show of `count` things that are alike. Folding never hides only one.
    pub fn shown(&self, count: usize, usual: usize) -> usize {
        if self.verbose || count <= usual + 1 { count } else { usual }
    }

    pub fn paint(&self, style: Style, text: impl Display) -> String {
        if self.colour { format!("{style}{text}{style:#}") } else { text.to_string() }
    }

    pub fn heading(&mut self, text: &str) -> io::Result<()> {
        let gap = if std::mem::replace(&mut self.has_section, true) { "\n" } else { "" };
        writeln!(self.out, "{gap}{}", self.paint(Style::new().bold(), format_args!("{text}:")))
    }

    /// One item, with an optional tag after it.
    pub fn line(&mut self, text: impl Display, tag: Option<String>) -> io::Result<()> {
        let tag = tag.map(|tag| self.paint(Style::new().dimmed(), format_args!(" [{tag}]")));
        writeln!(self.out, "  {text}{}", tag.unwrap_or_default())
    }

    /// A [`Page::line`] with words from an image.
    pub fn item(&mut self, text: impl Display, tag: Option<String>) -> io::Result<()> {
        self.line(clipped(text), tag)
    }

    /// A line that stands by itself, after the sections.
    pub fn sum_up(&mut self, text: &str) -> io::Result<()> {
        let gap = if std::mem::take(&mut self.has_section) { "\n" } else { "" };
        let hint =
            if std::mem::take(&mut self.has_fold) && !self.verbose { "Add --verbose to list them all.\n" } else { "" };
        writeln!(self.out, "{gap}{hint}{}", self.paint(Style::new().bold(), text))
    }

    /// The line that stands for those of `count` things that were not shown, if any.
    pub fn fold(&mut self, lead: &str, count: usize, shown: usize, tag: Option<String>) -> io::Result<()> {
        self.has_fold |= count > shown;
        match count.saturating_sub(shown) {
            0 => Ok(()),
            hidden if shown == 0 => self.line(format_args!("{lead}{hidden} of this kind"), tag),
            hidden => self.line(format_args!("{lead}... and {hidden} more of this kind"), tag),
        }
    }

    /// Where no line follows.
    pub fn finish_without_verdict(self) -> io::Result<()> {
        Self { has_section: false, ..self }.finish()
    }

    pub fn finish(self) -> io::Result<()> {
        if self.has_fold && !self.verbose {
            writeln!(self.out, "\nAdd --verbose to list them all.")
        } else if self.has_section {
            writeln!(self.out)
        } else {
            Ok(())
        }
    }
}
