//! Facts about a spec that do not depend on the image.

mod binding;
mod clauses;
mod levels;
mod links;
mod origin;
mod reads;
mod stakes;
mod structure;
mod subject;
mod tallied;

use std::sync::{Mutex, OnceLock, PoisonError};

use foldhash::{HashMap, HashSet};
use spec_lang::Spec;
use spec_lang::typed::{
    Clause, Column, Expr, ExprId, FieldId, Id, Pattern, Piece, RelationId, Rule, RuleId, Source, Stratum, Table,
    Target, VarId,
};

pub use self::binding::{Env, Tuple};
use self::clauses::Clauses;
pub use self::links::{Feeder, Link, loads, whole_row, whole_tuple};
pub use self::origin::{Origin, Row, Violated, bound_before};
pub use self::reads::{filled_by, read_by_constraint, read_by_rule};
pub use self::stakes::{Count, Stakes};
pub use self::structure::{Structure, Test, TestKind};
pub use self::subject::Subject;
pub use self::tallied::{Tallied, is_fixed};

pub struct Analysis {
    /// For a relation that need not be stored, the one rule that stands in for it.
    pub streamed: Table<RelationId, Option<RuleId>>,
    /// The strata of one level read only earlier levels, so their scans can fuse.
    pub levels: Vec<Vec<Stratum>>,
    /// The level at which each rule that does not recur runs. It may be earlier than that of its stratum.
    pub runs_at: Table<RuleId, usize>,
    /// Whether a rule reads a relation while it still grows.
    pub recurs: Table<RelationId, bool>,
    /// Whether any rule reads a relation.
    pub feeds: Table<RelationId, bool>,
    /// For a set, the one that holds its repeats.
    pub repeated_in: Table<RelationId, Option<RelationId>>,
    /// The relations that each rule reads.
    reads: Table<RuleId, Vec<RelationId>>,
    /// Whether its tuples are worth keeping: it does not hold what others leave out, and is no scaffold for drafts.
    pub is_data: Table<RelationId, bool>,
    /// The sets of records that constraints or assets are about.
    pub record_sets: Vec<Source>,
    /// Only messages and repairs need these, and it takes every expression to find them.
    clauses: OnceLock<Clauses>,
    stakes: OnceLock<Stakes>,
    structure: OnceLock<Structure>,
    constants: Mutex<HashMap<ExprId, usize>>,
}

impl Analysis {
    pub fn of(spec: &Spec) -> Self {
        let (mut streamed, mut recurs) = (spec.relations.map(|_, _| None), spec.relations.map(|_, _| false));
        for stratum in &spec.strata {
            stratum.relations.iter().for_each(|&relation| recurs[relation] = stratum.recursive);
            // One at most, so that no streamed relation is defined through itself.
            if let Some((relation, rule)) = stratum.relations.iter().find_map(|&id| streamable(spec, stratum, id)) {
                streamed[relation] = Some(rule);
            }
        }
        let constraints = || spec.constraints.iter().map(|(_, constraint)| &constraint.query);
        let mut complement = spec.relations.map(|_, _| false);
        for (_, rule) in spec.rules.iter() {
            let negates = |clause: &Clause| matches!(*clause, Clause::Filter(test) if matches!(spec.exprs[test], Expr::Not(inner) if matches!(spec.exprs[inner], Expr::Contains(..))));
            if let Target::Relation(relation) = rule.target {
                complement[relation] |= rule.query.clauses.iter().any(negates);
            }
        }
        let is_accepted = |id| {
            spec.constraints.iter().any(|(_, it)| !it.is_draft && read_by_constraint(spec, it, false).contains(&id))
        };
        let is_data =
            spec.relations.map(|id, relation| !complement[id] && (!relation.name.starts_with('_') || is_accepted(id)));
        let mut record_sets = Vec::new();
        for source in constraints().chain(spec.assets.iter().map(|asset| &asset.query)).filter_map(Subject::source) {
            if matches!(*source, Source::Relation(set) if matches!(*spec.relations[set].columns, [Column::Record(_)]))
                && !record_sets.contains(source)
            {
                record_sets.push(source.clone());
            }
        }
        let (reads, mut feeds) = (spec.rules.map(|_, rule| read_by_rule(spec, rule)), spec.relations.map(|_, _| false));
        reads.iter().flat_map(|(_, read)| read).for_each(|&relation| feeds[relation] = true);
        let mut repeated_in = spec.relations.map(|_, _| None);
        for (id, relation) in spec.relations.iter() {
            if let Some(base) = relation.repeats {
                repeated_in[base] = Some(id);
                feeds[base] |= feeds[id];
            }
        }
        let (levels, runs_at) = levels::levels(spec, &streamed, &recurs, &feeds, &reads);
        Self {
            levels,
            runs_at,
            streamed,
            recurs,
            feeds,
            repeated_in,
            reads,
            is_data,
            record_sets,
            clauses: OnceLock::new(),
            stakes: OnceLock::new(),
            structure: OnceLock::new(),
            constants: Mutex::default(),
        }
    }

    /// Which relations it takes to build the `wanted` ones.
    pub fn needed_for(&self, spec: &Spec, wanted: &[RelationId]) -> Table<RelationId, bool> {
        let mut needed = spec.relations.map(|_, _| false);
        wanted.iter().for_each(|&relation| needed[relation] = true);
        for stratum in spec.strata.iter().rev() {
            if stratum.relations.iter().any(|&relation| needed[relation]) {
                let read = stratum.rules.iter().flat_map(|&rule| &self.reads[rule]);
                stratum.relations.iter().chain(read).for_each(|&relation| needed[relation] = true);
            }
        }
        needed
    }

