//! From the planner's diary to the net difference. Rounds may write one field several times, or take a repair back;
//! a plan gives each field that ends up changed to one repair, from its given value to its last.

use foldhash::HashMap;
use repair_store::Memory;
use smallvec::SmallVec;

use super::History;
use super::writes::{Write, in_words};
use crate::analysis::{Origin, Tuple};
use crate::model::Model;
use crate::planner::assets::Holdings;
use crate::{Grade, Location, Message, Report};

/// What the net difference needs to know of one entry.
#[derive(Clone)]
pub struct Record {
    pub origin: Origin,
    pub binding: Tuple,
    pub writes: SmallVec<[Write; 1]>,
    /// Whether it takes something from a pool.
    pub takes_room: bool,
    /// Whether its action is a list of its writes, and not a script's or a witness's words.
    pub lists_writes: bool,
    pub standing: Standing,
}

/// What is left of a repair in the end.
#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Stands,
    /// The entry with this index has its fields.
    Merged(usize),
    /// It leaves its bytes as they were given, but undoes something. It is no change, yet may have cost something.
    Undoes,
    /// The image is as if it had never been made.
    Void,
}

/// The image as given, as patches and evidence left it, and as repaired.
pub type States<'a> = [&'a dyn Memory; 3];

impl Record {
    /// Whether it put something in new room, and nothing leads there any more.
    fn is_abandoned(&self, after: &dyn Memory, holdings: Option<&Holdings>) -> bool {
        let is_left = |write: &Write| match write {
            Write::Store { cell, new, .. } => cell.read(after).is_ok_and(|last| last != *new),
            Write::Bytes { at, .. } => holdings.is_some_and(|holdings| holdings.overlap(at) == 0),
            Write::Resize { .. } => false,
        };
        let has_store = || self.writes.iter().any(|write| matches!(write, Write::Store { .. }));
        self.takes_room && has_store() && self.writes.iter().all(is_left)
    }

    fn is_taken_back(&self, after: &dyn Memory) -> bool {
        let is_back =
            |write: &Write| matches!(write, Write::Store { cell, old, .. } if cell.read(after).ok() == Some(*old));
        self.writes.iter().all(is_back)
    }
}

impl History {
    /// Works out each entry's standing, and rewrites its words. `holdings` are those of the repaired image.
    pub fn settle(&mut self, model: &Model, [given, first, after]: States, holdings: Option<&Holdings>) {
        // A field goes to the last of the gravest repairs that write it. Derived data goes to the first.
        let mut owners = HashMap::<_, usize>::default();
        for (index, record) in self.records.iter_mut().enumerate() {
            let grade = |index: usize| self.entries[index].change.grade;
            if grade(index) < Grade::Discard && record.is_abandoned(after, holdings) {
                record.standing = Standing::Void;
                continue;
            }
            let is_repair = !record.origin.is_external(model.spec);
            for write in &record.writes {
                let owner = owners.entry(write.key()).or_insert(index);
                *owner = if is_repair && grade(index) >= grade(*owner) { index } else { *owner };
            }
        }
        let mut reworded = HashMap::default();
        for index in 0..self.records.len() {
            let record = &mut self.records[index];
            if record.standing == Standing::Void || record.writes.is_empty() {
                continue;
            }
            let (mut own, mut heir, mut seen) = (SmallVec::new(), None, foldhash::HashSet::default());
            for write in record.writes.iter().filter(|write| record.writes.len() == 1 || seen.insert(write.key())) {
                match (write.between(given, after), owners[&write.key()]) {
                    (None, _) => {}
                    (Some(net), owner) if owner == index => own.push(net),
                    (Some(_), owner) => heir = heir.or(Some(owner)),
                }
            }
            let leaves_no_trace = || {
                record.writes.iter().all(|write| write.between(first, after).is_none())
                    && (self.entries[index].change.grade < Grade::Discard || record.is_taken_back(after))
            };
            record.standing = match heir {
                _ if !own.is_empty() => Standing::Stands,
                Some(heir) => Standing::Merged(heir),
                None if leaves_no_trace() => Standing::Void,
                None => Standing::Undoes,
            };
            if record.standing == Standing::Stands && own != record.writes {
                let earlier = std::mem::replace(&mut record.writes, own);
                reworded.extend(self.reword(model, index, &earlier).map(|action| (index, action)));
            }
        }
        self.pass_on(model, reworded);
    }

