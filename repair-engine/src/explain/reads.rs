//! Provenance, worked out for violations only: which stored values lie behind an expression.

use std::ops::Range;

use spec_lang::dnf::Conjunctions;
use spec_lang::typed::{
    Aggregate, Argument, Bytes, Clause, Demand, Expr, ExprId, KeyPart, Message, Pattern, Query, RelationId, Rule,
    Source, Statement, Stored, Target, WalkFact, WalkId,
};

use crate::analysis::{Env, Origin, Row, Subject, Tuple, bound_before, for_each_within, is_heap_table};
use crate::query::{Cell, Eval};
use crate::{Error, Location};

/// How many rows of an inner loop, and how many bytes of a string, are looked into.
const MOST_ROWS: usize = 32;
const MOST_CELLS: usize = 64;
/// The bound on both for a thorough search.
const MOST_THOROUGH: usize = 1 << 18;

/// What an expression reads directly.
#[derive(Default)]
pub struct Reads {
    pub cells: Vec<Cell>,
    /// The keys whose walks it asks about.
    pub walks: Vec<(WalkId, i64)>,
    /// Tuples that it counts or looks for.
    pub tuples: Vec<(RelationId, Tuple)>,
    /// Whether some were left out.
    pub is_partial: bool,
    loops: usize,
    is_thorough: bool,
}