    /// How many of the constants must be worked out before an expression can be.
    pub fn constants_for(&self, spec: &Spec, expr: ExprId) -> usize {
        *self.constants.lock().unwrap_or_else(PoisonError::into_inner).entry(expr).or_insert_with(|| {
            let mut needed = 0;
            for_each_within(spec, vec![expr], |_, expr| {
                if let Expr::Const(constant) = expr {
                    needed = needed.max(constant.index() + 1);
                }
                true
            });
            needed
        })
    }

    pub fn clauses(&self, spec: &Spec) -> &Clauses {
        self.clauses.get_or_init(|| Clauses::of(spec))
    }

    pub fn stakes(&self, spec: &Spec) -> &Stakes {
        self.stakes.get_or_init(|| Stakes::of(spec, self))
    }

    pub fn structure(&self, spec: &Spec) -> &Structure {
        self.structure.get_or_init(|| Structure::of(spec, self))
    }
}

/// Visits each expression under `roots` once, outermost and leftmost first, and enters those that `visit` accepts.
pub fn for_each_within<'a>(spec: &'a Spec, mut roots: Vec<ExprId>, mut visit: impl FnMut(ExprId, &'a Expr) -> bool) {
    let mut seen = HashSet::default();
    roots.reverse();
    while let Some(id) = roots.pop() {
        if seen.insert(id) && visit(id, &spec.exprs[id]) {
            let from = roots.len();
            spec.exprs[id].for_each_operand(|operand| roots.push(operand));
            roots[from..].reverse();
        }
    }
}

/// The fixed field that stands for the host's table of allocations. It is in no image, so no report names it.
pub fn is_heap_table(spec: &Spec, field: FieldId) -> bool {
    spec.fields[field].is_fixed && spec.fields[field].name == "the table of allocations"
}

/// A heavier rule costs more to run for each of its readers than its tuples cost to store.
const HEAVIEST_STREAMED: u64 = 20_000;

/// A relation can be streamed if one rule gives each tuple once. Sets are stored anyway: they are small.
fn streamable(spec: &Spec, stratum: &Stratum, relation: RelationId) -> Option<(RelationId, RuleId)> {
    let mut rules = stratum.rules.iter().filter(|&&rule| spec.rules[rule].target == Target::Relation(relation));
    let (&id, None) = (rules.next()?, rules.next()) else { return None };
    let rule = &spec.rules[id];
    let distinct = rule.query.bound().all(|var| rule.head.iter().any(|&value| spec.exprs[value] == Expr::Var(var)));
    let linear = match recursive_atoms(spec, stratum, rule).as_slice() {
        [] => true,
        [atom] => atom.is_whole_clause && matches!(atom.over, Target::Relation(other) if other != relation),
        _ => false,
    };
    // Within the recursion it can only be read from its newest tuples on.
    let driven =
        stratum.rules.iter().all(|&reader| match recursive_atoms(spec, stratum, &spec.rules[reader]).as_slice() {
            [atom] if atom.clause == 0 && atom.is_whole_clause => true,
            atoms => atoms.iter().all(|atom| atom.over != Target::Relation(relation)),
        });
    let mut weight = rule.head.iter().map(|&value| u64::from(spec.exprs.traits(value).weight)).sum::<u64>();
    rule.query.for_each_expr(&mut |expr| weight += u64::from(spec.exprs.traits(expr).weight));
    (rule.head.len() > 1 && distinct && linear && driven && weight < HEAVIEST_STREAMED).then_some((relation, id))
}

/// A place where a rule reads its own stratum.
pub struct Atom {
    /// The index of the clause.
    pub clause: usize,
    /// What it reads.
    pub over: Target,
    /// The variable that each column is, where it is one. A walk has one column, its key.
    pub vars: Vec<Option<VarId>>,
    /// Whether giving those variables the values of a tuple does all that the clause does.
    pub is_whole_clause: bool,
}

pub fn recursive_atoms(spec: &Spec, stratum: &Stratum, rule: &Rule) -> Vec<Atom> {
    let atom = |(clause, kind): (usize, &Clause)| {
        let (over, vars, is_whole_clause) = match kind {
            Clause::For(patterns, Source::Relation(relation)) => {
                let var = |pattern: &Pattern| match *pattern {
                    Pattern::Bind(var) => Some(var),
                    Pattern::Match(value) => as_var(spec, value),
                };
                (
                    Target::Relation(*relation),
                    patterns.iter().map(var).collect(),
                    kind.bound().count() == patterns.len(),
                )
            }
            Clause::For(_, Source::Walk(walk, key)) => (Target::Walk(*walk), vec![as_var(spec, *key)], false),
            Clause::Filter(test) => match &spec.exprs[*test] {
                Expr::Contains(relation, tuple) => {
                    (Target::Relation(*relation), tuple.iter().map(|&value| as_var(spec, value)).collect(), false)
                }
                _ => return None,
            },
            _ => return None,
        };
        let inside = match over {
            Target::Relation(relation) => stratum.relations.contains(&relation),
            Target::Walk(walk) => stratum.walks.contains(&walk),
        };
        inside.then_some(Atom { clause, over, vars, is_whole_clause })
    };
    rule.query.clauses.iter().enumerate().filter_map(atom).collect()
}

pub fn as_var(spec: &Spec, expr: ExprId) -> Option<VarId> {
    match spec.exprs[expr] {
        Expr::Var(var) => Some(var),
        _ => None,
    }
}

/// How many bits a piece has, if that is a number that can be read.
pub fn width_of(spec: &Spec, piece: &Piece, width: Option<i64>) -> Option<u32> {
    let most = if spec.exprs[piece.bit] == Expr::Int(0) { 64 } else { 57 };
    width.filter(|width| (0..=most).contains(width)).map(|width| width as u32)
}
