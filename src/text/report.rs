//! A report in words: each cause, then what follows from it.

use std::collections::BTreeMap;
use std::io;

use repair_api::{Report, Severity};

use super::page::{Page, tag};

/// How many violations of one constraint a folded report shows.
const USUAL: usize = 4;

/// A violation: its finding, and its index there.
type Place = (usize, usize);

impl Page<'_> {
    pub fn report(&mut self, report: &Report) -> io::Result<()> {
        self.section("Errors", report, Severity::Error)?;
        self.section("Pending work", report, Severity::Pending)?;
        self.section("Notes", report, Severity::Note)
    }

    pub fn section(&mut self, heading: &str, report: &Report, severity: Severity) -> io::Result<()> {
        let findings = report.findings.iter().enumerate().filter(|(_, finding)| finding.severity == severity);
        let shown: Vec<(usize, usize)> = findings
            .map(|(index, finding)| (index, self.shown(finding.count, USUAL).min(finding.violations.len())))
            .collect();
        if shown.is_empty() {
            return Ok(());
        }
        let violation = |(finding, index): Place| &report.findings[finding].violations[index];

        // A consequence goes under the first cause in its chain that is on this page.
        let mut roots = BTreeMap::<Place, Place>::new();
        let mut families = BTreeMap::<Place, Vec<Place>>::new();
        for place in shown.iter().flat_map(|&(finding, count)| (0..count).map(move |index| (finding, index))) {
            let root = violation(place).cause.and_then(|cause| roots.get(&cause).copied()).unwrap_or(place);
            roots.insert(place, root);
            families.entry(root).or_default().push(place);
        }

        self.heading(heading)?;
        for (index, count) in shown {
            for (root, family) in families.range((index, 0)..(index + 1, 0)) {
                for &place in family {
                    let (lead, violation) = (if place == *root { "" } else { "  so: " }, violation(place));
                    let tag = tag(&report.findings[place.0].constraint, violation.location.as_ref());
                    self.line(format_args!("{lead}{}", violation.message), Some(tag))?;
                }
            }
            let finding = &report.findings[index];
            self.fold("", finding.count, count, Some(tag(&finding.constraint, None)))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use repair_api::{Finding, Message, Violation};

    use super::*;

    #[test]
    fn consequences_follow_their_cause_and_the_rest_is_folded() {
        let finding = |name: &str, severity, causes: &[Option<Place>]| {
            let violations = causes.iter().enumerate().map(|(index, &cause)| Violation {
                message: Message(format!("{name} {index}").into()),
                binding: Vec::new(),
                location: None,
                cause,
            });
            let (constraint, source) = (name.to_owned(), (String::new(), 1));
            Finding { constraint, source, severity, count: causes.len(), violations: violations.collect() }
        };
        let findings = vec![
            finding("link", Severity::Error, &[None; 6]),
            finding("size", Severity::Error, &[Some((0, 5)), Some((0, 1))]),
            finding("total", Severity::Note, &[Some((0, 0))]),
            finding("lost", Severity::Error, &[Some((1, 1))]),
            finding("log", Severity::Pending, &[None]),
        ];
        let mut out = Vec::new();
        Page::new(&mut out, false, false).report(&Report { findings, ..Report::default() }).unwrap();
        let expected = "\
Errors:
  link 0 [link]
  link 1 [link]
    so: size 1 [size]
    so: lost 0 [lost]
  link 2 [link]
  link 3 [link]
  ... and 2 more of this kind [link]
  size 0 [size]

Pending work:
  log 0 [log]

Notes:
  total 0 [total]
";
        assert_eq!(String::from_utf8(out).unwrap(), expected);
    }
}
