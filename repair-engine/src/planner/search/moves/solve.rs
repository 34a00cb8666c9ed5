//! Moves that make a false row true: each field that it reads is solved for, by trying all its values in one batch.

use spec_lang::typed::{BinaryOp, Clause, Column, Expr, ExprId, Source};

use super::{Basis, Breadth, FEW_SOLUTIONS, MOST_HOSTS, MOST_VALUES, Moves};
use crate::Error;
use crate::analysis::{Env, Subject, Tuple, for_each_within, loads};
use crate::explain::Reads;
use crate::planner::search::survey::Fault;
use crate::query::Cell;

/// A longer range of values is scanned only if no likelier value will do.
const SHORT_SCAN: i64 = 1 << 16;

impl<'m> Moves<'m> {
    pub(super) fn fault(&mut self, fault: &Fault) -> Result<(), Error> {
        let (spec, structure) = (self.eval.spec(), self.programs.structure);
        let env = self.eval.bind(fault.origin.query(spec), &fault.row)?;
        let roots = match fault.test.map(|test| &structure.tests[test]) {
            Some(test) => test.guards.iter().chain([&test.body]).map(|literal| literal.0).collect(),
            None => fault.origin.inputs(spec, &fault.row),
        };
        let mut has_fields = false;
        for (load, _) in loads(spec, self.eval.model().analysis, roots.clone()) {
            let Some(cell) = self.locate(load, &env)? else { continue };
            let before = self.found.len();
            has_fields = true;
            match fault.test {
                // A field that every row reads is not changed on the word of one.
                _ if self.breadth == Breadth::Quick && spec.exprs.traits(load).free.is_empty() => {}
                Some(test) => self.solve((test, &roots), load, &cell, &env)?,
                None => self.clear(&cell)?,
            }
            if let (Breadth::Quick, Expr::Load(place)) = (self.breadth, &spec.exprs[load]) {
                let mut reads = Reads::default();
                self.eval.reads(place.pieces.iter().map(|piece| piece.address).collect(), &env, &mut reads)?;
                self.found[before..].iter_mut().for_each(|it| it.through.clone_from(&reads.cells));
            }
        }
        if self.breadth == Breadth::Quick {
            self.clear_wild_pointers(roots, &env)?;
            let subject = fault.subject(spec).filter(|_| !has_fields);
            return subject.map_or(Ok(()), |(relation, tuple)| self.redirect(relation, tuple));
        }
        let mut guards = Vec::new();
        for clause in fault.origin.query(spec).clauses.iter().filter(|it| matches!(it, Clause::Filter(_))) {
            clause.for_each_expr(&mut |expr| guards.push(expr));
        }
        let guards = loads(spec, self.eval.model().analysis, guards);
        for &(load, _) in guards.iter().filter(|_| structure.names_members()) {
            if let Some(cell) = self.locate(load, &env)?.filter(|cell| spec.fields[cell.field].is_ref)
                && let Some(null) = cell.null(self.eval)?
            {
                let heads = Vec::from_iter(self.heads());
                for other in self.found.iter_mut().filter(|it| it.cell == cell && structure.is_link(spec, cell.field)) {
                    other.is_second_way = !other.is_null && !heads.contains(&other.value);
                }
                self.add(&cell, null, Basis::Evasion)?;
            }
        }
        let (mut walked, has_suspects) = (Vec::new(), !self.found.is_empty());
        for_each_within(spec, roots, |_, expr| {
            match expr {
                Expr::Walk(walk, ..) => walked.push(spec.walks[*walk].visited),
                Expr::Aggregate(_, query, _) if let Some(&Source::Relation(set)) = Subject::source(query) => {
                    walked.push(set)
                }
                _ => {}
            }
            true
        });
        walked.into_iter().try_for_each(|relation| self.end_chains(relation))?;
        if let Some((relation, tuple)) = fault.subject(spec) {
            if self.breadth == Breadth::Wide || !has_suspects || tuple.len() > 1 {
                self.redirect(relation, tuple)?;
            }
            self.recompute_way(relation, tuple)?;
        }
        guards.into_iter().try_for_each(|(load, _)| self.unmark(load, &env))
    }

    /// The mark that brings a row under its constraint may be the fault itself. Only votes can confirm that.
    fn unmark(&mut self, load: ExprId, env: &Env) -> Result<(), Error> {
        let (spec, structure) = (self.eval.spec(), self.programs.structure);
        let is_mark = |cell: &Cell| !spec.fields[cell.field].is_ref && !structure.is_link(spec, cell.field);
        let test = self.fault.test.filter(|_| self.survey.dissent > 0);
        let Some((test, cell)) = test.zip(self.locate(load, env)?.filter(is_mark)) else { return Ok(()) };
        let old = self.read(&cell)?;
        let values = || [0].into_iter().chain((0..cell.width()).map(|bit| cell.wrap(old ^ 1 << bit)));
        let admitted = self.programs.admitted(test, &self.fault.row.binding, load, values().collect())?;
        let mut escapes = values().filter(|value| !admitted.contains(value)).take(FEW_SOLUTIONS);
        escapes.try_for_each(|value| self.add(&cell, value, Basis::Evasion))
    }

