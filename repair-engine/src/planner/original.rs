//! The image as it was before planning: what pools and grades are measured against.

use std::cell::OnceCell;

use super::census::Holdings;
use crate::Error;
use crate::model::Model;
use crate::probe::Probe;

pub struct Original<'m> {
    pub probe: Probe<'m>,
    holdings: OnceCell<Holdings>,
}

impl<'m> Original<'m> {
    pub fn new(model: &'m Model<'m>) -> Self {
        Self { probe: Probe::new(model), holdings: OnceCell::new() }
    }

    pub fn holdings(&self) -> Result<&Holdings, Error> {
        if let Some(holdings) = self.holdings.get() {
            return Ok(holdings);
        }
        let holdings = Holdings::of(self.probe.plain().model())?;
        Ok(self.holdings.get_or_init(|| holdings))
    }
}
