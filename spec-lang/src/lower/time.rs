//! `always`, `history` and `old`. They count only when the spec is lowered a second time, for [`OverTime`].

use foldhash::HashSet;

use super::Lowerer;
use super::collection::{Collection, Tuples};
use super::names::{Definition, Local};
use super::past::Twins;
use super::value::{Kind, Value};
use crate::diagnostics::{Failure, Fallible, counted};
use crate::syntax::ast::{self, Call, Declaration, Item, NodeId, Syntax};
use crate::typed::*;

#[derive(Default)]
pub struct Time {
    /// Whether this is the second lowering.
    pub is_on: bool,
    /// Whether `old` and the histories may be asked here.
    is_open: bool,
    pub twins: Twins,
    /// Inside `old`: variables that stand in for the names from outside it, and the present values of those.
    pub kept: Vec<(ExprId, ExprId)>,
    /// What the declaration under way has asked: each value with its `old`, any old set, and any history.
    pairs: Vec<(ExprId, ExprId)>,
    looks_back: bool,
    asked: Vec<(ExternId, ExprId)>,
    /// The histories that may have a wrong mark once a commit has gone unseen. The others can only lack one.
    fickle: Vec<ExternId>,
}

impl<'a> Lowerer<'a> {
    pub(super) fn reserve_history(&mut self, history: &ast::History) -> Option<ExternId> {
        let name = format!("history {}", self.ast.word(history.name));
        let parameters = vec![Parameter::Number; self.ast.parts(history.given.head).len()];
        let id = self.time.is_on.then(|| self.draft.spec.externs.push(Extern { name, parameters }))?;
        self.draft.histories.push(id);
        Some(id)
    }

    pub(super) fn lower_time(&mut self) {
        self.time.is_open = true;
        self.draft.turned = Some(self.reserve_places());
        self.for_each_declaration(|this, Declaration { item, span }| match item {
            Item::History(history) => this.afresh().history(history, *span),
            Item::Heap(name, _) => Err(Failure::new(name.span, "a spec with a heap cannot have properties over time")),
            _ => Ok(()),
        });
        self.for_each_declaration(|this, Declaration { item, span }| match item {
            Item::Always(written) => this.afresh().property(written, *span),
            _ => Ok(()),
        });
    }

    fn afresh(&mut self) -> &mut Self {
        // A call that has been written out before would not show what it asks.
        self.calls.clear();
        (self.time.pairs, self.time.looks_back, self.time.asked) = Default::default();
        self
    }

    fn property(&mut self, written: &'a ast::Constraint, span: Span) -> Fallible<()> {
        self.constraint(written, span)?;
        let expansions = self.draft.constraints.last().cloned().unwrap_or_default();
        let outlives_gaps = expansions.iter().all(|it| self.only_forbids(it));
        let spans_gaps = outlives_gaps && (!self.time.looks_back || expansions.iter().all(|it| self.is_transitive(it)));
        let name = written.name.map_or("", |name| self.ast.word(name)).into();
        self.draft.properties.push(Property { name, spans_gaps, outlives_gaps });
        Ok(())
    }

    /// Whether a mark that is missing can only hide a violation: histories are asked in a condition of the rows, or
    /// under a `not` in the body.
    fn only_forbids(&mut self, Constraint { query, demand, .. }: &Constraint) -> bool {
        let body = Query { clauses: Vec::from_iter(demand.holds().map(Clause::Filter)) };
        let (conditions, demands) = (self.exprs().conjuncts(query), self.exprs().conjuncts(&body));
        let is_asked = |test: ExprId| self.time.asked.iter().any(|it| it.1 == test);
        let is_denial = |test: ExprId| matches!(self.draft.exprs[test], Expr::Not(inner) if is_asked(inner));
        let mut others = Vec::from_iter(conditions.into_iter().filter(|&test| !is_asked(test)));
        others.extend(demands.into_iter().filter(|&test| !is_denial(test)));
        for clause in query.clauses.iter().filter(|clause| !matches!(clause, Clause::Filter(_))) {
            clause.for_each_expr(&mut |expr| others.push(expr));
        }
        let others = self.exprs().below(others, |reads| reads.image);
        self.time.asked.iter().all(|(history, test)| !self.time.fickle.contains(history) && !others.contains(test))
    }

