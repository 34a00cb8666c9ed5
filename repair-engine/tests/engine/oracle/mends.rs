//! Mends: each violated row takes the first that runs to its end and writes, on a copy of the image.

use std::collections::BTreeSet;

use spec_lang::typed::{ByteOrder, Bytes, Constraint, Id, Place, Replacement, Statement, Text, VarId};

use super::Tuple;
use super::evaluate::{Evaluator, Row, Variables};

/// The image after the mends of these rows. `model` stays as it was built.
pub fn mend(model: &Evaluator, constraint: &Constraint, rows: &BTreeSet<Tuple>, mut image: Vec<u8>) -> Vec<u8> {
    for wanted in rows {
        let (now, mut found) = (model.over(&image), None);
        now.rows(
            &constraint.query,
            &mut vec![None; model.spec.vars.len()],
            &mut |Row { binding, readable }, variables| {
                if readable && binding == wanted && !now.is_true(constraint.demand.holds().unwrap(), variables) {
                    found = Some(variables.to_vec());
                }
            },
        );
        let Some(variables) = found else { continue };
        let mut tries = constraint.mends.iter().filter_map(|mend| {
            let mut script = Script { model, image: image.clone(), has_written: false, kept: Vec::new() };
            script.run(&mend.script.body, &mut variables.clone())?;
            script.has_written.then_some(script.image)
        });
        image = tries.next().unwrap_or(image.clone());
    }
    image
}

fn text_of(now: &Evaluator, text: &Text, variables: &mut Variables) -> Option<Vec<u8>> {
    match text {
        Text::Bytes(bytes) => now.bytes(bytes, variables).map(<[u8]>::to_vec),
        &Text::Number { value, hex, digits } => {
            let (value, digits) = (now.value(value, variables)?, usize::from(digits));
            Some(if hex { format!("{value:0digits$X}") } else { format!("{value:0digits$}") }.into())
        }
        Text::Concat(parts) => {
            parts.iter().try_fold(Vec::new(), |text, part| Some([text, text_of(now, part, variables)?].concat()))
        }
        Text::If(condition, then, otherwise) => {
            text_of(now, if now.value(*condition, variables)? == 1 { then } else { otherwise }, variables)
        }
        Text::Join(..) | Text::Utf16(_) | Text::ToUtf16(_) | Text::Trim(_) | Text::Lowercase(_) | Text::Label(..) => {
            now.give_up();
            None
        }
    }
}

struct Script<'a> {
    model: &'a Evaluator<'a>,
    image: Vec<u8>,
    has_written: bool,
    /// For each ranked loop that is running: the variables of its clauses, its rank, and the image before it.
    kept: Vec<(Vec<VarId>, VarId, Vec<u8>)>,
}

