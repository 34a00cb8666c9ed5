//! The likeliest small damage that explains a failed checksum, and how far that is from chance.
//!
//! Each explanation has a prior, and the priors sum to at most 1. Its odds are that prior times the number of
//! values that the checksum can take. So a residue that has another cause reaches odds of n once in n times at most.

use repair_store::Memory;

use super::equation::{Equation, Term};
use super::typical::Record;
use crate::Error;
use crate::facts::hash;
use crate::planner::state::Decision;

/// The longest hole in a record that a checksum may leave out.
const HOLE: u64 = 16;
/// The share of the priors for one flipped bit. The rest is for a few bytes that were overwritten.
pub const ONE_BIT: f64 = 0.5;

#[derive(Clone)]
pub struct Explanation {
    /// The bytes to change, each with the bits to flip.
    pub flips: Vec<(Term, u8)>,
    pub odds: f64,
}

impl Explanation {
    pub fn decision(&self) -> Decision {
        Decision(hash(self.flips.iter().flat_map(|(term, bits)| [term.address as i64, (*bits).into()])))
    }

    /// Whether as small a change to a seed would explain it just as well.
    pub fn may_be_seed(&self, equation: &Equation) -> bool {
        let is_seed = |term: &Term, bit: usize| equation.seeds.contains(&term.syndromes[bit]);
        self.flips.iter().all(|(term, bits)| (0..8).all(|bit| bits >> bit & 1 == 0 || is_seed(term, bit)))
    }
}

/// All that have even odds or better, best first. Looking for overwritten bytes costs far more than for a bit.
pub fn explanations(equation: &Equation, memory: &dyn Memory, thorough: bool) -> Result<Vec<Explanation>, Error> {
    let mut found = flipped_bits(equation);
    if thorough {
        found.extend(overwritten_bytes(equation, memory)?);
    }
    let values = f64::from(equation.width()).exp2();
    found.iter_mut().for_each(|explanation| explanation.odds *= values);
    found.retain(|explanation| explanation.odds >= 1.0);
    found.sort_by(|a, b| b.odds.total_cmp(&a.odds));
    Ok(found)
}

fn flipped_bits(equation: &Equation) -> Vec<Explanation> {
    let odds = ONE_BIT / (8 * equation.terms.len()) as f64;
    let bits = equation.terms.iter().flat_map(|term| (0..8).map(move |bit| (term, bit)));
    let flipped = bits.filter(|(term, bit)| term.syndromes[*bit] == equation.residue);
    flipped.map(|(term, bit)| Explanation { flips: vec![(*term, 1 << bit)], odds }).collect()
}

/// A window as wide as the checksum always has a solution, so all the evidence lies in how usual that is.
/// Half the prior is spread over the windows evenly, and half by how much their present bytes look like damage.
fn overwritten_bytes(equation: &Equation, memory: &dyn Memory) -> Result<Vec<Explanation>, Error> {
    let longest = (equation.width() / 8).clamp(1, 8) as usize;
    let (mut found, mut windows, mut all_oddness) = (Vec::new(), 0.0, 0.0);
    for (at, terms) in equation.stretches(HOLE) {
        let record = Record::read(memory, at.clone())?;
        for (index, first) in terms.iter().enumerate() {
            let offset = (first.address - at.start) as usize;
            let adjacent = terms[index..].iter().zip(first.address..).take(longest);
            let window = &terms[index..][..adjacent.take_while(|(term, at)| term.address == *at).count()];
            windows += window.len() as f64;
            all_oddness += (1..=window.len()).map(|len| oddness(&record, offset, len)).sum::<f64>();
            // A solution that leaves the first byte alone belongs to a later window.
            let Some(flips) = solve(window, equation.residue).filter(|flips| flips & 0xFF != 0) else { continue };
            let flips = &flips.to_le_bytes()[..flips.ilog2() as usize / 8 + 1];
            let values = Vec::from_iter(flips.iter().zip(&record.bytes[offset..]).map(|(flip, byte)| flip ^ byte));
            let odds = (1.0 - ONE_BIT) * record.chance(offset, &values);
            let explanation = Explanation { flips: window.iter().copied().zip(flips.iter().copied()).collect(), odds };
            found.push((explanation, oddness(&record, offset, flips.len())));
        }
    }
    let weighed = |(explanation, oddness): (Explanation, f64)| Explanation {
        odds: explanation.odds * (0.5 / windows + 0.5 * oddness / all_oddness),
        ..explanation
    };
    Ok(found.into_iter().map(weighed).collect())
}

/// How much likelier some bytes are as damage than as data, up to 1.
fn oddness(record: &Record, offset: usize, len: usize) -> f64 {
    let bytes = &record.bytes[offset..][..len];
    let is_blank = [0, 0xFF].iter().any(|blank| bytes.iter().all(|byte| byte == blank));
    let as_damage = if is_blank { 1.0 / 64.0 } else { (-8.0 * len as f64).exp2() };
    (as_damage / record.chance(offset, bytes)).min(1.0)
}

/// The bits of a window whose syndromes sum to the residue, by Gaussian elimination.
fn solve(window: &[Term], residue: u64) -> Option<u64> {
    // For each leading bit, a sum that has it, and the window's bits that make the sum.
    let mut basis = [(0_u64, 0_u64); 64];
    let reduce = |basis: &[(u64, u64); 64], (mut sum, mut bits): (u64, u64)| {
        while let Some(&(other @ 1.., its_bits)) = sum.checked_ilog2().map(|lead| &basis[lead as usize]) {
            (sum, bits) = (sum ^ other, bits ^ its_bits);
        }
        (sum, bits)
    };
    for (bit, syndrome) in window.iter().flat_map(|term| term.syndromes).enumerate() {
        let reduced = reduce(&basis, (syndrome, 1 << bit));
        if let Some(lead) = reduced.0.checked_ilog2() {
            basis[lead as usize] = reduced;
        }
    }
    let (rest, bits) = reduce(&basis, (residue, 0));
    (rest == 0).then_some(bits)
}
