//! Runs a script's loop in batches. That gives what running it row by row would, if no row touches what another writes.

use std::ops::Range;

use repair_store::Ranges;
use spec_lang::typed::{Bytes, Expr, ExprId, Place, Query, Statement, Stored, Text};

use super::{Content, Fit, Op, State};
use crate::Error;
use crate::analysis::{Env, for_each_within};
use crate::lower::Lowerer;
use crate::machine::RowLists;
use crate::model::Key;
use crate::query::{Cell, input};

/// Where a loop's body touches bytes.
#[derive(Clone, Copy)]
enum Access<'a> {
    Load(&'a Place),
    Store(&'a Place, ExprId),
    Copy(Stored, Stored),
    Fill(Stored, ExprId),
    /// It only needs a condition to be defined.
    Test(ExprId),
}

impl Access<'_> {
    fn operands(self) -> Vec<ExprId> {
        let of_place =
            |place: &Place| Vec::from_iter(place.pieces.iter().flat_map(|it| [it.width, it.address, it.bit]));
        match self {
            Self::Load(place) => of_place(place),
            Self::Store(place, value) => [of_place(place), vec![value]].concat(),
            Self::Copy(to, from) => vec![to.address, to.len, from.address, from.len],
            Self::Fill(to, value) => vec![to.address, to.len, value],
            Self::Test(condition) => vec![condition],
        }
    }
}

/// A body as a flat list.
enum Step<'a> {
    Access(Access<'a>),
    Let(spec_lang::typed::VarId, ExprId),
    /// The steps that follow, so many, are for the rows in which a condition has this value.
    When(ExprId, bool, usize),
}

impl<'a> State<'a, '_, '_> {
    /// Runs the loop, unless it must go row by row. It may then have written some, and the caller must roll back.
    pub fn loop_in_batches(&mut self, query: &'a Query, body: &'a [Statement], env: &Env) -> Result<bool, Error> {
        let mut steps = Vec::new();
        if self.flatten(body, &mut steps).is_none() {
            return Ok(false);
        }
        let (eval, given) = (self.eval(), || env.0.iter().map(|(var, _)| *var));
        let program =
            self.model.program(Key::Loop(std::ptr::from_ref(query).addr(), given().collect()), |lowerer| {
                eval.give(lowerer, given());
                lowerer.clauses(&query.clauses, None, &mut |_, _, _| {})?;
                lower(lowerer, &steps, 0..steps.len())
            })?;
        let mut rows = RowLists(vec![Vec::new(); steps.len()]);
        eval.context.run(&program, &Vec::from_iter(env.0.iter().flat_map(|(_, value)| input(*value))), &mut rows)?;

        let (mut reads, mut writes, mut ops, mut stores) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (step, rows) in steps.iter().zip(&rows.0) {
            let Step::Access(access) = *step else { continue };
            let operands = access.operands();
            for row in rows.chunks_exact(2 * operands.len()) {
                let value = |expr| {
                    operands
                        .iter()
                        .position(|&it| it == expr)
                        .and_then(|at| (row[2 * at + 1] == 1).then_some(row[2 * at]))
                };
                let extent =
                    |it: Stored| value(it.address).zip(value(it.len)).map(|(at, len)| at as u64..(at + len) as u64);
                let cell = |place| Cell::of(self.spec, place, |expr| Ok(value(expr)));
                match access {
                    Access::Load(place) => reads.extend(cell(place)?.iter().flat_map(Cell::all_bytes)),
                    Access::Test(condition) if value(condition).is_some() => {}
                    Access::Store(place, new) if let Some((cell, new)) = cell(place)?.zip(value(new)) => {
                        writes.extend(cell.all_bytes());
                        stores.push((cell, new));
                    }
                    Access::Copy(to, from)
                        if let Some((at, from)) = extent(to).zip(extent(from))
                            && at.end - at.start == from.end - from.start =>
                    {
                        ops.push(Op::Bytes { field: to.field, at, content: Content::CopyOf(from.start) });
                        reads.push(from);
                    }
                    Access::Fill(to, byte)
                        if let Some((at, byte)) = extent(to).zip(value(byte).and_then(|it| it.try_into().ok())) =>
                    {
                        ops.push(Op::Bytes { field: to.field, at, content: Content::Fill(byte) });
                    }
                    _ => return Ok(false),
                }
            }
        }
        writes.extend(ops.iter().filter_map(Op::written));
        let (in_all, written) = (writes.iter().map(|it| it.end - it.start).sum::<u64>(), Ranges::from_iter(writes));
        if written.total() < in_all || reads.iter().any(|it| written.overlap(it) > 0) {
            return Ok(false);
        }
        ops.dedup_by(|next, last| join(last, next));
        ops.into_iter().try_for_each(|op| self.apply(op))?;
        stores.into_iter().try_fold(true, |fits, (cell, new)| Ok(fits && self.store(cell, new, Fit::Exact)?))
    }