    /// A pointer that leads nowhere is to blame, and so is one that leads where another does. No other link is cut
    /// without a score of its own.
    fn clear_wild_pointers(&mut self, roots: Vec<ExprId>, env: &Env) -> Result<(), Error> {
        let (spec, structure, mut reads, mut loops) =
            (self.eval.spec(), self.programs.structure, Reads::default(), Vec::new());
        self.found.retain(|it| !it.is_null || !structure.is_link(spec, it.cell.field));
        for_each_within(spec, roots.clone(), |id, expr| {
            let Expr::Aggregate(_, query, _) = expr else { return true };
            loops.extend(self.eval.can_evaluate(id, env).then_some(query));
            false
        });
        self.eval.reads(roots, env, &mut reads)?;
        for query in loops {
            let mut conditions = Vec::new();
            query.for_each_expr(&mut |expr| conditions.push(expr));
            for row in self.eval.rows(
                self.eval.model().analysis.clauses(spec).without_filters(&query.clauses),
                env,
                MOST_HOSTS,
            )? {
                self.eval.reads(conditions.clone(), &row, &mut reads)?;
            }
        }
        for cell in reads.cells.iter().filter(|cell| spec.fields[cell.field].is_ref && cell.width() < 64) {
            let target = self.read(cell)?;
            let mut links = structure.links.iter().filter(|link| link.follows(spec, cell.field));
            let is_second = links.any(|link| self.survey.outlook.shared.contains(&(link.relation, target)));
            if is_second || !self.domain(cell)?.contains(&target) {
                self.found.retain(|it| !it.through.contains(cell));
                self.found.retain(|it| !it.is_null || it.cell == *cell);
                self.clear(cell)?;
            }
        }
        Ok(())
    }

    /// The values of one field that make a row true.
    fn solve(&mut self, (test, roots): (usize, &[ExprId]), load: ExprId, cell: &Cell, env: &Env) -> Result<(), Error> {
        let (spec, old, binding) = (self.eval.spec(), self.read(cell)?, self.fault.row.binding.clone());
        let (programs, is_ref) = (self.programs, spec.fields[cell.field].is_ref);
        let among = |values| programs.solutions(test, &binding, load, values);
        let (mut sides, domain, mut has_equation) = (Vec::new(), self.domain(cell)?, false);
        for_each_within(spec, roots.to_vec(), |_, expr| {
            if let &Expr::Binary(BinaryOp::Eq, a, b) = expr {
                has_equation = true;
                sides.extend([(a, b), (b, a)].into_iter().filter(|it| it.0 == load).map(|it| it.1));
            }
            !matches!(expr, Expr::Aggregate(..) | Expr::Fold(_))
        });
        // An inequality between several fields blames none of them.
        let is_sole = self.is_only_field(load, roots);
        if self.breadth == Breadth::Quick && !has_equation && !is_sole {
            return Ok(());
        }
        let mut likely = Vec::from_iter(cell.null(self.eval)?);
        likely.extend((0..=FEW_SOLUTIONS as i64).filter(|_| !is_ref && self.breadth == Breadth::Quick));
        sides.into_iter().try_for_each(|side| self.eval.value(side, env).map(|value| likely.extend(value)))?;
        let is_long = domain.end - domain.start > SHORT_SCAN;
        likely.extend(self.heads().chain(self.records(cell)).filter(|it| is_ref && (is_long || !domain.contains(it))));
        let mut solutions = among(likely.into_iter().collect())?;
        if !is_long || solutions.is_empty() && self.breadth != Breadth::Quick {
            solutions.extend(among(domain.into())?);
        }
        solutions.sort_unstable();
        solutions.dedup();
        let flips = among((0..cell.width()).map(|bit| cell.wrap(old ^ 1 << bit)).collect())?;
        let is_named = solutions.len() + flips.iter().filter(|it| !solutions.contains(it)).count() <= FEW_SOLUTIONS;
        if is_named {
            let is_forced = solutions.len() == 1
                && flips.iter().all(|it| solutions.contains(it))
                && is_sole
                && self.is_apart_from_model(roots);
            let basis = if is_forced { Basis::Forced } else { Basis::Named };
            let before = self.found.len();
            solutions.iter().chain(&flips).try_for_each(|&value| self.add(cell, value, basis))?;
            self.found[before..].iter_mut().for_each(|it| it.is_solution = true);
        } else {
            let is_solution = |value: &i64| solutions.binary_search(value).is_ok();
            for head in self.heads().filter(|it| is_ref && is_solution(it)).take(MOST_HOSTS) {
                self.add(cell, head, Basis::Leading)?;
            }
            for value in cell.null(self.eval)?.filter(is_solution).into_iter().chain(flips) {
                self.add(cell, value, Basis::Plausible)?;
            }
        }
        if self.breadth == Breadth::Quick || is_named && !solutions.is_empty() && self.breadth == Breadth::Usual {
            return Ok(());
        }
        // The row may have lost two fields. The other end of what it has lost then fails a row too.
        let others = self.survey.faults.iter().filter(|it| it.origin != self.fault.origin);
        let others = others.filter_map(|it| it.row.binding.first().copied());
        let mut values = Vec::from_iter(self.heads().chain(others).filter(|_| is_ref).take(MOST_VALUES));
        if !is_ref {
            values.extend(solutions.iter().rev().take(FEW_SOLUTIONS));
            values.extend(solutions.iter().min_by_key(|value| value.abs_diff(old)));
        }
        let links = programs.structure.links.iter().enumerate();
        for (index, link) in links.filter(|(_, link)| link.pointer == load && !programs.structure.names_members()) {
            let holder: Option<Tuple> = link.clauses.iter().flat_map(Clause::bound).map(|var| env.get(var)).collect();
            let Some(holder) = holder else { continue };
            let aims = programs.aims(index, &holder, self.domain(cell)?.into(), false)?.into_iter().take(MOST_VALUES);
            // A stored pointer could lead to any stale record, while a length leads to few that fit.
            let basis = if link.is_direct { Basis::Arbitrary } else { Basis::Leading };
            aims.into_iter().try_for_each(|value| self.add(cell, value, basis))?;
        }
        values.into_iter().try_for_each(|value| self.add(cell, value, Basis::Arbitrary))
    }

