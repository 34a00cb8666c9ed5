//! An asset's name is the user's, and may be changed only where it is illegal by itself.

use std::ops::Range;

use repair_store::Ranges;
use spec_lang::typed::{Clause, Demand, KeyPart, Source};

use super::Repair;
use crate::Error;
use crate::analysis::{Origin, Row};
use crate::explain::Reads;
use crate::planner::state::{Op, State};
use crate::query::Cell;

impl<'a> State<'a, '_, '_> {
    /// Whether the violation reads, and the repair writes, nothing but the name of the asset that it is about.
    pub fn mends_illegal_name(&self, origin: Origin, row: &Row, repair: &Repair<'a>) -> Result<bool, Error> {
        let (eval, clauses) = (self.eval(), &origin.query(self.spec).clauses);
        let Some(subject) = repair.subjects.first().filter(|it| it.tuple.len() <= 1) else { return Ok(false) };
        // Further rows of the model would bring in values from elsewhere.
        let mut later_loops = clauses.iter().filter(|it| matches!(it, Clause::For(..))).skip(1);
        let is_unique = matches!(origin.constraint(self.spec).map(|it| &it.demand), Some(Demand::Unique { .. }));
        if is_unique || later_loops.any(|it| !matches!(it, Clause::For(_, Source::Range(..)))) {
            return Ok(false);
        }
        let mut name = Vec::<Range<u64>>::new();
        for asset in self.spec.assets.iter().filter(|asset| !asset.name.is_empty()) {
            let Some(env) = subject.bind(&asset.query) else { continue };
            for env in eval.rows(&asset.query.clauses, &env, 1)? {
                let mut reads = Reads::default();
                for part in &asset.name {
                    match *part {
                        KeyPart::Bytes(stored) => name.extend(eval.extent(stored, &env)?),
                        KeyPart::Int(value) => eval.reads(vec![value], &env, &mut reads)?,
                    }
                }
                name.extend(reads.cells.iter().map(Cell::bytes));
            }
        }
        let name = Ranges::from_iter(name);
        if !repair.ops.iter().filter_map(Op::written).all(|bytes| name.covers(&bytes)) {
            return Ok(false);
        }
        let mut reads = Reads::default();
        eval.reads(origin.culprits(self.spec, row), &eval.bind(origin.query(self.spec), row)?, &mut reads)?;
        // Two parts of a name that disagree are each legal.
        let is_one_field = reads.cells.windows(2).all(|pair| pair[0].field == pair[1].field);
        let reads_name_alone = reads.cells.iter().all(|cell| name.covers(&cell.bytes()));
        Ok(is_one_field && reads_name_alone && reads.walks.is_empty() && reads.tuples.is_empty())
    }
}
