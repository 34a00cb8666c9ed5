//! Checksums as witnesses: one that fails says what the bytes were, if the damage is small.

mod equation;
mod explanation;
mod fold;
mod lanes;
mod leads;
mod recognise;
mod typical;

use std::ops::Range;

use foldhash::HashMap;
use spec_lang::typed::ExprId;

use self::equation::Equation;
use self::explanation::{Explanation, explanations};
use self::fold::{Flip, Folds};
pub use self::leads::Leads;
pub use self::recognise::{checksum_of, folded_sides};
use super::{Decision, Fit, Grounds, Op, Ops, State};
use crate::Error;
use crate::analysis::{Env, Origin, Row};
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
/// A fold that is asked in vain counts as a byte for so many of the rows that it took.
const ROWS_FOR_A_BYTE: u64 = 32;
/// All the folds of a plan may take as many rows as so many checks may.
const CHECKS_FOR_FOLDS: u64 = 4;

/// What a state has asked of checksums.
#[derive(Default)]
pub struct Inquiry {
    /// The weak explanations to take all the same.
    pub dared: Vec<Decision>,
    /// Those that were passed over.
    pub hints: Vec<Decision>,
    /// Those of them that a check has shown to end other violations too.
    pub leads: Vec<Decision>,
    pub unexplained: Vec<Seal>,
    /// Whether the current constraint says `else refuse`.
    pub refuses: bool,
    /// Each explanation so far, with the address of the first checksum that gave it.
    told: HashMap<Decision, Option<u64>>,
    /// How many checksums of the current constraint had no explanation, and how many bytes they cover.
    pub misses: (usize, usize),
    folds: Folds,
    /// The rows that folds have taken, in earlier rounds too.
    pub rows: u64,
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

impl State<'_, '_, '_> {
    pub fn has_given_up_on_checksums(&self) -> bool {
        self.inquiry.misses.1 > MOST_BYTES
    }

    /// Makes a checksum's equation true by undoing the damage that explains it. Returns whether it is true.
    pub fn solve(&mut self, id: ExprId, env: &Env) -> Result<bool, Error> {
        if self.has_given_up_on_checksums() {
            return self.eval().is((id, true), env);
        }
        if !folded_sides(self.model, id).is_empty() {
            return Ok(self.eval().is((id, true), env)? || self.solve_fold(id, env)?);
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
            // What is less likely than damage to a fixed field is no explanation either.
            if best.flips.iter().any(|(term, _)| self.spec.fields[term.field].is_fixed) {
                break;
            }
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
            let clear = if best.may_be_seed(&equation) { 1.0 } else { odds / rival };
            let grounds = if is_agreed { Some(Grounds::Checksum) } else { self.believe(decision, odds, clear) };
            let Some(grounds) = grounds else { break };
            self.replay(&ops)?;
            return self.apply(Op::Witness(grounds)).map(|()| true);
        }
        self.note_unexplained(id, env, &equation).map(|()| false)
    }

    fn may_ask_folds(&self) -> bool {
        self.inquiry.rows <= self.model.meter.work.saturating_mul(CHECKS_FOR_FOLDS)
    }

    fn solve_fold(&mut self, id: ExprId, env: &Env) -> Result<bool, Error> {
        if !self.may_ask_folds() {
            return Ok(false);
        }
        let mut folds = std::mem::take(&mut self.inquiry.folds);
        let (found, rows) = folds.only(self.eval(), id, env)?;
        (self.inquiry.folds, self.inquiry.rows) = (folds, self.inquiry.rows + rows);
        if let Some((flip, odds)) = found {
            let odds = odds / (1 + self.inquiry.misses.0) as f64;
            if let Some(ops) = self.put_back(flip, id, env)?
                && let Some(grounds) = self.believe(flip.decision(), odds, odds)
            {
                self.replay(&ops)?;
                return self.apply(Op::Witness(grounds)).map(|()| true);
            }
        }
        self.inquiry.misses.0 += 1;
        self.inquiry.misses.1 += (rows / ROWS_FOR_A_BYTE) as usize;
        Ok(false)
    }

    /// For a fold that explains nothing by itself: the writes that put back the bit which other constraints point
    /// to, if this plan is to dare that.
    pub fn follow_lead(
        &mut self,
        leads: &mut Leads,
        (origin, row): (Origin, &Row),
        id: ExprId,
        env: &Env,
    ) -> Result<Option<Ops>, Error> {
        let key = (origin, row.binding.clone());
        let is_open = !leads.known.contains_key(&key) && !leads.is_spent() && self.may_ask_folds();
        if is_open && !folded_sides(self.model, id).is_empty() {
            let mut folds = std::mem::take(&mut self.inquiry.folds);
            let (flips, rows) = folds.all(self.eval(), id, env)?;
            (self.inquiry.folds, self.inquiry.rows) = (folds, self.inquiry.rows + rows);
            let lead = leads.single_out(self, origin, &flips)?;
            leads.known.insert(key.clone(), lead);
        }
        let Some(&Some(flip)) = leads.known.get(&key) else { return Ok(None) };
        let Some(mut ops) = self.put_back(flip, id, env)? else { return Ok(None) };
        if !self.inquiry.dared.contains(&flip.decision()) {
            self.inquiry.leads.push(flip.decision());
            return Ok(None);
        }
        ops.push(Op::Witness(Grounds::ChecksumAndLookAhead));
        Ok(Some(ops))
    }

    /// The write that undoes a flip, if it is allowed and makes the equation true. It may be in an address or a length.
    fn put_back(&mut self, Flip { field, address, bits }: Flip, id: ExprId, env: &Env) -> Result<Option<Ops>, Error> {
        self.attempt(|state| {
            let new = byte_at(state.eval(), address)? ^ bits;
            Ok(state.store(Cell::byte(field, address), new.into(), Fit::Exact)?
                && state.eval().is((id, true), &state.refresh(env)?)?)
        })
    }

    /// The grounds on which an explanation is taken, if it is. `clear` is what its rivals leave of its odds.
    fn believe(&mut self, decision: Decision, odds: f64, clear: f64) -> Option<Grounds> {
        match clear {
            PROOF.. => Some(Grounds::Checksum),
            ENOUGH.. => Some(Grounds::WeakChecksum),
            ENOUGH_ALONE.. if self.inquiry.refuses => Some(Grounds::WeakChecksum),
            _ if self.inquiry.refuses => None,
            _ if self.inquiry.dared.contains(&decision) => Some(Grounds::ChecksumAndLookAhead),
            _ => {
                self.inquiry.hints.extend((odds >= HINT).then_some(decision));
                None
            }
        }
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
