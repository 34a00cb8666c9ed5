//! Statements that add changed copies of stored bytes to the image, for a script to move where they belong.

use std::ops::Range;

use memchr::memmem;
use repair_store::Memory;
use spec_lang::typed::{Codec, ExprId, FieldId, Replacement};

use super::{Content, State};
use crate::Error;
use crate::analysis::Env;

/// The most bytes that a statement holds.
const MOST_HELD: u64 = 256 << 20;
/// Among more choices than these, one would too often fit a checksum of 32 bits by chance.
const MOST_CHOICES: u64 = 1 << 24;
/// Bounds on the choices that are tried one by one, and on their bytes together.
const MOST_TRIALS: u64 = 1 << 17;
const MOST_TRIED_BYTES: u64 = 1 << 29;

/// Bytes, and the places in them that may be replaced.
struct Edit<'a> {
    bytes: Vec<u8>,
    places: Vec<usize>,
    how: &'a Replacement,
}

impl Edit<'_> {
    fn with(&self, chosen: impl IntoIterator<Item = usize>) -> Vec<u8> {
        let (mut edited, mut done) = (Vec::with_capacity(self.bytes.len()), 0);
        for place in chosen.into_iter().map(|index| self.places[index]) {
            edited.extend(&self.bytes[done..place]);
            edited.extend(&self.how.new);
            done = place + self.how.old.len();
        }
        edited.extend(&self.bytes[done..]);
        edited
    }
}

impl<'a> State<'a, '_, '_> {
    pub(super) fn append_packed(&mut self, field: FieldId, codec: Codec, list: i64, len: i64) -> Result<bool, Error> {
        let Ok(len) = u64::try_from(len) else { return Ok(false) };
        let Some(stream) = self.eval().context.repack(codec, list, len, MOST_HELD)? else { return Ok(false) };
        let mut fits = self.append_literal(field, stream.head.to_vec())?;
        for piece in stream.kept {
            fits = fits && self.append_copy(field, piece)?;
        }
        Ok(fits && self.append_literal(field, stream.tail)?)
    }

    pub(super) fn append_replaced(&mut self, how: &Replacement, from: Range<u64>, env: &Env) -> Result<bool, Error> {
        let (field, Some(start), len @ ..=MOST_HELD) = (how.bytes.field, self.overlay.size(), from.end - from.start)
        else {
            return Ok(false);
        };
        let mut bytes = vec![0; len as usize];
        self.overlay.read(from.start, &mut bytes)?;
        let edit = Edit { places: memmem::find_iter(&bytes, &how.old).collect(), bytes, how };
        let chosen = match how.choice {
            None => Some(Vec::from_iter(0..edit.places.len())),
            Some((count, difference)) => {
                let Some(Ok(count)) = self.eval().value(count, env)?.map(usize::try_from) else { return Ok(false) };
                self.choose(&edit, count, difference, env)?
            }
        };
        // The copy shows that the old bytes live on.
        if !self.append_copy(field, from)? {
            return Ok(false);
        }
        let Some(chosen) = chosen.filter(|it| !it.is_empty()) else { return Ok(true) };
        Ok(self.resize(start as i64)? && self.append_literal(field, edit.with(chosen))?)
    }

