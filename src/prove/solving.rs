//! Runs the prover, and puts its claims into words.

use std::io;
use std::path::PathBuf;

use repair_analysis::prove::{Limits, Proof, Verdict, prove};
use repair_api::{Error, Spec, StoreError};

use super::Request;
use crate::outcome::{Outcome, Status};
use crate::run::{Run, write_new};
use crate::terminal::has_colour;
use crate::text::page::{Page, counted};
use crate::text::{escape, quoted};

impl Run<'_> {
    pub fn prove(&mut self, request: &Request) -> Result<Status, Error> {
        let spec = Spec::find(&request.spec)?;
        request.output.as_deref().map(StoreError::if_exists).transpose()?;
        self.outcome.spec = Some(spec.name().into());
        let limits = Limits { size: request.size.map(usize::from), rows: request.rows, effort: request.effort };
        let proof =
            self.outcome.proof.insert(self.terminal.reading("proving", || prove(&spec, limits, &self.options))?);
        if !self.arguments.json {
            self.terminal.print(|out| show(Page::new(out, has_colour(&io::stdout()), self.arguments.verbose), proof));
        }
        if let Some(image) = &proof.unrepairable {
            let numbered = (2..).map(|number| format!("unrepairable.{number}.img"));
            let mut unused = ["unrepairable.img".to_owned()].into_iter().chain(numbered).map(PathBuf::from);
            let path =
                request.output.clone().or_else(|| unused.find(|it| it.symlink_metadata().is_err())).unwrap_or_default();
            write_new(&path, image)?;
            self.outcome.copy = Some(path);
        }
        Ok(match proof.verdict() {
            Verdict::Proved => Status::Proved,
            Verdict::Refuted => Status::Refuted,
            Verdict::Undecided => Status::Undecided,
        })
    }
}

fn show(mut page: Page, proof: &Proof) -> io::Result<()> {
    for claims in proof.claims.chunk_by(|a, b| a.verdict == b.verdict) {
        page.heading(&format!("{:?}", claims[0].verdict))?;
        for claim in claims {
            page.line(escape(&claim.message), None)?;
            claim.lines.iter().try_for_each(|quote| page.line(format_args!("  {}", quoted(quote)), None))?;
        }
    }
    if page.verbose {
        crate::lint::dependences(&mut page, "Which repair can violate which constraint", &proof.dependences)?;
        crate::lint::dependences(&mut page, "Pruned", &proof.pruned)?;
    }
    page.finish()
}

/// Such as "proved, for every image."
pub fn verdict(outcome: &Outcome) -> Option<String> {
    let proof = outcome.proof.as_ref()?;
    let (size, rows) = (counted(proof.bound.size, "byte"), counted(proof.bound.rows as usize, "turn"));
    let bound = format!("images of {size} whose loops take at most {rows}");
    Some(match (proof.verdict(), &outcome.copy) {
        (Verdict::Refuted, Some(path)) => format!("refuted. `repair fix` fails on {}.", escape(path)),
        (Verdict::Refuted, None) => "refuted.".to_owned(),
        (Verdict::Undecided, _) => format!("undecided, for {bound}."),
        (Verdict::Proved, _) if proof.is_complete => format!("proved, for every image of {size}."),
        (Verdict::Proved, _) => format!("proved, for {bound}."),
    })
}
