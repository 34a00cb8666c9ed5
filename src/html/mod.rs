//! `--html`: the outcome of a check or a fix as one page. The templates escape whatever they are given.

mod causes;
mod file;
mod files;
mod findings;
mod map;
mod page;
mod pieces;
mod plan;
mod summary;

use std::path::{Path, PathBuf};

use clap::Args;
use repair_analysis::exhibit::{Exhibit, Scope, Wanted};
use repair_analysis::lint::{Kind, lint};
use repair_api::{Census, Image, Patch, Spec};

use self::causes::causes;
pub use self::file::ReportFile;
use crate::arguments::{Arguments, Command};
use crate::failure::Failure;
use crate::outcome::{Outcome, Status};
use crate::run::Run;
use crate::text::escape;

#[derive(Args)]
pub struct Request {
    /// Also write a report to look at in a browser. Only an earlier report is overwritten
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl Request {
    pub fn is_made(&self) -> bool {
        self.html.is_some()
    }
}

/// What the page needs of the image and its specs, taken before anything is written.
pub struct Evidence {
    exhibit: Exhibit,
    /// For each spec, the fields that none of its constraints reads.
    unconstrained: Vec<(String, Vec<String>)>,
    /// After a check: the files as a fix would leave them.
    files: Option<Census>,
}

/// How much of each kind a page shows, so that its size does not grow with the damage.
#[derive(Clone, Copy)]
struct Limits {
    kinds: usize,
    examples: usize,
    files: usize,
}

impl Limits {
    fn of(arguments: &Arguments) -> Self {
        match arguments.verbose {
            true => Self { kinds: 500, examples: 100, files: 10_000 },
            false => Self { kinds: 60, examples: 5, files: 200 },
        }
    }
}

pub fn path(command: &Command) -> Option<&Path> {
    match command {
        Command::Check(check) => check.report.html.as_deref(),
        Command::Fix(fix) => fix.report.html.as_deref(),
        _ => None,
    }
}

/// Claims the file, and leaves a page in it that stands if the run is killed.
pub fn begin(command: &Command) -> Result<Option<ReportFile>, Failure> {
    let Some(path) = path(command) else { return Ok(None) };
    let mut inputs = Vec::from_iter([Some(command.subject()), command.spec()]);
    if let Command::Fix(fix) = command {
        inputs.extend([fix.output.as_deref(), fix.undo_file.as_deref()]);
    }
    let file = ReportFile::open(path, &Vec::from_iter(inputs.into_iter().flatten()), &page::unfinished(command));
    file.map(Some).map_err(|cause| failure(path, &cause))
}

/// A page that cannot be written fails the run, unless the exit code has a write to own up to.
pub fn finish(mut file: ReportFile, arguments: &Arguments, outcome: &mut Outcome) {
    if let Err(cause) = file.replace(&page::finished(arguments, outcome)) {
        outcome.failure.get_or_insert(failure(&file.path, &cause));
        if !outcome.is_written() && outcome.resumed.is_none() {
            outcome.status = Status::Failed;
        }
    }
}

fn failure(path: &Path, cause: &std::io::Error) -> Failure {
    let message = format!("cannot write the report {}: {cause}", escape(path));
    Failure { kind: "write", message, hint: None, diagnostics: None }
}

impl Run<'_> {
    pub fn gather_evidence(&mut self, image: &Image, spec: &Spec) {
        let wants_page = path(&self.arguments.command).is_some();
        let (true, Some(report), Ok(memory)) = (wants_page, self.outcome.report(), image.memory()) else { return };
        let (limits, plan) = (Limits::of(self.arguments), self.outcome.plan.as_deref());
        let parts = report
            .parts
            .iter()
            .filter_map(|it| Some((Spec::built_in(it.spec.as_ref()?).ok()?, Some(it.bytes.clone()))));
        let scopes: Vec<Scope> = [(spec.clone(), image.chosen())].into_iter().chain(parts).collect();

        let mut unconstrained = Vec::<(String, _)>::new();
        for (spec, _) in &scopes {
            if unconstrained.iter().all(|(name, _)| name != spec.name()) {
                let findings = lint(spec).findings.into_iter().filter(|finding| finding.kind == Kind::Unconstrained);
                unconstrained.push((spec.name().into(), findings.map(|finding| finding.message).collect()));
            }
        }
        let causes = causes(report, limits);
        let examples = causes.iter().take(limits.kinds).flat_map(|cause| &cause.examples);
        let wanted = Wanted {
            faults: examples.filter_map(|example| example.violation.location.as_ref()).collect(),
            writes: plan.map(|plan| plan::shown_writes(plan, limits)).unwrap_or_default(),
        };
        let nothing = Patch::default();
        let patch = plan.map_or(&nothing, |plan| &plan.patch);
        let exhibit =
            self.terminal.reading("naming the bytes", || Exhibit::of(memory, patch, &wanted, &scopes, &self.options));
        self.outcome.evidence = Some(Evidence { exhibit, unconstrained, files: None });
    }

    /// Only a plan knows which files are safe. The verdict stands without one.
    pub fn foresee_files(&mut self, image: &mut Image, spec: &Spec) {
        if let Some(evidence) = self.outcome.evidence.as_mut().filter(|_| spec.has_files()) {
            let plan = || image.plan(spec, &self.options).ok()?.plan().files.clone();
            evidence.files = self.terminal.reading("listing the files", plan);
        }
    }
}
