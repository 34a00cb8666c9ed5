//! The model: sets, relations, walks, and the rules that fill them.

use super::Lowerer;
use super::collection::{Collection, Tuples};
use super::layout::Layout;
use super::names::{Definition, Meaning};
use super::value::{Kind, Value};
use crate::diagnostics::{Failure, Fallible};
use crate::draft::{Domain, Extent, Partition};
use crate::limits::MAX_COLUMNS;
use crate::syntax::ast::{self, Infix, Name, NodeId, Syntax};
use crate::typed::{Column, Expr, ExprId, Id, Relation, RelationId, Rule, Span, Target, Walk, WalkFact, WalkId};

#[derive(Clone)]
pub struct ColumnType {
    pub kind: Kind,
    column: Column,
    domain: Option<Domain>,
}

impl Lowerer<'_> {
    pub(super) fn reserve_relation(&mut self, name: Name) -> RelationId {
        self.draft.domains.push(Vec::new());
        let name = self.ast.full_name(name).into();
        self.draft.spec.relations.push(Relation {
            name,
            columns: Vec::new(),
            walk: None,
            siblings: Vec::new(),
            repeats: None,
        })
    }

    pub(super) fn reserve_walk(&mut self, walk: &ast::Walk) -> WalkId {
        let (visited, node) = (self.reserve_relation(walk.name), self.draft.new_var(self.ast.word(walk.node)));
        let (name, unset) = (self.ast.full_name(walk.name).into(), self.exprs().undefined());
        let id = WalkId::new(self.draft.spec.walks.len());
        self.draft.spec.relations[visited].walk = Some(id);
        let domain = (unset, unset);
        let (key, own_key) = (Column::Int, None);
        self.draft.spec.walks.push(Walk { name, key, domain, node, own_key, step: unset, until: unset, visited })
    }

    /// A range whose bounds read only constants.
    pub(super) fn range(&mut self, node: NodeId) -> Fallible<(ExprId, ExprId)> {
        let Collection::Range(start, end) = self.collection(node)? else {
            return Err(self
                .failure(node, "expected a range, such as `0..8`")
                .help("`set name: domain;` declares a set that rules fill"));
        };
        let (first, last) = match self.ast[node].syntax {
            Syntax::Infix(Infix::Range, first, last) => (first, last),
            _ => (node, node),
        };
        Ok((self.constant(start, first, "the bound of a set")?, self.constant(end, last, "the bound of a set")?))
    }

    /// The kind of value that `int`, an enum, a struct, a range or a set stands for.
    pub(super) fn element_kind(&mut self, node: NodeId, built_in: &[&str]) -> Fallible<Kind> {
        let name = match &self.ast[node].syntax {
            Syntax::Infix(Infix::Range, ..) => return self.range(node).map(|_| Kind::Int),
            Syntax::Call(call) => self.ast.as_name(call.callee),
            _ => self.ast.as_name(node),
        };
        let Some(name) = name else { return self.fail(node, "expected `int`, a struct, a set or a range") };
        match (self.definition(name)?, self.ast.as_name(node).is_some()) {
            (_, true) if self.ast.word(name) == "int" => Ok(Kind::Int),
            (Some(Definition::Enum(_) | Definition::Range(_) | Definition::Walk(..)), true) => Ok(Kind::Int),
            (Some(Definition::Relation(..) | Definition::Part(..)), true) => {
                self.subset_of(name).map(|column| column.kind)
            }
            (Some(Definition::Struct(..)), _) => {
                let layout = self.stored_type(node)?;
                match self.layout(layout) {
                    Layout::Struct(..) => Ok(Kind::Record(layout)),
                    _ => self.fail(node, "expected `int`, a struct, a set or a range"),
                }
            }
            _ => {
                let fits =
                    |it: Definition| it.is_collection() || matches!(it, Definition::Struct(..) | Definition::Enum(_));
                Err(self.not_found(name, "a struct or a set", fits, built_in.iter().copied()))
            }
        }
    }

    fn column_type(&mut self, node: NodeId) -> Fallible<ColumnType> {
        if let Syntax::Infix(Infix::Range, ..) = self.ast[node].syntax {
            let ((start, end), span) = (self.range(node)?, self.ast[node].span);
            let domain = Domain { extent: Extent::Range(start, end), name: self.ast.quote(node), span };
            return Ok(ColumnType { kind: Kind::Int, column: Column::Range(start, end), domain: Some(domain) });
        } else if let Some(name) = self.ast.as_name(node)
            && self.definition(name)?.is_some_and(Definition::is_collection)
        {
            return self.subset_of(name);
        }
        let kind = self.element_kind(node, &["int"])?;
        let Kind::Record(layout) = kind else { return Ok(ColumnType { kind, column: Column::Int, domain: None }) };
        let shape = self.shape(layout, self.ast[node].span)?;
        let size = shape.static_size().unwrap_or_else(|| self.exprs().int(shape.least_size));
        Ok(ColumnType {
            kind,
            column: Column::Record(self.constant(size, node, "the size of these records")?),
            domain: None,
        })
    }

    /// The type of a column that lies in the named set.
    fn subset_of(&mut self, name: Name) -> Fallible<ColumnType> {
        let (kind, column, extent) = match self.meaning(name)? {
            Meaning::Range(start, end) => (Kind::Int, Column::Range(start, end), Extent::Range(start, end)),
            Meaning::Walk(_, _, set) => (Kind::Int, self.draft.spec.relations[set].columns[0], Extent::Set(set)),
            Meaning::Relation(set, columns) if columns.len() == 1 => {
                (columns[0].kind, columns[0].column, Extent::Set(set))
            }
            _ => return Err(Failure::new(name.span, format!("`{}` is a relation, not a set", self.ast.word(name)))),
        };
        Ok(ColumnType {
            kind,
            column,
            domain: Some(Domain { extent, name: self.ast.full_name(name).into(), span: name.span }),
        })
    }

    pub(super) fn define_relation(&mut self, name: Name, columns: &[NodeId], id: RelationId) -> Fallible<Meaning> {
        if !(1..=MAX_COLUMNS).contains(&columns.len()) {
            let message =
                format!("`{}` has {} columns, and may have 1 to {MAX_COLUMNS}", self.ast.word(name), columns.len());
            return Err(Failure::new(self.declared_at(name), message));
        }
        let columns = columns.iter().map(|&column| self.column_type(column)).collect::<Fallible<_>>()?;
        Ok(self.set_columns(id, columns))
    }

    pub(super) fn define_part(&mut self, whole: Name, id: RelationId) -> Fallible<Meaning> {
        let column = self.subset_of(whole)?;
        Ok(self.set_columns(id, vec![column]))
    }

    fn set_columns(&mut self, id: RelationId, columns: Vec<ColumnType>) -> Meaning {
        self.draft.spec.relations[id].columns = columns.iter().map(|column| column.column).collect();
        self.draft.domains[id] = columns.iter().map(|column| column.domain.clone()).collect();
        Meaning::Relation(id, columns.into())
    }

    pub(super) fn set(&mut self, set: &ast::Set) -> Fallible<()> {
        let whole = self.subset_of(set.name)?.domain.expect("a subset has a domain");
        if let Some(name) = set.repeats {
            self.repeats(set, name)?;
        }
        if set.parts.is_empty() {
            return Ok(());
        } else if set.parts.len() == 1 {
            return Err(Failure::new(set.parts[0].span, "a partition has at least two parts"));
        }
        let mut parts = Vec::new();
        for &part in &set.parts {
            if let Meaning::Relation(id, _) = self.meaning(part)? {
                parts.push(id);
            }
        }
        for &part in &parts {
            self.draft.spec.relations[part].siblings = parts.iter().copied().filter(|&other| other != part).collect();
        }
        self.draft.partitions.push(Partition { whole, parts });
        Ok(())
    }

    fn repeats(&mut self, set: &ast::Set, name: Name) -> Fallible<()> {
        let Meaning::Relation(id, columns) = self.meaning(name)? else { return Ok(()) };
        if set.is_range {
            let failure = Failure::new(name.span, "a range has no repeats");
            return Err(failure.help("`set name: domain repeated other;` declares a set that rules fill"));
        } else if !matches!(columns[0].column, Column::Range(..)) {
            return self.fail(set.domain, "a set with `repeated` must lie in a range");
        }
        // Repeats are members, so there is no domain left to check.
        self.draft.domains[id].clear();
        Ok(())
    }

    pub(super) fn walk_signature(&mut self, walk: &ast::Walk, id: WalkId) -> Fallible<Meaning> {
        let (key, (start, end)) = (self.column_type(walk.key)?, self.range(walk.domain)?);
        let spec = &mut self.draft.spec;
        (spec.walks[id].key, spec.walks[id].domain) = (key.column, (start, end));
        let visited = spec.walks[id].visited;
        spec.relations[visited].columns = vec![Column::Range(start, end)];
        Ok(Meaning::Walk(id, key.kind, visited))
    }

    pub(super) fn walk_steps(&mut self, walk: &ast::Walk) -> Fallible<()> {
        let (id, kind) = self.walk_named(walk.name)?;
        let node = self.draft.exprs.var(self.draft.spec.walks[id].node);
        if let Some(name) = walk.key_name {
            let owner = self.exprs().add(Expr::Walk(id, WalkFact::Owner, node));
            self.draft.spec.walks[id].own_key = Some((self.bind_var(name, kind)?, owner));
        }
        self.bind(walk.node, Value::int(node))?;
        let (step, until) = (self.int(walk.step)?, self.bool(walk.until)?);
        self.draft.spec.walks[id].step = self.without_model(step, walk.step, "a walk's `step`")?;
        self.draft.spec.walks[id].until = self.without_model(until, walk.until, "a walk's `until`")?;
        Ok(())
    }

    pub(super) fn rule(&mut self, clauses: &[NodeId], head: NodeId, from: Option<NodeId>, span: Span) -> Fallible<()> {
        let rules = self.shared_expansions(clauses, |this, query| {
            this.rule_head(head, from).map(|(target, head)| Rule { query, target, head, span })
        })?;
        for rule in rules {
            self.draft.spec.rules.push(rule);
        }
        Ok(())
    }

    fn rule_head(&mut self, head: NodeId, from: Option<NodeId>) -> Fallible<(Target, Vec<ExprId>)> {
        Ok(match (&self.ast[head].syntax, from) {
            (&Syntax::Infix(Infix::In, tuple, set), None) => {
                let tuples = self.stored_tuples(set)?;
                if self.draft.spec.relations[tuples.relation].walk.is_some() {
                    let failure = self.failure(set, "only the walk itself adds to the set of its nodes");
                    return Err(failure.help(format!("start it with `{}(key) from node`", self.ast.quote(set))));
                } else if let Some(repeated) = self.draft.spec.relations[tuples.relation].repeats {
                    let repeated = &self.draft.spec.relations[repeated].name;
                    return self
                        .fail(set, format!("no rule may fill this set, which holds the repeats of `{repeated}`"));
                }
                let parts = self.columns_of(tuple, tuples.kinds.len(), set)?;
                let tuple = self.typed_tuple(&parts, &tuples.kinds)?;
                (Target::Relation(tuples.relation), tuples.complete(tuple, |value| value))
            }
            (Syntax::Call(call), Some(first)) if self.ast.as_name(call.callee).is_some() => {
                let name = self.ast.as_name(call.callee).expect("the guard saw it");
                let ((walk, kind), [key]) = (self.walk_named(name)?, self.arguments(head, call)?);
                (Target::Walk(walk), vec![self.typed(key, kind)?, self.int(first)?])
            }
            _ => return self.fail(head, "a rule ends in `tuple in set` or `walk(key) from node`"),
        })
    }

    /// A set, a relation or an image: something whose tuples can come and go.
    pub(super) fn stored_tuples(&mut self, node: NodeId) -> Fallible<Tuples> {
        match self.collection(node)? {
            Collection::Tuples(tuples) => Ok(tuples),
            _ => self.fail(node, format!("`{}` is not a set or a relation that rules fill", self.ast.quote(node))),
        }
    }
}
