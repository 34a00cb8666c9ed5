//! What the repairs that a spec spells out do to the bytes, in every image at once.

use repair_engine::smt::z3::ast::BV;
use repair_engine::smt::{Number, Truth};
use spec_lang::typed::{Bytes, Constraint, Demand, Statement, Stored, Text};

use super::{Built, Env, Obstacle, World};

/// The first of a row's repairs that runs to its end and changes something.
pub struct Remedy {
    /// Whether there is one.
    pub applies: Truth,
    /// The bytes after it.
    pub bytes: Vec<BV>,
}

impl World<'_> {
    /// For a constraint with mends, or an external one.
    pub fn remedy(&mut self, constraint: &Constraint, env: &Env) -> Built<Remedy> {
        let dictated = match &constraint.demand {
            Demand::Equals { place, value, .. } => Some([Statement::Assign(place.clone(), *value)]),
            Demand::Copies { place, value, .. } => Some([Statement::Write(*place, Text::Bytes(value.clone()))]),
            _ => None,
        };
        let mends = constraint.mends.iter().map(|mend| &mend.script.body[..]);
        let mut remedy = Remedy { applies: Truth::FALSE, bytes: self.memory.bytes.clone() };
        for body in mends.chain(dictated.iter().map(|body| &body[..])) {
            let before = self.memory.bytes.clone();
            let runs = self.run(body, &Truth::TRUE, env.clone());
            let after = std::mem::replace(&mut self.memory.bytes, before);
            self.known.clear();
            let changed = Vec::from_iter((0..after.len()).filter(|&at| after[at] != self.memory.bytes[at]));
            let changes = Truth::any(changed.iter().map(|&at| Truth::Open(after[at].ne(&self.memory.bytes[at]))));
            let is_taken = Truth::all([!&remedy.applies, runs?, changes]);
            changed.iter().for_each(|&at| remedy.bytes[at] = is_taken.term().ite(&after[at], &remedy.bytes[at]));
            remedy.applies = &remedy.applies | &is_taken;
        }
        Ok(remedy)
    }

    /// Runs statements where `when` holds. Returns whether nothing fails.
    fn run(&mut self, body: &[Statement], when: &Truth, mut env: Env) -> Built<Truth> {
        let mut works = Vec::new();
        for statement in body.iter().filter(|_| *when != Truth::FALSE) {
            let succeeds = match statement {
                Statement::Assign(place, value) => {
                    let value = self.value(*value, &env)?;
                    self.store(place, &value, when, &env)?
                }
                Statement::Write(place, Text::Bytes(bytes)) => self.copy(*place, bytes, when, &env)?,
                Statement::Fill(place, value) => {
                    let (values, defined) = self.values(&[*value, place.address], &env)?;
                    self.overwrite(*place, |_| values[0].clone(), when, &env)?;
                    &defined & &values[0].is_in(&0.into(), &256.into())
                }
                Statement::Let(var, value) => {
                    env.push((*var, self.value(*value, &env)?));
                    continue;
                }
                Statement::If(condition, then, otherwise) => {
                    let condition = self.value(*condition, &env)?;
                    let then = self.run(then, &(when & &condition.is_true()), env.clone())?;
                    Truth::all([
                        then,
                        self.run(otherwise, &(when & &condition.is_false()), env.clone())?,
                        condition.defined,
                    ])
                }
                Statement::For(query, body) => {
                    let rows = self.rows(query, &env)?.into_iter();
                    Truth::all(
                        rows.map(|row| self.run(body, &(when & &row.present), row.env)).collect::<Built<Vec<_>>>()?,
                    )
                }
                Statement::Ranked(..) => return Err(Obstacle("it sorts rows")),
                Statement::Write(..) => return Err(Obstacle("it writes text that is built")),
                Statement::Resize(_) | Statement::AppendPacked { .. } | Statement::AppendReplaced(_) => {
                    return Err(Obstacle("it changes the size of the image"));
                }
                Statement::Advise(_) => return Err(Obstacle("it leaves work to a person")),
                Statement::Solve(_) => return Err(Obstacle("it solves a checksum")),
                Statement::Take(..) | Statement::Give(_) => return Err(Obstacle("it uses a pool")),
            };
            works.push(&succeeds | &!when);
        }
        Ok(Truth::all(works))
    }

    fn copy(&mut self, place: Stored, bytes: &Bytes, when: &Truth, env: &Env) -> Built<Truth> {
        let ((len, bytes), (room, defined)) = (self.bytes(bytes, env)?, self.values(&[place.len, place.address], env)?);
        self.overwrite(place, |offset| bytes.get(offset).cloned().unwrap_or(Number::from(0)), when, env)?;
        Ok(Truth::all([defined, len.defined, len.number.equals(&room[0])]))
    }
}
