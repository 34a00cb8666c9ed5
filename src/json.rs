//! An outcome as one JSON document. `docs/command-line.md` describes it.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};

use repair_api as api;
use repair_api::{End, Severity};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::arguments::{Arguments, Command};
use crate::brief::{fate_name, has_changes};
use crate::failure::Failure;
use crate::outcome::{self, Outcome, StateFound, Status};
use crate::text::{confidence_name, grade_name};
use crate::{explanations, stress};

/// Goes up when a key is removed or changes its meaning.
const VERSION: u32 = 1;

pub fn write(out: &mut dyn Write, arguments: Option<&Arguments>, outcome: &Outcome) -> io::Result<()> {
    let command = arguments.map(|arguments| &arguments.command);
    serde_json::to_writer_pretty(&mut *out, &document(command, command.and_then(Command::image), outcome))?;
    writeln!(out)
}

fn document<'a>(command: Option<&Command>, image: Option<&'a Path>, outcome: &'a Outcome) -> Document<'a> {
    let of_image = |(image, outcome): &'a (PathBuf, Outcome)| document(command, Some(image), outcome);
    Document {
        version: VERSION,
        command: command.map(|command| command.name()),
        image: Text::path("image", image.filter(|_| outcome.several.is_none())),
        spec: outcome.spec.as_deref(),
        status: outcome.status,
        exit_code: outcome.status.code(),
        totals: Totals::new(outcome),
        images: outcome.several.as_ref().map(|several| several.images.iter().map(of_image).collect()),
        report: outcome.report().map(Report::new).unwrap_or_default(),
        parts: outcome.report().iter().flat_map(|report| &report.parts).map(crate::parts::Json::new).collect(),
        plan: outcome.plan.as_deref().map(Plan::new),
        resumed: outcome.resumed.as_ref().map(Written::new),
        written: outcome.written.as_ref().map(Written::new),
        copy: Text::path("copy", outcome.copy.as_deref()),
        unreadable: &outcome.unreadable,
        extract: outcome.extracted.as_ref().map(crate::extract::Json::new),
        error: outcome.failure.as_ref(),
        failures: outcome.incidents.as_ref().map(|incidents| incidents.iter().map(Incident::new).collect()),
        stress: outcome.stressed.as_ref().map(stress::Json::new),
        test: outcome.tested.as_ref().map(crate::test::Json::new),
        model: outcome.answers.as_ref().map(crate::model::Json::new),
        lint: outcome.linted.as_ref(),
        #[cfg(feature = "smt")]
        proof: outcome.proof.as_ref(),
        design: outcome.design.as_ref(),
        coverage: outcome.coverage.as_ref(),
        watch: outcome.watched.as_ref(),
        exploration: outcome.explored.as_ref(),
        specs: outcome.specs.as_deref(),
        text: outcome.text.as_deref(),
    }
}

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    command: Option<&'static str>,
    #[serde(flatten)]
    image: Text<'a>,
    spec: Option<&'a str>,
    status: Status,
    exit_code: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    totals: Option<Totals>,
    #[serde(skip_serializing_if = "Option::is_none")]
    images: Option<Vec<Document<'a>>>,
    #[serde(flatten)]
    report: Report<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    parts: Vec<crate::parts::Json<'a>>,
    plan: Option<Plan<'a>>,
    resumed: Option<Written<'a>>,
    written: Option<Written<'a>>,
    #[serde(flatten)]
    copy: Text<'a>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    unreadable: &'a [std::ops::Range<u64>],
    #[serde(skip_serializing_if = "Option::is_none")]
    extract: Option<crate::extract::Json<'a>>,
    error: Option<&'a Failure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failures: Option<Vec<Incident<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stress: Option<stress::Json<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    test: Option<crate::test::Json<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<crate::model::Json<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lint: Option<&'a repair_analysis::lint::Lint>,
    #[cfg(feature = "smt")]
    #[serde(skip_serializing_if = "Option::is_none")]
    proof: Option<&'a repair_analysis::prove::Proof>,
    #[serde(skip_serializing_if = "Option::is_none")]
    design: Option<&'a repair_analysis::infer::Design>,
    #[serde(skip_serializing_if = "Option::is_none")]
    coverage: Option<&'a crate::coverage::Covered>,
    #[serde(skip_serializing_if = "Option::is_none")]
    watch: Option<&'a crate::watch::Watched>,
    #[serde(skip_serializing_if = "Option::is_none")]
    exploration: Option<&'a crate::explore::Explored>,
    #[serde(skip_serializing_if = "Option::is_none")]
    specs: Option<&'a [crate::specs::Entry]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Totals {
    Image {
        errors: usize,
        pending: usize,
        notes: usize,
        changes: Option<usize>,
        files: Option<BTreeMap<&'static str, Amount>>,
    },
    Several(crate::several::Totals),
}