    /// Whether any part of a row, its clauses included, passes a test.
    fn any_part(&self, roots: &[ExprId], test: impl Fn(ExprId, &Expr) -> bool) -> bool {
        let (spec, mut roots, mut found) = (self.eval.spec(), roots.to_vec(), false);
        self.fault.origin.query(spec).for_each_expr(&mut |expr| roots.push(expr));
        for_each_within(spec, roots, |id, expr| {
            found |= test(id, expr);
            !found
        });
        found
    }

    /// Whether a row reads no other field that may be written.
    fn is_only_field(&self, load: ExprId, roots: &[ExprId]) -> bool {
        !self.any_part(
            roots,
            |id, expr| matches!(expr, Expr::Load(it) if id != load && self.programs.structure.is_writable[it.field]),
        )
    }

    /// Whether a row's truth, and its being a row at all, rest on no set.
    fn is_apart_from_model(&self, roots: &[ExprId]) -> bool {
        let (spec, clauses) = (self.eval.spec(), &self.fault.origin.query(self.eval.spec()).clauses);
        clauses.iter().all(|it| !matches!(it, Clause::For(_, Source::Relation(_) | Source::Walk(..))))
            && !self.any_part(roots, |id, _| spec.exprs.traits(id).reads_model)
    }

    /// The numbers that could be an index into any range of the spec, or for other fields an index with some flags.
    pub(super) fn domain(&self, cell: &Cell) -> Result<std::ops::Range<i64>, Error> {
        let (spec, model) = (self.eval.spec(), self.eval.model());
        let columns = spec.relations.iter().flat_map(|(_, relation)| &relation.columns);
        let of_columns = columns.filter_map(|it| if let Column::Range(_, end) = it { Some(*end) } else { None });
        let sources = spec.constraints.iter().filter_map(|(_, it)| Subject::source(&it.query));
        let of_sources = sources.filter_map(|it| if let Source::Range(_, end) = it { Some(*end) } else { None });
        let mut end = 64;
        for bound in of_columns.chain(of_sources).filter(|&end| spec.exprs.traits(end).free.is_empty()) {
            end = end.max(model.constant(bound)?.unwrap_or(0).min(model.meter.bytes as i64));
        }
        let (least, most) = cell.limits();
        Ok(least.max(-1)..most.min(if spec.fields[cell.field].is_ref { end } else { 4 * end }).saturating_add(1))
    }

    /// For a pointer as wide as an address, the records that it could point to.
    fn records(&self, cell: &Cell) -> impl Iterator<Item = i64> + use<'m> {
        let model = self.eval.model();
        let sets = model.analysis.record_sets.iter().take(if cell.width() == 64 { usize::MAX } else { 0 });
        let sets = sets.filter_map(|it| if let Source::Relation(set) = it { Some(*set) } else { None });
        sets.flat_map(|set| model.tuples(set).iter().map(|tuple| tuple[0])).take(SHORT_SCAN as usize / 16)
    }
}
