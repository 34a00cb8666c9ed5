//! The flipped bits that explain a failed fold, and how far a sole one is from chance.
//!
//! A CRC spreads any damage evenly over its values. A fold need not, so that is measured too.

use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashSet};
use spec_lang::typed::{Expr, ExprId, FieldId};

use super::explanation::ONE_BIT;
use super::lanes::{Damage, Lanes, seed_address};
use super::{HINT, PROOF};
use crate::Error;
use crate::analysis::Env;
use crate::facts::hash;
use crate::machine::Context;
use crate::meter::Meter;
use crate::planner::state::Decision;
use crate::query::{Cell, Eval};

/// The most rows that one checksum may take: one for each of its steps and each damage that is tried.
const MOST_ROWS: u64 = 1 << 26;
/// How many times other damage is tried, to see how often it passes for one bit.
const SAMPLE: usize = 1 << 14;

#[derive(Clone, Copy)]
pub struct Flip {
    pub field: FieldId,
    pub address: u64,
    pub bits: u8,
}

impl Flip {
    pub fn decision(self) -> Decision {
        Decision(hash([self.address as i64, self.bits.into()].into_iter()))
    }
}

/// What has been worked out about the folds of one model.
#[derive(Default)]
pub struct Folds {
    lanes: HashMap<ExprId, Lanes>,
    /// For an equation over so many bits, the odds against other damage passing for one of them.
    mixing: HashMap<(ExprId, usize), f64>,
}

/// What each bit that goes into a failed equation does to its sides.
#[derive(Default)]
struct Trial {
    now: Vec<i64>,
    flips: Vec<(Damage, [i64; 2])>,
    /// Those that make the sides equal.
    mending: Vec<Flip>,
}

/// Runs `work` on a budget of its own, past which it finds nothing. Also gives the rows that it took.
fn bounded<T: Default>(eval: Eval, work: impl FnOnce(Context) -> Result<T, Error>) -> Result<(T, u64), Error> {
    let mut meter = Meter::new(eval.context.memory, eval.model().setting.options);
    meter.work = MOST_ROWS;
    match work(Context { meter: &meter, ..eval.context }) {
        Err(Error::Budget(_)) => Ok((T::default(), meter.spent())),
        found => Ok((found?, meter.spent())),
    }
}

impl Folds {
    /// The only bit that would make a failed equation true, with its odds; and the rows that it took to ask.
    pub fn only(&mut self, eval: Eval, equation: ExprId, env: &Env) -> Result<(Option<(Flip, f64)>, u64), Error> {
        bounded(eval, |context| self.only_flip(eval, context, equation, env))
    }

    /// All the bits that would, and the rows that it took to ask.
    pub fn all(&mut self, eval: Eval, equation: ExprId, env: &Env) -> Result<(Vec<Flip>, u64), Error> {
        bounded(eval, |context| Ok(self.try_each(eval, context, equation, env)?.mending))
    }

