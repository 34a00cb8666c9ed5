//! Checks bytes against a spec and plans repairs. Prints nothing and writes no file.

mod analysis;
mod cell;
mod check;
mod explain;
mod lower;
mod machine;
mod meter;
mod model;
mod options;
mod outcome;
mod planner;
mod probe;

use repair_store::Memory;
use spec_lang::Spec;

use self::analysis::Analysis;
pub use self::check::Identity;
use self::check::Purpose;
use self::model::Model;
pub use self::options::{Control, Options};
pub use self::outcome::*;

/// Whether the spec's signature matches. [`check`] and [`plan`] ask this too.
pub fn identify(spec: &Spec, memory: &dyn Memory) -> Result<Identity, Error> {
    let identity = check::identity(&mut Model::new(spec, &Analysis::of(spec), memory, &Options::default()))?;
    memory.verify()?;
    Ok(identity)
}

/// Builds the model from the bytes, and evaluates every constraint.
pub fn check(spec: &Spec, memory: &dyn Memory, options: &Options) -> Result<Report, Error> {
    let report =
        explain::report(&check::check(spec, &Analysis::of(spec), memory, options, Purpose::Verdict)?, options.detail)?;
    memory.verify()?;
    Ok(report)
}

/// Works out the writes that make the bytes consistent, and what they cost. It writes nothing itself.
pub fn plan(spec: &Spec, memory: &dyn Memory, options: &Options) -> Result<Plan, Error> {
    planner::plan(spec, memory, options)
}

/// The name of a set or relation, and its tuples in ascending order.
pub type Relation = (String, Vec<Vec<i64>>);

/// Every set and relation that the bytes mean.
pub fn model(spec: &Spec, memory: &dyn Memory, options: &Options) -> Result<Vec<Relation>, Error> {
    let analysis = Analysis::of(spec);
    let model = check::check(spec, &analysis, memory, options, Purpose::Verdict)?.model;
    let relations = spec.relations.iter().map(|(id, relation)| {
        let mut tuples: Vec<_> = model.store(id)?.iter().map(|tuple| tuple.to_vec()).collect();
        tuples.sort();
        Ok((relation.name.clone(), tuples))
    });
    let relations = relations.collect();
    memory.verify()?;
    relations
}
