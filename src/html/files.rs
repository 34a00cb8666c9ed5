//! The user's files: the totals at the top of the page, and the tree that `tree.js` draws.

use std::collections::{BTreeMap, HashMap};

use maud::{Markup, PreEscaped, html};
use repair_api::{Census, FileFate};

use super::pieces::{more, number};
use crate::brief::{fate_name, size_of};
use crate::text::page::clipped;

pub const SCRIPT: &str = include_str!("tree.js");
/// Lets a browser run that script and no other. After changing it: `openssl sha256 -binary src/html/tree.js | base64`.
pub const SCRIPT_HASH: &str = "94f8ar0+rDcKt6aDUJlXfwsUNLQc+WvbV17zvjHl2yY=";
/// Each takes about 30 bytes of the page. Whole files are the first to be left out.
const MOST_FILES: usize = 500_000;

fn meaning(fate: FileFate) -> &'static str {
    match fate {
        FileFate::Whole => "in their place",
        FileFate::Moved => "new place or name",
        FileFate::Suspect => "open to make sure",
        FileFate::Partial => "some data is missing",
        FileFate::Lost => "not there any more",
    }
}

pub fn totals(census: &Census) -> Markup {
    let amounts = FileFate::ALL.map(|fate| (fate, census.amount(fate)));
    html! {
        .bar { @for (fate, amount) in amounts { @if amount.files > 0 {
            span.(fate_name(fate)) style={ "flex-grow:" (amount.files) } {}
        } } }
        ul.totals { @for (fate, amount) in amounts {
            li.(fate_name(fate)).none[amount.files == 0] {
                strong { (number(amount.files)) } " " span.fate { (fate_name(fate)) }
                @if amount.files > 0 { " " small { (size_of(fate, amount)) } " " small { (meaning(fate)) } }
            }
        } }
    }
}

pub fn tree(census: &Census) -> Markup {
    let mut files = Vec::from_iter(&census.listed);
    files.sort_by_key(|file| std::cmp::Reverse(file.fate));
    files.truncate(MOST_FILES);
    let (mut folders, mut notes, mut numbers) =
        (BTreeMap::<String, Vec<_>>::new(), vec![String::new()], HashMap::new());
    for file in &files {
        let note = file.note.as_ref().map_or(0, |note| {
            *numbers.entry(note).or_insert_with(|| {
                notes.push(clipped(note));
                notes.len() - 1
            })
        });
        let path = file.path.to_string();
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", &path));
        folders.entry(folder.into()).or_default().push((clipped(name), file.size, file.fate as u8, note));
    }
    let fates = FileFate::ALL.map(fate_name);
    let data = serde_json::json!({ "fates": fates, "notes": notes, "folders": Vec::from_iter(folders) }).to_string();
    html! {
        .card #browser hidden {
            .filters {
                input #search type="search" placeholder="Find a file or a folder" aria-label="Find a file or a folder";
                @for fate in FileFate::ALL.into_iter().filter(|&fate| census.amount(fate).files > 0) {
                    label.tag.(fate_name(fate)) { input type="checkbox" value=(fate as u8) checked; (fate_name(fate)) }
                }
            }
            ul #tree {}
            footer { p #matches role="status" {} (more(census.listed.len(), files.len(), ", which this page has no room for")) }
        }
        noscript { p.dim { "The tree of all files needs JavaScript. Those that a repair affects are listed below." } }
        // Without a `<`, no name can end the element.
        script #listing type="application/json" { (PreEscaped(data.replace('<', "\\u003c"))) }
        script { (PreEscaped(SCRIPT)) }
    }
}