    /// Whether its rows are the same in every state, and it only orders values against their old ones.
    fn is_transitive(&mut self, Constraint { query, demand, .. }: &Constraint) -> bool {
        let mut deciding = Vec::new();
        for clause in &query.clauses {
            match *clause {
                Clause::For(_, Source::Relation(_) | Source::Walk(..)) => return false,
                Clause::Let(var, _) if self.elements.contains_key(&var) => {}
                _ => clause.for_each_expr(&mut |expr| deciding.push(expr)),
            }
        }
        if !self.is_fixed(deciding) {
            return false;
        }
        let body = Query { clauses: Vec::from_iter(demand.holds().map(Clause::Filter)) };
        self.exprs().conjuncts(&body).into_iter().all(|test| match self.draft.exprs[test] {
            Expr::Binary(BinaryOp::Eq | BinaryOp::Lt | BinaryOp::Le, left, right) => self.are_pair(left, right),
            _ => false,
        })
    }

    /// Whether these are the same in every state, given their variables.
    fn is_fixed(&self, mut deciding: Vec<ExprId>) -> bool {
        let mut seen = HashSet::default();
        while let Some(id) = deciding.pop() {
            match &self.draft.exprs[id] {
                _ if !seen.insert(id) => {}
                Expr::Const(constant) => deciding.push(self.draft.spec.consts[*constant].value),
                Expr::Var(var) => deciding.extend(self.elements.get(var)),
                it @ (Expr::Int(_) | Expr::Binary(..) | Expr::Not(_) | Expr::Mapped { .. } | Expr::Bounded { .. }) => {
                    it.for_each_operand(|operand| deciding.push(operand));
                }
                _ => return false,
            }
        }
        true
    }

    fn are_pair(&self, left: ExprId, right: ExprId) -> bool {
        let exprs = &self.draft.exprs;
        match (&exprs[left], &exprs[right]) {
            _ if self.time.pairs.iter().any(|&pair| pair == (left, right) || pair == (right, left)) => true,
            // As when two `u64`s are compared.
            (&Expr::Binary(op, left, number), &Expr::Binary(same, right, too)) if (op, number) == (same, too) => {
                exprs.literal(number).is_some() && self.are_pair(left, right)
            }
            _ => false,
        }
    }

    /// Rules for the places that are given and taken, and from those for the marks that must turn. Giving wins.
    fn history(&mut self, history: &'a ast::History, span: Span) -> Fallible<()> {
        let (Some(Definition::History(Some(id))), Some(turned)) = (self.definition(history.name)?, self.draft.turned)
        else {
            return Err(Failure::REPORTED);
        };
        let (given, taken) = (self.reserve_places(), self.reserve_places());
        for (set, rows) in [(given, Some(&history.given)), (taken, history.taken.as_ref())] {
            let Some(rows) = rows else { continue };
            let rules = self.scoped(|this| {
                this.shared_expansions(&rows.clauses, |this, query| {
                    let head = vec![this.place_of(id, &this.ast.parts(rows.head), rows.head)?];
                    Ok(Rule { query, target: Target::Relation(set), head, span })
                })
            })?;
            rules.into_iter().for_each(|rule| _ = self.draft.spec.rules.push(rule));

            let var = self.draft.new_var("");
            let place = self.exprs().var(var);
            let (is_marked, is_given) = (self.is_marked(place), self.exprs().add(Expr::Contains(given, vec![place])));
            let tests = match set == given {
                true => vec![self.exprs().not(is_marked)],
                false => vec![is_marked, self.exprs().not(is_given)],
            };
            let each = Clause::For(vec![Pattern::Bind(var)], Source::Relation(set));
            let query = Query { clauses: [each].into_iter().chain(tests.into_iter().map(Clause::Filter)).collect() };
            self.draft.spec.rules.push(Rule { query, target: Target::Relation(turned), head: vec![place], span });
        }
        self.time.fickle.extend((history.taken.is_some() || !self.time.asked.is_empty()).then_some(id));
        Ok(())
    }

