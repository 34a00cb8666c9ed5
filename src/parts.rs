//! The parts of an image, such as the partitions of a disk: choosing one, and what is said of each.

use std::path::PathBuf;

use clap::Args;
use repair_api::{Error, Image, Options, Part, PartState, Report};
use serde::Serialize;

use crate::json::Text;
use crate::outcome::{Outcome, Status};
use crate::text::tally_of;

#[derive(Args)]
pub struct Choice {
    /// Only this partition of a whole disk; SPEC is then the partition's
    #[arg(long, value_name = "N", conflicts_with = "offset")]
    pub partition: Option<u32>,
    /// Only what starts at this byte; SPEC is then for that
    #[arg(long, value_name = "BYTES")]
    pub offset: Option<u64>,
    /// A map file of GNU ddrescue: what it does not list as rescued is unknown
    #[arg(long, value_name = "FILE")]
    pub map: Option<PathBuf>,
    /// Turn on an option of the spec, such as free_lost or search
    #[arg(short = 'E', long, value_name = "OPTION", value_delimiter = ',')]
    pub enable: Vec<String>,
}

impl Choice {
    pub fn narrow(&self, image: &mut Image, options: &mut Options) -> Result<(), Error> {
        options.enabled.clone_from(&self.enable);
        image.read_around_faults(self.map.as_deref())?;
        self.partition.map(|number| image.choose_part(number.into(), options)).transpose()?;
        self.offset.map(|offset| image.choose_offset(offset, options)).transpose().map(drop)
    }
}

/// A line for each part, such as "partition 1 (fat): clean."
pub fn lines(outcome: &Outcome) -> Vec<String> {
    let Some(report) = outcome.report() else { return Vec::new() };
    let line = |part: &Part| {
        let state = state(part, report, outcome.is_written());
        let spec = part.spec.as_ref().map(|spec| format!(" ({spec})")).unwrap_or_default();
        format!("{}{spec}: {state}.", part.name)
    };
    report.parts.iter().map(line).collect()
}

/// What came of a part, such as "2 errors; repaired".
pub fn state(part: &Part, report: &Report, is_written: bool) -> String {
    let found = tally_of(&report.findings[part.findings.clone()]);
    match &part.state {
        PartState::Skipped(reason) => format!("not checked: {reason}"),
        PartState::Failed(reason) => format!("could not be checked: {reason}"),
        PartState::Damaged if is_written => format!("{found}; repaired"),
        PartState::Clean | PartState::Damaged => found,
        PartState::NotRepairable => format!("{found}; left as it is, since no repair was found"),
        PartState::NeedsConsent => format!("{found}; left as it is, since its repair discards data"),
    }
}

/// What a verdict must add, such as " 1 of 3 parts was not checked."
pub fn reservation(outcome: &Outcome) -> String {
    let parts = outcome.report().map_or(&[][..], |report| &report.parts);
    match (parts.iter().filter_map(|part| part.state.why_not_checked()).count(), parts.len()) {
        (0, _) => String::new(),
        (_, 1) => " Its one part was not checked.".into(),
        (1, all) => format!(" 1 of {all} parts was not checked."),
        (count, all) => format!(" {count} of {all} parts were not checked."),
    }
}

/// A part that a spec knows but cannot check is a reason for exit 8, as it would be by itself.
pub fn at_best(status: Status, report: &Report) -> Status {
    let has_failed = report.parts.iter().any(|part| matches!(part.state, PartState::Failed(_)));
    if has_failed && matches!(status, Status::Clean | Status::Repaired) { Status::Incomplete } else { status }
}

#[derive(Serialize)]
pub struct Json<'a> {
    number: i64,
    #[serde(flatten)]
    name: Text<'a>,
    start: u64,
    end: u64,
    spec: Option<&'a str>,
    state: &'static str,
    #[serde(flatten)]
    reason: Text<'a>,
}

impl<'a> Json<'a> {
    pub fn new(part: &'a Part) -> Self {
        Self {
            number: part.number,
            name: Text("name", Some(&part.name.0)),
            start: part.bytes.start,
            end: part.bytes.end,
            spec: part.spec.as_deref(),
            state: match part.state {
                PartState::Skipped(_) => "not_checked",
                PartState::Failed(_) => "failed",
                PartState::Clean => "clean",
                PartState::Damaged => "damaged",
                PartState::NotRepairable => "not_repairable",
                PartState::NeedsConsent => "needs_consent",
            },
            reason: Text("reason", part.state.why_not_checked().map(|reason| &reason.0[..])),
        }
    }
}
