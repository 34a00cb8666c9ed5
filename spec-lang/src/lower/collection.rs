//! What may stand to the right of `in`, and the test of membership in it.

use super::Lowerer;
use super::names::{Definition, Meaning};
use super::value::{Kind, Number, Value};
use crate::diagnostics::{Failure, Fallible, counted};
use crate::syntax::ast::{Comparison, Infix, Name, NodeId, Syntax};
use crate::typed::{Aggregate, BinaryOp, Clause, Expr, ExprId, Pattern, Query, RelationId, Source, WalkFact, WalkId};

pub enum Collection {
    Range(ExprId, ExprId),
    List(Vec<(Item, NodeId)>),
    /// An array or a byte string.
    Sequence(Value),
    Tuples(Tuples),
    /// The nodes of one key.
    Walk(WalkId, ExprId),
}

#[derive(Clone, Copy)]
pub enum Item {
    One(Value),
    Range(ExprId, ExprId),
}

/// A relation, or its image: the other column of the pairs that have a given value in one.
pub struct Tuples {
    pub relation: RelationId,
    /// The kinds of the columns that are not given.
    pub kinds: Vec<Kind>,
    pub given: Option<(usize, ExprId)>,
}

impl Tuples {
    /// A whole tuple, from the columns that are not given.
    pub fn complete<T>(&self, mut columns: Vec<T>, wrap: impl Fn(ExprId) -> T) -> Vec<T> {
        if let Some((column, value)) = self.given {
            columns.insert(column, wrap(value));
        }
        columns
    }
}

