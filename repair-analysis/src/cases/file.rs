//! Reads a file of cases. `docs/test.md` describes it.

use std::ops::Range;
use std::path::PathBuf;

use serde::Deserialize;
use toml::{Spanned, Value};

use super::{Case, Expect, Step};

/// What is wrong with a file of cases.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct Mistake {
    /// Counted from 1.
    pub line: usize,
    /// It may quote the file.
    pub message: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    image: Option<PathBuf>,
    #[serde(default)]
    case: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: Spanned<String>,
    image: Option<PathBuf>,
    damage: Option<Spanned<Value>>,
    expect: Expect,
    consent: Option<bool>,
    reports: Option<String>,
}

/// The cases of a file, in its order. There is at least one.
pub fn parse(text: &str) -> Result<Vec<Case>, Mistake> {
    let text = text.strip_prefix('\u{FEFF}').unwrap_or(text);
    let breaks = Vec::from_iter(text.match_indices('\n').map(|(at, _)| at));
    let line = |span: Range<usize>| 1 + breaks.partition_point(|&at| at < span.start);
    let mistake = |span, message: &str| Mistake { line: line(span), message: message.trim_end().into() };
    let file: File = toml::from_str(text).map_err(|error| mistake(error.span().unwrap_or(0..0), error.message()))?;
    let mut cases = Vec::<Case>::new();
    for Entry { name, image, damage, expect, consent, reports } in file.case {
        let wrong = |message| Err(mistake(name.span(), message));
        let steps = |value: Spanned<Value>| Step::list(value.get_ref()).map_err(|why| mistake(value.span(), &why));
        let damage = damage.map(steps).transpose()?.unwrap_or_default();
        let Some(image) = image.or_else(|| file.image.clone()) else {
            return wrong("this case has no `image`, and the file has none before its first case");
        };
        if let Some(earlier) = cases.iter().find(|case| case.name == *name.get_ref()) {
            return wrong(&format!("the case on line {} has this name too", earlier.line));
        } else if damage.is_empty() && expect != Expect::Clean {
            return wrong("this case has no `damage`, so it can only expect \"clean\"");
        } else if consent.is_some() && matches!(expect, Expect::Clean | Expect::Refused) {
            return wrong("this case expects no repair, so `consent` means nothing");
        }
        let consent = consent.unwrap_or(expect == Expect::Loss);
        cases.push(Case { line: line(name.span()), name: name.into_inner(), image, expect, damage, consent, reports });
    }
    if cases.is_empty() { Err(mistake(0..0, "there is no `[[case]]`")) } else { Ok(cases) }
}
