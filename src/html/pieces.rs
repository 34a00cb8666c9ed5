//! The small pieces that the sections of a page share.

use std::fmt::Display;
use std::ops::Range;

use indicatif::HumanCount;
use maud::{Markup, html};
use repair_analysis::exhibit::{Excerpt, Exhibit};
use repair_api::{Location, Severity};

use crate::text::escape;

/// A damaged image can make a name of any length.
const MOST_LETTERS: usize = 600;

/// Text that is already safe for a terminal. Letters that run from right to left cannot reorder what is around it.
pub fn words(text: impl Display) -> Markup {
    let text = text.to_string();
    let end = text.char_indices().nth(MOST_LETTERS).map(|(end, _)| end);
    html! { bdi dir="ltr" { (text[..end.unwrap_or(text.len())]) @if end.is_some() { "…" } } }
}

/// One of the program's own sentences, in which backticks mark a command.
pub fn prose(text: &str) -> Markup {
    html! { @for (index, piece) in text.split('`').enumerate() {
        @if index % 2 == 1 { code { (piece) } } @else { (piece) }
    } }
}

pub fn number(value: impl TryInto<u64>) -> String {
    HumanCount(value.try_into().unwrap_or(u64::MAX)).to_string()
}

/// Such as "0x18–0x1B".
pub fn span(bytes: &Range<u64>) -> String {
    match bytes.end.saturating_sub(bytes.start) {
        0 | 1 => format!("0x{:X}", bytes.start),
        _ => format!("0x{:X}–0x{:X}", bytes.start, bytes.end - 1),
    }
}

/// Its word, which is also its class.
pub fn severity(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Pending => "pending",
        Severity::Note => "note",
    }
}

/// The line that stands for those of `count` things that are not shown, if any.
pub fn more(count: usize, shown: usize, what: &str) -> Markup {
    html! { @if count > shown { p.more { "… and " (number(count - shown)) " more" (what) } } }
}

/// A field and its bytes as they were found.
pub fn found(location: &Location, exhibit: Option<&Exhibit>) -> Markup {
    field(location, exhibit, |excerpt| row("found", &excerpt.before, &excerpt.before))
}

/// A field and its bytes on both sides of the repair.
pub fn changed(location: &Location, exhibit: Option<&Exhibit>) -> Markup {
    field(
        location,
        exhibit,
        |Excerpt { before, after, .. }| html! { (row("before", before, after)) (row("after", after, before)) },
    )
}

fn field(Location { field, bytes }: &Location, exhibit: Option<&Exhibit>, rows: impl Fn(&Excerpt) -> Markup) -> Markup {
    let excerpt = exhibit.and_then(|exhibit| exhibit.excerpts.get(bytes));
    let shown = excerpt.map(|it| it.start..it.start + it.before.len().max(it.after.len()) as u64);
    html! { .field {
        .place {
            @if field.is_empty() { i { "no named field" } } @else { code { (words(escape(field))) } }
            " " span { (span(bytes)) @if let Some(shown) = shown.filter(|shown| shown != bytes) { ", showing " (span(&shown)) } }
        }
        @if let Some(excerpt) = excerpt { .rows { (rows(excerpt)) } }
    } }
}

/// Bytes that differ from those of the `other` side are marked.
fn row(side: &str, bytes: &[u8], other: &[u8]) -> Markup {
    let letter = |&byte: &u8| if byte.is_ascii_graphic() || byte == b' ' { char::from(byte) } else { '·' };
    html! { .row.(side) {
        span.side { (side) }
        span.hex { @for index in 0..bytes.len().max(other.len()) {
            @let digits = bytes.get(index).map_or("--".into(), |byte| format!("{byte:02x}"));
            @if bytes.get(index) == other.get(index) { (digits) } @else { mark { (digits) } }
            " "
        } }
        span.letters { (String::from_iter(bytes.iter().map(letter))) }
    } }
}