impl<'a> Eval<'_, 'a> {
    /// The variables of a violating row, those that `let` names included.
    pub fn bind(self, query: &Query, row: &Row) -> Result<Env, Error> {
        let mut env = Env::of(bound_before(query, row.reached), &row.binding);
        for clause in &query.clauses[..row.reached] {
            if let Clause::Let(var, value) = *clause {
                env.set(var, self.value(value, &env)?);
            }
        }
        Ok(env)
    }

    /// The tuple that a `for` clause stands at.
    pub fn tuple(self, patterns: &[Pattern], env: &Env) -> Result<Option<Tuple>, Error> {
        let column = |pattern: &Pattern| match *pattern {
            Pattern::Bind(var) => Ok(env.get(var)),
            Pattern::Match(value) => self.value(value, env),
        };
        patterns.iter().map(column).collect()
    }

    pub fn values(self, exprs: &[ExprId], env: &Env) -> Result<Option<Tuple>, Error> {
        exprs.iter().map(|&expr| self.value(expr, env)).collect()
    }

    /// The rows of rules that give a tuple with these first columns.
    pub fn derivations(self, target: Target, tuple: &[i64], limit: usize) -> Result<Vec<(&'a Rule, Env)>, Error> {
        let mut found = Vec::new();
        for (_, rule) in self.spec().rules.iter().filter(|(_, rule)| rule.target == target) {
            let wanted: smallvec::SmallVec<[_; 2]> = rule.head.iter().copied().zip(tuple.iter().copied()).collect();
            let rows = self.rows_where(&rule.query.clauses, &Env::default(), &wanted, limit)?;
            found.extend(rows.into_iter().map(|row| (rule, row)));
        }
        Ok(found)
    }

    pub fn reads(self, roots: Vec<ExprId>, env: &Env, reads: &mut Reads) -> Result<(), Error> {
        let (spec, mut inside) = (self.spec(), Vec::new());
        let definitions = &self.model().analysis.clauses(spec).definitions;
        for_each_within(spec, roots, |id, expr| {
            inside.push(id);
            !matches!(expr, Expr::Aggregate(..) | Expr::Fold(_))
        });
        let (most_rows, most_cells) =
            if reads.is_thorough { (MOST_THOROUGH, MOST_THOROUGH) } else { (MOST_ROWS, MOST_CELLS) };
        let most_summed = if reads.is_thorough { MOST_THOROUGH } else { 0 };
        for id in inside.into_iter().filter(|&id| self.can_evaluate(id, env)) {
            if reads.cells.len() >= most_cells || reads.loops > 4 * most_cells {
                reads.is_partial = true;
                break;
            }
            match &spec.exprs[id] {
                Expr::Var(var) => {
                    reads.loops += 1;
                    self.reads(definitions[*var].into_iter().collect(), env, reads)?;
                }
                Expr::Load(place) if !is_heap_table(spec, place.field) => reads.add(Cell::locate(self, place, env)?),
                Expr::BytesEqual(a, b) => {
                    for side in [a, b] {
                        let Bytes::Stored(stored) = side else { continue };
                        self.string(*stored, env, most_rows, reads)?;
                    }
                }
                // Any byte under a checksum may be to blame, so the first few are no lead.
                Expr::Crc(_, _, Message::Bytes(Bytes::Stored(stored))) => {
                    self.string(*stored, env, most_summed, reads)?
                }
                Expr::Call(_, arguments) => {
                    for argument in arguments {
                        let Argument::Bytes(stored) = argument else { continue };
                        self.string(*stored, env, most_summed, reads)?;
                    }
                }
                Expr::Walk(walk, WalkFact::Len | WalkFact::End | WalkFact::Last, key) => {
                    let key = self.value(*key, env)?.map(|key| (*walk, key));
                    reads.walks.extend(key.filter(|key| !reads.walks.contains(key)));
                }
                Expr::Contains(relation, tuple) => {
                    reads.tuples.extend(self.values(tuple, env)?.map(|tuple| (*relation, tuple)))
                }
                Expr::Aggregate(kind, query, value) => {
                    // The rows that make a quantifier true are the ones that matter, if there are any.
                    let mut rows = Vec::new();
                    if *kind == Aggregate::Exists {
                        rows = self.rows_where(&query.clauses, env, &[(*value, 1)], most_rows)?;
                    }
                    if rows.is_empty() {
                        rows = self.rows(&query.clauses, env, most_rows)?.into_iter().rev().collect();
                    }
                    reads.is_partial |= rows.len() == most_rows;
                    for row in &rows {
                        let mut roots = vec![*value];
                        query.for_each_expr(&mut |expr| roots.push(expr));
                        if let Some(Clause::For(patterns, Source::Relation(relation))) = query.clauses.first() {
                            reads.tuples.extend(self.tuple(patterns, row)?.map(|tuple| (*relation, tuple)));
                        }
                        reads.loops += 1;
                        self.reads(roots, row, reads)?;
                    }
                }
                Expr::Fold(fold) => {
                    let turns = self.value(fold.count, env)?.unwrap_or(0);
                    reads.is_partial |= turns > most_rows as i64;
                    for turn in 0..turns.min(most_rows as i64) {
                        reads.loops += 1;
                        self.reads(fold.body.clone(), &env.with(fold.index, turn), reads)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn string(self, stored: Stored, env: &Env, most: usize, reads: &mut Reads) -> Result<(), Error> {
        let extent = self.extent(stored, env)?.unwrap_or_default();
        reads.is_partial |= extent.end - extent.start > most as u64;
        extent.take(most).for_each(|address| reads.add(Some(Cell::byte(stored.field, address))));
        Ok(())
    }

    /// The cells that say where a walk goes from a node.
    pub fn link_cells(self, walk: WalkId, node: i64) -> Result<Vec<Cell>, Error> {
        let (walk, mut reads) = (&self.spec().walks[walk], Reads::default());
        let key = walk.own_key.map_or(Ok(None), |(_, owner)| self.value(owner, &Env::of([walk.node], &[node])))?;
        self.reads(vec![walk.step, walk.until], &Env::at_node(walk, node, key), &mut reads)?;
        Ok(reads.cells)
    }

    /// The bytes that are most likely at fault in a violation.
    pub fn blame(self, origin: Origin, row: &Row, env: &Env) -> Result<Option<Location>, Error> {
        let (spec, query) = (self.spec(), origin.query(self.spec()));
        let mut roots = origin.culprits(spec, row);
        if let (None, Origin::Constraint(constraint)) = (query.clauses.get(row.reached), origin) {
            match &spec.constraints[constraint].demand {
                Demand::Copies { place, value, .. } => {
                    let mut location = self.location(*place, env)?;
                    if let (Some(location), Bytes::Stored(value)) = (&mut location, value)
                        && let Some(other) = self.extent(*value, env)?
                    {
                        location.bytes = self.difference(location.bytes.clone(), other.start)?;
                    }
                    return Ok(location);
                }
                Demand::Unique { key, .. } => match key.last() {
                    Some(KeyPart::Bytes(stored)) => return self.location(*stored, env),
                    _ => roots.reverse(),
                },
                Demand::Equals { place, .. } => {
                    if let Some(cell) = Cell::locate(self, place, env)? {
                        return Ok(Some(cell.location(spec)));
                    }
                }
                Demand::Holds(holds) => {
                    roots.clear();
                    let first = Conjunctions::of((*holds, true)).next(spec, |formula| self.is(formula, env))?;
                    for literal in first.unwrap_or_default() {
                        if !self.is(literal, env)? {
                            roots.push(literal.0);
                        }
                    }
                }
            }
        }
        let mut reads = Reads::default();
        self.reads(roots, env, &mut reads)?;
        let mended = self.mended(origin, &reads, env)?;
        if let Some(cell) = mended.map_or_else(|| self.likeliest(reads), |cell| Ok(Some(cell)))? {
            return Ok(Some(cell.location(spec)));
        }
        self.subject_record(query, env)
    }

    /// The field that the spec's own repairs would change. What is read first may only lead to the record.
    fn mended(self, origin: Origin, reads: &Reads, env: &Env) -> Result<Option<Cell>, Error> {
        let constraint = origin.constraint(self.spec()).filter(|_| !reads.cells.is_empty());
        let mends = constraint.map_or(&[][..], |constraint| &constraint.mends);
        let statements = mends.iter().flat_map(|mend| Statement::within(&mend.script.body));
        let places = Vec::from_iter(statements.filter_map(|statement| match statement {
            Statement::Assign(place, _) => Some(place),
            _ => None,
        }));
        let mut own = Vec::new();
        for place in &places {
            let exprs = place.pieces.iter().flat_map(|piece| [piece.address, piece.bit, piece.width]);
            // A place that is the same for every row is bookkeeping.
            let is_the_row_s = exprs.clone().any(|expr| !self.spec().exprs.traits(expr).free.is_empty());
            if is_the_row_s && exprs.clone().all(|expr| self.can_evaluate(expr, env)) {
                own.extend(Cell::locate(self, place, env)?);
            }
        }
        let is_assigned = |cell: &&Cell| places.iter().any(|place| place.field == cell.field);
        let read = reads.cells.iter().find(|cell| own.contains(cell));
        Ok(read.or(own.first()).or_else(|| reads.cells.iter().find(is_assigned)).cloned())
    }

    fn likeliest(self, mut reads: Reads) -> Result<Option<Cell>, Error> {
        let (model, spec) = (self.model(), self.spec());
        let source = match (reads.walks.first(), reads.tuples.first()) {
            _ if !reads.cells.is_empty() => None,
            (Some(&(walk, key)), _) => match model.last_node(walk, key) {
                Some(last) => return Ok(self.link_cells(walk, last)?.into_iter().next()),
                None => Some((Target::Walk(walk), Tuple::from_slice(&[key]))),
            },
            (None, Some((relation, tuple))) => match spec.relations[*relation].walk {
                Some(walk) => return Ok(self.link_cells(walk, tuple[0])?.into_iter().next()),
                // Other relations would take a scan for each violation.
                None => model.analysis.streamed[*relation].map(|_| (Target::Relation(*relation), tuple.clone())),
            },
            (None, None) => None,
        };
        if let Some((target, tuple)) = source {
            for (rule, row) in self.derivations(target, &tuple, 1)? {
                self.reads(rule.head.clone(), &row, &mut reads)?;
            }
        }
        Ok(reads.cells.into_iter().next())
    }

    fn subject_record(self, query: &Query, env: &Env) -> Result<Option<Location>, Error> {
        let Some(Subject { source: source @ Some(&Source::Relation(set)), tuple }) = Subject::of(query, env) else {
            return Ok(None);
        };
        Ok(self
            .model()
            .record_at(source, &tuple)?
            .map(|bytes| Location { field: self.spec().relations[set].name.clone(), bytes }))
    }

    /// Narrows some bytes to the stretch in which they differ from those at `other`.
    fn difference(self, bytes: Range<u64>, other: u64) -> Result<Range<u64>, Error> {
        let (mut pages, mut found) = ([[0; 4096]; 2], None::<Range<u64>>);
        for at in bytes.clone().step_by(4096) {
            let [ours, theirs] = pages.each_mut().map(|page| &mut page[..(bytes.end - at).min(4096) as usize]);
            self.context.memory.read(at, ours)?;
            self.context.memory.read(other + (at - bytes.start), theirs)?;
            if ours != theirs {
                let mut differing = (at..).zip(ours.iter().zip(&*theirs)).filter(|(_, (a, b))| a != b).map(|it| it.0);
                let first = differing.next().unwrap_or(at);
                found = Some(found.map_or(first, |found| found.start)..differing.last().unwrap_or(first) + 1);
            }
        }
        Ok(found.unwrap_or(bytes))
    }

    fn location(self, stored: Stored, env: &Env) -> Result<Option<Location>, Error> {
        Ok(self
            .extent(stored, env)?
            .map(|bytes| Location { field: self.spec().fields[stored.field].name.clone(), bytes }))
    }
}

impl Reads {
    /// For a search that follows loops and strings to their ends. It may list a cell twice.
    pub fn thorough() -> Self {
        Self { is_thorough: true, ..Self::default() }
    }

    fn add(&mut self, cell: Option<Cell>) {
        let cell = cell.filter(|cell| self.is_thorough || !self.cells.contains(cell));
        self.cells.extend(cell);
    }
}