    fn reserve_places(&mut self) -> RelationId {
        self.draft.domains.push(Vec::new());
        let (name, columns) = ("a history".into(), vec![Column::Int]);
        self.draft.spec.relations.push(Relation { name, columns, walk: None, siblings: Vec::new(), repeats: None })
    }

    fn place_of(&mut self, history: ExternId, key: &[NodeId], node: NodeId) -> Fallible<ExprId> {
        let wanted = self.draft.spec.externs[history].parameters.len();
        if key.len() != wanted {
            return self.fail(node, format!("the keys of this history have {}", counted(wanted, "part")));
        }
        let part = |&node: &NodeId| match self.value(node)? {
            Value::Scalar(_, value) => Ok(Argument::Number(value)),
            other => Err(self.mismatch(node, "a number, a bool or a record", other)),
        };
        let key = key.iter().map(part).collect::<Fallible<_>>()?;
        Ok(self.exprs().add(Expr::Call(Callee::Host(history), key)))
    }

    fn is_marked(&mut self, place: ExprId) -> ExprId {
        let address = self.exprs().with(BinaryOp::Add, place, OverTime::MARKS as i64);
        let mark = self.fixed_bits(address, 1);
        self.exprs().with(BinaryOp::Ne, mark, 0)
    }

    fn fixed_bits(&mut self, address: ExprId, width: u32) -> ExprId {
        let len = self.exprs().int(width.div_ceil(8).into());
        let address = self.exprs().add(Expr::Mapped { address, len });
        self.table_bits(address, 0, width)
    }

    pub(super) fn image_size(&mut self) -> ExprId {
        if !self.time.is_on {
            return self.exprs().add(Expr::ImageSize);
        }
        let address = self.exprs().int(OverTime::SIZE as i64);
        self.fixed_bits(address, 56)
    }

    pub(super) fn call_history(&mut self, node: NodeId, id: Option<ExternId>, call: &Call) -> Fallible<Value> {
        let Some(id) = id.filter(|_| self.time.is_open) else { return Err(self.out_of_time(node, "a history")) };
        self.check_arguments(node, call, self.draft.spec.externs[id].parameters.len())?;
        let test = self.place_of(id, &call.arguments, node).map(|place| self.is_marked(place))?;
        self.time.asked.push((id, test));
        Ok(Value::bool(test))
    }

    fn out_of_time(&self, node: NodeId, what: &str) -> Failure {
        self.failure(node, format!("{what} may stand only in an `always` or a `history`, and not inside `old`"))
    }

    /// Lowers the argument of a call of `old`, as it is now.
    fn inside_old<T>(&mut self, node: NodeId, call: &Call, lower: fn(&mut Self, NodeId) -> Fallible<T>) -> Fallible<T> {
        if !self.time.is_open {
            return Err(self.out_of_time(node, "`old`"));
        }
        let [argument] = self.arguments(node, call)?;
        self.calls.clear();
        (self.time.is_open, self.time.looks_back) = (false, true);
        let outside = self.locals[self.frame..].to_vec();
        self.time.kept.clear();
        for (index, &(_, local)) in outside.iter().enumerate() {
            if let Local::Value(value) = local {
                self.locals[self.frame + index].1 = Local::Value(self.kept_value(value));
            }
        }
        let result = lower(self, argument);
        self.locals[self.frame..][..outside.len()].copy_from_slice(&outside);
        self.time.is_open = true;
        result
    }

