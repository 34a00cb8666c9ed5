//! A spec's own lines, for reports.

use serde::Serialize;
use spec_lang::Spec;
use spec_lang::typed::Span;

/// The most characters of a declaration that are quoted.
const LONGEST: usize = 140;

/// A place in a spec, and what stands there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Quote {
    /// The file's name.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    /// From the start of that line to the end of the declaration, as one line, cut short if it is long.
    pub text: String,
}

impl Quote {
    pub(crate) fn of(spec: &Spec, span: Span) -> Self {
        let ((file, line), source) = (spec.locate(span), &spec.files[span.file].text);
        let lines = source[span.start as usize..span.end as usize].lines().count().max(1);
        let code = source.lines().skip(line - 1).take(lines).flat_map(str::split_whitespace).flat_map(|it| [" ", it]);
        let mut letters = code.flat_map(str::chars).skip(1);
        let mut text = String::from_iter(letters.by_ref().take(LONGEST));
        text.extend(letters.next().map(|_| '…'));
        Self { file: file.into(), line, text }
    }
}
