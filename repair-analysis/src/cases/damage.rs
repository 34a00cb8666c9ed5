//! The damage of a case: as the file gives it, and as writes.

use std::ops::Range;

use repair_api::Patch;
use repair_store::Overlay;
use serde::Deserialize;
use toml::Value;

use super::Case;
use crate::stress::{Error, Selection, Stress, Way, bytes};

const FORMS: &str = "damage is a name like \"Block.next@24:zeros\", or one of { at, bytes }, { at, text }, \
    { at, flip }, { at, len, fill }, { at, len, from }, { size } and { case, seed }";

/// No damage makes an image longer by more.
const MOST_GROWTH: u64 = 1 << 30;

#[derive(Clone, Debug)]
pub enum Step {
    /// A case of `stress`, and the seed that showed it.
    Named(String, u64),
    Write(u64, Vec<u8>),
    Flip(u64, Vec<u8>),
    Fill(Range<u64>, u8),
    /// These bytes, and the address that they are copied from.
    Copy(Range<u64>, u64),
    Resize(u64),
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    at: Option<u64>,
    len: Option<u64>,
    bytes: Option<String>,
    text: Option<String>,
    flip: Option<String>,
    fill: Option<u8>,
    from: Option<u64>,
    size: Option<u64>,
    case: Option<String>,
    seed: Option<u64>,
}

impl Step {
    /// One step, or an array of them.
    pub fn list(value: &Value) -> Result<Vec<Self>, String> {
        value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().map(Self::of).collect()
    }

    fn of(value: &Value) -> Result<Self, String> {
        let (keys, count) = match value {
            Value::String(name) => (Keys { case: Some(name.clone()), ..Keys::default() }, 1),
            Value::Table(table) => {
                (value.clone().try_into().map_err(|error: toml::de::Error| error.message().to_owned())?, table.len())
            }
            _ => return Err(FORMS.into()),
        };
        Ok(match (count, keys) {
            (1, Keys { case: Some(name), .. }) => Self::named(name, Selection::default().seed)?,
            (2, Keys { case: Some(name), seed: Some(seed), .. }) => Self::named(name, seed)?,
            (2, Keys { at: Some(at), bytes: Some(digits), .. }) => Self::Write(at, hex(&digits)?),
            (2, Keys { at: Some(at), text: Some(text), .. }) => Self::Write(at, text.into()),
            (2, Keys { at: Some(at), flip: Some(digits), .. }) => Self::Flip(at, hex(&digits)?),
            (3, Keys { at: Some(at), len: Some(len), fill: Some(byte), .. }) => Self::Fill(span(at, len), byte),
            (3, Keys { at: Some(at), len: Some(len), from: Some(from), .. }) => Self::Copy(span(at, len), from),
            (1, Keys { size: Some(0), .. }) => return Err("an image cannot have the `size` 0".into()),
            (1, Keys { size: Some(size), .. }) => Self::Resize(size),
            _ => return Err(FORMS.into()),
        })
    }

    fn named(name: String, seed: u64) -> Result<Self, String> {
        let ways = Way::ALL.map(Way::name);
        match name.rsplit_once(':') {
            Some((place, way)) if place.contains('@') && ways.contains(&way) => Ok(Self::Named(name, seed)),
            _ => Err(format!("`{name}` is not FIELD@ADDRESS:WAY, where the way is one of {}", ways.join(", "))),
        }
    }
}

fn span(at: u64, len: u64) -> Range<u64> {
    at..at.saturating_add(len)
}

fn hex(text: &str) -> Result<Vec<u8>, String> {
    let byte = |pair: &[u8]| match *pair {
        [high, low] => Some((char::from(high).to_digit(16)? << 4 | char::from(low).to_digit(16)?) as u8),
        _ => None,
    };
    let bytes: Option<Vec<_>> = text.split_whitespace().flat_map(|word| word.as_bytes().chunks(2)).map(byte).collect();
    bytes.ok_or_else(|| format!("`{text}` is not pairs of hexadecimal digits, such as \"55 aa\""))
}

impl Case {
    /// What turns the image into the damaged one.
    pub fn patch(&self, stress: &Stress) -> Result<Patch, Error> {
        stress.patch_with(&self.damage(stress)?.0)
    }

    /// The writes to the healthy image, and the bytes of each value that they damage.
    pub(super) fn damage(&self, stress: &Stress) -> Result<(Patch, Vec<Range<u64>>), Error> {
        let (mut image, mut places) = (Overlay::new(&stress.healthy), Vec::new());
        let largest = image.size().unwrap_or(0) + MOST_GROWTH;
        for step in &self.damage {
            let size = image.size().unwrap_or(0);
            let inside = |range: Range<u64>| match range.end <= size {
                true => Ok(range),
                false => Err(Error::Damage(format!("it reaches byte {}, of an image of {size}", range.end - 1))),
            };
            let mut damaged = |range| inside(range).inspect(|range| places.push(range.clone()));
            match *step {
                Step::Named(ref name, seed) => {
                    let case = stress.case(name, seed).map_err(|error| match error {
                        Error::UnknownCase(_) => Error::Damage(format!(
                            "`{name}` names no field that the spec finds there, or leaves its value as it is"
                        )),
                        other => other,
                    })?;
                    case.places.into_iter().try_for_each(|place| damaged(place).map(drop))?;
                    image.apply(&case.damage)?;
                }
                Step::Write(at, ref new) => image.write(damaged(span(at, new.len() as u64))?.start, new)?,
                Step::Flip(at, ref mask) => {
                    let old = bytes(&image, &damaged(span(at, mask.len() as u64))?)?;
                    image.write(at, &Vec::from_iter(old.iter().zip(mask).map(|(byte, mask)| byte ^ mask)))?;
                }
                Step::Fill(ref range, byte) => image.fill(damaged(range.clone())?, byte)?,
                Step::Copy(ref range, from) => {
                    image.copy(damaged(range.clone())?.start, inside(span(from, range.end - range.start))?)?;
                }
                Step::Resize(size) if size > largest => return Err(Error::Damage("it adds more than 1 GiB".into())),
                Step::Resize(size) => image.resize(size)?,
            }
        }
        let patch = image.patch()?;
        // Otherwise a case that expects "clean" would pass without having tried anything.
        if patch.is_empty() && !self.damage.is_empty() {
            return Err(Error::Damage("it changes no byte".into()));
        }
        Ok((patch, places))
    }
}
