//! The image as it was before planning: what pools and grades are measured against.

use std::cell::OnceCell;

use super::Holdings;
use crate::Error;
use crate::model::Model;
use crate::query::Evaluator;

pub struct Original<'m> {
    pub evaluator: Evaluator<'m>,
    holdings: OnceCell<Holdings>,
}

impl<'m> Original<'m> {
    pub fn new(model: &'m Model<'m>) -> Self {
        Self { evaluator: Evaluator::new(model), holdings: OnceCell::new() }
    }

    /// These holdings and a later model's, taken side by side.
    pub fn holdings_and(&self, later: &Model) -> Result<(&Holdings, Holdings), Error> {
        let model = self.evaluator.plain().model();
        if !model.parallel || self.holdings.get().is_some() {
            return Ok((self.holdings()?, Holdings::of(later)?));
        }
        let (own, later) = rayon::join(|| Holdings::of(model), || Holdings::of(later));
        own.and_then(|own| Ok((self.holdings.get_or_init(|| own), later?)))
    }

    pub fn holdings(&self) -> Result<&Holdings, Error> {
        if let Some(holdings) = self.holdings.get() {
            return Ok(holdings);
        }
        let holdings = Holdings::of(self.evaluator.plain().model())?;
        Ok(self.holdings.get_or_init(|| holdings))
    }
}
