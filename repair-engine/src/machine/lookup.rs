//! Operators that ask the model or the memory a question for each row.

use smallvec::SmallVec;
use spec_lang::typed::{Callee, WalkFact};

use super::crc::Messages;
use super::strings::{any_byte, hash_strings};
use super::{Collector, Context, Machine};
use crate::Error;
use crate::lanes::{LANES, Picks, for_each_pick, keep, picked};
use crate::program::{Feed, Lookup, NO_NODE};

/// How many bytes of a string cost as much of the budget as one row.
pub const BYTES_IN_A_ROW: usize = 64;

/// A shorter CRC is worked out again about as soon as it is looked up.
const CRC_TO_KEEP: i64 = 16 << 10;

impl<C: Collector> Machine<'_, C> {
    pub(super) fn look_up(
        &mut self,
        lookup: &Lookup,
        picks: &Picks,
        inputs: &[&[i64; LANES]],
        rows: usize,
        out: &mut [i64; LANES],
    ) -> Result<(), Error> {
        let Context { facts, hypothesis, host, .. } = self.context;
        let edits = |relation| hypothesis.map(|hypothesis| hypothesis.edits()).filter(|edits| edits.touch(relation));
        out[..rows.max(LANES / 64)].fill(0);
        if *picks == [0; LANES / 64] {
            return Ok(());
        }
        match *lookup {
            Lookup::Contains(relation) => {
                let (tuples, edits) = (facts.tuples(relation), edits(relation));
                let found = match (inputs, edits) {
                    ([values], None) => tuples.members(&values[..rows], picks),
                    _ => keep(picks, |row| {
                        let tuple: SmallVec<[i64; 4]> = inputs.iter().map(|column| column[row]).collect();
                        edits.and_then(|edits| edits.get(relation, &tuple)).unwrap_or_else(|| tuples.contains(&tuple))
                    }),
                };
                out[..LANES / 64].copy_from_slice(&found.map(u64::cast_signed));
            }
            Lookup::Kept(question) => super::kept::ask(host.kept(), question, picks, inputs, out),
            Lookup::Len(relation) => {
                let change = edits(relation).map_or(0, |edits| edits.growth(relation, None));
                out[..rows].fill(facts.tuples(relation).len() as i64 + change);
            }
            Lookup::Count(relation, column) => {
                let Some(counts) = facts.tallied[relation][column].get() else {
                    unreachable!("the program assumes it")
                };
                out.iter_mut().zip(&inputs[0][..rows]).for_each(|(out, &value)| *out = counts.get(value));
                if let Some(edits) = edits(relation) {
                    for_each_pick(picks, |row| out[row] += edits.growth(relation, Some((column, inputs[0][row]))));
                }
            }
            Lookup::Walk(walk, fact) => {
                match hypothesis.filter(|_| !matches!(fact, WalkFact::Owner | WalkFact::Before)) {
                    Some(hypothesis) => answer(picks, out, |row| {
                        Ok(hypothesis.walk_fact(walk, fact, inputs[0][row])?.unwrap_or(NO_NODE))
                    })?,
                    None => {
                        let (walked, mut hint) = (&facts.walks[walk], 0);
                        for_each_pick(picks, |row| {
                            out[row] = walked.fact(fact, inputs[0][row], &mut hint).unwrap_or(NO_NODE)
                        });
                    }
                }
            }
            Lookup::Mapped => {
                let regions = self.context.memory.regions();
                for_each_pick(picks, |row| {
                    let (address, len) = (inputs[0][row] as u64, inputs[1][row] as u64);
                    let region = regions[..regions.partition_point(|region| region.start <= address)].last();
                    out[row] = region.is_some_and(|region| address <= region.end && len <= region.end - address).into();
                });
            }
            Lookup::SameBytes => answer(picks, out, |row| {
                let [a, b, len] = [0, 1, 2].map(|index| inputs[index][row]);
                self.charge(len as usize / BYTES_IN_A_ROW)?;
                Ok(self.reader.same(a as u64, b as u64, len as usize)?.into())
            })?,
            Lookup::SameAsLiteral(ref literal) => {
                let mut bytes = vec![0; literal.len()];
                answer(picks, out, |row| {
                    self.reader.memory.read(inputs[0][row] as u64, &mut bytes)?;
                    Ok((*bytes == **literal).into())
                })?;
            }
            Lookup::AnyByte(ref set) => {
                self.charge_bytes(picks, inputs[1])?;
                let found = any_byte(&mut self.reader, picks, inputs[0], inputs[1], set)?;
                out[..LANES / 64].copy_from_slice(&found.map(u64::cast_signed));
            }
            Lookup::Hash => {
                self.charge_bytes(picks, inputs[2])?;
                out[..rows].copy_from_slice(&inputs[0][..rows]);
                hash_strings(&mut self.reader, picks, (inputs[1], inputs[2]), out)?;
            }
            Lookup::CountBetween(set) => answer(picks, out, |row| {
                let (between, tuples) = (inputs[0][row]..inputs[1][row], facts.tuples(set));
                self.charge(tuples.bits.offsets(&between).len() / 512)?;
                let changes = edits(set).into_iter().flat_map(|edits| edits.between(set, between.clone()));
                Ok(tuples.count_between(&between) + changes.map(|(_, member)| if member { 1 } else { -1 }).sum::<i64>())
            })?,
            Lookup::WordBetween(set) => {
                let (tuples, edits) = (facts.tuples(set), edits(set));
                for_each_pick(picks, |row| {
                    let between = inputs[0][row]..inputs[1][row].min(inputs[0][row].saturating_add(64));
                    out[row] = tuples.word_between(&between) as i64;
                    if let Some(edits) = edits {
                        edits.between(set, between.clone()).for_each(|(it, _)| out[row] ^= 1 << (it - between.start));
                    }
                });
            }
            Lookup::Call(Callee::Host(function)) => self.call(function, picks, inputs, out)?,
            Lookup::Call(Callee::Find { ref needle, last }) => self.find(needle, last, picks, inputs, out)?,
            Lookup::Call(Callee::Append) => self.append(picks, inputs, out)?,
            Lookup::Call(Callee::Unpack(codec, fact)) => self.unpack(codec, fact, picks, inputs, out)?,
            Lookup::End => out[..rows].fill(self.context.memory.regions().last().map_or(0, |last| last.end as i64)),
            Lookup::Const(id) => out[..rows].fill(facts.consts[id].unwrap_or(0)),
            Lookup::HasConst(id) => out[..rows].fill(facts.consts[id].is_some().into()),
            Lookup::Crc(crc, ref feed) => {
                match feed {
                    Feed::Stored => self.charge_bytes(picks, inputs[2])?,
                    Feed::Literal(bytes) => self.charge(rows * (bytes.len() / BYTES_IN_A_ROW))?,
                    Feed::Number(_) => {}
                }
                out[..rows].copy_from_slice(&inputs[0][..rows]);
                let is_long = |row: usize| *feed == Feed::Stored && inputs[2][row % LANES] >= CRC_TO_KEEP;
                let key =
                    |row: usize| (crc, inputs[0][row], inputs[1][row] as u64..(inputs[1][row] + inputs[2][row]) as u64);
                let (long, mut rest) = (keep(picks, is_long), *picks);
                for row in picked(&long) {
                    if let Some(register) = self.context.recall(|memo| &memo.crcs, &key(row), |_| Some(key(row).2)) {
                        (out[row], rest[row / 64]) = (register, rest[row / 64] & !(1 << (row % 64)));
                    }
                }
                Messages { feed, picks: &rest, inputs: &inputs[1..], reader: &mut self.reader }.digest(crc, out)?;
                picked(&long)
                    .try_for_each(|row| self.context.remember(|memo| &memo.crcs, key(row), out[row], key(row).2))?;
            }
        }
        Ok(())
    }

    fn charge_bytes(&mut self, picks: &Picks, lens: &[i64; LANES]) -> Result<(), Error> {
        self.charge(picked(picks).map(|row| lens[row % LANES].max(0) as usize / BYTES_IN_A_ROW).sum())
    }
}

fn answer(picks: &Picks, out: &mut [i64; LANES], mut of: impl FnMut(usize) -> Result<i64, Error>) -> Result<(), Error> {
    picked(picks).try_for_each(|row| of(row).map(|value| out[row] = value))
}
