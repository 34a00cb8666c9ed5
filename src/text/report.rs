//! A report in words. In full, it has each cause, then what follows from it.

use std::collections::BTreeMap;
use std::io;

use repair_api::{Report, Severity};

use super::page::{Page, tag};

/// A violation: its finding, and its index there.
type Place = (usize, usize);

impl Page<'_> {
    pub fn report(&mut self, report: &Report) -> io::Result<()> {
        self.section("Errors", report, Severity::Error)?;
        self.section("Pending work", report, Severity::Pending)?;
        self.section("Notes", report, Severity::Note)
    }

    pub fn section(&mut self, heading: &str, report: &Report, severity: Severity) -> io::Result<()> {
        if !self.verbose {
            return self.short_section(heading, report, severity);
        }
        let findings = report.findings.iter().enumerate().filter(|(_, finding)| finding.severity == severity);
        let shown: Vec<(usize, usize)> = findings.map(|(index, finding)| (index, finding.violations.len())).collect();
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
                    self.item(format_args!("{lead}{}", violation.message), Some(tag))?;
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
    fn consequences_follow_their_cause_or_are_counted() {
        let finding = |name: &str, severity, causes: &[Option<Place>]| {
            let violations = causes.iter().enumerate().map(|(index, &cause)| Violation {
                message: Message(format!("{name} {index}").into()),
                binding: Vec::new(),
                location: None,
                cause,
            });
            let (constraint, source) = (name.to_owned(), (String::new(), 1));
            Finding {
                constraint,
                source,
                severity,
                is_derived: false,
                count: causes.len(),
                violations: violations.collect(),
            }
        };
        let findings = vec![
            finding("link", Severity::Error, &[None; 6]),
            finding("size", Severity::Error, &[Some((0, 5)), Some((0, 1))]),
            finding("total", Severity::Note, &[Some((0, 0))]),
            finding("lost", Severity::Error, &[Some((1, 1))]),
            finding("log", Severity::Pending, &[None]),
        ];
        let report = Report { findings, ..Report::default() };
        let [short, full] = [false, true].map(|verbose| {
            let mut out = Vec::new();
            Page::new(&mut out, false, verbose).report(&report).unwrap();
            String::from_utf8(out).unwrap()
        });
        let expected = "\
Errors:
  link 0
  link 1
  ... and 4 more of this kind
  and 3 more that may follow from the above

Pending work:
  log 0

Notes:
  total 0
";
        assert_eq!(short, expected);
        let family = "  link 1 [link]\n    so: size 1 [size]\n    so: lost 0 [lost]\n  link 2 [link]\n";
        assert!(full.contains(family) && full.ends_with("Notes:\n  total 0 [total]\n"), "{full}");
    }
}
