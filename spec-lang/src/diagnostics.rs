//! Errors: collected by span while compiling, then located and rendered for a person.

use std::fmt;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::limits::MAX_ERRORS;
use crate::typed::{FileId, SourceFile, Span, Table};

/// Why a spec does not compile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostics {
    /// At least one error, in order of file and position.
    pub errors: Vec<Diagnostic>,
}

/// One error. Its strings hold no control characters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// The file's name.
    pub file: String,
    /// The line, counted from 1.
    pub line: usize,
    /// The column in characters, counted from 1.
    pub column: usize,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
    source_line: String,
    underlined: std::ops::Range<usize>,
}

impl Diagnostics {
    /// The errors with their source lines underlined, with or without terminal colours.
    pub fn render(&self, colour: bool) -> String {
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        let rendered: Vec<String> = self.errors.iter().map(|error| error.render(&renderer)).collect();
        rendered.join("\n\n")
    }
}

impl Diagnostic {
    fn render(&self, renderer: &Renderer) -> String {
        let snippet = Snippet::source(&self.source_line)
            .path(&self.file)
            .line_start(self.line)
            .annotation(AnnotationKind::Primary.span(self.underlined.clone()));
        let help = self.help.iter().map(|help| Level::HELP.message(help));
        renderer.render(&[Level::ERROR.primary_title(&self.message).element(snippet).elements(help)])
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.render(false))
    }
}

impl std::error::Error for Diagnostics {}

#[derive(Debug, PartialEq, Eq)]
struct Problem {
    span: Span,
    message: String,
    help: Option<String>,
    fatal: bool,
}

/// Why a declaration was given up: a new problem, or one that has been reported already.
#[derive(Debug)]
pub(crate) struct Failure(Option<Box<Problem>>);

pub(crate) type Fallible<T> = Result<T, Failure>;

impl Failure {
    pub const REPORTED: Self = Self(None);

    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self(Some(Box::new(Problem { span, message: message.into(), help: None, fatal: false })))
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        self.edit(|problem| problem.help = Some(help.into()))
    }

    /// Ends the run: whatever came next would only hit the same limit.
    pub fn fatal(self) -> Self {
        self.edit(|problem| problem.fatal = true)
    }

    /// Adds "did you mean", if a candidate is close to `word`.
    pub fn suggest<'a>(self, word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        let (lower, reach) = (word.to_lowercase(), (word.len() / 3).max(1));
        let closest = candidates
            .into_iter()
            .filter(|&other| other != word && other.len().abs_diff(word.len()) <= reach)
            .map(|other| (strsim::osa_distance(&lower, &other.to_lowercase()), other))
            .filter(|&(distance, _)| distance <= reach && distance < word.len())
            .min_by_key(|&(distance, _)| distance);
        match closest {
            Some((_, other)) => self.help(format!("did you mean `{other}`?")),
            None => self,
        }
    }

    fn edit(mut self, edit: impl FnOnce(&mut Problem)) -> Self {
        self.0.as_deref_mut().map(edit);
        self
    }
}

/// The problems found so far.
#[derive(Default)]
pub(crate) struct Problems {
    found: Vec<Problem>,
    stopped: bool,
}

impl Problems {
    pub fn report(&mut self, failure: Failure) {
        let Some(problem) = failure.0 else { return };
        if !self.stopped && !self.found.contains(&problem) {
            self.stopped = problem.fatal || self.found.len() + 1 == MAX_ERRORS;
            self.found.push(*problem);
        }
    }

    /// Reports a failure, or gives the value.
    pub fn check<T>(&mut self, result: Fallible<T>) -> Option<T> {
        result.map_err(|failure| self.report(failure)).ok()
    }

    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped
    }

    pub fn locate(mut self, files: &Table<FileId, SourceFile>) -> Diagnostics {
        self.found.sort_by_key(|problem| (problem.span.file, problem.span.start));
        Diagnostics { errors: self.found.iter().map(|problem| problem.locate(&files[problem.span.file])).collect() }
    }
}

impl Problem {
    fn locate(&self, file: &SourceFile) -> Diagnostic {
        let (before, rest) = file.text.split_at(self.span.start as usize);
        let rest = rest.split('\n').next().unwrap_or_default();
        let (inside, after) = rest.split_at(rest.len().min((self.span.end - self.span.start) as usize));
        let [left, inside, after] = [before.rsplit('\n').next().unwrap_or_default(), inside, after].map(printable);
        Diagnostic {
            file: printable(&file.name),
            line: 1 + before.matches('\n').count(),
            column: 1 + left.chars().count(),
            message: printable(&self.message),
            help: self.help.as_deref().map(printable),
            underlined: left.len()..left.len() + inside.len(),
            source_line: left + &inside + &after,
        }
    }
}

/// Whether a terminal would obey this character instead of showing it.
pub(crate) fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Replaces one character by one, so that columns stay as they are.
pub(crate) fn printable(text: &str) -> String {
    let replace = |character| match character {
        '\t' => ' ',
        _ if is_unprintable(character) => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    text.chars().map(replace).collect()
}

/// `text` on one line, and short enough for a message.
pub(crate) fn excerpt(text: &str) -> String {
    const LONGEST: usize = 100;
    let mut characters = text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let start: String = characters.by_ref().take(LONGEST).collect();
    printable(&start) + if characters.next().is_some() { "..." } else { "" }
}

/// "1 column", "2 columns".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// "a -> b -> a", with the middle of a long cycle left out.
pub(crate) fn cycle(mut names: Vec<&str>) -> String {
    if names.len() > 12 {
        names.splice(6..names.len() - 5, ["..."]);
    }
    format!("the cycle is {}", names.join(" -> "))
}