#[derive(Serialize)]
struct Amount {
    files: usize,
    bytes: u64,
}

impl Totals {
    fn new(outcome: &Outcome) -> Option<Self> {
        if let Some(several) = &outcome.several {
            return Some(Self::Several(several.totals));
        }
        let (findings, plan) = (&outcome.report()?.findings, outcome.plan.as_deref());
        let [errors, pending, notes] = [Severity::Error, Severity::Pending, Severity::Note]
            .map(|severity| findings.iter().filter(|it| it.severity == severity).map(|it| it.count).sum());
        let files = plan.and_then(|plan| plan.files.as_ref()).map(|census| {
            let amount = |api::Amount { files, bytes }| Amount { files, bytes };
            api::FileFate::ALL.map(|fate| (fate_name(fate), amount(census.amount(fate)))).into()
        });
        let changes = plan.map(|plan| if has_changes(plan) { plan.changes.len() } else { 0 });
        Some(Self::Image { errors, pending, notes, changes, files })
    }
}

#[derive(Serialize)]
struct Incident<'a> {
    exit_code: Option<i32>,
    signal: Option<i32>,
    state: Option<StateFound>,
    plan: Option<Plan<'a>>,
    written: Option<Written<'a>>,
}

impl<'a> Incident<'a> {
    fn new(incident: &'a outcome::Incident) -> Self {
        Self {
            exit_code: incident.ending.0.code(),
            signal: incident.ending.0.signal(),
            state: incident.state,
            plan: incident.plan.as_deref().map(Plan::new),
            written: incident.written.as_ref().map(Written::new),
        }
    }
}

/// A [`Text`] under the key `message`, with bytes of its own.
pub struct Words(pub api::Message);

impl Serialize for Words {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Text("message", Some(&self.0.0)).serialize(serializer)
    }
}

/// Any bytes under a key. If they are not UTF-8, `KEY_hex` holds them exactly.
pub struct Text<'a>(pub &'static str, pub Option<&'a [u8]>);

impl<'a> Text<'a> {
    pub fn path(key: &'static str, path: Option<&'a Path>) -> Self {
        Self(key, path.map(|path| path.as_os_str().as_bytes()))
    }

    fn message(key: &'static str, message: &'a api::Message) -> Self {
        Self(key, Some(&message.0))
    }
}

impl Serialize for Text<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry(self.0, &self.1.map(String::from_utf8_lossy))?;
        if let Some(bytes) = self.1.filter(|bytes| str::from_utf8(bytes).is_err()) {
            map.serialize_entry(&format!("{}_hex", self.0), &hex(bytes))?;
        }
        map.end()
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn messages(list: &[api::Message]) -> Vec<Text<'_>> {
    list.iter().map(|message| Text::message("message", message)).collect()
}

#[derive(Default, Serialize)]
struct Report<'a> {
    violations: Vec<Violation<'a>>,
    notes: Vec<Violation<'a>>,
    counts: Vec<Count<'a>>,
    unchecked: Vec<Text<'a>>,
    advice: Vec<Text<'a>>,
}

#[derive(Serialize)]
struct Violation<'a> {
    constraint: &'a str,
    #[serde(flatten)]
    message: Text<'a>,
    severity: &'static str,
    binding: BTreeMap<&'a str, i64>,
    location: Option<Location<'a>>,
    /// An index into `violations`.
    cause: Option<usize>,
}

#[derive(Serialize)]
pub struct Location<'a> {
    field: &'a str,
    start: u64,
    end: u64,
}

#[derive(Serialize)]
struct Count<'a> {
    constraint: &'a str,
    severity: &'static str,
    file: &'a str,
    line: usize,
    count: usize,
    listed: usize,
}

impl<'a> Report<'a> {
    fn new(report: &'a api::Report) -> Self {
        let mut json =
            Self { unchecked: messages(&report.unchecked), advice: messages(&report.advice), ..Self::default() };
        // Where each finding starts in `violations`; nowhere for a note.
        let mut starts: Vec<Option<usize>> = Vec::new();
        for finding in &report.findings {
            let (severity, list, is_violation) = match finding.severity {
                Severity::Error => ("error", &mut json.violations, true),
                Severity::Pending => ("pending", &mut json.violations, true),
                Severity::Note => ("note", &mut json.notes, false),
            };
            starts.push(is_violation.then_some(list.len()));
            let (constraint, (file, line)) = (finding.constraint.as_str(), &finding.source);
            list.extend(finding.violations.iter().map(|violation| Violation {
                constraint,
                message: Text::message("message", &violation.message),
                severity,
                binding: violation.binding.iter().map(|(name, value)| (name.as_str(), *value)).collect(),
                location: violation.location.as_ref().map(Location::new),
                cause: violation.cause.and_then(|(finding, index)| Some((*starts.get(finding)?)? + index)),
            }));
            let (count, listed) = (finding.count, finding.violations.len());
            json.counts.push(Count { constraint, severity, file, line: *line, count, listed });
        }
        json
    }
}