impl Script<'_> {
    /// Tries every subset of the places.
    fn append_replaced(&mut self, now: &Evaluator, how: &Replacement, variables: &mut Variables) -> Option<()> {
        let bytes = now.stored(how.bytes, variables)?;
        let with = |is_chosen: &dyn Fn(usize) -> bool| {
            let (mut image, mut rest, mut places) = (self.image.clone(), bytes, 0);
            while !rest.is_empty() {
                let (len, is_place) = if rest.starts_with(&how.old) { (how.old.len(), true) } else { (1, false) };
                image.extend(if is_place && is_chosen(places) { &how.new } else { &rest[..len] });
                (rest, places) = (&rest[len..], places + usize::from(is_place));
            }
            (image, places)
        };
        let (mut image, places) = with(&|_| how.choice.is_none());
        if let Some((count, difference)) = how.choice {
            let count = now.value(count, variables).filter(|&count| count >= 0)?;
            let subsets = (0..1_i64 << places).filter(|subset| i64::from(subset.count_ones()) == count);
            let mut images = subsets.map(|subset| with(&|place| subset >> place & 1 == 1).0);
            image = images.find(|it| self.model.over(it).value(difference, variables) == Some(0)).unwrap_or(image);
        }
        self.has_written |= image.len() != self.image.len();
        self.image = image;
        Some(())
    }

    fn run(&mut self, statements: &[Statement], variables: &mut Variables) -> Option<()> {
        for statement in statements {
            let bytes = self.image.clone();
            let now = self.model.over(&bytes);
            match statement {
                Statement::Assign(place, value) => {
                    self.assign(&now, place, now.value(*value, variables)?, variables)?
                }
                Statement::Write(place, text) => {
                    let source = self.model.over(self.before_loop(text).unwrap_or(&bytes));
                    let (at, text) =
                        (now.value(place.address, variables)? as usize, text_of(&source, text, variables)?);
                    (now.stored(*place, variables)?.len() == text.len()).then(|| self.write(at, &text))?;
                }
                Statement::Fill(place, value) => {
                    let (at, len) = (now.value(place.address, variables)?, now.stored(*place, variables)?.len());
                    self.write(at as usize, &vec![now.value(*value, variables)?.try_into().ok()?; len]);
                }
                Statement::Resize(size) => {
                    let size = now.value(*size, variables).filter(|size| (1..=1 << 20).contains(size))?;
                    self.has_written |= size as usize != bytes.len();
                    self.image.resize(size as usize, 0);
                }
                Statement::Let(var, value) => variables[var.index()] = now.value(*value, variables),
                Statement::If(condition, then, otherwise) => {
                    self.run(if now.value(*condition, variables)? == 1 { then } else { otherwise }, variables)?;
                }
                Statement::For(query, body) => {
                    let mut rows = Vec::new();
                    now.rows(query, variables, &mut |Row { binding, readable }, variables| {
                        rows.extend(readable.then(|| (binding.to_vec(), variables.to_vec())));
                    });
                    rows.sort();
                    rows.into_iter().try_for_each(|(_, mut variables)| self.run(body, &mut variables))?;
                }
                Statement::Ranked(query, ranking, body) => {
                    let mut rows = Vec::new();
                    now.rows(query, variables, &mut |Row { binding, readable }, variables| {
                        rows.extend(readable.then(|| (Vec::new(), binding.to_vec(), variables.to_vec())));
                    });
                    for (key, _, variables) in &mut rows {
                        for part in &ranking.key {
                            let mut elements = Vec::new();
                            now.value(part.len, variables)?;
                            now.rows(&part.elements, variables, &mut |_, it| elements.push(it[part.element.index()]));
                            key.push(elements.into_iter().collect::<Option<Vec<_>>>()?);
                        }
                    }
                    rows.sort();
                    self.kept.push((query.variables().collect(), ranking.rank, bytes.clone()));
                    for (rank, (_, _, mut variables)) in (0..).zip(rows) {
                        variables[ranking.rank.index()] = Some(rank);
                        self.run(body, &mut variables)?;
                    }
                    self.kept.pop();
                }
                Statement::Advise(_) => {}
                Statement::AppendReplaced(how) => self.append_replaced(&now, how, variables)?,
                // Libraries pack the same bytes in different ways.
                Statement::AppendPacked { .. } => now.give_up(),
                Statement::Solve(_) | Statement::Take(..) | Statement::Give(_) => now.give_up(),
            }
        }
        Some(())
    }

    /// The image that a copy reads, if its source is a row's own. The body's variables come after the rank.
    fn before_loop(&self, text: &Text) -> Option<&Vec<u8>> {
        let Text::Bytes(Bytes::Stored(from)) = text else { return None };
        let [address, len] = [from.address, from.len].map(|it| &self.model.spec.exprs.traits(it).free);
        let is_own = |(named, rank, _): &&(Vec<VarId>, VarId, _)| {
            address.iter().any(|var| named.contains(var)) && address.iter().chain(len).all(|var| var < rank)
        };
        self.kept.iter().find(is_own).map(|it| &it.2)
    }

    fn write(&mut self, at: usize, bytes: &[u8]) {
        self.image[at..at + bytes.len()].copy_from_slice(bytes);
        self.has_written = true;
    }

    fn assign(&mut self, now: &Evaluator, place: &Place, value: i64, variables: &mut Variables) -> Option<()> {
        let (old, mut rest, mut top) = (now.load(place, variables)?, value, 0);
        for piece in &place.pieces {
            let [address, first, width] = now.values(&[piece.address, piece.bit, piece.width], variables)?[..] else {
                unreachable!()
            };
            for bit in first..first + width {
                let byte = if let ByteOrder::Big(len) = piece.order { i64::from(len) - 1 - bit / 8 } else { bit / 8 };
                let byte = &mut self.image[(address + byte) as usize];
                *byte = *byte & !(1 << (bit % 8)) | (rest as u8 & 1) << (bit % 8);
                (top, rest) = (rest & 1, rest >> 1);
            }
        }
        self.has_written |= old != value;
        (rest == if place.signed { -top } else { 0 }).then_some(())
    }
}
