//! Lowering of expressions.

use spec_lang::typed::{BinaryOp, Clause, Expr, ExprId, Source, WalkEnd, WalkFact, WalkId};

use super::graph::{FALSE, Kind, NodeId, Operands, TRUE};
use super::value::Value;
use super::{Lowerer, Property};
use crate::Error;
use crate::analysis::for_each_within;
use crate::program::{Kernel, Lookup, NO_NODE};

impl Lowerer<'_> {
    /// The value of an expression. It is right for the rows in the current mask.
    pub fn expr(&mut self, id: ExprId) -> Result<Value, Error> {
        let spec = self.spec;
        if let Expr::Int(_) | Expr::Const(_) | Expr::Var(_) = spec.exprs[id] {
            let value = self.lower(id)?;
            return Ok(value.when(self.assuming(value.defined)));
        }
        let traits = spec.exprs.traits(id);
        if let Some(value) = self.recall(id) {
            return Ok(value);
        }
        self.spend()?;
        // What reads no variable is worked out before the outermost loop, or the batch of a deferred program.
        if traits.free.is_empty() && traits.guarded && self.nested > 0 && !self.is_hypothetical {
            let value = self.constant(id)?.map_or(Value::UNDEFINED, |value| self.number(value));
            self.remember(id, TRUE, value);
            return Ok(value);
        }
        let Some(outside) =
            self.outside.filter(|_| traits.free.is_empty() && !self.is_tracked() && !self.reads_stand_in(id))
        else {
            let value = self.lower(id)?;
            self.remember(id, if self.depends_on_mask(id) { self.mask } else { TRUE }, value);
            return Ok(value);
        };
        let saved = (self.scope, self.mask, self.rows, self.outside, std::mem::take(&mut self.facts));
        (self.scope, self.mask, self.rows, self.outside) = (outside, TRUE, 1, None);
        let wider = std::mem::take(&mut self.wider);
        let value = self.lower(id).inspect(|&value| self.remember(id, TRUE, value));
        self.wider = wider;
        (self.scope, self.mask, self.rows, self.outside, self.facts) = saved;
        value
    }

    fn reads_stand_in(&self, id: ExprId) -> bool {
        let Some((load, _)) = self.stand_in else { return false };
        let mut found = false;
        for_each_within(self.spec, vec![id], |inner, _| {
            found |= inner == load;
            inner > load
        });
        found
    }

    /// What an expression was lowered to, for these rows among others.
    pub(super) fn recall(&self, id: ExprId) -> Option<Value> {
        let stamp = self.env.stamp(&self.spec.exprs.traits(id).free);
        let under = |mask| self.env.memo.get(&(id, mask, stamp)).filter(|it| self.graph.is_inside(self.scope, it.1));
        let narrower = || self.wider.iter().chain([&self.mask]).filter(|&&mask| mask != TRUE).find_map(|&it| under(it));
        let &(value, _) = under(TRUE).or_else(|| self.depends_on_mask(id).then(narrower)?)?;
        Some(value.when(self.assuming(value.defined)))
    }

    pub(super) fn remember(&mut self, id: ExprId, mask: NodeId, value: Value) {
        let stamp = self.env.stamp(&self.spec.exprs.traits(id).free);
        self.env.memo.insert((id, mask, stamp), (value, self.scope));
        self.env.passing.extend((!self.may_defer).then_some((id, mask, stamp)));
    }

    /// A tracked program sees too few rows for any plan that weights would choose.
    pub(super) fn weight(&self, id: ExprId) -> u32 {
        if self.is_tracked() { 0 } else { self.spec.exprs.traits(id).weight }
    }

    pub fn exprs(&mut self, ids: &[ExprId]) -> Result<Vec<Value>, Error> {
        ids.iter().map(|&id| self.expr(id)).collect()
    }

    /// The value of an expression that only the rows in `condition` need.
    fn expr_if(&mut self, condition: NodeId, id: ExprId) -> Result<Value, Error> {
        let (outer, wider) = (self.mask, self.wider.len());
        self.restrict(condition);
        let value = match condition {
            FALSE => Ok(Value::UNDEFINED),
            TRUE => self.expr(id),
            _ => self.rare_expr(id),
        };
        self.mask = outer;
        self.wider.truncate(wider);
        value
    }

    fn lower(&mut self, id: ExprId) -> Result<Value, Error> {
        Ok(match self.spec.exprs[id] {
            _ if self.is_tracked()
                && let Some(value) = self.tracked(id)? =>
            {
                value
            }
            Expr::Int(value) => self.number(value),
            Expr::Undefined => Value::UNDEFINED,
            Expr::Var(var) => self.env.get(var).unwrap_or(Value::UNDEFINED),
            Expr::Const(id) if self.is_generic => {
                let [node, defined] =
                    [Lookup::Const(id), Lookup::HasConst(id)].map(|it| self.graph.add(Kind::Lookup(it), &[TRUE]));
                Value::any(node).when(defined)
            }
            Expr::Const(id) => {
                self.known(Property::Const(id)).map_or(Value::UNDEFINED, |(value, _)| self.number(value))
            }
            Expr::ImageSize => self.image_size(),
            Expr::Not(operand) => {
                let operand = self.expr(operand)?;
                self.negate(operand)
            }
            Expr::Defined(operand) => Value::truth(self.expr(operand)?.defined, TRUE),
            Expr::Binary(BinaryOp::And, a, b) => self.logical(false, a, b)?,
            Expr::Binary(BinaryOp::Or, a, b) => self.logical(true, a, b)?,
            Expr::Binary(op, a, b) => {
                let (a, b) = (self.expr(a)?, self.expr(b)?);
                self.binary(op, a, b)
            }
            Expr::If(condition, then, otherwise) => self.choose(condition, then, otherwise)?,
            Expr::Bounded { index, count } => {
                let (index, count) = (self.expr(index)?, self.expr(count)?);
                self.bounded(index, count)
            }
            Expr::Mapped { address, len } => {
                let (address, len) = (self.expr(address)?, self.expr(len)?);
                self.mapped(address, len)
            }
            Expr::Load(_) if let Some((_, value)) = self.stand_in.filter(|(load, _)| *load == id) => value,
            Expr::Load(ref place) => self.load(place)?,
            Expr::LiteralByte(ref literal, index) => self.literal_byte(literal, index)?,
            Expr::BytesEqual(ref a, ref b) => self.bytes_equal(a, b)?,
            Expr::Contains(relation, ref tuple) => {
                let tuple = self.exprs(tuple)?;
                self.contains(relation, &tuple)?
            }
            Expr::Walk(walk, fact, operand) => self.walk_fact(walk, fact, operand)?,
            Expr::Aggregate(kind, ref query, value) => {
                let follows_steps = query.clauses.iter().any(|it| matches!(it, Clause::For(_, Source::Steps(_))));
                self.sequences.extend(follows_steps.then_some(id));
                self.aggregate(kind, query, value)?
            }
            Expr::Fold(ref fold) => self.fold(id, fold)?,
            Expr::Call(ref callee, ref arguments) => self.call(callee, arguments)?,
            Expr::Crc(crc, register, ref message) => self.crc(crc, register, message)?,
        })
    }

    fn negate(&mut self, value: Value) -> Value {
        Value::truth(self.graph.not(value.node), value.defined)
    }

    /// `or` if `decisive` is true, else `and`: one side with that value settles the result.
    fn logical(&mut self, decisive: bool, a: ExprId, b: ExprId) -> Result<Value, Error> {
        let settles = |this: &mut Self, side| if decisive { this.is_true(side) } else { this.is_false(side) };
        // `holds(p)` must not evaluate `p` a second time under another mask.
        if !decisive && self.spec.exprs[a] == Expr::Defined(b) {
            let value = self.expr(b)?;
            return Ok(Value::truth(self.is_true(value), TRUE));
        }
        let a = self.expr(a)?;
        let by_a = settles(self, a);
        let open = self.graph.not(by_a);
        let b = self.expr_if(open, b)?;
        if a.defined == b.defined {
            let node = if decisive { self.graph.or(a.node, b.node) } else { self.graph.and(a.node, b.node) };
            return Ok(Value::truth(node, a.defined));
        }
        let by_b = settles(self, b);
        let (settled, both) = (self.graph.or(by_a, by_b), self.graph.and(a.defined, b.defined));
        let node = if decisive { settled } else { self.graph.and(a.node, b.node) };
        Ok(Value::truth(node, self.graph.or(both, settled)))
    }

    fn choose(&mut self, condition: ExprId, then: ExprId, otherwise: ExprId) -> Result<Value, Error> {
        let condition = self.expr(condition)?;
        let (yes, no) = (self.is_true(condition), self.is_false(condition));
        let (a, b) = (self.expr_if(yes, then)?, self.expr_if(no, otherwise)?);
        let defined = if a.defined == b.defined {
            self.graph.and(condition.defined, a.defined)
        } else {
            let (by_a, by_b) = (self.graph.and(yes, a.defined), self.graph.and(no, b.defined));
            self.graph.or(by_a, by_b)
        };
        Ok(match (a.defined, b.defined) {
            (_, FALSE) => a.when(defined),
            (FALSE, _) => b.when(defined),
            _ if [a, b].iter().all(|side| side.low >= 0 && side.high <= 1) => {
                let (by_a, by_b) = (self.graph.and(yes, a.node), self.graph.and(no, b.node));
                Value::truth(self.graph.or(by_a, by_b), defined)
            }
            _ => Value::between(self.graph.select(yes, a.node, b.node), a.low.min(b.low), a.high.max(b.high))
                .when(defined),
        })
    }

    fn bounded(&mut self, index: Value, count: Value) -> Value {
        let zero = self.number(0);
        let (inside, operands) = (self.in_range(index, zero, count), self.graph.and(index.defined, count.defined));
        let defined = self.graph.and(operands, inside);
        // A wild index would send a load anywhere in the image.
        let node = self.graph.select(defined, index.node, FALSE);
        Value { node, defined, room: None, ..index.clamped(0, count.high.saturating_sub(1)) }
    }

    fn literal_byte(&mut self, literal: &[u8], index: ExprId) -> Result<Value, Error> {
        let (index, count) = (self.expr(index)?, self.number(literal.len() as i64));
        let index = self.bounded(index, count);
        let value = match self.graph.as_constant(index.node) {
            Some(at) => self.number(literal.get(at as usize).map_or(0, |&byte| byte.into())),
            None => Value::between(self.graph.compute(Kernel::Table(literal.into()), &[index.node]), 0, 255),
        };
        Ok(value.when(index.defined))
    }

    /// Asks only for the rows in the current mask where `valid` holds.
    pub fn look_up(&mut self, lookup: Lookup, valid: NodeId, operands: &[NodeId]) -> NodeId {
        let mut all = Operands::from_slice(operands);
        all.insert(0, self.graph.and(self.mask, valid));
        if all[0] == FALSE { FALSE } else { self.graph.add(Kind::Lookup(lookup), &all) }
    }

    fn walk_fact(&mut self, walk: WalkId, fact: WalkFact, operand: ExprId) -> Result<Value, Error> {
        let operand = self.expr(operand)?;
        let node = self.look_up(Lookup::Walk(walk, fact), operand.defined, &[operand.node]);
        let (value, found) = match fact {
            WalkFact::Len => (self.walk_count(walk, node), TRUE),
            WalkFact::End => (Value::between(node, 0, WalkEnd::Joined as i64), TRUE),
            WalkFact::Owner => {
                let visited = self.contains(self.spec.walks[walk].visited, &[operand])?;
                (self.column_value(node, self.spec.walks[walk].key, None), visited.node)
            }
            WalkFact::Last | WalkFact::Before => {
                (self.walk_node(walk, node), self.graph.within(node, i64::MIN, NO_NODE - 1))
            }
        };
        Ok(value.when(self.graph.and(operand.defined, found)))
    }

    pub fn walk_node(&self, walk: WalkId, node: NodeId) -> Value {
        let (first, last) = self.bitmap(self.spec.walks[walk].visited);
        Value::between(node, first, last)
    }

    /// A length or a position.
    pub fn walk_count(&self, walk: WalkId, node: NodeId) -> Value {
        let (first, last) = self.bitmap(self.spec.walks[walk].visited);
        Value::between(node, 0, last - first + 1)
    }
}
