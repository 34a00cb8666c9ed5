//! Bytes that could not be read. Zeros stand in for them, so this finds out what rests on those zeros.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use repair_store::{Memory, Overlay, Ranges, ReadError, Window};
use spec_lang::typed::{Bytes, Demand};

use crate::analysis::Env;
use crate::files::Roll;
use crate::model::Model;
use crate::query::Evaluator;
use crate::{
    Change, ChangeDetail, Confidence, Effect, Error, FileFate, Finding, Grade, Location, Message, Severity, Violation,
};

const NAME: &str = "unreadable";

/// A memory that notes which of its unreadable stretches are looked at.
pub struct Watched<'a> {
    base: &'a dyn Memory,
    unknown: Ranges,
    is_read: Vec<AtomicBool>,
}

/// What the unreadable bytes of an image mean for it.
#[derive(Default)]
pub struct Holes {
    /// The stretches that a check reads.
    structures: Ranges,
    /// Each file, how many of its bytes are missing, and its id.
    files: Vec<(Message, u64, Option<i64>)>,
    /// Those bytes.
    held: Ranges,
    rest: Ranges,
}

impl<'a> Watched<'a> {
    pub fn new(base: &'a dyn Memory, unknown: Ranges) -> Self {
        Self { base, is_read: unknown.iter().map(|_| AtomicBool::default()).collect(), unknown }
    }

    /// `model` is that of a check of this memory.
    pub fn holes(&self, model: &Model) -> Result<Holes, Error> {
        let read = self.unknown.iter().zip(&self.is_read).filter(|(_, is_read)| is_read.load(Relaxed));
        let read = Ranges::from_iter(read.map(|(bytes, _)| bytes.clone()));
        let (mut files, mut held) = (Vec::new(), Vec::new());
        // A container leaves what is in its parts to their own specs.
        if model.spec.parts.is_empty() {
            let tree = crate::files::tree(model, &Default::default())?;
            for (index, file) in tree.files.iter().enumerate() {
                let missing = crate::files::bytes_within(file, &self.unknown);
                files.extend((missing > 0).then(|| (tree.path(index), missing, file.id)));
                held.extend(file.pieces.iter().flat_map(|(_, bytes)| self.unknown.within(bytes)));
            }
        }
        let held = Ranges::from_iter(held);
        let rest =
            if model.spec.parts.is_empty() { self.unknown.without(&read).without(&held) } else { Ranges::default() };
        Ok(Holes { structures: read.without(&held), files, rest, held })
    }
}

impl Memory for Watched<'_> {
    fn regions(&self) -> &[Range<u64>] {
        self.base.regions()
    }

    fn window(&self, address: u64) -> Result<Option<Window<'_>>, ReadError> {
        let (stretch, is_unknown) = self.unknown.stretch_at(address);
        if is_unknown {
            self.is_read[self.unknown.partition_point(|it| it.end <= address)].store(true, Relaxed);
        }
        Ok(self.base.window(address)?.map(|window| window.clip(stretch)))
    }

    fn held(&self) -> u64 {
        self.base.held()
    }

    fn verify(&self) -> Result<(), ReadError> {
        self.base.verify()
    }
}

fn place(bytes: &Range<u64>) -> String {
    format!("bytes {}-{}", bytes.start, bytes.end - 1)
}

