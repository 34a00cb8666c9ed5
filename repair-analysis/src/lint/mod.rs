//! Finds the faults of a spec that show without an image or a solver.

mod bounds;
mod cycles;
mod dependence;
mod externals;
mod influence;
mod likeness;
mod storage;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::Serialize;
use spec_lang::typed::{Constraint, ConstraintId, Demand, Expr, Severity, Span, Statement};
use spec_lang::{Outline, Spec};

use self::bounds::{Bound, bounds};
pub(crate) use self::cycles::knots;
pub(crate) use self::dependence::Dependence;
use self::dependence::{Edge, dictated};
use self::externals::{Overlap, Writer};
use self::influence::{Event, Influence, Way};
use self::likeness::Likeness;
pub(crate) use self::storage::Storage;
use crate::Quote;

/// What is amiss in a spec.
#[derive(Clone, Debug, Serialize)]
pub struct Lint {
    /// Faults first.
    pub findings: Vec<Finding>,
    /// The repair dependence graph: a repair of the first constraint can violate the second.
    pub dependences: Vec<(String, String)>,
    /// Whether no cycle in that graph can go on for ever.
    pub always_ends: bool,
}

/// One thing that is amiss.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// What sort of thing.
    pub kind: Kind,
    /// Whether it is certainly wrong, and not only worth a look.
    pub is_fault: bool,
    /// In words.
    pub message: String,
    /// The lines concerned. In a cycle, each has a note on how it leads to the next.
    pub lines: Vec<(Quote, Option<String>)>,
}

/// A sort of finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Repairs that can violate each other's constraints.
    Cycle,
    /// A constraint that nothing can repair.
    Unrepairable,
    /// External constraints that can write one place twice.
    WrittenTwice,
    /// A declaration that nothing uses.
    Unused,
    /// Fields whose damage no check would notice.
    Unconstrained,
}

/// Lints a spec, whatever it is used on.
pub fn lint(spec: &repair_api::Spec) -> Lint {
    let (spec, outline) = (spec.typed(), &Outline::of(spec.typed()));
    let storage = &Storage::of(spec, outline);
    let mut linter = Linter { spec, outline, storage, dependence: Dependence::of(spec, storage), findings: Vec::new() };
    let edges = linter.dependence.edges();
    linter.cycles(&edges);
    linter.unrepairable();
    linter.written_twice();
    linter.unused();
    linter.unconstrained();
    let (dependences, mut findings) = (linter.dependence.by_name(&edges), linter.findings);
    findings.sort_by_key(|finding| (!finding.is_fault, finding.kind));
    let loops = |it: &Finding| it.kind == Kind::Cycle || it.kind == Kind::WrittenTwice;
    Lint { always_ends: !findings.iter().any(loops), findings, dependences }
}

struct Linter<'a> {
    spec: &'a Spec,
    outline: &'a Outline,
    storage: &'a Storage,
    dependence: Dependence<'a>,
    findings: Vec<Finding>,
}