    /// The `count` places whose replacement makes `difference` zero.
    fn choose(
        &mut self,
        edit: &Edit,
        count: usize,
        difference: ExprId,
        env: &Env,
    ) -> Result<Option<Vec<usize>>, Error> {
        let (places, field) = (edit.places.len(), edit.how.bytes.field);
        let choices @ 1..=MOST_CHOICES = binomial(places, count) else { return Ok(None) };
        let is_affordable =
            |trials: u64| trials == 1 || trials <= MOST_TRIALS && trials * edit.bytes.len() as u64 <= MOST_TRIED_BYTES;
        let mut measure = |bytes: Vec<u8>| {
            self.model.meter.renew()?;
            let trial = |it: &mut Self| match it.append_literal(field, bytes)? {
                true => it.eval().value(difference, env),
                false => Ok(None),
            };
            self.tentatively(trial).map(|(value, _)| value)
        };
        let terms = (places * count) as u64;
        if choices > terms
            && is_affordable(terms)
            && let Some(chosen) = choose_linearly(edit, count, &mut measure)?
            && measure(edit.with(chosen.iter().copied()))? == Some(0)
        {
            return Ok(Some(chosen));
        }
        let mut chosen = Vec::from_iter(0..count);
        while is_affordable(choices) {
            if measure(edit.with(chosen.iter().copied()))? == Some(0) {
                return Ok(Some(chosen));
            } else if !advance(&mut chosen, places) {
                break;
            }
        }
        Ok(None)
    }

    fn append_copy(&mut self, field: FieldId, from: Range<u64>) -> Result<bool, Error> {
        self.append(field, from.end - from.start, Content::CopyOf(from.start))
    }

    fn append_literal(&mut self, field: FieldId, bytes: Vec<u8>) -> Result<bool, Error> {
        self.append(field, bytes.len() as u64, Content::Literal(bytes))
    }

    fn append(&mut self, field: FieldId, len: u64, content: Content) -> Result<bool, Error> {
        let Some(end) = self.overlay.size() else { return Ok(false) };
        Ok(len == 0 || self.resize((end + len) as i64)? && self.write(field, end..end + len, content)?)
    }
}

/// The only choice that would do if the difference were linear in the bytes, as that of a CRC is.
///
/// Take for each `k` the bytes with only the `k`th choice replaced, shifted by as much as the choices before it add.
/// Their exclusive or is the wanted bytes, but for unchanged copies at the shifts in between. So a choice costs a look
/// into a table, and not a pass over the bytes.
fn choose_linearly(
    edit: &Edit,
    count: usize,
    measure: &mut dyn FnMut(Vec<u8>) -> Result<Option<i64>, Error>,
) -> Result<Option<Vec<usize>>, Error> {
    let Some(growth) = edit.how.new.len().checked_sub(edit.how.old.len()) else { return Ok(None) };
    let mut shifted = |by: usize, place: Option<usize>| {
        let mut bytes = [vec![0; by * growth], edit.with(place)].concat();
        bytes.resize(edit.bytes.len() + count * growth, 0);
        measure(bytes)
    };
    let (places, mut table, mut rest) = (edit.places.len(), Vec::new(), 0);
    for k in 0..count {
        let Some(unchanged) = (if k > 0 { shifted(k, None)? } else { Some(0) }) else { return Ok(None) };
        rest ^= unchanged;
        for place in 0..places {
            let Some(term) = shifted(k, Some(place))? else { return Ok(None) };
            table.push(term);
        }
    }
    let (mut chosen, mut found) = (Vec::from_iter(0..count), None);
    loop {
        let difference = chosen.iter().enumerate().fold(rest, |sum, (k, place)| sum ^ table[k * places + place]);
        if difference == 0 && found.replace(chosen.clone()).is_some() {
            return Ok(None);
        } else if !advance(&mut chosen, places) {
            return Ok(found);
        }
    }
}

/// Goes on to the next ascending choice of numbers below `places`, if there is one.
fn advance(chosen: &mut [usize], places: usize) -> bool {
    let Some(k) = (0..chosen.len()).rfind(|&k| chosen[k] + chosen.len() - k < places) else { return false };
    let next = chosen[k] + 1;
    chosen[k..].iter_mut().enumerate().for_each(|(after, place)| *place = next + after);
    true
}

/// It saturates.
fn binomial(all: usize, some: usize) -> u64 {
    let Some(others) = all.checked_sub(some) else { return 0 };
    let step = |ways: u64, k: usize| Some(ways.checked_mul((all - k) as u64)? / (k as u64 + 1));
    (0..some.min(others)).try_fold(1, step).unwrap_or(u64::MAX)
}