impl Holes {
    pub fn findings(&self, detail: usize) -> Vec<Finding> {
        let violation = |message, bytes: Option<&Range<u64>>| {
            let location = bytes.map(|bytes| Location { field: "the image".into(), bytes: bytes.clone() });
            Violation { message, binding: Vec::new(), location, cause: None }
        };
        let stretches = |stretches: &Ranges, words: &str| {
            Vec::from_iter(stretches.iter().map(|it| violation(format!("{} {words}", place(it)).into(), Some(it))))
        };
        let files = self.files.iter().map(|(path, missing, _)| {
            violation(
                Message([&*path.0, format!(" has {missing} bytes that cannot be read").as_bytes()].concat()),
                None,
            )
        });
        let findings = [
            (NAME, Severity::Error, stretches(&self.structures, "cannot be read, and the check depends on them")),
            ("unreadable_file", Severity::Error, files.collect()),
            ("unreadable_rest", Severity::Note, stretches(&self.rest, "cannot be read, but no file is known there")),
        ];
        let finding = |(constraint, severity, mut violations): (&str, _, Vec<_>)| {
            let count = violations.len();
            violations.truncate(detail);
            let (constraint, source) = (constraint.into(), Default::default());
            (count > 0).then_some(Finding { constraint, source, severity, is_derived: false, count, violations })
        };
        findings.into_iter().filter_map(finding).collect()
    }

    /// The losses that a repair seals. `self` is about the repaired image, and `before` about the given one.
    pub fn effects(&self, before: &Self, restored: &Ranges) -> Vec<Effect> {
        let effect = |asset, fate: String| Effect { grade: Grade::Discard, asset, fate: fate.into() };
        let structures = Ranges::from_iter(self.structures.iter().chain(&*before.structures).cloned());
        let structures = structures.without(restored).without(&self.held);
        let structures = structures.iter().map(|bytes| {
            effect(place(bytes).into(), "cannot be read, so whatever was recorded only there is lost".into())
        });
        let files = self.files.iter().map(|(path, missing, _)| effect(path.clone(), zeros(*missing)));
        files.chain(structures).collect()
    }

    /// Marks the files that have holes.
    pub fn mark(&self, roll: &mut Roll) {
        for (missing, id) in self.files.iter().filter_map(|&(_, missing, id)| Some((missing, id?))) {
            roll.mark(id, FileFate::Partial, Some(&zeros(missing).into()));
        }
    }
}

fn zeros(missing: u64) -> String {
    format!("has zeros in place of {missing} bytes that cannot be read")
}

/// Where only one side of a `mirror` can be read, gives its bytes to the other. Returns the stretches that it wrote.
pub fn restore(model: &Model, unknown: &Ranges, overlay: &mut Overlay) -> Result<Ranges, Error> {
    let (evaluator, mut restored) = (Evaluator::new(model), Vec::new());
    let eval = evaluator.plain();
    for (_, constraint) in model.spec.constraints.iter() {
        let Demand::Copies { place, value: Bytes::Stored(value), mirror: true, .. } = constraint.demand else {
            continue;
        };
        for row in eval.rows(&constraint.query.clauses, &Env::default(), usize::MAX)? {
            model.meter.renew()?;
            let (Some(copy), Some(original)) = (eval.extent(place, &row)?, eval.extent(value, &row)?) else { continue };
            let len = (copy.end - copy.start).min(original.end - original.start);
            for (to, from) in [(original.start, copy.start), (copy.start, original.start)] {
                let side = to..to + len;
                let missing = unknown.within(&side).map(|it| it.start - to + from..it.end - to + from);
                for source in Ranges::from_iter(missing).without(unknown).iter() {
                    overlay.copy(source.start - from + to, source.clone())?;
                    restored.push(source.start - from + to..source.end - from + to);
                }
            }
        }
    }
    Ok(Ranges::from_iter(restored))
}

/// What [`restore`] did to one stretch.
pub fn restoration(bytes: &Range<u64>) -> Change {
    let detail = ChangeDetail {
        problem: format!("{} cannot be read", place(bytes)).into(),
        action: "take them from their copy".to_owned().into(),
        reason: "the copy can be read".to_owned().into(),
        writes: vec![Location { field: "the image".into(), bytes: bytes.clone() }],
    };
    Change {
        constraint: NAME.into(),
        grade: Grade::Recompute,
        confidence: Confidence::Likely,
        follows: false,
        detail: Some(detail),
    }
}