impl Lowerer<'_> {
    pub(super) fn collection(&mut self, node: NodeId) -> Fallible<Collection> {
        self.nested(self.ast[node].span, |this| {
            if let Some((walk, key)) = this.walk_of_key(node)? {
                return Ok(Collection::Walk(walk, key));
            } else if let Some(old) = this.old_collection(node)? {
                return Ok(old);
            }
            let value = match this.ast[node].syntax {
                Syntax::Infix(Infix::Range, start, end) => {
                    return Ok(Collection::Range(this.int(start)?, this.int(end)?));
                }
                Syntax::List(ref items) => return this.list(items),
                Syntax::Name(name) => match this.named_collection(name)? {
                    Some(collection) => return Ok(collection),
                    None => this.named_value(name)?,
                },
                Syntax::Field(base, name) => match this.image_or_field(node, base, name)? {
                    Collection::Sequence(value) => value,
                    image => return Ok(image),
                },
                _ => this.value(node)?,
            };
            match value {
                _ if value.has_elements() => Ok(Collection::Sequence(value)),
                _ => Err(this.mismatch(node, "a set, a range, a list, an array or bytes", value)),
            }
        })
    }

    fn list(&mut self, nodes: &[NodeId]) -> Fallible<Collection> {
        let item = |&node: &NodeId| match self.ast[node].syntax {
            Syntax::Infix(Infix::Range, start, end) => Ok((Item::Range(self.int(start)?, self.int(end)?), node)),
            _ => Ok((Item::One(self.value(node)?), node)),
        };
        nodes.iter().map(item).collect::<Fallible<_>>().map(Collection::List)
    }

    /// The set, relation or range that a name stands for; nothing if it stands for a value.
    pub(super) fn named_collection(&mut self, name: Name) -> Fallible<Option<Collection>> {
        match self.visible_definition(name)? {
            Some(definition) if definition.is_collection() => {}
            Some(Definition::Const(_) | Definition::Option(_) | Definition::Root(..)) => return Ok(None),
            _ if self.local(name).is_some() => return Ok(None),
            _ => {
                let fits = |it: Definition| it.is_collection() || matches!(it, Definition::Root(..));
                return Err(self.not_found(name, "a set", fits, []));
            }
        }
        let tuples = |relation, kinds| Collection::Tuples(Tuples { relation, kinds, given: None });
        Ok(Some(match self.meaning(name)? {
            Meaning::Range(start, end) => Collection::Range(start, end),
            Meaning::Relation(relation, columns) => {
                tuples(relation, columns.iter().map(|column| column.kind).collect())
            }
            Meaning::Walk(_, _, visited) => tuples(visited, vec![Kind::Int]),
            _ => unreachable!("a collection means one"),
        }))
    }

    /// `R.v`, `v.R`, or else a field. A field that has elements wins over a relation of its name.
    fn image_or_field(&mut self, node: NodeId, base: NodeId, name: Name) -> Fallible<Collection> {
        if let Some(relation) = self.ast.as_name(base)
            && self.visible_definition(relation)?.is_some_and(Definition::is_collection)
        {
            let value = self.named_value(name)?;
            return self.image(relation, 1, value, node).map(Collection::Tuples);
        } else if !self.declared_as(name.global).is_some_and(Definition::is_collection) {
            let misspelt =
                |this: &Self| this.not_found(name, "a relation", |it| matches!(it, Definition::Relation(..)), []);
            return match self.value(base).and_then(|value| self.follow(value, base))? {
                Value::Scalar(Kind::Int, _) => Err(misspelt(self)),
                value => self.member(value, name).map(Collection::Sequence),
            };
        }
        let value = self.value(base).and_then(|value| self.follow(value, base))?;
        if self.has_member(value, name)
            && let field = self.member(value, name)?
            && field.has_elements()
        {
            return Ok(Collection::Sequence(field));
        }
        self.image(name, 0, value, base).map(Collection::Tuples)
    }

    /// An image as a value: its one member; undefined if it has none or several.
    pub(super) fn only_member(&mut self, name: Name, given: usize, value: Value, node: NodeId) -> Fallible<Value> {
        let image = self.image(name, given, value, node)?;
        let (counted, searched) = (self.every_tuple(&image), self.every_tuple(&image));
        let member = searched.bound().last().map(|var| self.exprs().var(var));
        let exprs = self.exprs();
        let (member, one) = (member.unwrap_or_else(|| exprs.undefined()), exprs.int(1));
        let count = exprs.add(Expr::Aggregate(Aggregate::Sum, counted, one));
        let (is_alone, member) =
            (exprs.with(BinaryOp::Le, count, 1), exprs.add(Expr::Aggregate(Aggregate::Max, searched, member)));
        Ok(Value::Scalar(image.kinds[0], exprs.only_if(is_alone, member)))
    }

    fn image(&mut self, name: Name, given: usize, value: Value, node: NodeId) -> Fallible<Tuples> {
        match self.meaning(name)? {
            Meaning::Relation(relation, columns) if columns.len() == 2 => {
                let value = self.coerce(value, columns[given].kind, node)?;
                let kinds = vec![columns[1 - given].kind];
                Ok(Tuples { relation, kinds, given: Some((given, value)) })
            }
            _ => Err(Failure::new(name.span, "only a relation of two columns has an image")),
        }
    }

    /// The walk and the key, if `node` is `walk(key)`.
    pub(super) fn walk_of_key(&mut self, node: NodeId) -> Fallible<Option<(WalkId, ExprId)>> {
        if let Syntax::Call(call) = &self.ast[node].syntax
            && let Some(name) = self.ast.as_name(call.callee)
            && let Some(Definition::Walk(..)) = self.definition(name)?
        {
            let ((walk, kind), [key]) = (self.walk_named(name)?, self.arguments(node, call)?);
            return Ok(Some((walk, self.typed(key, kind)?)));
        }
        Ok(None)
    }

    /// A walk, and the kind of its keys.
    pub(super) fn walk_named(&mut self, name: Name) -> Fallible<(WalkId, Kind)> {
        let is_walk = |it: Definition| matches!(it, Definition::Walk(..));
        if self.definition(name)?.is_some_and(is_walk)
            && let Meaning::Walk(walk, key, _) = self.meaning(name)?
        {
            return Ok((walk, key));
        }
        Err(self.not_found(name, "a walk", is_walk, []))
    }

    /// The length of a collection that has an order, and its element at a position inside it.
    pub(super) fn nth(&mut self, collection: &Collection, position: ExprId, node: NodeId) -> Fallible<(ExprId, Value)> {
        match *collection {
            Collection::Range(start, end) => self.nth_of_list(&[(Item::Range(start, end), node)], position),
            Collection::List(ref items) => self.nth_of_list(items, position),
            Collection::Sequence(value) => Ok((self.checked_len(value, node)?, self.element(value, position, node)?)),
            Collection::Tuples(_) | Collection::Walk(..) => {
                self.fail(node, "expected a range, a list, an array or bytes")
            }
        }
    }

    fn nth_of_list(&mut self, items: &[(Item, NodeId)], position: ExprId) -> Fallible<(ExprId, Value)> {
        let (mut count, mut choices) = (self.exprs().int(0), Vec::new());
        for &(item, node) in items {
            let exprs = self.exprs();
            let (len, value) = match item {
                Item::One(value) => (exprs.int(1), value),
                Item::Range(start, end) => {
                    let step = exprs.binary(BinaryOp::Sub, position, count);
                    (exprs.range_len(start, end), Value::int(exprs.binary(BinaryOp::Add, start, step)))
                }
            };
            choices.push((count, value, node));
            count = exprs.binary(BinaryOp::Add, count, len);
        }
        Ok((count, self.search(&choices, position)?))
    }

    /// The value of the last choice that starts at or before `position`.
    fn search(&mut self, choices: &[(ExprId, Value, NodeId)], position: ExprId) -> Fallible<Value> {
        let (low, high) = match choices {
            [] => return Ok(Value::int(self.exprs().undefined())),
            [(_, only, _)] => return Ok(*only),
            _ => choices.split_at(choices.len() / 2),
        };
        let is_low = self.exprs().binary(BinaryOp::Lt, position, high[0].0);
        let branches = [(self.search(low, position)?, low[0].2), (self.search(high, position)?, high[0].2)];
        self.select(high[0].2, is_low, branches)
    }

    /// A query with one row for each tuple.
    pub(super) fn every_tuple(&mut self, tuples: &Tuples) -> Query {
        let patterns = tuples.kinds.iter().map(|_| Pattern::Bind(self.draft.new_var(""))).collect();
        Query {
            clauses: vec![Clause::For(tuples.complete(patterns, Pattern::Match), Source::Relation(tuples.relation))],
        }
    }

    /// The parts of a tuple. Named columns come in their declared order, with `_` for those that are left out.
    pub(super) fn spread(&self, tuple: NodeId, source: NodeId) -> Fallible<Vec<NodeId>> {
        let Syntax::Columns(ref written, rest) = self.ast[tuple].syntax else { return Ok(self.ast.parts(tuple)) };
        let owner = if let Syntax::Call(call) = &self.ast[source].syntax { call.callee } else { source };
        let Some(declared) = self.ast.as_name(owner).and_then(|name| self.ast.columns.get(&name.global)) else {
            return self.fail(tuple, format!("the columns of `{}` have no names", self.ast.quote(owner)));
        };
        self.distinct(declared.iter().copied(), "columns")?;
        self.distinct(written.iter().map(|it| it.0), "columns")?;
        let mut parts = vec![rest; declared.len()];
        for &(name, value) in written {
            let Some(index) = declared.iter().position(|it| it.symbol == name.symbol) else {
                let word = self.ast.word(name);
                let failure = Failure::new(name.span, format!("`{}` has no column `{word}`", self.ast.quote(owner)));
                return Err(failure.suggest(word, declared.iter().map(|&it| self.ast.word(it))));
            };
            parts[index] = value;
        }
        Ok(parts)
    }

    /// The parts of a tuple, which must be as many as the source has columns.
    pub(super) fn columns_of(&self, tuple: NodeId, columns: usize, source: NodeId) -> Fallible<Vec<NodeId>> {
        let parts = self.spread(tuple, source)?;
        if parts.len() == columns {
            return Ok(parts);
        }
        let (source, columns) = (self.ast.quote(source), counted(columns, "column"));
        self.fail(tuple, format!("`{source}` has {columns}, but this has {}", parts.len()))
    }

    /// `left in right`, where no name is new.
    pub(super) fn membership(&mut self, left: NodeId, right: NodeId) -> Fallible<ExprId> {
        if let Some(variant) = self.named_variant(right)? {
            return self.value(left).and_then(|record| self.is_variant(record, variant, left));
        } else if let Syntax::List(_) = self.ast[right].syntax
            && !matches!(self.ast[left].syntax, Syntax::Tuple(_) | Syntax::Wildcard)
        {
            let value = self.value(left)?;
            let collection = self.beside_field(value, |this| this.collection(right))?;
            return self.contains(collection, (value, left), right);
        }
        let (collection, parts) = (self.collection(right)?, self.spread(left, right)?);
        let has_wildcard = parts.iter().any(|&part| matches!(self.ast[part].syntax, Syntax::Wildcard));
        match collection {
            _ if has_wildcard => self.search_rows(left, &collection, right),
            Collection::Walk(..) if parts.len() > 1 => self.search_rows(left, &collection, right),
            Collection::Tuples(tuples) => {
                let parts = self.columns_of(left, tuples.kinds.len(), right)?;
                let tuple = self.typed_tuple(&parts, &tuples.kinds)?;
                Ok(self.exprs().add(Expr::Contains(tuples.relation, tuples.complete(tuple, |value| value))))
            }
            _ => {
                self.columns_of(left, 1, right)?;
                let value = self.value(left)?;
                self.contains(collection, (value, left), right)
            }
        }
    }

    fn search_rows(&mut self, left: NodeId, collection: &Collection, right: NodeId) -> Fallible<ExprId> {
        let mut query = Query::default();
        self.scoped(|this| this.for_clause(left, collection, right, None, &mut query.clauses))?;
        let found = self.exprs().int(1);
        Ok(self.exprs().add(Expr::Aggregate(Aggregate::Exists, query, found)))
    }

    fn contains(&mut self, collection: Collection, needle: (Value, NodeId), source: NodeId) -> Fallible<ExprId> {
        match collection {
            Collection::Range(start, end) => self.listed(&[(Item::Range(start, end), source)], needle),
            Collection::List(items) => self.listed(&items, needle),
            Collection::Sequence(Value::Literal(index)) => {
                let mut bytes = self.literals[index].to_vec();
                self.exprs().spend(bytes.len());
                bytes.sort_unstable();
                bytes.dedup();
                let item = |&byte: &u8| (Item::One(Value::int(self.exprs().int(byte.into()))), source);
                let items: Vec<_> = bytes.iter().map(item).collect();
                self.as_number(needle.0, needle.1)?;
                self.listed(&items, needle)
            }
            Collection::Walk(walk, key) => {
                let (node, visited) =
                    (self.coerce(needle.0, Kind::Int, needle.1)?, self.draft.spec.walks[walk].visited);
                let exprs = self.exprs();
                let owner = exprs.add(Expr::Walk(walk, WalkFact::Owner, node));
                let (seen, owned) =
                    (exprs.add(Expr::Contains(visited, vec![node])), exprs.binary(BinaryOp::Eq, owner, key));
                Ok(exprs.binary(BinaryOp::And, seen, owned))
            }
            _ => {
                let index = self.draft.new_var("");
                let (position, first) = (self.exprs().var(index), self.exprs().int(0));
                let (count, element) = self.nth(&collection, position, source)?;
                let equal = self.compare(Comparison::Equal, [(element, source), needle])?;
                let clauses = vec![Clause::For(vec![Pattern::Bind(index)], Source::Range(first, count))];
                Ok(self.exprs().add(Expr::Aggregate(Aggregate::Exists, Query { clauses }, equal)))
            }
        }
    }

    fn listed(&mut self, items: &[(Item, NodeId)], needle: (Value, NodeId)) -> Fallible<ExprId> {
        if let (Value::Scalar(Kind::Int | Kind::Wide, value), Some(table)) = (needle.0, self.byte_table(items)) {
            let exprs = self.exprs();
            let (start, end, entry) = (exprs.int(0), exprs.int(256), exprs.literal_byte(&table, value));
            let (is_byte, is_listed) = (exprs.in_range(value, start, end), exprs.with(BinaryOp::Ne, entry, 0));
            return Ok(exprs.binary(BinaryOp::And, is_byte, is_listed));
        }
        let mut tests = Vec::with_capacity(items.len());
        for &(item, node) in items {
            tests.push(match item {
                Item::One(value) => self.compare(Comparison::Equal, [needle, (value, node)])?,
                Item::Range(start, end) => {
                    let (value, bound) = (self.as_number(needle.0, needle.1)?, |expr| Number { expr, wide: false });
                    let above = self.relate(BinaryOp::Le, bound(start), value);
                    let below = self.relate(BinaryOp::Lt, value, bound(end));
                    self.exprs().binary(BinaryOp::And, above, below)
                }
            });
        }
        Ok(self.exprs().balanced(BinaryOp::Or, &tests))
    }

    /// A table of 0 and 1 for a list of literal bytes, where one look-up beats the comparisons.
    fn byte_table(&self, items: &[(Item, NodeId)]) -> Option<[u8; 256]> {
        if items.len() < 2 {
            return None;
        }
        let (mut table, literal) = ([0; 256], |expr| usize::try_from(self.draft.exprs.literal(expr)?).ok());
        for &(item, _) in items {
            match item {
                Item::One(Value::Scalar(Kind::Int, value)) => *table.get_mut(literal(value)?)? = 1,
                Item::Range(start, end) => table.get_mut(literal(start)?..literal(end)?)?.fill(1),
                Item::One(_) => return None,
            }
        }
        (table.iter().filter(|&&entry| entry == 1).count() > 3).then_some(table)
    }
}
