//! Functions that the host supplies for a spec's `extern fn`.

use std::fmt;
use std::sync::Arc;

use spec_lang::Spec;
use spec_lang::typed::Extern;
pub use spec_lang::typed::Parameter;

use crate::Error;

/// One argument of a call to a host's function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument<'a> {
    /// A number, a bool, or the address of a record.
    Number(u64),
    /// A byte string.
    Bytes(&'a [u8]),
}

pub type Body = dyn Fn(&[Argument]) -> u64 + Send + Sync;

/// The host's functions, by name. Each must give the same result whenever it gets the same arguments, and
/// accept any: they come from bytes that may be damaged.
#[derive(Clone, Default)]
pub struct Functions(Vec<(Extern, Arc<Body>)>);

impl Functions {
    /// Supplies a function, in place of any earlier one of its name. `body` gets one argument for each parameter.
    pub fn add(
        &mut self,
        name: &str,
        parameters: &[Parameter],
        body: impl Fn(&[Argument]) -> u64 + Send + Sync + 'static,
    ) {
        self.0.retain(|(known, _)| known.name != name);
        self.0.push((Extern { name: name.into(), parameters: parameters.into() }, Arc::new(body)));
    }

    /// Fails unless every function that the spec declares is here, with the same parameters.
    pub fn cover(&self, spec: &Spec) -> Result<(), Error> {
        spec.externs.iter().try_for_each(|(_, wanted)| self.find(wanted).map(drop))
    }

    pub(crate) fn find(&self, wanted: &Extern) -> Result<&Body, Error> {
        match self.0.iter().find(|(known, _)| known.name == wanted.name) {
            Some((known, body)) if known.parameters == wanted.parameters => Ok(&**body),
            Some(_) => Err(Error::WrongParameters(wanted.name.clone())),
            None => Err(Error::MissingFunction(wanted.name.clone())),
        }
    }
}

impl fmt::Debug for Functions {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_list().entries(self.0.iter().map(|(known, _)| &known.name)).finish()
    }
}
