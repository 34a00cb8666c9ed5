//! Checks bytes against a spec and plans repairs. Prints nothing and writes no file.

mod analysis;
mod atlas;
mod cell;
mod check;
mod explain;
mod functions;
mod incremental;
mod inspect;
mod lower;
mod machine;
mod meter;
mod model;
pub mod monitor;
mod options;
mod outcome;
mod planner;
mod probe;
mod timeline;

use repair_store::{Memory, Overlay, Patch};
use spec_lang::Spec;
use spec_lang::typed::ExprId;

use self::analysis::Analysis;
pub use self::atlas::{Atlas, Bits, Instance, Instances, MOST_INSTANCES};
pub use self::check::Identity;
use self::check::{Checked, Purpose};
pub use self::functions::{Argument, Functions, Parameter};
pub use self::incremental::{Effort, Incremental, Touch};
pub use self::inspect::{Derivation, Fact, Ground, Inspector};
use self::model::Model;
pub use self::options::{Control, Options};
pub use self::outcome::*;
use self::planner::{History, Setting};
pub use self::timeline::{Passage, Timeline};

/// Whether the spec's signature matches. [`check`] and [`plan`] ask this too.
pub fn identify(spec: &Spec, memory: &dyn Memory) -> Result<Identity, Error> {
    let identity = check::identity(&mut Model::new(spec, &Analysis::of(spec), memory, &Options::default()))?;
    memory.verify()?;
    Ok(identity)
}

/// Whether a condition that has no free variable and does not read the model is true, whatever format the bytes have.
pub fn holds(spec: &Spec, memory: &dyn Memory, condition: ExprId) -> Result<bool, Error> {
    let holds = check::is_true(&mut Model::new(spec, &Analysis::of(spec), memory, &Options::default()), condition)?;
    memory.verify()?;
    Ok(holds)
}

/// Lays the patches over the bytes, builds the model, and evaluates every constraint.
pub fn check(spec: &Spec, memory: &dyn Memory, options: &Options) -> Result<Report, Error> {
    with_checked(spec, memory, options, |checked, patches| {
        let report = explain::report(checked, patches, options.detail)?;
        monitor::after_check(&options.monitors, checked, &report).map(|()| report)
    })
}

fn with_checked<T>(
    spec: &Spec,
    memory: &dyn Memory,
    options: &Options,
    work: impl FnOnce(&Checked, Vec<Finding>) -> Result<T, Error>,
) -> Result<T, Error> {
    let (analysis, mut patched) = (&Analysis::of(spec), Overlay::new(memory));
    let patches = Setting { spec, analysis, options }.patch(&mut patched, &mut History::default())?;
    let mut model = Model::new(spec, analysis, if patches.findings.is_empty() { memory } else { &patched }, options);
    model.consts = patches.consts;
    let result = work(&check::check_model(model, Purpose::Verdict)?, patches.findings);
    memory.verify()?;
    result
}

/// Works out the writes that make the bytes consistent, and what they cost. It writes nothing itself.
pub fn plan(spec: &Spec, memory: &dyn Memory, options: &Options) -> Result<Plan, Error> {
    planner::plan(Setting { spec, analysis: &Analysis::of(spec), options }, memory)
}

/// Builds the model of an image, which may be damaged, for `work` to ask about.
pub fn inspect<T, E: From<Error>>(
    spec: &Spec,
    memory: &dyn Memory,
    options: &Options,
    work: impl FnOnce(&Inspector) -> Result<T, E>,
) -> Result<T, E> {
    with_checked(spec, memory, options, |checked, _| Ok(work(&Inspector::new(&checked.model))))?
}

/// The constraints whose repairs depend on whether the feature `smt` is on.
pub fn coupled(spec: &Spec) -> Vec<&str> {
    let analysis = Analysis::of(spec);
    let coupled = spec.constraints.iter().filter(|(_, it)| planner::is_coupled((spec, &analysis), it));
    coupled.map(|(_, constraint)| constraint.name.as_str()).collect()
}

/// What a patch does to the assets of an image, the worst first.
pub fn compare(spec: &Spec, memory: &dyn Memory, patch: &Patch, options: &Options) -> Result<Vec<Effect>, Error> {
    let mut patched = Overlay::new(memory);
    patched.apply(patch)?;
    with_checked(spec, memory, options, |before, _| {
        with_checked(spec, &patched, options, |after, _| planner::compare(&before.model, &after.model, patch))
    })
}

/// The values of expressions that have no free variable and do not read the model.
pub fn values(
    spec: &Spec,
    memory: &dyn Memory,
    options: &Options,
    exprs: &[ExprId],
) -> Result<Vec<Option<i64>>, Error> {
    let analysis = Analysis::of(spec);
    let mut model = Model::new(spec, &analysis, memory, options);
    model.define(spec.consts.len())?;
    exprs.iter().map(|&expr| model.constant(expr)).collect()
}

/// The name of a set or relation, and its tuples in ascending order.
pub type Relation = (String, Vec<Vec<i64>>);

/// Every set and relation that the bytes mean.
pub fn model(spec: &Spec, memory: &dyn Memory, options: &Options) -> Result<Vec<Relation>, Error> {
    inspect(spec, memory, options, |model| {
        spec.relations.iter().map(|(id, relation)| Ok((relation.name.clone(), model.tuples(id)?))).collect()
    })
}
