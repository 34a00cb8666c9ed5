//! Builds the text that a spec describes.

use std::io::Write;

use foldhash::HashMap;
use spec_lang::typed::{Bytes, LabelId, Text};

use super::Eval;
use crate::analysis::Env;
use crate::{Error, Message};

/// A label may call itself for ever on damaged data. Past these limits, text is left out.
const MOST_DEPTH: usize = 256;
const MOST_STEPS: usize = 100_000;
const MOST_BYTES: usize = 1 << 16;

/// Remembers labels, so use one writer for one state of the bytes.
#[derive(Default)]
pub struct Writer {
    labels: HashMap<(LabelId, Env), Vec<u8>>,
    steps: usize,
    /// Whether something was undefined or left out.
    incomplete: bool,
}

impl Writer {
    /// Text for a person, with `?` for what is undefined.
    pub fn message<'a>(&mut self, eval: Eval<'_, 'a>, text: &'a Text, env: &Env) -> Result<Message, Error> {
        let mut out = Vec::new();
        self.steps = 0;
        self.write(eval, text, env, 0, &mut out)?;
        Ok(Message(out))
    }

    /// Text to store: all of it, or nothing.
    pub fn exact<'a>(eval: Eval<'_, 'a>, text: &'a Text, env: &Env) -> Result<Option<Vec<u8>>, Error> {
        let mut writer = Self::default();
        let Message(bytes) = writer.message(eval, text, env)?;
        Ok((!writer.incomplete).then_some(bytes))
    }

    fn gap(&mut self, mark: &str, out: &mut Vec<u8>) {
        self.incomplete = true;
        if !out.ends_with(mark.as_bytes()) {
            out.extend_from_slice(mark.as_bytes());
        }
    }

    fn write<'a>(
        &mut self,
        eval: Eval<'_, 'a>,
        text: &'a Text,
        env: &Env,
        depth: usize,
        out: &mut Vec<u8>,
    ) -> Result<(), Error> {
        self.steps += 1;
        if depth > MOST_DEPTH || self.steps > MOST_STEPS || out.len() > MOST_BYTES {
            self.gap("…", out);
            return Ok(());
        }
        let (start, depth) = (out.len(), depth + 1);
        match text {
            Text::Bytes(Bytes::Literal(bytes)) => out.extend_from_slice(bytes),
            Text::Bytes(Bytes::Stored(stored)) => match eval.extent(*stored, env)? {
                Some(extent) if extent.end - extent.start <= MOST_BYTES as u64 => {
                    out.resize(start + (extent.end - extent.start) as usize, 0);
                    eval.context.memory.read(extent.start, &mut out[start..])?;
                }
                Some(_) => self.gap("…", out),
                None => self.gap("?", out),
            },
            &Text::Number { value, hex, digits } => match (eval.value(value, env)?, usize::from(digits)) {
                (Some(value), digits) if hex => drop(write!(out, "{value:0digits$X}")),
                (Some(value), digits) => drop(write!(out, "{value:0digits$}")),
                (None, _) => self.gap("?", out),
            },
            Text::Concat(parts) => parts.iter().try_for_each(|part| self.write(eval, part, env, depth, out))?,
            Text::If(condition, then, otherwise) => match eval.value(*condition, env)? {
                Some(value) => self.write(eval, if value == 1 { then } else { otherwise }, env, depth, out)?,
                None => self.gap("?", out),
            },
            Text::Join(query, part) => {
                for row in eval.rows(&query.clauses, env, MOST_STEPS.saturating_sub(self.steps) + 1)? {
                    self.write(eval, part, &row, depth, out)?;
                }
            }
            Text::Utf16(inner) => {
                self.write(eval, inner, env, depth, out)?;
                let bytes = out.split_off(start);
                let units = bytes.as_chunks::<2>().0.iter().map(|&unit| u16::from_le_bytes(unit));
                out.extend(String::from_utf16_lossy(&units.take_while(|&unit| unit != 0).collect::<Vec<_>>()).bytes());
            }
            Text::ToUtf16(inner) => {
                self.write(eval, inner, env, depth, out)?;
                let bytes = out.split_off(start);
                out.extend(String::from_utf8_lossy(&bytes).encode_utf16().flat_map(u16::to_le_bytes));
            }
            Text::Lowercase(inner) => {
                self.write(eval, inner, env, depth, out)?;
                out[start..].make_ascii_lowercase();
            }
            Text::Trim(inner) => {
                self.write(eval, inner, env, depth, out)?;
                let kept = out[start..].iter().rposition(|byte| !b" \0".contains(byte)).map_or(0, |last| last + 1);
                out.truncate(start + kept);
            }
            Text::Label(id, arguments) => {
                let (label, mut key) = (&eval.spec().labels[*id], (*id, Env::default()));
                for (&param, &argument) in label.params.iter().zip(arguments) {
                    key.1.set(param, eval.value(argument, env)?);
                }
                if let Some(known) = self.labels.get(&key) {
                    out.extend_from_slice(known);
                } else {
                    self.write(eval, &label.text, &key.1, depth, out)?;
                    self.labels.insert(key, out[start..].to_vec());
                }
            }
        }
        Ok(())
    }
}
