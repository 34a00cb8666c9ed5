//! Repairs that work against each other in a way that the author can end.
//!
//! Most cycles of the dependence graph are not such. The constraints of any linked structure read the same pointers,
//! and the planner weighs its candidates against them all.

use std::collections::{HashMap, HashSet};

use spec_lang::typed::{Bytes, Clause, Constraint, ConstraintId, Demand, Expr, Place, Script, Severity, Statement};

use super::bounds::{Bound, bounds, bounds_of_value};
use super::dependence::{Edge, dictated};
use super::influence::{Event, Events, Influence, Way};
use super::likeness::{Likeness, Print};
use super::{Kind, Linter, knots};

/// For some rows and a sum, the tightest bound that a constraint puts on it.
type Tightest = HashMap<(Print, Print), (ConstraintId, Bound)>;

impl Linter<'_> {
    pub(super) fn conflicts(&mut self, edges: &[Edge]) {
        let (spec, (tightest, clashes)) = (self.spec, self.clashes());
        let name = |id| &spec.constraints[id].name;
        for &(first, second) in &clashes {
            let line = |from, to| {
                let edge = edges.iter().find(|edge| (edge.from, edge.to) == (from, to));
                (spec.constraints[from].span, edge.map(|edge| self.leads_to(edge)))
            };
            let (message, change, lines) = match first == second {
                true => (
                    format!("`{}` contradicts itself", name(first)),
                    "correct one of its conditions, or join them with `or`",
                    vec![(spec.constraints[first].span, None)],
                ),
                false => (
                    format!("`{}` and `{}` undo each other, since no row satisfies both", name(first), name(second)),
                    "correct one of the two, or add conditions so that no row is under both",
                    vec![line(first, second), line(second, first)],
                ),
            };
            self.report(Kind::Cycle, true, message, change.into(), lines);
        }
        self.circular_externals(&clashes);
        for (_, constraint) in self.dependence.constraints() {
            constraint.mends.iter().for_each(|mend| self.rejected_values(constraint, &mend.script, &tightest));
        }
    }

    /// Also gives the pairs of constraints over the same rows that put exclusive bounds on one sum.
    fn clashes(&self) -> (Tightest, Vec<(ConstraintId, ConstraintId)>) {
        let (mut tightest, mut clashes) = (Tightest::new(), Vec::new());
        for (id, constraint) in self.dependence.constraints().filter(|(_, it)| it.severity > Severity::Note) {
            let Some(holds) = constraint.demand.holds() else { continue };
            let mut likeness = Likeness::new(self.spec, &constraint.query, &[]);
            for bound in bounds(self.spec, &mut likeness, holds) {
                clashes.extend(rival(&tightest, likeness.rows, &bound).map(|other| (other, id)));
                let kept = tightest.entry((likeness.rows, bound.sum)).or_insert((id, bound));
                *kept = if bound.limit < kept.1.limit { (id, bound) } else { *kept };
            }
        }
        clashes.dedup();
        (tightest, clashes)
    }

    /// External constraints that each work out their field from that of another. Whichever runs first then copies
    /// the damage over the evidence.
    fn circular_externals(&mut self, clashes: &[(ConstraintId, ConstraintId)]) {
        let spec = self.spec;
        // With conditions, they may be about different rows.
        let is_plain = |it: &Constraint| !it.query.clauses.iter().any(|clause| matches!(clause, Clause::Filter(_)));
        let externals = self.dependence.constraints().filter(|(_, it)| it.is_repaired() && is_plain(it));
        let externals = externals.filter_map(|(id, it)| Some((id, dictated(it)?, self.sources(it))));
        let externals = Vec::from_iter(externals.filter(|(_, field, _)| !self.storage.loose.contains(field)));
        let mut edges = Vec::new();
        for &(from, field, _) in &externals {
            let write = Event::Write(field);
            let readers = externals.iter().filter(|(_, own, sources)| *own != field && sources.contains(&write));
            edges.extend(readers.map(|&(to, ..)| Edge { from, to, repair: write, cause: write }));
        }
        for cycle in knots(&edges) {
            if cycle.iter().any(|edge| clashes.contains(&(edge.from, edge.to))) {
                continue;
            }
            let names = Vec::from_iter(cycle.iter().map(|edge| format!("`{}`", spec.constraints[edge.from].name)));
            let message = format!("{} work out their fields from each other", names.join(" and "));
            let change = "choose the field that is the original, and delete the `external` that writes it";
            let lines = cycle.iter().map(|edge| (spec.constraints[edge.from].span, Some(self.leads_to(edge))));
            self.report(Kind::Cycle, false, message, change.into(), lines.collect());
        }
    }

    /// What the value of an external constraint reads.
    pub(super) fn sources(&self, constraint: &Constraint) -> Events {
        let mut influence = Influence::new(self.spec, false);
        match constraint.demand {
            Demand::Equals { value, .. } => influence.values(&[value]).events(),
            Demand::Copies { value: Bytes::Stored(original), .. } => influence.bytes(original).events(),
            _ => Events::new(),
        }
    }

    /// A mend that ends by storing a number which a constraint over the same rows forbids.
    fn rejected_values(&mut self, constraint: &Constraint, script: &Script, tightest: &Tightest) {
        let (spec, mut likeness) = (self.spec, Likeness::new(self.spec, &constraint.query, &[]));
        for (place, value) in self.last_numbers(script) {
            let stored = bounds_of_value(likeness.of_place(place), value);
            let Some(other) = stored.iter().find_map(|bound| rival(tightest, likeness.rows, bound)) else { continue };
            // A mend may instead take its row out of reach, as one that nulls a pointer does.
            let rows = self.dependence.behind(Influence::new(spec, true).rows(&constraint.query, Way::Down).events());
            let writes = self.dependence.repairs(constraint);
            if writes.iter().flat_map(|&write| self.dependence.overlapping(write)).any(|it| rows.contains(&it)) {
                continue;
            }
            let (other, field) = (&spec.constraints[other], &spec.fields[place.field].name);
            let message =
                format!("a mend of `{}` sets {field} to {value}, which `{}` forbids", constraint.name, other.name);
            let mut lines = vec![(constraint.span, None), (other.span, None)];
            lines.dedup();
            self.report(Kind::Cycle, false, message, format!("store a value that `{}` allows", other.name), lines);
        }
    }

    /// The plain numbers that a script stores, where nothing after them can write the same bits.
    fn last_numbers<'s>(&self, script: &'s Script) -> Vec<(&'s Place, i64)> {
        let (mut numbers, mut later) = (Vec::new(), HashSet::new());
        for statement in script.body.iter().rev() {
            let Statement::Assign(place, value) = statement else { break };
            if let Expr::Int(value) = self.spec.exprs[*value]
                && !later.contains(&Event::Write(place.field))
            {
                numbers.push((place, value));
            }
            later.extend(self.dependence.overlapping(Event::Write(place.field)));
        }
        numbers
    }

    fn leads_to(&self, edge: &Edge) -> String {
        let words = |event| match event {
            Event::Write(field) => format!("writes {}", self.spec.fields[field].name),
            Event::Gain(relation) => format!("adds to {}", self.spec.relations[relation].name),
            Event::Lose(relation) => format!("removes from {}", self.spec.relations[relation].name),
        };
        let further = (edge.cause != edge.repair).then(|| format!(", and so {}", words(edge.cause)));
        let target = &self.spec.constraints[edge.to].name;
        format!("its repair {}{}, which can violate `{target}`", words(edge.repair), further.unwrap_or_default())
    }
}

/// The constraint over these rows that excludes a bound.
fn rival(tightest: &Tightest, rows: Print, bound: &Bound) -> Option<ConstraintId> {
    tightest.get(&(rows, bound.negated)).filter(|(_, other)| bound.excludes(other)).map(|&(id, _)| id)
}
