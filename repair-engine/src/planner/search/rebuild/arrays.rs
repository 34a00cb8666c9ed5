//! Gives each asset a place in an array of pointers, where a test compares what two of them lead to. Without such a
//! test, the places are the user's own.

use spec_lang::typed::{Clause, ExprId, FieldId, Source};

use super::Layout;
use super::roles::{Roles, sole_index};
use super::sort::sort;
use crate::Error;
use crate::analysis::{Env, Test, whole_row};
use crate::planner::search::programs::Programs;
use crate::planner::search::scratch::Scratch;
use crate::planner::search::survey::{Fault, Survey};
use crate::planner::search::trials::Search;
use crate::query::{Cell, Evaluator};

struct Array {
    cells: Vec<Cell>,
    null: Option<i64>,
    members: Vec<i64>,
    /// A row of the test, and the two cells that it compares, the earlier first.
    row: Env,
    compared: [Cell; 2],
}

impl Search<'_> {
    pub(super) fn lay_out_arrays(
        &mut self,
        now: &mut Survey,
        roles: &Roles,
        fault: &Fault,
        layout: &mut Layout,
    ) -> Result<(), Error> {
        let (spec, structure) = (self.setting.spec, self.structure);
        for (test, role) in structure.tests.iter().zip(&roles.tests).filter(|it| it.1.is_order && it.1.is_placing) {
            let pointers = Vec::from_iter(role.loads.iter().filter(|load| spec.fields[load.1].is_ref));
            let &[&(one, field), &(other, same)] = pointers.as_slice() else { continue };
            let reads_it = |&test: &usize| roles.tests[test].loads.iter().any(|load| load.1 == field);
            if field != same
                || !structure.is_writable[field]
                || structure.is_link(spec, field)
                || !now.faults.iter().filter_map(|it| it.test).any(|test| reads_it(&test))
            {
                continue;
            }
            let array = self.ask(now, |programs, _| Array::of(programs, roles, test, field, [one, other]))?;
            let Some(Array { cells, null, mut members, row, compared }) = array else { continue };
            let old = [compared[0].read(self.bytes.memory())?, compared[1].read(self.bytes.memory())?];
            let store = |bytes: &mut Scratch, values: [i64; 2]| {
                compared.iter().zip(values).try_for_each(|(cell, value)| bytes.write(cell, value))
            };
            sort(&mut members, &mut |earlier, later| {
                store(&mut self.bytes, [earlier, later])?;
                self.ask(now, |programs, _| Evaluator::new(programs.model).plain().is(test.body, &row))
            })?;
            store(&mut self.bytes, old)?;
            let values = members.iter().copied().chain(null.into_iter().cycle());
            self.write_all(now, &Vec::from_iter(cells.iter().cloned().zip(values)), fault)?;
            layout.pointers.extend(cells);
            layout.tests.extend((0..structure.tests.len()).filter(reads_it));
        }
        Ok(())
    }
}

impl Array {
    fn of(
        Programs { model, structure }: Programs,
        roles: &Roles,
        test: &Test,
        field: FieldId,
        compared: [ExprId; 2],
    ) -> Result<Option<Self>, Error> {
        let (spec, evaluator) = (model.setting.spec, Evaluator::new(model));
        let eval = evaluator.plain();
        let mut cells = Vec::new();
        for (test, role) in structure.tests.iter().zip(&roles.tests) {
            let clauses = &spec.constraints[test.constraint].query.clauses;
            let Some((Source::Range(..), vars)) = clauses.first().and_then(whole_row) else { continue };
            let is_own = |load: &&(_, _)| load.1 == field && sole_index(spec, load.0) == vars.first().copied();
            for &(load, _) in role.loads.iter().filter(is_own) {
                for env in eval.rows(&clauses[..1], &Env::default(), usize::MAX)? {
                    cells.extend(Cell::of_load(eval, load, &env)?);
                }
            }
        }
        cells.sort_by_cached_key(|cell| cell.bits().next());
        cells.dedup();

        let [(asset, var)] = Vec::from_iter(spec.assets.iter().map(|it| (it, it.query.bound().next())))[..] else {
            return Ok(None);
        };
        let assets = eval.rows(&asset.query.clauses, &Env::default(), usize::MAX)?;
        let members = Vec::from_iter(assets.iter().filter_map(|env| env.get(var?)));
        let loops = eval.model().analysis.clauses(spec);
        let loops: &[Clause] = loops.without_filters(&spec.constraints[test.constraint].query.clauses);
        for row in eval.rows(loops, &Env::default(), 3)? {
            if let [Some(one), Some(other)] =
                [Cell::of_load(eval, compared[0], &row)?, Cell::of_load(eval, compared[1], &row)?]
                && one != other
            {
                let compared = if one.bits().next() < other.bits().next() { [one, other] } else { [other, one] };
                let null = compared[0].null(eval)?;
                return Ok(Some(Self { cells, null, members, row, compared }));
            }
        }
        Ok(None)
    }
}
