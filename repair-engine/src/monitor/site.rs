//! The places in a spec that probes stand at.

use std::path::Path;

use spec_lang::Spec;
use spec_lang::typed::Id;

use crate::analysis::{Origin, filled_by};

/// A rule, a constraint or a property, as it is written.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    /// The name of the spec's file.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    /// The name of a constraint, or for the second rule of a set `used`, `used#2`. Edits elsewhere do not change it.
    pub id: String,
    /// Its first line.
    pub text: String,
}

impl Site {
    pub(crate) fn of(spec: &Spec, origin: Origin) -> Self {
        let (span, id) = match origin {
            Origin::Constraint(id) => (spec.constraints[id].span, spec.constraints[id].name.clone()),
            Origin::Rule(id) => {
                let (rule, earlier) = (&spec.rules[id], spec.rules.iter().take(id.index() + 1));
                // A rule that uses a view is written once, and stands here for each alternative.
                let mut spans = Vec::from_iter(earlier.filter(|(_, it)| it.target == rule.target).map(|it| it.1.span));
                spans.dedup();
                (rule.span, format!("{}#{}", spec.relations[filled_by(spec, rule)].name, spans.len()))
            }
        };
        let (file, line) = spec.locate(span);
        let text = spec.files[span.file].text.lines().nth(line - 1).unwrap_or_default().trim().into();
        Self { file: file.into(), line, id, text }
    }

    /// Whether `part` is its id, the set that it fills or is implicitly about, or the end of its file's path.
    pub fn lies_in(&self, part: &str) -> bool {
        self.id.strip_prefix(part).is_some_and(|rest| rest.is_empty() || rest.starts_with(['#', ':']))
            || Path::new(&self.file).ends_with(part)
    }
}
