//! Lowering of queries: clauses become loops and masks.

use spec_lang::typed::{Clause, Column, Expr, ExprId, Pattern, RelationId, Rule, Source, Steps, VarId};

use super::graph::{FALSE, Kind, NodeId, Operands, ROOT, TRUE};
use super::value::Value;
use super::{Lowerer, Property};
use crate::Error;
use crate::analysis::as_var;
use crate::program::{Lookup, Rows};

/// Work above this weight is worth packing the surviving rows together for.
const WORTH_PACKING: u32 = 24;

/// A guess, where nothing is known.
const ROWS_IN_A_LOOP: u64 = 16;

/// Told of rows that a clause cannot read: their mask, and the index of the clause.
pub type Unreadable<'f, 'a> = &'f mut dyn FnMut(&mut Lowerer<'a>, NodeId, usize);

impl<'a> Lowerer<'a> {
    /// Moves into the rows of a query. A variable that has a value already keeps only the rows that agree.
    pub fn clauses(
        &mut self,
        clauses: &[Clause],
        skip: Option<usize>,
        unreadable: Unreadable<'_, 'a>,
    ) -> Result<(), Error> {
        for (index, clause) in clauses.iter().enumerate().filter(|(index, _)| Some(*index) != skip) {
            if self.mask == FALSE {
                break;
            }
            let mut readable = |this: &mut Self, values: &[Value]| {
                let defined = this.all_defined(values);
                let lost = this.graph.unless(this.mask, defined);
                if lost != FALSE {
                    unreadable(this, lost, index);
                }
                this.restrict(defined);
            };
            match clause {
                Clause::Filter(test) => {
                    let test = self.heavy_expr(*test)?;
                    readable(self, &[test]);
                    self.restrict(test.node);
                }
                Clause::Let(var, value) => {
                    let value = self.heavy_expr(*value)?;
                    self.unify(*var, value);
                }
                Clause::For(patterns, source) => {
                    let operands = match *source {
                        Source::Range(start, end) | Source::Steps(Steps { start, end, .. }) => {
                            self.exprs(&[start, end])?
                        }
                        Source::Walk(_, key) => self.exprs(&[key])?,
                        Source::Relation(_) => Vec::new(),
                    };
                    let known = self.known_columns(patterns)?;
                    readable(self, &operands.iter().chain(known.iter().flatten()).copied().collect::<Vec<_>>());
                    let row = self.rows_of(source, &operands, &known)?;
                    for (pattern, value) in patterns.iter().zip(row) {
                        if let Pattern::Bind(var) = *pattern {
                            self.env.bind(var, value.when(TRUE));
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// Lowers an expression, first dropping the rows outside the mask if that pays.
    pub fn heavy_expr(&mut self, id: ExprId) -> Result<Value, Error> {
        if self.mask == FALSE {
            return Ok(Value::UNDEFINED);
        }
        if self.weight(id) > WORTH_PACKING && !self.flat && self.recall(id).is_none() {
            self.pack();
        }
        // Only a scan of a whole source is sure to bring rows.
        if self.mask != TRUE || self.graph.scope(self.scope).depth > 1 { self.rare_expr(id) } else { self.expr(id) }
    }

    pub fn all_defined(&mut self, values: &[Value]) -> NodeId {
        values.iter().fold(TRUE, |all, value| {
            let defined = self.assuming(value.defined);
            self.graph.and(all, defined)
        })
    }

    /// Keeps only the rows where `test` is 1.
    pub fn restrict(&mut self, test: NodeId) {
        let narrower = self.graph.and(self.mask, test);
        if narrower != self.mask {
            self.wider.push(std::mem::replace(&mut self.mask, narrower));
        }
    }

    /// Drops the rows outside the mask.
    pub fn pack(&mut self) {
        if self.mask == TRUE || self.mask == FALSE {
            return;
        }
        self.scope = self.graph.child(self.scope, Rows::Filter, &[self.mask]);
        self.wider.push(self.mask);
        let mut parts = vec![std::mem::replace(&mut self.mask, TRUE)];
        while let Some(part) = parts.pop().filter(|_| self.facts.len() < 64) {
            self.facts.push(part);
            parts.extend(self.graph.as_and(part).into_iter().flatten());
        }
    }

    /// Opens a loop, and returns its first `count` columns.
    pub fn expand(&mut self, rows: Rows, operands: &[NodeId], count: usize) -> Vec<NodeId> {
        self.pack();
        self.outside.get_or_insert(self.scope);
        let constant = |index: usize| self.graph.as_constant(operands[index]);
        // Without better knowledge, a larger image has more of everything.
        let by_size = || if self.is_generic { 0 } else { self.hull().1 as u64 >> 15 };
        let turns = match rows {
            Rows::Tuples(relation, 0) => self.known(Property::Rows(relation)).unwrap_or_default().0 as u64,
            Rows::Range if let Some((start, end)) = constant(0).zip(constant(1)) => end.abs_diff(start),
            Rows::Range if self.is_scanning_range() => (by_size() / self.rows.max(1)).max(ROWS_IN_A_LOOP),
            Rows::Delta(_) => by_size(),
            _ => ROWS_IN_A_LOOP,
        };
        self.rows = self.rows.saturating_mul(turns);
        self.scope = self.graph.child(self.scope, rows, operands);
        self.graph.expect_turns(self.scope, turns);
        (0..count).map(|index| self.graph.add(Kind::Column(self.scope, index), &[])).collect()
    }

    /// Opens a loop over the tuples that the caller gives.
    pub fn given(&mut self, width: usize) -> Vec<Value> {
        self.expand(Rows::Given(width), &[], width).into_iter().map(Value::any).collect()
    }

    /// Whether the one loop around here is over a range. A loop in that is likely to be over a table's parts.
    fn is_scanning_range(&self) -> bool {
        let around = std::iter::successors(Some(self.scope), |&it| (it != ROOT).then(|| self.graph.scope(it).parent));
        around.map(|it| self.graph.scope(it).rows).filter(|&rows| rows != Rows::Filter).eq([Rows::Range])
    }

    fn unify(&mut self, var: VarId, value: Value) {
        match self.env.get(var) {
            Some(given) => self.require_equal(given, value),
            None => self.env.bind(var, value),
        }
    }

    pub fn require_equal(&mut self, a: Value, b: Value) {
        let (equal, defined) = (self.equal(a, b), self.all_defined(&[a, b]));
        let both = self.graph.and(defined, equal);
        self.restrict(both);
    }

    pub fn known_columns(&mut self, patterns: &[Pattern]) -> Result<Vec<Option<Value>>, Error> {
        let known = |pattern: &Pattern| match *pattern {
            Pattern::Bind(var) => Ok(self.env.get(var)),
            Pattern::Match(value) => self.expr(value).map(Some),
        };
        patterns.iter().map(known).collect()
    }

    /// Moves into the tuples of a source that agree with `known`.
    fn rows_of(&mut self, source: &Source, operands: &[Value], known: &[Option<Value>]) -> Result<Vec<Value>, Error> {
        match *source {
            Source::Range(..) => {
                let (start, end) = (operands[0], operands[1]);
                let value = match known[0] {
                    Some(value) => {
                        let inside = self.in_range(value, start, end);
                        self.restrict(inside);
                        value
                    }
                    None => Value::any(self.expand(Rows::Range, &[start.node, end.node], 1)[0]),
                };
                if known[0].is_none() && self.graph.as_constant(end.node).is_none() {
                    // An index into the array that is being scanned needs no check.
                    let below = self.less(value, end);
                    self.facts.push(below);
                }
                // A loop that went further would have run out of budget.
                let budget = (known[0].is_none() && !self.is_generic).then(|| self.known(Property::Budget)).flatten();
                let reach = budget.map_or(i64::MAX, |(_, rows)| start.high.saturating_add(rows));
                Ok(vec![value.clamped(start.low, reach.min(end.high.saturating_sub(1)))])
            }
            Source::Walk(walk, _) => {
                let row = if self.is_tracked() {
                    self.kept_trail(walk, operands[0])
                } else {
                    let columns = self.expand(Rows::Walk(walk), &[operands[0].node], 2);
                    [self.walk_count(walk, columns[0]), self.walk_node(walk, columns[1])]
                };
                for (known, value) in known.iter().zip(row) {
                    if let Some(known) = known {
                        self.require_equal(*known, value);
                    }
                }
                Ok(row.to_vec())
            }
            Source::Relation(relation) => self.tuples(relation, known),
            Source::Steps(steps) => {
                let value = self.steps(steps, operands[0], operands[1])?;
                known[0].into_iter().for_each(|known| self.require_equal(known, value));
                Ok(vec![value])
            }
        }
    }

    /// Moves into the values of a sequence. Its loop is known by the node of `next`, so equal sequences fuse.
    fn steps(&mut self, steps: Steps, start: Value, end: Value) -> Result<Value, Error> {
        let open = |this: &mut Self, rows, operands: &[NodeId]| {
            let value = Value::any(this.expand(rows, operands, 1)[0]);
            let below = this.less(value, end);
            this.facts.push(below);
            value.clamped(start.low, end.high.saturating_sub(1))
        };
        self.pack();
        let next = self.unnoted(|this| {
            let cursor = open(this, Rows::Cursor, &[start.node, end.node]);
            this.env.bind(steps.cursor, cursor);
            let (next, least) = (this.expr(steps.next)?, this.graph.constant(i64::MIN));
            Ok(this.graph.select(next.defined, next.node, least))
        })?;
        let value = open(self, Rows::Steps, &[start.node, end.node, next]);
        self.note_step(steps, value)?;
        Ok(value)
    }

    pub fn tuples(&mut self, relation: RelationId, known: &[Option<Value>]) -> Result<Vec<Value>, Error> {
        if let Some(tuple) = known.iter().copied().collect::<Option<Vec<_>>>() {
            let found = self.contains(relation, &tuple)?;
            self.restrict(found.node);
            return Ok(tuple);
        }
        let matched = known.iter().rev().fold(0, |mask, value| mask << 1 | u8::from(value.is_some()));
        if self.is_tracked() {
            return self.kept_tuples(relation, known, matched);
        }
        if let Some(rule) = self.streamed(relation).filter(|rule| matched == 0 || self.determines(rule, matched)) {
            return self.unfold(rule, known);
        }
        if self.is_empty(relation)? {
            self.mask = FALSE;
            return Ok(vec![Value::UNDEFINED; known.len()]);
        }
        let key: Operands = known.iter().flatten().map(|value| value.node).collect();
        // A look-up that happens once costs more than a scan, which needs no index and can be split.
        if matched != 0 && self.may_defer && !self.is_repeated && self.nested == 0 && self.outside.is_none() {
            let columns = self.expand(Rows::Tuples(relation, 0), &[], known.len());
            let tuple = self.columns_of(relation, &columns);
            for (&value, known) in tuple.iter().zip(known) {
                known.iter().for_each(|&known| self.require_equal(value, known));
            }
            return Ok(tuple);
        }
        let columns = self.expand(Rows::Tuples(relation, matched), &key, known.len());
        Ok(self.columns_of(relation, &columns))
    }

    pub fn columns_of(&self, relation: RelationId, nodes: &[NodeId]) -> Vec<Value> {
        // A hypothesis may add anything, and so may the rest of a recursion.
        let bounds = |index| (!self.is_hypothetical).then(|| self.known(Property::Bounds(relation, index))).flatten();
        let columns = nodes.iter().zip(&self.spec.relations[relation].columns).enumerate();
        columns.map(|(index, (&node, &column))| self.column_value(node, column, bounds(index))).collect()
    }

    pub fn column_value(&self, node: NodeId, column: Column, bounds: Option<(i64, i64)>) -> Value {
        let (low, high) = bounds.unwrap_or_else(|| match column {
            Column::Record(_) => self.hull(),
            Column::Int | Column::Range(..) => (i64::MIN, i64::MAX),
        });
        Value::between(node, low, high)
    }

    pub fn contains(&mut self, relation: RelationId, tuple: &[Value]) -> Result<Value, Error> {
        let defined = self.all_defined(tuple);
        let streamed = self.streamed(relation).filter(|rule| self.determines(rule, u8::MAX));
        let found = if let Some(rule) = streamed {
            self.in_place(|this| {
                this.restrict(defined);
                this.unfold(rule, &tuple.iter().copied().map(Some).collect::<Vec<_>>())?;
                Ok(this.mask)
            })?
        } else if self.is_tracked() {
            self.kept_contains(relation, tuple, defined)
        } else if self.is_empty(relation)? {
            FALSE
        } else {
            let nodes: Operands = tuple.iter().map(|value| value.node).collect();
            self.look_up(Lookup::Contains(relation), defined, &nodes)
        };
        Ok(Value::truth(found, defined))
    }

    /// A tracked program finds every relation stored.
    pub fn streamed(&self, relation: RelationId) -> Option<&'a Rule> {
        self.analysis.streamed[relation].filter(|_| !self.is_tracked()).map(|rule| &self.spec.rules[rule])
    }

    /// Whether the columns in `matched` give a value to every variable that the rule loops over.
    pub fn determines(&self, rule: &Rule, matched: u8) -> bool {
        let gives = |var| {
            (0..rule.head.len()).any(|k| matched >> k & 1 == 1 && self.spec.exprs[rule.head[k]] == Expr::Var(var))
        };
        rule.query.bound().all(gives)
            && !rule.query.clauses.iter().any(|it| matches!(it, Clause::For(_, Source::Walk(..) | Source::Steps(_))))
    }

    /// Moves into the rows of the rule that stands in for a relation, and returns its head.
    pub fn unfold(&mut self, rule: &Rule, known: &[Option<Value>]) -> Result<Vec<Value>, Error> {
        self.apart(|this| {
            for (&column, known) in rule.head.iter().zip(known) {
                if let (Some(var), Some(value)) = (as_var(this.spec, column), known) {
                    this.unify(var, value.when(TRUE));
                }
            }
            let head = this.rule(rule, None, &mut |_, _, _| {})?;
            for (value, known) in head.iter().zip(known) {
                if let Some(known) = known {
                    this.require_equal(*value, *known);
                }
            }
            Ok(head)
        })
    }

    /// Moves into the rows where a rule fires, and returns its head.
    pub fn rule(
        &mut self,
        rule: &Rule,
        skip: Option<usize>,
        unreadable: Unreadable<'_, 'a>,
    ) -> Result<Vec<Value>, Error> {
        self.head(&rule.query.clauses, &rule.head, skip, unreadable)
    }

    /// Moves into the rows of some clauses where all of `head` is defined, and returns its values.
    pub fn head(
        &mut self,
        clauses: &[Clause],
        head: &[ExprId],
        skip: Option<usize>,
        unreadable: Unreadable<'_, 'a>,
    ) -> Result<Vec<Value>, Error> {
        self.clauses(clauses, skip, unreadable)?;
        let head = head.iter().map(|&value| self.heavy_expr(value)).collect::<Result<Vec<_>, _>>()?;
        let defined = self.all_defined(&head);
        let lost = self.graph.unless(self.mask, defined);
        if lost != FALSE {
            unreadable(self, lost, clauses.len());
        }
        self.restrict(defined);
        Ok(head)
    }
}
