//! Which changes to the bytes or the model can move an expression, and which way.

use std::collections::{BTreeSet, HashSet};

use spec_lang::Spec;
use spec_lang::typed::{
    Aggregate, Argument, BinaryOp, Bytes, Clause, Expr, ExprId, FieldId, KeyPart, Message, Pattern, Query, RelationId,
    Source, Stored, WalkId,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Event {
    Write(FieldId),
    Gain(RelationId),
    Lose(RelationId),
}

pub type Events = BTreeSet<Event>;

impl Event {
    pub fn opposite(self) -> Option<Self> {
        match self {
            Self::Write(_) => None,
            Self::Gain(relation) => Some(Self::Lose(relation)),
            Self::Lose(relation) => Some(Self::Gain(relation)),
        }
    }
}

/// For a truth value, up is toward true; for a query, toward more rows.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Way {
    Up,
    Down,
    Either,
}

impl Way {
    fn reversed(self) -> Self {
        match self {
            Self::Up => Self::Down,
            Self::Down => Self::Up,
            Self::Either => Self::Either,
        }
    }
}

/// Collects the events that can move some expressions the ways asked.
pub struct Influence<'a> {
    spec: &'a Spec,
    /// A repair never changes a field in order to change a constant, but a write to it does that all the same.
    sees_constants: bool,
    pending: Vec<(ExprId, Way)>,
    events: Events,
    /// The loads that were met.
    loads: Vec<ExprId>,
}

impl<'a> Influence<'a> {
    pub fn new(spec: &'a Spec, sees_constants: bool) -> Self {
        Self { spec, sees_constants, pending: Vec::new(), events: Events::new(), loads: Vec::new() }
    }

    pub fn value(&mut self, expr: ExprId, way: Way) -> &mut Self {
        self.pending.push((expr, way));
        self
    }

    pub fn values(&mut self, exprs: &[ExprId]) -> &mut Self {
        self.pending.extend(exprs.iter().map(|&expr| (expr, Way::Either)));
        self
    }

    pub fn bytes(&mut self, stored: Stored) -> &mut Self {
        self.events.insert(Event::Write(stored.field));
        self.values(&[stored.address, stored.len])
    }

    pub fn key(&mut self, key: &[KeyPart]) -> &mut Self {
        for part in key {
            match *part {
                KeyPart::Int(value) => self.value(value, Way::Either),
                KeyPart::Bytes(stored) => self.bytes(stored),
            };
        }
        self
    }

    pub fn rows(&mut self, query: &Query, way: Way) -> &mut Self {
        for clause in &query.clauses {
            match *clause {
                Clause::Filter(test) => self.pending.push((test, way)),
                Clause::For(ref patterns, Source::Relation(relation)) => {
                    self.members(relation, way);
                    let matched =
                        patterns.iter().filter_map(|it| if let Pattern::Match(it) = it { Some(it) } else { None });
                    self.pending.extend(matched.map(|&expr| (expr, Way::Either)));
                }
                Clause::For(_, Source::Range(start, end)) => self.pending.extend([(start, way.reversed()), (end, way)]),
                _ => clause.for_each_expr(&mut |expr| self.pending.push((expr, Way::Either))),
            }
            if let Clause::For(_, Source::Walk(walk, _)) = *clause {
                self.walk(walk);
            }
        }
        self
    }

    fn members(&mut self, relation: RelationId, way: Way) {
        self.events.extend((way != Way::Down).then_some(Event::Gain(relation)));
        self.events.extend((way != Way::Up).then_some(Event::Lose(relation)));
    }

    fn walk(&mut self, walk: WalkId) {
        self.members(self.spec.walks[walk].visited, Way::Either);
    }

    pub fn events(&mut self) -> Events {
        self.events_and_loads().0
    }

    pub fn events_and_loads(&mut self) -> (Events, Vec<ExprId>) {
        let mut seen = HashSet::new();
        while let Some((expr, way)) = self.pending.pop() {
            if seen.insert((expr, way)) {
                self.follow(expr, way);
            }
        }
        (std::mem::take(&mut self.events), std::mem::take(&mut self.loads))
    }

    fn follow(&mut self, id: ExprId, way: Way) {
        use BinaryOp::{Add, And, Le, Lt, Or, Sub};
        let (spec, expr) = (self.spec, &self.spec.exprs[id]);
        let mut strings = Vec::new();
        match *expr {
            Expr::Not(a) => return self.pending.push((a, way.reversed())),
            Expr::Binary(And | Or | Add, a, b) => return self.pending.extend([(a, way), (b, way)]),
            Expr::Binary(Sub, a, b) | Expr::Binary(Lt | Le, b, a) => {
                return self.pending.extend([(a, way), (b, way.reversed())]);
            }
            Expr::Aggregate(kind, ref query, value) => {
                let grows = match kind {
                    Aggregate::Exists | Aggregate::Max => way,
                    Aggregate::Min => way.reversed(),
                    Aggregate::Sum if matches!(spec.exprs[value], Expr::Int(0..)) => way,
                    Aggregate::Sum => Way::Either,
                };
                self.rows(query, grows).value(value, way);
                return;
            }
            Expr::Const(constant) if self.sees_constants => self.pending.push((spec.consts[constant].value, way)),
            Expr::Contains(relation, _) => self.members(relation, way),
            Expr::Walk(walk, ..) => self.walk(walk),
            Expr::Load(ref place) => {
                self.events.insert(Event::Write(place.field));
                self.loads.push(id);
            }
            Expr::BytesEqual(ref a, ref b) => strings.extend([a, b]),
            Expr::Crc(_, _, Message::Bytes(ref bytes)) => strings.push(bytes),
            Expr::Call(_, ref arguments) => {
                let stored =
                    arguments.iter().filter_map(|it| if let Argument::Bytes(it) = it { Some(it) } else { None });
                self.events.extend(stored.map(|stored| Event::Write(stored.field)));
            }
            _ => {}
        }
        let stored = strings.into_iter().filter_map(|it| if let Bytes::Stored(it) = it { Some(it) } else { None });
        self.events.extend(stored.map(|stored| Event::Write(stored.field)));
        expr.for_each_operand(|operand| self.pending.push((operand, Way::Either)));
    }
}
