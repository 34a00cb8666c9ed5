//! Checksums as witnesses: one that fails says what the bytes were, if the damage is small.

mod equation;
mod explanation;
mod typical;

use std::ops::Range;

use foldhash::HashMap;
use spec_lang::typed::{BinaryOp, Expr, ExprId};

use self::equation::Equation;
use self::explanation::{Explanation, explanations};
use super::{Decision, Fit, Grounds, Op, State};
use crate::Error;
use crate::analysis::{Env, Origin, for_each_within};
use crate::model::Model;
use crate::query::{Cell, Eval};

/// The odds against chance at which an explanation is proof, is taken, and is worth a look ahead.
const PROOF: f64 = 65536.0;
const ENOUGH: f64 = 4096.0;
const HINT: f64 = 16.0;
/// Under `else refuse` any explanation would save the plan, so a look ahead tells nothing, and these odds decide.
const ENOUGH_ALONE: f64 = 1024.0;
/// So many unexplained bytes under one constraint have another cause than small damage. After the first number only
/// flipped bits are looked for, and after the second nothing.
const THOROUGH_BYTES: usize = 32 << 10;
const MOST_BYTES: usize = 2 << 20;

/// What a state has asked of checksums.
#[derive(Default)]
pub struct Inquiry {
    /// The weak explanations to take all the same.
    pub dared: Vec<Decision>,
    /// Those that were passed over.
    pub hints: Vec<Decision>,
    pub unexplained: Vec<Seal>,
    /// Whether the current constraint says `else refuse`.
    pub refuses: bool,
    /// Each explanation so far, with the address of the first checksum that gave it.
    told: HashMap<Decision, Option<u64>>,
    /// How many checksums of the current constraint had no explanation, and how many bytes they cover.
    pub misses: (usize, usize),
}

/// A checksum that failed for no known reason. If it holds after the repairs, it proves them.
#[derive(Clone)]
pub struct Seal {
    equation: ExprId,
    env: Env,
    pub covers: Vec<Range<u64>>,
    /// The bytes of the stored checksum, by address.
    stored: Vec<(u64, u8)>,
}

impl Seal {
    /// Whether it holds without having been rewritten.
    pub fn matches_again(&self, eval: Eval) -> Result<bool, Error> {
        for &(address, was) in &self.stored {
            if byte_at(eval, address)? != was {
                return Ok(false);
            }
        }
        eval.is((self.equation, true), &self.env)
    }
}

fn byte_at(eval: Eval, address: u64) -> Result<u8, Error> {
    let mut byte = [0];
    eval.context.memory.read(address, &mut byte)?;
    Ok(byte[0])
}

/// The first equation with a CRC in it among the alternatives and parts of a constraint's body.
pub fn checksum_of(model: &Model, origin: Origin) -> Option<ExprId> {
    let (spec, mut found) = (model.spec, None);
    let holds = origin.constraint(spec).filter(|it| !it.is_draft)?.demand.holds()?;
    for_each_within(spec, vec![holds], |id, expr| {
        if found.is_none() && matches!(expr, Expr::Binary(BinaryOp::Eq, ..)) && has_crc(model, origin, id) {
            found = Some(id);
        }
        matches!(expr, Expr::Binary(BinaryOp::And | BinaryOp::Or, ..))
    });
    found
}

fn has_crc(model: &Model, origin: Origin, expr: ExprId) -> bool {
    let (spec, mut roots, mut found) = (model.spec, vec![expr], false);
    // Later clauses name values in terms of earlier ones.
    for clause in origin.query(spec).clauses.iter().rev() {
        if let spec_lang::typed::Clause::Let(var, value) = *clause
            && roots.iter().any(|&root| spec.exprs.traits(root).free.contains(&var))
        {
            roots.push(value);
        }
    }
    for_each_within(spec, roots, |_, expr| {
        found |= matches!(expr, Expr::Crc(..));
        !found && !matches!(expr, Expr::Load(_) | Expr::Mapped { .. } | Expr::Aggregate(..) | Expr::Fold(_))
    });
    found
}

impl State<'_, '_, '_> {
    pub fn has_given_up_on_checksums(&self) -> bool {
        self.inquiry.misses.1 > MOST_BYTES
    }

    /// Makes a checksum's equation true by undoing the damage that explains it. Returns whether it is true.
    pub fn solve(&mut self, id: ExprId, env: &Env) -> Result<bool, Error> {
        if self.has_given_up_on_checksums() {
            return self.eval().is((id, true), env);
        }
        let Some(equation) = Equation::of(self.eval(), id, env)? else { return self.eval().is((id, true), env) };
        if equation.residue == 0 {
            return Ok(true);
        }
        let (misses, bytes) = self.inquiry.misses;
        let mut found = explanations(&equation, self.overlay, bytes < THOROUGH_BYTES)?;
        // Two checksums that tell of the same damage prove it. That is how a seed that they share is found.
        let (told, home) = (&mut self.inquiry.told, equation.home());
        let agreed = found.iter().position(|it| *told.entry(it.decision()).or_insert(home) != home);
        let mut is_agreed = agreed.inspect(|&index| found.swap(0, index)).is_some();
        let mut found = found.into_iter();
        while let Some(best) = found.next() {
            // The equation takes addresses and lengths as given, and they may be among the bytes.
            let holds = |state: &mut Self| {
                state.undo_damage(&best)?;
                state.eval().is((id, true), &state.refresh(env)?)
            };
            let (is_agreed, decision) = (std::mem::take(&mut is_agreed), best.decision());
            let Some(ops) = self.attempt(holds)? else { continue };
            // Every checksum that is asked in vain is one more chance of a coincidence.
            let odds = best.odds / (1 + misses) as f64;
            let rival = found.find(|other| other.decision() != decision).map_or(1.0, |other| other.odds);
            let grounds = match if best.may_be_seed(&equation) { 1.0 } else { odds / rival } {
                _ if is_agreed => Grounds::Checksum,
                PROOF.. => Grounds::Checksum,
                ENOUGH.. => Grounds::WeakChecksum,
                ENOUGH_ALONE.. if self.inquiry.refuses => Grounds::WeakChecksum,
                _ if self.inquiry.refuses => break,
                _ if self.inquiry.dared.contains(&decision) => Grounds::ChecksumAndLookAhead,
                _ => {
                    self.inquiry.hints.extend((odds >= HINT).then_some(decision));
                    break;
                }
            };
            self.replay(&ops)?;
            return self.apply(Op::Witness(grounds)).map(|()| true);
        }
        self.note_unexplained(id, env, &equation).map(|()| false)
    }

    fn undo_damage(&mut self, explanation: &Explanation) -> Result<(), Error> {
        for (term, bits) in &explanation.flips {
            let new = byte_at(self.eval(), term.address)? ^ bits;
            self.store(Cell::byte(term.field, term.address), new.into(), Fit::Exact)?;
        }
        Ok(())
    }

    fn note_unexplained(&mut self, id: ExprId, env: &Env, equation: &Equation) -> Result<(), Error> {
        self.inquiry.misses.0 += 1;
        self.inquiry.misses.1 += equation.terms.len();
        if f64::from(equation.width()).exp2() >= PROOF {
            let stored = equation.terms.iter().filter(|term| !term.is_summed);
            let stored = stored.map(|term| Ok((term.address, byte_at(self.eval(), term.address)?)));
            let stored = stored.collect::<Result<_, Error>>()?;
            let covers = equation.stretches(0).map(|(at, _)| at).collect();
            self.inquiry.unexplained.push(Seal { equation: id, env: env.clone(), covers, stored });
        }
        Ok(())
    }
}
