//! Calls to the host's functions, for a batch of rows.

use smallvec::SmallVec;
use spec_lang::typed::{ExternId, Parameter};

use super::{Collector, Machine};
use crate::lanes::{LANES, Picks, for_each_pick, picked};
use crate::{Argument, Error};

impl<C: Collector> Machine<'_, C> {
    /// A number takes one input; a byte string takes two, its address and its length.
    pub(super) fn call(
        &mut self,
        function: ExternId,
        picks: &Picks,
        inputs: &[&[i64; LANES]],
        out: &mut [i64; LANES],
    ) -> Result<(), Error> {
        let (declared, body) = self.context.host.function(function)?;
        if let [numbers] = inputs {
            for_each_pick(picks, |row| out[row] = body(&[Argument::Number(numbers[row] as u64)]) as i64);
            return Ok(());
        }
        let mut strings = vec![Vec::new(); declared.parameters.len()];
        for row in picked(picks) {
            let (mut inputs, mut arguments) = (inputs.iter().map(|column| column[row]), SmallVec::<[_; 4]>::new());
            for (parameter, string) in declared.parameters.iter().zip(&mut strings) {
                let first = inputs.next().unwrap_or(0) as u64;
                arguments.push(match parameter {
                    Parameter::Number => Argument::Number(first),
                    Parameter::Bytes => {
                        string.resize(inputs.next().unwrap_or(0).max(0) as usize, 0);
                        self.charge(string.len() / super::lookup::BYTES_IN_A_ROW)?;
                        self.reader.memory.read(first, string)?;
                        Argument::Bytes(string)
                    }
                });
            }
            out[row] = body(&arguments) as i64;
        }
        Ok(())
    }
}
