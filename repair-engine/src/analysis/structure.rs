//! A spec as the search for repairs sees it: constraints cut into tests, links, and the fields that may be written.

use spec_lang::Spec;
use spec_lang::dnf::Literal;
use spec_lang::typed::{
    BinaryOp, Clause, ConstraintId, Demand, Expr, ExprId, FieldId, KeyPart, Moment, RelationId, Severity, Table,
};

use super::links::{Feeder, Link, feeders, links, loads};
use super::stakes::loaded;
use super::{Analysis, Tallied, for_each_within};

/// Shared expressions could otherwise be cut into exponentially many tests.
const MOST_CUTS: usize = 6;

pub struct Structure {
    pub tests: Vec<Test>,
    pub uniques: Vec<ConstraintId>,
    pub links: Vec<Link>,
    pub feeders: Table<RelationId, Vec<Feeder>>,
    pub is_writable: Table<FieldId, bool>,
    /// Whether an asset is named by a field.
    pub is_name: Table<FieldId, bool>,
}

/// A part of a constraint's body that can fail for reasons of its own.
pub struct Test {
    pub constraint: ConstraintId,
    /// When it applies.
    pub guards: Vec<Literal>,
    pub body: Literal,
    pub kind: TestKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TestKind {
    Plain,
    /// The body says that links lead to a tuple, or that they do not.
    Member(RelationId),
    /// The rules of a set give at most so many different values.
    Agreement(RelationId, usize),
    External,
}

impl Structure {
    pub fn of(spec: &Spec, analysis: &Analysis) -> Self {
        let (mut is_name, mut numbers) = (spec.fields.map(|_, _| false), Vec::new());
        for part in spec.assets.iter().flat_map(|asset| &asset.name) {
            match *part {
                KeyPart::Int(value) => numbers.push(value),
                KeyPart::Bytes(stored) => is_name[stored.field] = true,
            }
        }
        loads(spec, analysis, numbers).into_iter().for_each(|(_, field)| is_name[field] = true);
        let is_constant = loaded(spec, spec.consts.iter().map(|(_, constant)| constant.value).collect());
        // Without assets, nothing says which numbers are the user's.
        let mut is_writable = spec.fields.map(|id, field| {
            !field.is_fixed && !is_name[id] && !is_constant[id] && (field.is_ref || !spec.assets.is_empty())
        });
        let links = links(spec, analysis, &is_writable);
        // Nor what makes a record an asset or says how large it is, unless the way to the others leads through it.
        let mut defining = Vec::from_iter(spec.assets.iter().map(|asset| asset.size));
        for asset in &spec.assets {
            asset.query.for_each_expr(&mut |expr| defining.push(expr));
            defining.extend(asset.content.iter().flat_map(|(_, bytes)| [bytes.address, bytes.len]));
        }
        for (_, field) in loads(spec, analysis, defining) {
            is_writable[field] &= links.iter().any(|link| link.follows(spec, field));
        }
        let feeders = spec.relations.map(|id, _| feeders(spec, &links, id));
        let mut this = Self { tests: Vec::new(), uniques: Vec::new(), links, feeders, is_writable, is_name };
        for (constraint, it) in spec.constraints.iter() {
            match it.demand {
                _ if it.moment != Moment::Check || it.is_draft || it.severity == Severity::Note => {}
                Demand::Unique { .. } => this.uniques.push(constraint),
                Demand::Holds(holds) => this.cut((spec, analysis), constraint, Vec::new(), (holds, true), 0),
                Demand::Equals { holds, .. } | Demand::Copies { holds, .. } => {
                    this.tests.push(Test {
                        constraint,
                        guards: Vec::new(),
                        body: (holds, true),
                        kind: TestKind::External,
                    });
                }
            }
        }
        this
    }

    /// Whether a search could find anything. Any record of a heap is as good a target as the next, unless the
    /// constraints say which the links must reach; and only assets make a guess among them need consent.
    pub fn is_searchable(&self, spec: &Spec) -> bool {
        let has_pointers = spec.fields.iter().any(|(id, field)| field.is_ref && self.is_writable[id]);
        let is_guided = spec.heaps.is_empty() || self.names_members() && !spec.assets.is_empty();
        is_guided && (has_pointers || !self.links.is_empty())
    }

    pub fn is_link(&self, spec: &Spec, field: FieldId) -> bool {
        self.links.iter().any(|link| link.follows(spec, field))
    }

    /// The column of a relation that the pointers give.
    pub fn member_column(&self, relation: RelationId) -> Option<usize> {
        let feeder = self.feeders[relation].first()?;
        feeder.columns.iter().position(|&it| it == self.links[feeder.link].column)
    }

