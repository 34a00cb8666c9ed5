//! The verb `infer`: its arguments, and the design in words.

use std::io;
use std::path::PathBuf;

use clap::Args;
use repair_analysis::infer::{Cause, Design, infer};
use repair_api::{Access, Error, Image, Spec, StoreError};

use crate::failure::Failure;
use crate::outcome::{Outcome, Status};
use crate::run::{Run, write_new};
use crate::terminal::has_colour;
use crate::text::escape;
use crate::text::page::{Page, counted};

/// How many roles of one type a folded list shows.
const USUAL: usize = 8;

#[derive(Args)]
pub struct Request {
    /// A .dsl file with a layout, and perhaps rules
    pub spec: PathBuf,
    /// Healthy images, or recorded traces
    #[arg(required = true, value_name = "IMAGE")]
    pub images: Vec<PathBuf>,
    /// Write the spec and the draft constraints to this new file
    #[arg(short, long, value_name = "OUT.dsl")]
    pub output: Option<PathBuf>,
    /// Write a page about the roles to this new file
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
}

impl Run<'_> {
    pub fn infer(&mut self, request: &Request) -> Result<Status, Error> {
        let spec = Spec::draft(&request.spec)?;
        self.outcome.spec = Some(spec.name().into());
        [&request.output, &request.html].into_iter().flatten().try_for_each(|path| StoreError::if_exists(path))?;
        let mut images = Vec::new();
        for path in &request.images {
            self.outcome.culprit = Some(path.clone());
            let image = Image::open(path, Access::Read)?;
            image.memory()?;
            images.push(image);
        }
        let inputs = images.iter().map(Image::memory).collect::<Result<Vec<_>, _>>()?;
        let design = match self.terminal.reading("inferring", || infer(&spec, &inputs, &self.options)) {
            Ok(design) => self.outcome.design.insert(design),
            Err(error) => {
                let path = self.outcome.culprit.insert(request.images[error.input].clone());
                let message = format!("{}: {error}", escape(path));
                let (kind, hint) = match error.cause {
                    Cause::Run(error) => return Err(error),
                    Cause::Unhealthy(report) => {
                        self.outcome.checked = Some(report);
                        ("unhealthy", Some("`repair check` says what is wrong."))
                    }
                    Cause::Hidden(_) => ("spec", None),
                    Cause::Trace(_) => ("trace", None),
                };
                self.outcome.failure = Some(Failure { kind, message, hint, diagnostics: None });
                return Ok(Status::Failed);
            }
        };
        self.outcome.culprit = None;
        request.html.iter().try_for_each(|path| write_new(path, design.page(spec.name()).as_bytes()))?;
        request.output.iter().try_for_each(|path| write_new(path, design.spec.as_bytes()))?;
        self.outcome.copy.clone_from(&request.output);
        if !self.arguments.json {
            self.terminal.print(|out| show(Page::new(out, has_colour(&io::stdout()), self.arguments.verbose), design));
        }
        Ok(Status::Inferred)
    }
}

fn show(mut page: Page, design: &Design) -> io::Result<()> {
    for roles in design.roles.chunk_by(|a, b| a.kind == b.kind) {
        page.heading(&format!("Roles of {}", roles[0].kind))?;
        let is_common = |predicate: &&usize| roles.iter().all(|role| role.predicates.contains(predicate));
        let words = |predicates: Vec<&usize>| {
            let words =
                Vec::from_iter(predicates.into_iter().map(|&it| escape(&design.predicates[it].words).to_string()));
            (!words.is_empty()).then(|| words.join("; "))
        };
        words(roles[0].predicates.iter().filter(is_common).collect())
            .map_or(Ok(()), |it| page.line(format_args!("all: {it}"), None))?;
        let shown = page.shown(roles.len(), USUAL);
        for role in &roles[..shown] {
            let own = words(role.predicates.iter().filter(|it| !is_common(it)).collect());
            page.line(
                format_args!("{}: {}", counted(role.count, "object"), own.as_deref().unwrap_or("nothing else")),
                None,
            )?;
        }
        page.fold("", roles.len(), shown, None)?;
    }
    if !design.drafts.is_empty() {
        page.heading("Drafts")?;
    }
    for draft in &design.drafts {
        page.line(&draft.claim, Some(format!("{}, support {}", draft.name, draft.support)))?;
    }
    page.finish()
}

/// Such as "3 roles and 5 drafts, from 2 states."
pub fn verdict(outcome: &Outcome) -> Option<String> {
    let Design { roles, drafts, states, .. } = outcome.design.as_ref()?;
    let (roles, drafts, states) =
        (counted(roles.len(), "role"), counted(drafts.len(), "draft"), counted(*states, "state"));
    let written =
        outcome.copy.as_ref().map_or("--output writes them.".to_owned(), |path| format!("{} has them.", escape(path)));
    Some(format!("{roles} and {drafts}, from {states}. {written}"))
}