impl Linter<'_> {
    /// A view makes several constraints of one, which would all say the same.
    fn report(&mut self, kind: Kind, is_fault: bool, message: String, lines: Vec<(Span, Option<String>)>) {
        if self.findings.iter().rev().take_while(|it| it.kind == kind).take(64).all(|it| it.message != message) {
            let lines = lines.into_iter().map(|(span, note)| (Quote::of(self.spec, span), note)).collect();
            self.findings.push(Finding { kind, is_fault, message, lines });
        }
    }

    fn cycles(&mut self, edges: &[Edge]) {
        let (spec, clashes) = (self.spec, self.clashes());
        let name = |id| &spec.constraints[id].name;
        for &(first, second) in &clashes {
            let line = |from, to| {
                let edge = edges.iter().find(|edge| (edge.from, edge.to) == (from, to));
                (spec.constraints[from].span, edge.map(|edge| self.leads_to(edge)))
            };
            let (message, lines) = match first == second {
                true => (format!("`{}` contradicts itself", name(first)), vec![(spec.constraints[first].span, None)]),
                false => (
                    format!("`{}` and `{}` undo each other, since no row satisfies both", name(first), name(second)),
                    vec![line(first, second), line(second, first)],
                ),
            };
            self.report(Kind::Cycle, true, message, lines);
        }
        for knot in knots(edges) {
            if knot.members <= 2 && clashes.contains(&(knot.cycle[0].from, knot.cycle[0].to)) {
                continue;
            }
            let message = match (&knot.cycle[..], knot.members) {
                ([only], 1) => format!("repairing one row of `{}` can violate another", name(only.from)),
                (cycle, members) => {
                    let names = Vec::from_iter(cycle.iter().map(|edge| format!("`{}`", name(edge.from)))).join(", ");
                    let others = (members > cycle.len()).then(|| format!(" and {} more", members - cycle.len()));
                    format!("the repairs of {names}{} can violate each other", others.unwrap_or_default())
                }
            };
            let lines = knot.cycle.iter().map(|edge| (spec.constraints[edge.from].span, Some(self.leads_to(edge))));
            self.report(Kind::Cycle, false, message, lines.collect());
        }
    }

    /// The pairs of constraints over the same rows that put exclusive bounds on one sum.
    fn clashes(&self) -> Vec<(ConstraintId, ConstraintId)> {
        let (mut tightest, mut clashes) = (HashMap::<_, (ConstraintId, Bound)>::new(), Vec::new());
        for (id, constraint) in self.dependence.constraints().filter(|(_, it)| it.severity > Severity::Note) {
            let Some(holds) = constraint.demand.holds() else { continue };
            let mut likeness = Likeness::new(self.spec, &constraint.query, &[]);
            for bound in bounds(self.spec, &mut likeness, holds) {
                let rival = tightest.get(&(likeness.rows, bound.negated)).filter(|(_, other)| bound.excludes(other));
                clashes.extend(rival.map(|&(other, _)| (other, id)));
                let kept = tightest.entry((likeness.rows, bound.sum)).or_insert((id, bound));
                *kept = if bound.limit < kept.1.limit { (id, bound) } else { *kept };
            }
        }
        clashes.dedup();
        clashes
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

    fn unrepairable(&mut self) {
        for (_, constraint) in self.dependence.constraints() {
            let is_true = matches!(constraint.demand, Demand::Holds(it) if self.spec.exprs[it] == Expr::Int(1));
            let needs_repair = !is_true && constraint.is_repaired() && constraint.severity > Severity::Note;
            let may_resize = constraint.mends.iter().any(|mend| resizes(&mend.script.body));
            if needs_repair && !may_resize && self.dependence.repairs(constraint).is_empty() {
                let message = format!(
                    "nothing can repair `{}`, since it leads to no field that a repair may write; \
                     give it a `mend` or `else refuse`, or make it a `require`",
                    constraint.name
                );
                self.report(Kind::Unrepairable, true, message, vec![(constraint.span, None)]);
            }
        }
    }

    fn written_twice(&mut self) {
        let mut earlier = HashMap::<_, Vec<(&Constraint, Writer)>>::new();
        for (_, constraint) in self.dependence.constraints() {
            let Some((field, writer)) = dictated(constraint).zip(Writer::of(self.spec, constraint)) else { continue };
            let (name, place) = (&constraint.name, &self.spec.fields[field].name);
            let verb = |overlap| if overlap == Overlap::Certain { "write" } else { "can write" };
            if let Some(overlap) = writer.repeats {
                let message = format!("two rows of `{name}` {} different values to one {place}", verb(overlap));
                self.report(Kind::WrittenTwice, overlap == Overlap::Certain, message, vec![(constraint.span, None)]);
            }
            // Values like `u32le @ at` share a name without being one field.
            let is_named = !self.storage.loose.contains(&field);
            let others = earlier.entry(field).or_default();
            let overlaps =
                others.iter().filter(|(other, its)| other.name != *name && (is_named || writer.has_place_of(its)));
            let overlaps = overlaps.filter_map(|(other, its)| Some((other, writer.overlap(self.spec, its)?)));
            if let Some((other, overlap)) = overlaps.max_by_key(|(_, overlap)| *overlap == Overlap::Certain) {
                let message =
                    format!("`{}` and `{name}` {} different values to one {place}", other.name, verb(overlap));
                let lines = vec![(other.span, None), (constraint.span, None)];
                self.report(Kind::WrittenTwice, overlap == Overlap::Certain, message, lines);
            }
            others.push((constraint, writer));
        }
    }

    fn unused(&mut self) {
        // A file outside the spec's own folder is shared with other specs, which may use the rest of it.
        let spec = self.spec;
        let folder = spec.files.iter().next().and_then(|(_, first)| Path::new(&first.name).parent());
        let is_own = |span| {
            let file = Path::new(spec.locate(span).0).strip_prefix(folder.unwrap_or(Path::new("")));
            file.is_ok_and(|file| !file.starts_with(".."))
        };
        let declarations = self.outline.declarations.iter().filter(|it| is_own(it.span));
        for declared in declarations.filter(|it| !it.is_used && !it.name.starts_with('_')) {
            let message = format!("nothing uses the {} `{}`", declared.kind, declared.name);
            self.report(Kind::Unused, false, message, vec![(declared.span, None)]);
        }
    }

    fn unconstrained(&mut self) {
        let (spec, mut influence) = (self.spec, Influence::new(self.spec, true));
        spec.requirements.iter().for_each(|requirement| _ = influence.value(requirement.holds, Way::Either));
        spec.format.iter().for_each(|format| _ = influence.value(format.signature, Way::Either));
        spec.foreign.iter().for_each(|foreign| _ = influence.value(foreign.signature, Way::Either));
        spec.beside.iter().for_each(|beside| _ = influence.values(beside.condition.as_slice()));
        influence.values(spec.format.as_ref().and_then(|format| format.fallback).as_slice());
        for (_, constraint) in spec.constraints.iter() {
            influence.rows(&constraint.query, Way::Either).values(constraint.demand.holds().as_slice());
            if let Demand::Unique { key, .. } = &constraint.demand {
                influence.key(key);
            }
        }
        let read = self.dependence.behind(influence.events());
        let read =
            read.into_iter().filter_map(|event| if let Event::Write(field) = event { Some(field) } else { None });
        // What the user owns may hold anything.
        let owned = spec.assets.iter().flat_map(|asset| &asset.content).map(|(_, stored)| stored.field);
        let shared = read.chain(owned).flat_map(|field| &self.storage.shares[field]);
        let covered: HashSet<_> = shared.map(|&field| spec.fields[field].name.as_str()).collect();
        let open = self.outline.members.iter().filter(|member| {
            let is_padding = member.name.rsplit('.').next().is_some_and(|name| name.starts_with('_'));
            !member.holds_records && member.bases.is_empty() && !is_padding && !covered.contains(member.name.as_str())
        });
        let owner = |name: &str| name.split_once('.').map(|(owner, _)| owner.to_owned());
        for members in Vec::from_iter(open).chunk_by(|a, b| owner(&a.name) == owner(&b.name)) {
            let names = Vec::from_iter(members.iter().map(|member| member.name.as_str())).join(", ");
            self.report(
                Kind::Unconstrained,
                false,
                format!("nothing constrains {names}"),
                vec![(members[0].span, None)],
            );
        }
    }
}

/// A change of size repairs without writing any field.
fn resizes(statements: &[Statement]) -> bool {
    statements.iter().any(|statement| match statement {
        Statement::If(_, then, otherwise) => resizes(then) || resizes(otherwise),
        Statement::For(_, body) => resizes(body),
        other => matches!(other, Statement::Resize(_)),
    })
}
