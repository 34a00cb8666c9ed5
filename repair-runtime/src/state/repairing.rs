//! Planning a repair, and writing it.

use std::collections::HashSet;
use std::time::Instant;

use repair_api::approve;
use repair_store::{Content, Edit, Memory, Patch};
use spec_lang::typed::Heap;

use super::State;
use super::rebuilding::Rebuilt;
use crate::monitors::Probe;
use crate::verdict::Summary;
use crate::{Error, Kind, Loss, Options, Plan, Report, Verdict};

/// How often a plan may be made again, each time with at least twice as many spare records.
const MOST_SUPPLIES: u32 = 20;

impl State {
    /// Repairs the state, wholly or not at all. An open transaction becomes part of the repair, and stays open.
    pub(super) fn mend(&mut self, verdict: Verdict, loss: Loss) -> Result<Verdict, Error> {
        let is_alone = !self.log.is_open;
        // The file has the last commit, which is better than any repair of a stray write to the copy.
        let has_changed = is_alone && self.reload()?;
        let plan = self.choose(&verdict.report, has_changed, loss);
        self.log.is_open = true;
        let tags =
            plan.iter().flat_map(|plan| &plan.patch.edits).filter_map(|it| it.range.start.checked_sub(Heap::TAGS));
        let taken: HashSet<u64> = tags.map(|offset| offset / 8).collect();
        self.space.settle_spares(|it| taken.contains(&it)).into_iter().for_each(|address| self.log.added(address));
        let plan = plan.and_then(|plan| self.write_patch(&plan.patch).map(|()| plan));
        // A repair starts from a full check, and may touch anything.
        self.watch.forget();
        self.fall_behind();
        self.space.changed.clear();
        match (&plan, is_alone) {
            (Ok(_), true) => self.log.keep(&mut self.space),
            (Err(_), true) => self.log.undo(&mut self.space),
            (_, false) => {}
        }
        self.is_torn |= matches!(plan, Err(Error::Check(repair_api::Error::Store(_))));
        let plan = plan.inspect_err(|error| tracing::error!(%error, "the state was not repaired"))?;
        let problem = Summary(&verdict.report);
        tracing::warn!(%problem, grade = ?plan.grade(), changes = plan.changes.len(), "repaired the state");
        for effect in &plan.effects {
            tracing::warn!(grade = ?effect.grade, asset = %effect.asset, fate = %effect.fate, "the repair affects data");
        }
        Ok(Verdict { repair: Some(plan.into()), ..verdict })
    }

    /// A plan that may be written: with the host's rebuilds if they help, and else without.
    fn choose(&mut self, report: &Report, is_outdated: bool, loss: Loss) -> Result<Plan, Error> {
        // The check before it has told of all but the repairs.
        let mut options = Options { monitors: self.monitors().only(Probe::RepairChosen), ..self.setup.options.clone() };
        let later = (is_outdated && !self.setup.rebuilds.is_empty())
            .then(|| repair_engine::check(&self.setup.spec, &self.space, &options))
            .transpose()?;
        let report = later.as_ref().unwrap_or(report);
        let rebuilt = self.rebuild(report);
        // The time starts now, so that a long rebuild is not thrown away.
        let time = self.setup.policies.deadline;
        let own = time.and_then(|time| Instant::now().checked_add(time));
        let deadline = own.into_iter().chain(options.deadline).min();
        options.deadline = deadline;
        let with_rebuilds = |rebuilt: Rebuilt| self.plan(Some((&rebuilt, report)), loss, &options);
        let plan = match rebuilt.and_then(|rebuilt| rebuilt.map(with_rebuilds).transpose()) {
            Ok(Some(plan)) => Ok(plan),
            Ok(None) => self.plan(None, loss, &options),
            Err(error) => {
                tracing::warn!(%error, "the program's rebuild has not repaired the state");
                let plan = self.plan(None, loss, &options);
                // A repair that only lacks consent is worth more to the caller than none.
                plan.map_err(|other| if matches!(error, Error::WouldLose(_)) { error } else { other })
            }
        };
        plan.map_err(|error| match (error, time) {
            (Error::Check(repair_api::Error::Engine(repair_engine::Error::Deadline)), Some(time))
                if own == deadline =>
            {
                Error::Deadline(time)
            }
            (error, _) => error,
        })
    }

    /// The spare records that the plan needs are left in the table.
    fn plan(&mut self, start: Option<(&Rebuilt, &Report)>, loss: Loss, options: &Options) -> Result<Plan, Error> {
        let mut supplies = 0;
        let plan = loop {
            let plan = match start {
                Some((rebuilt, before)) => rebuilt.plan(self, before, options)?,
                None => repair_engine::plan(&self.setup.spec, &self.space, options)?,
            };
            if supplies == MOST_SUPPLIES || !self.supply(&plan, 1 << supplies) {
                break plan;
            }
            supplies += 1;
        };
        match approve(&plan, loss).map(drop) {
            Ok(()) if plan.patch.resize.is_some() => {
                Err(Error::Unsupported("a repair cannot make a state grow or shrink"))
            }
            Ok(()) => Ok(plan),
            Err(repair_api::Error::WouldLose) => Err(Error::WouldLose(plan.into())),
            Err(_) => Err(Error::NotRepairable(plan.into())),
        }
    }

    /// Allocates spare records for each heap that a plan was short of. Returns whether there are new ones.
    fn supply(&mut self, plan: &Plan, least: usize) -> bool {
        let (spec, mut any) = (&self.setup.spec, false);
        for (index, heap) in spec.heaps.iter().enumerate() {
            let shortage = plan.shortages.iter().find(|it| it.pool == spec.pools[heap.pool].description);
            let Some((shortage, size)) = shortage.zip(self.record_sizes[index]) else { continue };
            let allocate = |_: &usize| self.space.allocate(Kind::of_heap(index).spare(), &heap.record, size).is_ok();
            any |= (0..shortage.missing.max(least)).take_while(allocate).count() > 0;
        }
        any
    }

    fn write_patch(&mut self, patch: &Patch) -> Result<(), Error> {
        // One edit may overwrite what another copies, so all contents are taken first.
        let edits = patch.edits.iter().filter(|edit| edit.range.start < Heap::TAGS);
        let contents = edits.map(|edit| Ok((edit.range.start, self.contents(edit)?)));
        let contents = contents.collect::<Result<Vec<_>, Error>>()?;
        // The caller's mapping is the file, so it may not change before there is a journal.
        if let Some(mapped) = self.backing.as_mut().filter(|backing| backing.sharing.is_none()) {
            return mapped.apply(patch);
        }
        for (mut address, bytes) in contents {
            let mut rest = bytes.as_slice();
            // Neighbouring allocations may share an edit.
            while !rest.is_empty() {
                let piece;
                (piece, rest) = rest.split_at(self.space.room(address).clamp(1, rest.len()));
                self.log.write(&mut self.space, address, piece.len())?.copy_from_slice(piece);
                address += piece.len() as u64;
            }
        }
        self.backing.as_mut().map_or(Ok(()), |backing| backing.replace(self.space.arena()))
    }

    fn contents(&self, edit: &Edit) -> Result<Vec<u8>, Error> {
        let len = (edit.range.end - edit.range.start) as usize;
        Ok(match edit.content {
            Content::Bytes(ref bytes) => bytes.clone(),
            Content::Fill(byte) => vec![byte; len],
            Content::Copy(from) => {
                let mut bytes = vec![0; len];
                self.space.read(from, &mut bytes).map_err(repair_engine::Error::Read)?;
                bytes
            }
        })
    }
}