    /// Parameters, a block's `let`s and a view's columns are written out where they are used, and would age there.
    fn kept_value(&mut self, value: Value) -> Value {
        match value {
            Value::Scalar(kind, expr) => Value::Scalar(kind, self.kept(expr)),
            Value::Stored(it) => Value::Stored(Stored { address: self.kept(it.address), len: self.kept(it.len), ..it }),
            Value::Array { layout, field, address } => Value::Array { layout, field, address: self.kept(address) },
            Value::Tuple(index) => {
                let parts = self.tuples[index].clone().into_iter().map(|part| self.kept_value(part)).collect();
                Value::Tuple(self.tuples.insert_full(parts).0)
            }
            Value::Stream(index) => {
                let mut stream = self.streams[index].clone();
                stream.window = stream.window.map(|(start, len)| (self.kept(start), self.kept(len)));
                stream.arguments.iter_mut().for_each(|argument| *argument = self.kept_value(*argument));
                self.stream_value(stream)
            }
            Value::Unpacked(index) => {
                let mut packings = self.packings[index].clone();
                for it in &mut packings {
                    (it.applies, it.source) = (self.kept(it.applies), self.kept_value(it.source));
                }
                self.unpacked_value(packings)
            }
            Value::Sequence(index) => {
                let mut sequence = self.sequences[index].clone();
                for (_, local) in &mut sequence.scope {
                    if let Local::Value(value) | Local::Of(value) = local {
                        *value = self.kept_value(*value);
                    }
                }
                self.sequence_value(sequence)
            }
            other => other,
        }
    }

    fn kept(&mut self, expr: ExprId) -> ExprId {
        let is_element = matches!(&self.draft.exprs[expr], Expr::Var(var) if self.elements.contains_key(var));
        if is_element || self.is_fixed(vec![expr]) {
            return expr;
        }
        let var = self.draft.new_var("");
        let stand_in = self.exprs().var(var);
        self.pointees.extend(self.pointees.get(&expr).map(|&record| (stand_in, record)));
        self.time.kept.push((stand_in, expr));
        stand_in
    }

    pub(super) fn old(&mut self, node: NodeId, call: &Call) -> Fallible<Value> {
        match self.inside_old(node, call, Self::value)? {
            Value::Scalar(Kind::Record(_), _) | Value::Array { .. } => {
                let failure = self.failure(node, "`old` gives values, and this is a place");
                Err(failure.help("take the field or the element inside it, as in `old(x.field)`"))
            }
            Value::Scalar(kind, now) => {
                let before = self.aged(now);
                let within = self.exprs().below(vec![now], |reads| reads.variables);
                let keeps = self.time.kept.iter().any(|(stand_in, _)| within.contains(stand_in));
                if self.is_fixed(vec![now]) && !self.draft.exprs.reads(now).image {
                    let failure = self.failure(node, "this reads nothing of the state, and so has no `old` value");
                    return Err(failure.help("a name keeps its present value; put the field inside `old`"));
                }
                self.time.pairs.extend((!keeps).then_some((now, before)));
                Ok(Value::Scalar(kind, before))
            }
            Value::Stored(stored) => Ok(Value::Stored(self.aged_bytes(stored))),
            other => Err(self.mismatch(node, "a number, a bool or stored bytes", other)),
        }
    }

    /// `old(set)`, if that is what `node` is.
    pub(super) fn old_collection(&mut self, node: NodeId) -> Fallible<Option<Collection>> {
        let Syntax::Call(call) = &self.ast[node].syntax else { return Ok(None) };
        let is_old = |name| self.ast.word(name) == "old" && self.declared_as(name.global).is_none();
        if !self.ast.as_name(call.callee).is_some_and(is_old) {
            return Ok(None);
        }
        Ok(match self.inside_old(node, call, Self::collection)? {
            Collection::Tuples(Tuples { relation, kinds, given }) => {
                let given = given.map(|(column, value)| (column, self.aged(value)));
                Some(Collection::Tuples(Tuples { relation: self.aged_relation(relation), kinds, given }))
            }
            Collection::Walk(walk, key) => Some(Collection::Walk(self.aged_walk(walk), self.aged(key))),
            Collection::Range(start, end) => Some(Collection::Range(self.aged(start), self.aged(end))),
            Collection::List(_) | Collection::Sequence(_) => None,
        })
    }
}