    /// Fails if the body does more than write, or reads bytes in a way that cannot be listed.
    fn flatten(&self, body: &'a [Statement], steps: &mut Vec<Step<'a>>) -> Option<()> {
        for statement in body {
            let step = match *statement {
                Statement::Write(to, _) | Statement::Fill(to, _) if self.spec.fields[to.field].is_fixed => return None,
                Statement::Let(var, value) => Step::Let(var, value),
                Statement::Assign(ref place, value) if !self.trails.follow_field(place.field) => {
                    Step::Access(Access::Store(place, value))
                }
                Statement::Write(to, Text::Bytes(Bytes::Stored(from))) => Step::Access(Access::Copy(to, from)),
                Statement::Fill(to, byte) => Step::Access(Access::Fill(to, byte)),
                Statement::If(condition, ..) => Step::Access(Access::Test(condition)),
                _ => return None,
            };
            let (roots, mut is_listed) = match step {
                Step::Access(access) => (access.operands(), true),
                Step::Let(_, value) | Step::When(value, ..) => (vec![value], true),
            };
            for_each_within(self.spec, roots, |id, expr| {
                steps.extend(if let Expr::Load(place) = expr { Some(Step::Access(Access::Load(place))) } else { None });
                let reads_more = matches!(
                    expr,
                    Expr::BytesEqual(..) | Expr::Aggregate(..) | Expr::Fold(_) | Expr::Crc(..) | Expr::Call(..)
                );
                is_listed &= !reads_more && !self.spec.exprs.traits(id).reads_model;
                is_listed
            });
            steps.push(is_listed.then_some(step)?);
            if let Statement::If(condition, then, otherwise) = statement {
                for (want, block) in [(true, then), (false, otherwise)] {
                    let mut inner = Vec::new();
                    self.flatten(block, &mut inner)?;
                    steps.push(Step::When(*condition, want, inner.len()));
                    steps.extend(inner);
                }
            }
        }
        Some(())
    }
}

/// Each access goes to the sink with its step's index: the value of each operand, and whether it is defined.
fn lower(lowerer: &mut Lowerer, steps: &[Step], mut range: Range<usize>) -> Result<(), Error> {
    while let Some(index) = range.next() {
        match steps[index] {
            Step::Let(var, value) => lowerer.expr(value).map(|value| lowerer.env.bind(var, value))?,
            Step::Access(access) => {
                let values = lowerer.exprs(&access.operands())?;
                lowerer.emit(index, lowerer.mask, values.iter().flat_map(|value| [value.node, value.defined]));
            }
            Step::When(condition, want, len) => {
                lowerer.branch(|lowerer| {
                    let value = lowerer.expr(condition)?;
                    let test = if want { lowerer.is_true(value) } else { lowerer.is_false(value) };
                    lowerer.restrict(test);
                    lower(lowerer, steps, range.start..range.start + len)
                })?;
                range.start += len;
            }
        }
    }
    Ok(())
}

/// Makes one write of two, if the second goes on where the first ends.
fn join(last: &mut Op, next: &Op) -> bool {
    let (Op::Bytes { field, at, content }, Op::Bytes { field: same, at: more, content: rest }) = (last, next) else {
        return false;
    };
    let onward = match *content {
        Content::CopyOf(from) => Content::CopyOf(from + (at.end - at.start)),
        _ => content.clone(),
    };
    let joins = field == same && at.end == more.start && onward == *rest;
    at.end = if joins { more.end } else { at.end };
    joins
}