    /// The other relations whose links may lead to a tuple in place of those that a test of membership names.
    pub fn alternatives(&self, spec: &Spec, test: usize) -> Vec<RelationId> {
        let Test { constraint, guards, body, .. } = &self.tests[test];
        let (mut open, mut found) = (guards.clone(), Vec::new());
        for clause in &spec.constraints[*constraint].query.clauses {
            open.extend(if let Clause::Filter(test) = *clause { Some((test, true)) } else { None });
        }
        while let Some((expr, want)) = open.pop() {
            match (&spec.exprs[expr], &spec.exprs[body.0]) {
                (&Expr::Not(inner), _) => open.push((inner, !want)),
                (&Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b), _) if (op == BinaryOp::And) == want => {
                    open.extend([(a, want), (b, want)]);
                }
                (Expr::Contains(other, tuple), Expr::Contains(_, own)) if !want && tuple == own => {
                    found.extend((!self.feeders[*other].is_empty()).then_some(*other));
                }
                _ => {}
            }
        }
        found
    }

    /// Whether the constraints say which members the links must reach.
    pub fn names_members(&self) -> bool {
        self.tests.iter().any(|test| matches!(test.kind, TestKind::Member(_)) && test.body.1)
    }

    fn cut(&mut self, on: (&Spec, &Analysis), id: ConstraintId, guards: Vec<Literal>, body: Literal, depth: usize) {
        let ((spec, analysis), (expr, want)) = (on, body);
        let given = |guard: Literal| [guards.as_slice(), &[guard]].concat();
        let parts = match spec.exprs[expr] {
            _ if depth > MOST_CUTS => Vec::new(),
            Expr::Not(inner) => return self.cut(on, id, guards, (inner, !want), depth),
            Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) if (op == BinaryOp::And) == want => {
                // Sides that read the same pointer fail together, and would count one fault twice.
                let [left, right] = [a, b].map(|side| loads(spec, analysis, vec![side]));
                let are_apart = !left.iter().any(|load| self.is_writable[load.1] && right.contains(load));
                [a, b].into_iter().filter(|_| are_apart).map(|side| (guards.clone(), side)).collect()
            }
            _ if !self.has_membership(on, expr) => Vec::new(),
            Expr::Binary(BinaryOp::And | BinaryOp::Or, a, b) => {
                let (guard, rest) = if self.has_membership(on, b) { (a, b) } else { (b, a) };
                vec![(given((guard, !want)), rest)]
            }
            Expr::If(test, then, otherwise) => vec![(given((test, true)), then), (given((test, false)), otherwise)],
            _ => Vec::new(),
        };
        if parts.is_empty() {
            let kind = self.kind(on, body, spec.constraints[id].query.bound().next().is_none());
            self.tests.push(Test { constraint: id, guards, body, kind });
        }
        parts.into_iter().for_each(|(guards, part)| self.cut(on, id, guards, (part, want), depth + 1));
    }

    fn kind(&self, on @ (spec, _): (&Spec, &Analysis), (expr, want): Literal, is_single: bool) -> TestKind {
        let is_stored_size = |(stored, size)| matches!((&spec.exprs[stored], Tallied::of(spec, size)), (Expr::Load(_), Some(Tallied::Len(set))) if !self.feeders[set].is_empty());
        match spec.exprs[expr] {
            Expr::Contains(relation, _) if self.has_membership(on, expr) => TestKind::Member(relation),
            Expr::Binary(op @ (BinaryOp::Le | BinaryOp::Lt | BinaryOp::Eq), size, bound)
                if let (Some(Tallied::Len(set)), &Expr::Int(bound @ 1..=8)) =
                    (Tallied::of(spec, size), &spec.exprs[bound])
                    && want
                    && is_single
                    && spec.relations[set].columns.len() == 1
                    && self.feeders[set].is_empty() =>
            {
                TestKind::Agreement(set, bound as usize - usize::from(op == BinaryOp::Lt))
            }
            // A stored size only follows the members. Mended first, it would speak against bringing any back.
            Expr::Binary(BinaryOp::Eq, a, b) if want && [(a, b), (b, a)].into_iter().any(is_stored_size) => {
                TestKind::External
            }
            _ => TestKind::Plain,
        }
    }

    /// Whether a formula asks if links lead to a tuple that no damage to them can change.
    fn has_membership(&self, (spec, analysis): (&Spec, &Analysis), formula: ExprId) -> bool {
        let mut found = false;
        for_each_within(spec, vec![formula], |id, expr| {
            found |= matches!(*expr, Expr::Contains(relation, _) if !self.feeders[relation].is_empty()
                && loads(spec, analysis, vec![id]).iter().all(|load| !self.is_writable[load.1]));
            matches!(expr, Expr::Not(_) | Expr::If(..) | Expr::Binary(BinaryOp::And | BinaryOp::Or, ..))
        });
        found
    }
}
