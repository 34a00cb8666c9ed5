//! Finds the faults of a spec that show without an image or a solver.

mod bounds;
mod conflicts;
mod cycles;
mod dependence;
mod externals;
mod influence;
mod likeness;
mod storage;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::Serialize;
use spec_lang::typed::{Clause, Constraint, Demand, Expr, Severity, Source, Span, Statement};
use spec_lang::{Outline, Spec};

pub(crate) use self::cycles::knots;
pub(crate) use self::dependence::Dependence;
use self::dependence::dictated;
use self::externals::{Overlap, Writer};
use self::influence::{Event, Influence, Way};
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
    /// What the author can change to be rid of it.
    pub change: String,
    /// The lines concerned. In a cycle, each has a note on how it leads to the next.
    pub lines: Vec<(Quote, Option<String>)>,
}

/// A sort of finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Repairs that work against each other.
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
    linter.conflicts(&edges);
    linter.unrepairable();
    let may_write_twice = linter.written_twice();
    linter.unused();
    linter.unconstrained();
    let (dependences, mut findings) = (linter.dependence.by_name(&edges), linter.findings);
    findings.sort_by_key(|finding| (!finding.is_fault, finding.kind));
    let may_loop = may_write_twice || findings.iter().any(|it| it.kind == Kind::Cycle) || !knots(&edges).is_empty();
    Lint { always_ends: !may_loop, findings, dependences }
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
    fn report(
        &mut self,
        kind: Kind,
        is_fault: bool,
        message: String,
        change: String,
        lines: Vec<(Span, Option<String>)>,
    ) {
        if self.findings.iter().rev().take_while(|it| it.kind == kind).take(64).all(|it| it.message != message) {
            let lines = lines.into_iter().map(|(span, note)| (Quote::of(self.spec, span), note)).collect();
            self.findings.push(Finding { kind, is_fault, message, change, lines });
        }
    }

    fn unrepairable(&mut self) {
        for (_, constraint) in self.dependence.constraints() {
            let is_true = matches!(constraint.demand, Demand::Holds(it) if self.spec.exprs[it] == Expr::Int(1));
            let needs_repair = !is_true && constraint.is_repaired() && constraint.severity > Severity::Note;
            let may_resize = constraint.mends.iter().any(|mend| resizes(&mend.script.body));
            if needs_repair && !may_resize && self.dependence.repairs(constraint).is_empty() {
                let name = &constraint.name;
                let message =
                    format!("nothing can repair `{name}`, since it leads to no field that a repair may write");
                let change = "give it a `mend` or `else refuse`, or make it a `require`".into();
                self.report(Kind::Unrepairable, true, message, change, vec![(constraint.span, None)]);
            }
        }
    }

    /// Says whether any place may be written twice. That is reported only where the author can rule it out.
    fn written_twice(&mut self) -> bool {
        let (mut earlier, mut is_possible) = (HashMap::<_, Vec<(&Constraint, Writer)>>::new(), false);
        for (_, constraint) in self.dependence.constraints() {
            let Some((field, writer)) = dictated(constraint).zip(Writer::of(self.spec, constraint)) else { continue };
            let (name, place) = (&constraint.name, &self.spec.fields[field].name);
            let verb = |overlap| if overlap == Overlap::Certain { "write" } else { "can write" };
            is_possible |= writer.repeats.is_some();
            if let Some(overlap) = writer.repeats
                && let Some(change) = self.one_value(constraint, &writer)
            {
                let message = format!("two rows of `{name}` {} different values to one {place}", verb(overlap));
                let lines = vec![(constraint.span, None)];
                self.report(Kind::WrittenTwice, overlap == Overlap::Certain, message, change, lines);
            }
            // Values like `u32le @ at` share a name without being one field.
            let is_named = !self.storage.loose.contains(&field);
            let others = earlier.entry(field).or_default();
            let overlaps =
                others.iter().filter(|(other, its)| other.name != *name && (is_named || writer.has_place_of(its)));
            let overlaps = overlaps.filter_map(|(other, its)| Some((other, its, writer.overlap(self.spec, its)?)));
            // No condition sets apart places that are worked out in different ways. And a value that is made from the
            // old one, as by setting a bit, keeps what the other has written.
            let builds_on_it = |it| self.sources(it).contains(&Event::Write(field));
            let overlaps = overlaps.inspect(|_| is_possible = true).filter(|&(other, its, overlap)| {
                overlap == Overlap::Certain
                    || is_named && writer.has_place_of(its) && !builds_on_it(other) && !builds_on_it(constraint)
            });
            if let Some((other, _, overlap)) = overlaps.max_by_key(|(.., overlap)| *overlap == Overlap::Certain) {
                let message =
                    format!("`{}` and `{name}` {} different values to one {place}", other.name, verb(overlap));
                let change =
                    "give one a condition and the other its opposite, or make them one `external` with an `if`";
                let lines = vec![(other.span, None), (constraint.span, None)];
                self.report(Kind::WrittenTwice, overlap == Overlap::Certain, message, change.into(), lines);
            }
            others.push((constraint, writer));
        }
        is_possible
    }

    /// How to leave one value for each place that an external constraint writes, unless a constraint may see to that.
    fn one_value(&self, external: &Constraint, writer: &Writer) -> Option<String> {
        if !writer.has_key {
            return Some("move the loop into the value, with `min`, `max`, `sum` or `count`".into());
        }
        let [Clause::For(_, Source::Relation(relation))] = external.query.clauses[..] else { return None };
        let mut others = self.dependence.constraints().filter(|(_, it)| !it.demand.is_external());
        let is_limited = others.any(|(_, it)| self.dependence.hazards(it).0.contains(&Event::Gain(relation)));
        let name = &self.spec.relations[relation].name;
        (!is_limited).then(|| format!("add a `unique` over `{name}`, whose key is the columns that say where to write"))
    }

    /// A file outside the spec's own folder is shared with other specs, which may use the rest of it.
    fn is_own(&self, span: Span) -> bool {
        let folder = self.spec.files.iter().next().and_then(|(_, first)| Path::new(&first.name).parent());
        let file = Path::new(self.spec.locate(span).0).strip_prefix(folder.unwrap_or(Path::new("")));
        file.is_ok_and(|file| !file.starts_with("..")) && !spec_lang::library::has_path(self.spec.locate(span).0)
    }

    fn unused(&mut self) {
        for declared in &self.outline.declarations {
            let name = &declared.name;
            if !declared.is_used && !name.starts_with('_') && self.is_own(declared.span) {
                let message = format!("nothing uses the {} `{name}`", declared.kind);
                let change = format!("delete it, or call it `_{name}` to keep it");
                self.report(Kind::Unused, false, message, change, vec![(declared.span, None)]);
            }
        }
    }

    fn unconstrained(&mut self) {
        let (spec, mut influence) = (self.spec, Influence::new(self.spec, true));
        spec.requirements.iter().for_each(|requirement| _ = influence.value(requirement.holds, Way::Either));
        spec.format.iter().for_each(|format| _ = influence.value(format.signature, Way::Either));
        spec.foreign.iter().for_each(|foreign| _ = influence.value(foreign.signature, Way::Either));
        spec.replays.iter().for_each(|it| _ = influence.rows(&it.query, Way::Either).values(&[it.size, it.at]));
        spec.beside.iter().for_each(|beside| _ = influence.values(beside.condition.as_slice()));
        influence.values(spec.format.as_ref().and_then(|format| format.fallback).as_slice());
        for (_, constraint) in spec.constraints.iter() {
            influence.rows(&constraint.query, Way::Either).values(constraint.demand.holds().as_slice());
            if let Demand::Unique { key, .. } = &constraint.demand {
                influence.key(key);
            }
        }
        // What the user owns may hold anything, and be called anything.
        spec.assets.iter().for_each(|asset| _ = influence.key(&asset.name));
        let read = self.dependence.behind(influence.events());
        let read =
            read.into_iter().filter_map(|event| if let Event::Write(field) = event { Some(field) } else { None });
        let owned = spec.assets.iter().flat_map(|asset| &asset.content).map(|(_, stored)| stored.field);
        let shared = read.chain(owned).flat_map(|field| &self.storage.shares[field]);
        let covered: HashSet<_> = shared.map(|&field| spec.fields[field].name.as_str()).collect();
        let open = self.outline.members.iter().filter(|member| {
            let is_padding = member.name.rsplit('.').next().is_some_and(|name| name.starts_with('_'));
            !member.holds_records && member.bases.is_empty() && !is_padding && !covered.contains(member.name.as_str())
        });
        let open = Vec::from_iter(open.filter(|member| self.is_own(member.span)));
        let owner = |name: &str| name.split_once('.').map(|(owner, _)| owner.to_owned());
        for members in open.chunk_by(|a, b| owner(&a.name) == owner(&b.name)) {
            let names = Vec::from_iter(members.iter().map(|member| member.name.as_str())).join(", ");
            let change = "add a constraint; or, if any value is legal, put it in an asset's `holds` or `named`, \
                or start its name with `_`";
            let (message, lines) = (format!("nothing constrains {names}"), vec![(members[0].span, None)]);
            self.report(Kind::Unconstrained, false, message, change.into(), lines);
        }
    }
}

/// A change of size repairs without writing any field.
fn resizes(statements: &[Statement]) -> bool {
    Statement::within(statements)
        .any(|it| matches!(it, Statement::Resize(_) | Statement::AppendPacked { .. } | Statement::AppendReplaced(_)))
}
