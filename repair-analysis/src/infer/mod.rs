//! Discovers a design from healthy data: the roles that objects play, and the constraints that they keep.

mod design;
mod drafts;
mod page;
mod population;
mod predicates;
mod roles;
mod sample;
mod states;
mod structure;

use std::fmt::Write;

use repair_api::{Memory, Options, Report, Severity, Spec};
use repair_store::trace::TraceError;
use spec_lang::{Declared, Outline};

pub use self::design::{Arrow, Design, Draft, Family, Predicate, Role};
use self::sample::Sampler;
use self::states::for_each_state;
use self::structure::Structure;

const BUILT_IN: [&str; 7] = ["address", "count", "exists", "holds", "int", "len", "size"];
const PREFACE: &str = "\
// Inferred from healthy data. `check` reports a violation of a draft, but no repair is made for it.
// To accept one, delete the word `draft`.";

/// Why nothing was inferred.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Error {
    /// The index of the input that it is about.
    pub input: usize,
    /// What went wrong.
    pub cause: Cause,
}

/// What went wrong with an input.
#[derive(Debug, thiserror::Error)]
pub enum Cause {
    /// It breaks the constraints that the spec has already.
    #[error("it is not healthy, so nothing can be learnt from it")]
    Unhealthy(Report),
    /// It is a trace that cannot be read.
    #[error(transparent)]
    Trace(#[from] TraceError),
    /// The spec declares a function that hides a built-in one.
    #[error("the spec's function `{0}` hides a built-in one that the drafts need; rename it")]
    Hidden(String),
    /// It cannot be checked.
    #[error(transparent)]
    Run(#[from] repair_api::Error),
}

impl From<repair_engine::Error> for Cause {
    fn from(error: repair_engine::Error) -> Self {
        Self::Run(error.into())
    }
}

/// Each input is a healthy image, or a trace.
pub fn infer(spec: &Spec, inputs: &[&dyn Memory], options: &Options) -> Result<Design, Error> {
    let (spec, outline) = (spec.typed(), Outline::of(spec.typed()));
    let hides = |it: &&Declared| matches!(it.kind, "function" | "label") && BUILT_IN.contains(&it.name.as_str());
    if let Some(declared) = outline.declarations.iter().find(hides) {
        return Err(Error { input: 0, cause: Cause::Hidden(declared.name.clone()) });
    }
    let uncompiled = |diagnostics| Error { input: 0, cause: repair_api::Error::Compile(diagnostics).into() };
    let each_state = |visit: &mut dyn FnMut(&dyn Memory, &states::Moment) -> Result<(), Cause>| {
        (0..inputs.len())
            .try_for_each(|input| for_each_state(inputs[input], visit).map_err(|cause| Error { input, cause }))
    };
    let (populations, mut samples) = (population::populations(spec, &outline), Vec::new());
    let sampler = Sampler::new(spec, &populations).map_err(uncompiled)?;
    each_state(&mut |state, moment| {
        let mut report = repair_engine::check(spec, state, options)?;
        report.findings.retain(|finding| finding.severity > Severity::Note);
        if !report.findings.is_empty() {
            return Err(Cause::Unhealthy(report));
        }
        samples.push(sampler.take(state, options, moment)?);
        Ok(())
    })?;
    let structure = Structure::of(&populations, &samples);
    let mut design = roles::design(&structure, &predicates::questions(spec, &structure));
    design.drafts = drafts::drafts(spec, &outline, &structure);

    // The words of a draft might say more than the columns did, so the engine has the last word.
    let drafted = spec_lang::extend(spec, "drafts", &in_words(&design)).map_err(uncompiled)?.into();
    each_state(&mut |state, _| {
        for finding in repair_engine::check(&drafted, state, &Options { detail: 0, ..options.clone() })?.findings {
            design.drafts.retain(|draft| !draft.source.contains(&format!(" {} \"", finding.constraint)));
        }
        Ok(())
    })?;
    design.spec = format!("{}\n\n{}", outline.text.trim_end(), in_words(&design));
    Ok(design)
}

fn in_words(design: &Design) -> String {
    let mut text = format!("{PREFACE}\n");
    for Draft { claim, support, source, .. } in &design.drafts {
        _ = writeln!(text, "\n// Support {support}: {claim}.\n{source}");
    }
    text
}
