//! Runs the statements that a spec spells out.

use spec_lang::typed::{Bytes, Demand, Statement, Stored, Text};

use super::{Content, Fit, Op, State};
use crate::Error;
use crate::analysis::Env;
use crate::query::{Cell, Writer};

/// How many times its first size an image may become, and a mebibyte more.
const MOST_GROWTH: u64 = 4;

/// A loop of so many rows is worth a program of its own.
const LONG_LOOP: usize = 64;

/// Turns an undefined value into a script that fails.
macro_rules! or_fail {
    ($value:expr) => {
        match $value? {
            Some(value) => value,
            None => return Ok(false),
        }
    };
}

/// Why a script does not apply, if it stops at this statement.
fn obstacle(statement: &Statement) -> &'static str {
    match statement {
        Statement::If(_, then, otherwise) if then.is_empty() && otherwise.is_empty() => {
            "does not apply, since a `need` is not met"
        }
        Statement::Take(..) => "does not apply, since its pool has too little left",
        Statement::Resize(_) => "does not apply, since the image cannot take that size",
        Statement::Solve(_) => "does not apply, since `solve` finds no value",
        Statement::Assign(..) | Statement::Write(..) | Statement::Fill(..) => {
            "does not apply, since a value is undefined, or cannot be written there"
        }
        _ => "does not apply, since something that it reads is undefined",
    }
}

impl<'a> State<'a, '_, '_> {
    /// Returns whether it ran to the end. If not, the caller must roll back.
    pub fn execute(&mut self, body: &'a [Statement], env: &mut Env) -> Result<bool, Error> {
        for statement in body {
            self.model.meter.spend(16)?;
            if !self.statement(statement, env)? {
                self.obstacle.get_or_insert(obstacle(statement));
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn statement(&mut self, statement: &'a Statement, env: &mut Env) -> Result<bool, Error> {
        match statement {
            Statement::Assign(place, value) => {
                let cell = or_fail!(Cell::locate(self.eval(), place, env));
                self.note_relink(&cell, env)?;
                return self.store(cell, or_fail!(self.eval().value(*value, env)), Fit::Exact);
            }
            Statement::Write(place, Text::Bytes(bytes)) => return self.copy(*place, bytes, env),
            Statement::Write(place, text) => {
                let bytes = or_fail!(Writer::exact(self.eval(), text, env));
                return self.copy(*place, &Bytes::Literal(bytes.into()), env);
            }
            Statement::Fill(place, value) => {
                let at = or_fail!(self.eval().extent(*place, env));
                let Ok(byte) = or_fail!(self.eval().value(*value, env)).try_into() else { return Ok(false) };
                return self.write(place.field, at, Content::Fill(byte));
            }
            Statement::Resize(size) => return self.resize(or_fail!(self.eval().value(*size, env))),
            &Statement::AppendPacked { field, codec, list, len } => {
                let (list, len) = (or_fail!(self.eval().value(list, env)), or_fail!(self.eval().value(len, env)));
                return self.append_packed(field, codec, list, len);
            }
            Statement::AppendReplaced(how) => {
                return self.append_replaced(how, or_fail!(self.eval().extent(how.bytes, env)), env);
            }
            Statement::Solve(equation) => return self.solve(*equation, env),
            Statement::Let(var, value) => env.set(*var, self.eval().value(*value, env)?),
            Statement::Take(var, pool, None) => env.set(*var, Some(or_fail!(self.take(*pool)))),
            Statement::Take(var, pool, Some(count)) => {
                let count = or_fail!(self.eval().value(*count, env));
                env.set(*var, Some(or_fail!(self.take_run(*pool, count))));
            }
            Statement::Give(value) => {
                let (element, Some(pool)) = (or_fail!(self.eval().value(*value, env)), self.pools.growing()) else {
                    return Ok(false);
                };
                self.apply(Op::Give(pool, element))?;
            }
            Statement::Advise(text) => self.apply(Op::Advise(Writer::default().message(self.eval(), text, env)?))?,
            Statement::If(condition, then, otherwise) => {
                let taken = if or_fail!(self.eval().value(*condition, env)) == 1 { then } else { otherwise };
                return self.execute(taken, &mut env.clone());
            }
            Statement::Ranked(query, ranking, body) => return self.ranked(query, ranking, body, env),
            Statement::For(query, body) => {
                let mut rows = self.eval().rows(&query.clauses, env, LONG_LOOP)?;
                if rows.len() == LONG_LOOP {
                    let mark = self.mark();
                    if self.loop_in_batches(query, body, env)? {
                        return Ok(true);
                    }
                    self.rollback(mark);
                    rows = self.eval().rows(&query.clauses, env, usize::MAX)?;
                }
                for mut row in rows {
                    if !self.execute(body, &mut row)? {
                        return Ok(false);
                    }
                }
            }
        }
        Ok(true)
    }

    /// The bound keeps a damaged field from filling the disk.
    pub(super) fn resize(&mut self, size: i64) -> Result<bool, Error> {
        let most =
            self.original.evaluator.plain().model().meter.bytes.saturating_mul(MOST_GROWTH).saturating_add(1 << 20);
        let (Some(old), Ok(new @ 1..)) = (self.overlay.size(), u64::try_from(size)) else { return Ok(false) };
        let is_allowed = new <= most && (new == old || self.model.setting.options.may_resize);
        if is_allowed && new != old {
            self.apply(Op::Resize { old, new })?;
        }
        Ok(is_allowed)
    }

    /// Writes a byte string over another of the same length.
    pub fn copy(&mut self, place: Stored, value: &Bytes, env: &Env) -> Result<bool, Error> {
        let at = or_fail!(self.eval().extent(place, env));
        let (len, content) = match value {
            Bytes::Literal(bytes) => (bytes.len() as u64, Content::Literal(bytes.to_vec())),
            Bytes::Stored(stored) if let Some((_, bytes)) = self.kept.iter().find(|it| it.0 == *stored) => {
                (bytes.len() as u64, Content::Literal(bytes.clone()))
            }
            Bytes::Stored(stored) => {
                let from = or_fail!(self.eval().extent(*stored, env));
                (from.end - from.start, Content::CopyOf(from.start))
            }
        };
        Ok(len == at.end - at.start && self.write(place.field, at, content)?)
    }

    /// Writes what an external constraint dictates for one row.
    pub fn dictate(&mut self, demand: &Demand, env: &Env) -> Result<bool, Error> {
        match demand {
            Demand::Equals { place, value, .. } => {
                let cell = or_fail!(Cell::locate(self.eval(), place, env));
                self.store(cell, or_fail!(self.eval().value(*value, env)), Fit::Exact)
            }
            Demand::Copies { place, value, .. } => self.copy(*place, value, env),
            Demand::Holds(_) | Demand::Unique { .. } => Ok(false),
        }
    }
}
