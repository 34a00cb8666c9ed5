//! Whether the constraints can all hold at once, and each can fail.

use repair_api::Severity;
use repair_engine::smt::Truth;
use spec_lang::typed::{Clause, Constraint, ConstraintId, Source};

use super::any_size::AnyRow;
use super::solver::Answer;
use super::{Images, Judged, Kind, Prover, Verdict, checked};

/// The compiler's own constraints may well be true of every image. So may an external constraint over a relation,
/// which says how an edit to that is written down.
fn should_fail(constraint: &Constraint) -> bool {
    let is_over_model = constraint.query.clauses.iter().any(|it| matches!(it, Clause::For(_, Source::Relation(_))));
    if constraint.demand.is_external() { !is_over_model } else { !constraint.name.contains(':') }
}

impl Prover<'_> {
    /// What arithmetic alone refutes, one row at a time. Returns the constraints that can never fail.
    pub(super) fn refute_at_any_size(&mut self) -> Vec<ConstraintId> {
        let (spec, solver, mut never_fail) = (self.spec.typed(), self.solver.hasty(), Vec::new());
        let mut groups = Vec::<Vec<(ConstraintId, &Constraint)>>::new();
        for (id, constraint) in checked(spec) {
            match groups.iter_mut().find(|group| group[0].1.query == constraint.query) {
                Some(group) => group.push((id, constraint)),
                None => groups.push(vec![(id, constraint)]),
            }
        }
        for mut group in groups {
            let (query, mut row) = (&group[0].1.query, AnyRow::of(spec, &group[0].1.query));
            never_fail.extend(group.iter().filter(|(_, it)| solver.rules_out([&row.violates(it)])).map(|(id, _)| *id));
            // A constraint that no row satisfies says that there must be none, and then others do not matter.
            let present = row.present.clone();
            let mut forbids_rows = |it: &Constraint| solver.rules_out([&row.satisfies(it), &present]);
            group.retain(|(_, it)| it.severity > Severity::Note);
            if group.is_empty() || !query.clauses.is_empty() && group.iter().any(|(_, it)| forbids_rows(it)) {
                continue;
            }
            let parts = Vec::from_iter(group.iter().map(|(_, constraint)| row.satisfies(constraint)));
            if solver.rules_out(parts.iter().chain([&present])) {
                let clash = Vec::from_iter(solver.smallest_clash(&present, &parts).into_iter().map(|it| group[it].0));
                let what = if query.clauses.is_empty() { "image" } else { "row" };
                self.claim(Kind::Satisfiable, Verdict::Refuted, self.clash(&clash, what), clash);
            }
        }
        // A view makes several constraints of one, which is vacuous only if all are.
        let can_fail = Vec::from_iter(checked(spec).filter(|(id, _)| !never_fail.contains(id)).map(|(_, it)| &it.name));
        never_fail.retain(|&id| should_fail(&spec.constraints[id]) && !can_fail.contains(&&spec.constraints[id].name));
        for &id in &never_fail {
            self.claim(Kind::NotVacuous, Verdict::Refuted, format!("no image violates {}", self.names(&[id])), [id]);
        }
        never_fail
    }

    fn clash(&self, ids: &[ConstraintId], what: &str) -> String {
        match ids.len() {
            0 => format!("no {what} meets the requirements and lets every rule be read"),
            1 => format!("no {what} satisfies {}", self.names(ids)),
            _ => format!("no {what} satisfies all of {}, and no fewer constraints clash", self.names(ids)),
        }
    }

    /// What is impossible within the bound is refuted only if the bound leaves nothing out.
    fn impossible(&mut self, kind: Kind, message: String, about: Vec<ConstraintId>) {
        match self.proof.is_complete {
            true => self.claim(kind, Verdict::Refuted, message, about),
            false => self.claim(kind, Verdict::Undecided, format!("within the bound, {message}"), about),
        }
    }

    /// Returns whether it is proved.
    pub(super) fn satisfiable(&mut self, images: &Images) -> bool {
        match self.solver.ask([&images.counts, &images.hold(|_| true)]) {
            Answer::Possible(model) if self.disagrees(&images.world.memory.in_model(&model), &[]) => {}
            Answer::Possible(_) => {
                self.conclude(Kind::Satisfiable, "the constraints can all hold at once".into());
                return true;
            }
            Answer::Impossible => {
                let clash = self.clash_among(images, &images.counts);
                self.impossible(Kind::Satisfiable, self.clash(&clash, "image"), clash);
            }
            Answer::Unknown => self.gave_up(Kind::Satisfiable, "the constraints can all hold at once", []),
        }
        false
    }

    fn clash_among(&self, images: &Images, given: &Truth) -> Vec<ConstraintId> {
        let parts = images.constraints.iter().filter(|it| it.constraint.severity > Severity::Note);
        let (ids, parts): (Vec<_>, Vec<_>) = parts.map(|it| (it.id, it.holds.clone())).unzip();
        self.solver.smallest_clash(&(given & &images.world.readable), &parts).into_iter().map(|it| ids[it]).collect()
    }

    pub(super) fn gave_up(&mut self, kind: Kind, whether: &str, about: impl IntoIterator<Item = ConstraintId>) {
        self.claim(kind, Verdict::Undecided, format!("whether {whether}: the solver gave up"), about);
    }

    pub(super) fn not_vacuous(&mut self, images: &Images, settled: &[ConstraintId]) {
        let written = images.constraints.chunk_by(|a, b| a.constraint.name == b.constraint.name);
        let written =
            Vec::from_iter(written.filter(|it| should_fail(it[0].constraint) && !settled.contains(&it[0].id)));
        for &expansions in &written {
            let (id, name) = (expansions[0].id, self.names(&[expansions[0].id]));
            let holds = Truth::all(expansions.iter().map(|it| it.holds.clone()));
            match self.solver.ask([&images.counts, &!&holds]) {
                Answer::Possible(_) => self.has_good_rows(images, expansions, &holds),
                Answer::Impossible => self.impossible(Kind::NotVacuous, format!("no image violates {name}"), vec![id]),
                Answer::Unknown => self.gave_up(Kind::NotVacuous, &format!("{name} can fail"), [id]),
            }
        }
        self.conclude(Kind::NotVacuous, "each constraint can fail".into());
    }

    /// Constraints can clash over a set and still all hold, while it is empty. That is as meant only if one of them
    /// forbids the rows by itself, or the others do without this one.
    fn has_good_rows(&mut self, images: &Images, expansions: &[Judged], holds: &Truth) {
        let rows = expansions.iter().flat_map(|it| &it.cases).map(|case| case.present.clone());
        let (has_row, solver) = (&images.counts & &Truth::any(rows), self.solver);
        let others = images.hold(|it| it.constraint.name != expansions[0].constraint.name);
        let is_possible = |condition| matches!(solver.ask([&has_row, condition]), Answer::Possible(_));
        if solver.rules_out([&has_row, &others, holds]) && is_possible(holds) && is_possible(&others) {
            let clash = self.clash_among(images, &has_row);
            self.impossible(
                Kind::NotVacuous,
                format!("{} can all hold only where there are no rows", self.names(&clash)),
                clash,
            );
        }
    }
}