    fn try_each(&mut self, eval: Eval, context: Context, id: ExprId, env: &Env) -> Result<Trial, Error> {
        let Expr::Binary(_, left, right) = eval.spec().exprs[id] else { return Ok(Trial::default()) };
        let Some(now) = (Eval { context, ..eval }).values(&[left, right], env)? else { return Ok(Trial::default()) };
        let steps = context.meter.spent();
        if steps * SAMPLE as u64 > MOST_ROWS {
            return Ok(Trial::default());
        }
        let lanes = match self.lanes.entry(id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Lanes::of(eval.model(), [left, right], env)?),
        };
        let bits = lanes.bits(eval.spec(), context, env)?;
        if steps * (bits.len() + SAMPLE) as u64 > MOST_ROWS {
            return Ok(Trial::default());
        }
        let flips = bits.iter().map(|&(address, bit, _)| Damage { at: address as i64, bits: 1 << bit });
        let mut flips = lanes.sides(context, env, flips)?;
        flips.retain(|(_, sides)| sides[..] != now[..]);
        let mending = flips.iter().filter(|(_, [left, right])| left == right).filter_map(|(damage, _)| {
            let place = (damage.at as u64, damage.bits.ilog2() as usize);
            let index = bits.binary_search_by_key(&place, |it| (it.0, it.1)).ok()?;
            Some(Flip { field: bits[index].2, address: place.0, bits: damage.bits as u8 })
        });
        Ok(Trial { now: now.to_vec(), mending: mending.collect(), flips })
    }

    fn only_flip(&mut self, eval: Eval, context: Context, id: ExprId, env: &Env) -> Result<Option<(Flip, f64)>, Error> {
        let Expr::Binary(_, left, right) = eval.spec().exprs[id] else { return Ok(None) };
        if is_too_short(eval, left, env)? || is_too_short(eval, right, env)? {
            return Ok(None);
        }
        let Trial { now, flips, mending } = self.try_each(eval, context, id, env)?;
        let (&[found], Some(lanes)) = (&mending[..], self.lanes.get(&id)) else { return Ok(None) };

        let mut residues = HashMap::<_, usize>::default();
        flips.iter().for_each(|(_, sides)| *residues.entry(residue(sides)).or_default() += 1);
        // Where most bits have their like, it is luck that this one has none.
        let is_blunt = 2 * residues.values().filter(|&&count| count == 1).count() < flips.len();
        let varying = |side: usize| flips.iter().fold(0, |all, (_, sides)| all | sides[side] ^ now[side]).count_ones();
        let width = [0, 1].map(varying).into_iter().filter(|&width| width > 0).min().unwrap_or(0);
        let mut odds = ONE_BIT * f64::from(width).exp2() / flips.len() as f64;
        if is_blunt || odds < HINT || may_be_seed(lanes, eval, context, env)? {
            return Ok(None);
        }
        odds = odds.min(match self.mixing.get(&(id, flips.len())) {
            Some(&known) => known,
            None => {
                let others = lanes.sides(context, env, overwritten(&flips))?;
                let looks_small = |sides: &[i64; 2]| residues.contains_key(&residue(sides)) || sides[..] == now[..];
                let mistaken = others.iter().filter(|(_, sides)| looks_small(sides)).count();
                *self.mixing.entry((id, flips.len())).or_insert(others.len().max(1) as f64 / mistaken as f64)
            }
        });
        // In a sum, the effects of two bits add up, and often to that of a third.
        if residues.keys().any(|&one| one != 0 && residues.contains_key(&residue(&now).wrapping_sub(one))) {
            odds = odds.min(PROOF - 1.0);
        }
        Ok(Some((found, odds)))
    }
}

fn residue(sides: &[i64]) -> i64 {
    sides[0].wrapping_sub(sides[1])
}

/// Whether a side is a stored byte, which has too few values to give even a hint.
fn is_too_short(eval: Eval, side: ExprId, env: &Env) -> Result<bool, Error> {
    let Expr::Load(place) = &eval.spec().exprs[side] else { return Ok(false) };
    Ok(Cell::locate(eval, place, env)?.is_none_or(|cell| cell.width() <= 8))
}

/// Whether as small a change to a seed would explain it just as well.
fn may_be_seed(lanes: &Lanes, eval: Eval, context: Context, env: &Env) -> Result<bool, Error> {
    let mut damages = Vec::new();
    for (index, &seed) in lanes.seeds.iter().enumerate() {
        let old = eval.value(seed, env)?.unwrap_or(0) as u64;
        let near = (0..64).flat_map(|bit| [old.wrapping_add(1 << bit), old.wrapping_sub(1 << bit)]);
        damages.extend(near.map(|new| Damage { at: seed_address(index), bits: old ^ new }));
    }
    Ok(lanes.sides(context, env, damages)?.iter().any(|(_, [left, right])| left == right))
}

/// Runs of 8 bytes of noise, among those that have the bits of `flips`.
fn overwritten(flips: &[(Damage, [i64; 2])]) -> impl Iterator<Item = Damage> {
    let bytes = HashSet::from_iter(flips.iter().map(|it| it.0.at));
    let is_inside = |at: &i64| bytes.contains(&(at + 7));
    let has_room = bytes.iter().any(is_inside);
    let mut starts = Vec::from_iter(bytes.iter().copied().filter(|at| !has_room || is_inside(at)));
    starts.sort_unstable();
    // The same image always gets the same plan.
    let mut random = fastrand::Rng::with_seed(0);
    (0..SAMPLE).map(move |_| Damage { at: starts[random.usize(..starts.len())], bits: random.u64(..) })
}
