//! Whether a spec may speak about an image at all: its signature and its preconditions.

use spec_lang::typed::ExprId;

use crate::Error;
use crate::explain::Writer;
use crate::model::Model;
use crate::probe::{Env, Probe};

/// What a spec makes of an image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Identity {
    /// Its signature matches, or it has none.
    Matches,
    /// It is something that the spec can only name, such as "an exFAT volume".
    Foreign(String),
    /// It is neither.
    Unknown,
}

fn is_true(model: &Model, expr: ExprId) -> Result<bool, Error> {
    Ok(model.constant(expr)? == Some(1))
}

pub fn identity(model: &Model) -> Result<Identity, Error> {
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

pub fn admit(model: &Model) -> Result<(), Error> {
    let wrong = |found| {
        let expected = model.spec.format.as_ref().map(|format| format.name.clone()).unwrap_or_default();
        Err(Error::WrongFormat { expected, found })
    };
    match identity(model)? {
        Identity::Matches => {}
        Identity::Foreign(name) => return wrong(Some(name)),
        Identity::Unknown => return wrong(None),
    }
    for requirement in &model.spec.requirements {
        if !is_true(model, requirement.holds)? {
            let probe = Probe::new(model);
            return Err(Error::Precondition(Writer::default().message(
                probe.plain(),
                &requirement.message,
                &Env::default(),
            )?));
        }
    }
    Ok(())
}