    /// Gives the new action, if it lists writes.
    fn reword(&mut self, model: &Model, index: usize, earlier: &[Write]) -> Option<Message> {
        let (record, entry) = (&self.records[index], &mut self.entries[index]);
        if entry.change.detail.is_none() && entry.objection.is_none() {
            return None;
        }
        let (writes, action) = in_words(model.spec, model.analysis, &record.writes);
        if let Some(detail) = &mut entry.change.detail {
            detail.writes = writes;
            if record.lists_writes {
                detail.action = action.clone();
            }
            // The words for a derived value may quote what it had to be at the time.
            if let ([Write::Store { new: was, .. }], [Write::Store { new, .. }]) = (earlier, &*record.writes)
                && let Ok(problem) = str::from_utf8(&detail.problem.0)
            {
                detail.problem = problem.replacen(&format!("must be {was} "), &format!("must be {new} "), 1).into();
            }
        }
        record.lists_writes.then_some(action)
    }

    /// Objections and suspicions quote actions. Those of merged entries quote their heirs' from now on.
    fn pass_on(&mut self, model: &Model, mut actions: HashMap<usize, Message>) {
        for (index, record) in self.records.iter().enumerate().filter(|(_, record)| record.lists_writes) {
            let entry = &self.entries[index];
            if let Standing::Merged(heir) = record.standing
                && (entry.change.detail.is_some() || entry.objection.is_some())
            {
                actions.insert(index, in_words(model.spec, model.analysis, &self.records[heir].writes).1);
            }
        }
        for suspicion in &mut self.suspicions {
            if let Some((words, action)) = suspicion.words.as_mut().zip(actions.get(&suspicion.change)) {
                words.guess.clone_from(action);
            }
        }
        for (index, action) in actions {
            let entry = &mut self.entries[index];
            if let Some((effect, why)) = entry.objection.as_mut().zip(entry.review.objection) {
                effect.fate = Message([&*action.0, b"; ", why.in_words().as_bytes()].concat());
            }
        }
    }

    /// Whether the entry with this index has any bearing on the repaired image.
    pub fn counts(&self, index: usize) -> bool {
        self.records[index].standing != Standing::Void
    }

    /// Makes a violation and its repair name the same field, which is one that changes.
    pub fn blame(&mut self, model: &Model, before: &mut Report) {
        let described = self.records.iter().zip(&self.entries).enumerate();
        let described =
            described.filter(|(_, (it, entry))| it.standing == Standing::Stands && entry.change.detail.is_some());
        let repairs = HashMap::<_, _>::from_iter(
            described.rev().map(|(index, (it, _))| ((it.origin.name(model.spec), &*it.binding), index)),
        );
        for finding in &mut before.findings {
            for violation in &mut finding.violations {
                let binding = Tuple::from_iter(violation.binding.iter().map(|(_, value)| *value));
                let Some(&index) = repairs.get(&(&*finding.constraint, &*binding)) else { continue };
                let Record { writes, takes_room, .. } = &self.records[index];
                let meets = |write: &&Write| {
                    let is_met =
                        |it: &Location| it.bytes.start < write.bytes().end && write.bytes().start < it.bytes.end;
                    violation.location.as_ref().is_some_and(is_met)
                };
                // A repair that makes something new changes no field that was at fault.
                let Some(write) = writes.iter().find(meets).or(writes.first().filter(|_| !takes_room)) else {
                    continue;
                };
                let location = write.location(model.spec);
                if let Some(detail) = &mut self.entries[index].change.detail {
                    let at = detail.writes.iter().position(|it| *it == location);
                    detail.writes.remove(at.unwrap_or(detail.writes.len() - 1));
                    detail.writes.insert(0, location.clone());
                }
                if !writes.iter().any(|write| meets(&write)) {
                    violation.location = Some(location);
                }
            }
        }
    }
}
