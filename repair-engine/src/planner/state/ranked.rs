//! Runs a loop that takes its rows in the order of a key.

use repair_store::Memory;
use spec_lang::typed::{Bytes, Query, Ranking, SortPart, Statement, Stored, Text};

use super::State;
use crate::Error;
use crate::analysis::Env;

impl<'a> State<'a, '_, '_> {
    pub(super) fn ranked(
        &mut self,
        query: &'a Query,
        ranking: &'a Ranking,
        body: &'a [Statement],
        env: &Env,
    ) -> Result<bool, Error> {
        let mut sources = Vec::from_iter(Statement::within(body).filter_map(|statement| match statement {
            Statement::Write(_, Text::Bytes(Bytes::Stored(from))) => Some(*from),
            _ => None,
        }));
        sources.retain(|it| query.variables().any(|var| self.spec.exprs.traits(it.address).free.contains(&var)));
        let mut rows = Vec::new();
        for row in self.eval().rows(&query.clauses, env, usize::MAX)? {
            let Some(key) = self.sort_key(&ranking.key, &row)? else { return Ok(false) };
            rows.push((key, self.read_ahead(&sources, &row)?, row));
        }
        rows.sort_by(|a, b| a.0.cmp(&b.0));
        let outer = self.kept.len();
        for (rank, (_, kept, row)) in (0..).zip(rows) {
            self.kept.extend(kept);
            let ran = self.execute(body, &mut row.with(ranking.rank, rank));
            self.kept.truncate(outer);
            if !ran? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// An earlier row of a sort writes over what a later one copies.
    fn read_ahead(&self, sources: &[Stored], row: &Env) -> Result<Vec<(Stored, Vec<u8>)>, Error> {
        let (eval, mut kept) = (self.eval(), Vec::new());
        for &source in sources.iter().filter(|it| eval.can_evaluate(it.address, row) && eval.can_evaluate(it.len, row))
        {
            let Some(at) = eval.extent(source, row)? else { continue };
            // Each byte counts as a step, which bounds the memory too.
            self.model.meter.spend(at.end - at.start)?;
            let mut bytes = vec![0; (at.end - at.start) as usize];
            self.overlay.read(at.start, &mut bytes)?;
            kept.push((source, bytes));
        }
        Ok(kept)
    }

    fn sort_key(&self, key: &'a [SortPart], row: &Env) -> Result<Option<Vec<Vec<i64>>>, Error> {
        let part = |part: &'a SortPart| {
            let len = self.eval().value(part.len, row)?;
            let elements = self.eval().rows(&part.elements.clauses, row, usize::MAX)?;
            Ok(len.and_then(|_| elements.iter().map(|it| it.get(part.element)).collect()))
        };
        key.iter().map(part).collect()
    }
}
