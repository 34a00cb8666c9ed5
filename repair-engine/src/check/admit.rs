//! Whether a spec may speak about an image at all: its signature and its preconditions.

use spec_lang::typed::{ExprId, Requirement};

use crate::Error;
use crate::analysis::Env;
use crate::model::Model;
use crate::query::{Evaluator, Writer};

/// What a spec makes of an image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Identity {
    /// Its signature matches, or it has none.
    Matches,
    /// It is something that the spec can only name, such as "an NTFS volume".
    Foreign(String),
    /// It is neither.
    Unknown,
}

/// Works out no more constants than it needs: detection asks every spec.
pub fn is_true(model: &mut Model, expr: ExprId) -> Result<bool, Error> {
    if model.consts.len() < model.spec.consts.len() {
        model.define(model.analysis.constants_for(model.spec, expr))?;
    }
    Ok(model.constant(expr)? == Some(1))
}

pub fn identity(model: &mut Model) -> Result<Identity, Error> {
    let Some(format) = &model.spec.format else { return Ok(Identity::Matches) };
    if is_true(model, format.signature)? {
        return Ok(Identity::Matches);
    }
    for foreign in &model.spec.foreign {
        if is_true(model, foreign.signature)? {
            return Ok(Identity::Foreign(foreign.name.clone()));
        }
    }
    let weakly = format.fallback.map_or(Ok(false), |fallback| is_true(model, fallback))?;
    Ok(if weakly { Identity::Matches } else { Identity::Unknown })
}

/// Works out all constants too.
pub fn verify_identity(model: &mut Model) -> Result<(), Error> {
    let spec = model.spec;
    model.define(spec.consts.len())?;
    let wrong = |found: Option<String>| {
        let expected = spec.format.as_ref().map(|format| format.name.clone()).unwrap_or_default();
        let advice = spec.foreign.iter().find(|it| Some(&it.name) == found.as_ref()).and_then(|it| it.advice.clone());
        Err(Error::WrongFormat { expected, found, advice })
    };
    match identity(model)? {
        Identity::Matches => Ok(()),
        Identity::Foreign(name) => wrong(Some(name)),
        Identity::Unknown => wrong(None),
    }
}

pub fn require<'a>(model: &mut Model<'a>, requirements: &'a [Requirement]) -> Result<(), Error> {
    for requirement in requirements {
        if !is_true(model, requirement.holds)? {
            let evaluator = Evaluator::new(model);
            return Err(Error::Precondition(Writer::default().message(
                evaluator.plain(),
                &requirement.message,
                &Env::default(),
            )?));
        }
    }
    Ok(())
}