impl<'a> Location<'a> {
    pub fn new(location: &'a api::Location) -> Self {
        Self { field: &location.field, start: location.bytes.start, end: location.bytes.end }
    }
}

#[derive(Serialize)]
struct Plan<'a> {
    end: &'static str,
    grade: &'static str,
    bytes: u64,
    changes: Vec<Change<'a>>,
    effects: Vec<Effect<'a>>,
    more_rescues: usize,
    suspects: Vec<Suspect<'a>>,
    more_suspects: usize,
    shortages: Vec<Shortage<'a>>,
    needs_solver: &'a [String],
    advice: Vec<Text<'a>>,
    remaining: Option<Report<'a>>,
    explanations: Vec<explanations::Json<'a>>,
}

#[derive(Serialize)]
struct Change<'a> {
    constraint: &'a str,
    grade: &'static str,
    #[serde(flatten)]
    problem: Text<'a>,
    #[serde(flatten)]
    action: Text<'a>,
    confidence: &'static str,
    #[serde(flatten)]
    reason: Text<'a>,
    follows: bool,
    writes: Vec<Location<'a>>,
}

#[derive(Serialize)]
struct Effect<'a> {
    grade: &'static str,
    #[serde(flatten)]
    asset: Text<'a>,
    #[serde(flatten)]
    fate: Text<'a>,
}

#[derive(Serialize)]
struct Suspect<'a> {
    #[serde(flatten)]
    asset: Text<'a>,
    #[serde(flatten)]
    guess: Text<'a>,
}

#[derive(Serialize)]
struct Shortage<'a> {
    pool: &'a str,
    missing: usize,
}

impl<'a> Plan<'a> {
    fn new(plan: &'a api::Plan) -> Self {
        let (end, remaining) = match &plan.end {
            End::Consistent => ("consistent", None),
            End::Refused(left) => ("refused", Some(left)),
            End::Stuck(left) => ("stuck", Some(left)),
            End::TooManyRounds(left) => ("too_many_rounds", Some(left)),
        };
        let changes =
            plan.changes.iter().map(|api::Change { constraint, grade, confidence, follows, detail }| Change {
                constraint,
                grade: grade_name(*grade),
                problem: Text("problem", detail.as_ref().map(|detail| &detail.problem.0[..])),
                action: Text("action", detail.as_ref().map(|detail| &detail.action.0[..])),
                confidence: confidence_name(*confidence),
                reason: Text("reason", detail.as_ref().map(|detail| &detail.reason.0[..])),
                follows: *follows,
                writes: detail.iter().flat_map(|detail| &detail.writes).map(Location::new).collect(),
            });
        let effects = plan.effects.iter().map(|effect| Effect {
            grade: grade_name(effect.grade),
            asset: Text::message("asset", &effect.asset),
            fate: Text::message("fate", &effect.fate),
        });
        let suspects = plan.suspects.iter().map(|suspect| Suspect {
            asset: Text::message("asset", &suspect.asset),
            guess: Text::message("guess", &suspect.guess),
        });
        let shortages =
            plan.shortages.iter().map(|api::Shortage { pool, missing }| Shortage { pool, missing: *missing });
        Self {
            end,
            grade: grade_name(plan.grade()),
            bytes: plan.patch.size(),
            changes: changes.collect(),
            effects: effects.collect(),
            more_rescues: plan.more_rescues,
            suspects: suspects.collect(),
            more_suspects: plan.more_suspects,
            shortages: shortages.collect(),
            needs_solver: &plan.needs_solver,
            advice: messages(&plan.advice),
            remaining: remaining.map(Report::new),
            explanations: plan.explanations.iter().map(explanations::Json::new).collect(),
        }
    }
}

#[derive(Serialize)]
struct Written<'a> {
    #[serde(flatten)]
    journal: Text<'a>,
    bytes: u64,
}

impl<'a> Written<'a> {
    fn new(written: &'a api::Written) -> Self {
        Self { journal: Text::path("journal", Some(&written.journal)), bytes: written.bytes }
    }
}
