//! What a check found.

use std::ffi::c_char;
use std::ptr;

use repair_api::{Message, Report, Severity};

use crate::view::{self, Storage};

/// How much a violation matters.
#[repr(C)]
pub enum repair_severity {
    /// Damage.
    REPAIR_ERROR,
    /// Legal, but unfinished.
    REPAIR_PENDING,
    /// Legal, but stale.
    REPAIR_NOTE,
}

/// One place where a constraint does not hold. Its strings are safe for a terminal or a log.
#[repr(C)]
pub struct repair_violation {
    /// The constraint's name.
    pub constraint: *const c_char,
    /// What is wrong, in the spec's words.
    pub message: *const c_char,
    pub severity: repair_severity,
    /// The field most likely to be at fault, such as "Block.next", or NULL.
    pub field: *const c_char,
    /// Where that field starts: an offset in the buffer, file or arena, or an address in a heap.
    pub start: u64,
    /// One past its last byte.
    pub end: u64,
}

/// What a check found.
#[repr(C)]
pub struct repair_report {
    /// Whether there is nothing but notes.
    pub clean: bool,
    /// How many violations there are, described or not.
    pub total: usize,
    /// The first 1,000 of each constraint, causes before consequences.
    pub violations: *const repair_violation,
    pub violation_count: usize,
}

impl repair_report {
    pub fn new(report: &Report, storage: &mut Storage) -> Self {
        let mut violations = Vec::new();
        for finding in &report.findings {
            let constraint = storage.name(&finding.constraint);
            violations.extend(finding.violations.iter().map(|violation| {
                let location = violation.location.as_ref();
                repair_violation {
                    constraint,
                    message: storage.message(&violation.message),
                    severity: match finding.severity {
                        Severity::Error => repair_severity::REPAIR_ERROR,
                        Severity::Pending => repair_severity::REPAIR_PENDING,
                        Severity::Note => repair_severity::REPAIR_NOTE,
                    },
                    field: location.map_or(ptr::null(), |location| storage.name(&location.field)),
                    start: location.map_or(0, |location| location.bytes.start),
                    end: location.map_or(0, |location| location.bytes.end),
                }
            }));
        }
        let reservations = report.unchecked.iter().cloned().chain(report.parts.iter().filter_map(|part| {
            part.state.why_not_checked().map(|why| Message([&part.name.0[..], b": ", &why.0].concat()))
        }));
        let described = violations.len();
        violations.extend(reservations.map(|what| repair_violation {
            constraint: storage.name("unchecked"),
            message: storage.message(&what),
            severity: repair_severity::REPAIR_NOTE,
            field: ptr::null(),
            start: 0,
            end: 0,
        }));
        Self {
            clean: report.is_clean(),
            total: report.findings.iter().map(|finding| finding.count).sum::<usize>() + violations.len() - described,
            violation_count: violations.len(),
            violations: storage.array(violations),
        }
    }

    pub fn owned(report: &Report) -> *mut Self {
        view::new(|storage| Self::new(report, storage))
    }
}

/// Frees a report, unless it is NULL. One that is part of a plan goes with that plan.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_report_free(report: *mut repair_report) {
    // SAFETY: the caller got it from this library.
    unsafe { view::free(report) }
}
