//! Which relations the parts of a spec read. A walk stands for its visited set.

use foldhash::HashSet;
use spec_lang::Spec;
use spec_lang::typed::{
    Asset, Bytes, Clause, Constraint, Demand, Expr, ExprId, KeyPart, LabelId, Place, PoolId, Query, RelationId, Rule,
    Source, Statement, Stored, Target, Text,
};

use super::for_each_within;

/// Each place where a rule reads a relation.
pub fn read_by_rule(spec: &Spec, rule: &Rule) -> Vec<RelationId> {
    let mut search = Search::new(spec);
    search.roots.extend(&rule.head);
    search.query(&rule.query);
    search.finish()
}

/// The relations that it takes to check a constraint; if it `is_violated`, to put it into words and to mend it too.
pub fn read_by_constraint(spec: &Spec, constraint: &Constraint, is_violated: bool) -> Vec<RelationId> {
    let mut search = Search::new(spec);
    search.query(&constraint.query);
    search.roots.extend(constraint.demand.holds());
    if let Demand::Unique { key, .. } = &constraint.demand {
        for part in key {
            match *part {
                KeyPart::Int(value) => search.roots.push(value),
                KeyPart::Bytes(stored) => search.stored(stored),
            }
        }
    }
    if !is_violated {
        return search.finish();
    }
    search.text(&constraint.message);
    for mend in &constraint.mends {
        search.text(&mend.script.description);
        mend.script.grounds.iter().for_each(|(_, why)| search.text(why));
        search.statements(&mend.script.body);
    }
    search.finish()
}

/// The relations that it takes to list an asset and its contents.
pub fn read_by_asset(spec: &Spec, asset: &Asset) -> Vec<RelationId> {
    let mut search = Search::new(spec);
    search.query(&asset.query);
    search.roots.push(asset.size);
    for (query, bytes) in &asset.content {
        search.query(query);
        search.stored(*bytes);
    }
    search.finish()
}

/// The relation that a rule adds to.
pub fn filled_by(spec: &Spec, rule: &Rule) -> RelationId {
    match rule.target {
        Target::Relation(relation) => relation,
        Target::Walk(walk) => spec.walks[walk].visited,
    }
}

struct Search<'a> {
    spec: &'a Spec,
    read: Vec<RelationId>,
    roots: Vec<ExprId>,
    labels: HashSet<LabelId>,
    pools: HashSet<PoolId>,
}

impl<'a> Search<'a> {
    fn new(spec: &'a Spec) -> Self {
        Self { spec, read: Vec::new(), roots: Vec::new(), labels: HashSet::default(), pools: HashSet::default() }
    }

    fn sources(&mut self, query: &Query) {
        self.read.extend(query.clauses.iter().filter_map(|clause| match clause {
            Clause::For(_, Source::Relation(relation)) => Some(*relation),
            Clause::For(_, Source::Walk(walk, _)) => Some(self.spec.walks[*walk].visited),
            _ => None,
        }));
    }

    fn query(&mut self, query: &Query) {
        self.sources(query);
        query.for_each_expr(&mut |expr| self.roots.push(expr));
    }

    fn stored(&mut self, stored: Stored) {
        self.roots.extend([stored.address, stored.len]);
    }

    fn place(&mut self, place: &Place) {
        self.roots.extend(place.pieces.iter().flat_map(|piece| [piece.address, piece.bit]));
    }

    fn text(&mut self, text: &Text) {
        match text {
            Text::Bytes(Bytes::Literal(_)) => {}
            Text::Bytes(Bytes::Stored(stored)) => self.stored(*stored),
            Text::Number { value, .. } => self.roots.push(*value),
            Text::Concat(parts) => parts.iter().for_each(|part| self.text(part)),
            Text::If(condition, then, otherwise) => {
                self.roots.push(*condition);
                self.text(then);
                self.text(otherwise);
            }
            Text::Join(query, each) => {
                self.query(query);
                self.text(each);
            }
            Text::Utf16(inner) | Text::ToUtf16(inner) | Text::Trim(inner) | Text::Lowercase(inner) => self.text(inner),
            Text::Label(label, arguments) => {
                self.roots.extend(arguments);
                if self.labels.insert(*label) {
                    self.text(&self.spec.labels[*label].text);
                }
            }
        }
    }

    fn statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::Assign(place, value) => {
                    self.place(place);
                    self.roots.push(*value);
                }
                Statement::Write(stored, text) => {
                    self.stored(*stored);
                    self.text(text);
                }
                Statement::Fill(stored, value) => {
                    self.stored(*stored);
                    self.roots.push(*value);
                }
                Statement::Let(_, value)
                | Statement::Give(value)
                | Statement::Solve(value)
                | Statement::Resize(value) => self.roots.push(*value),
                Statement::AppendPacked { list, len, .. } => self.roots.extend([list, len]),
                Statement::AppendReplaced(how) => {
                    self.stored(how.bytes);
                    self.roots.extend(how.choice.into_iter().flat_map(<[_; 2]>::from));
                }
                Statement::Advise(text) => self.text(text),
                Statement::Take(_, pool, count) => {
                    self.roots.extend(count);
                    self.pool(*pool);
                }
                Statement::If(condition, then, otherwise) => {
                    self.roots.push(*condition);
                    self.statements(then);
                    self.statements(otherwise);
                }
                Statement::Ranked(query, ranking, body) => {
                    self.query(query);
                    ranking.key.iter().for_each(|part| self.query(&part.elements));
                    self.statements(body);
                }
                Statement::For(query, body) => {
                    self.query(query);
                    self.statements(body);
                }
            }
        }
    }

    fn pool(&mut self, id: PoolId) {
        if !self.pools.insert(id) {
            return;
        }
        let pool = &self.spec.pools[id];
        if let Some((query, element)) = &pool.stock {
            self.query(query);
            self.roots.push(*element);
        }
        pool.grow.iter().for_each(|(_, body)| self.statements(body));
    }

    fn finish(mut self) -> Vec<RelationId> {
        for_each_within(self.spec, std::mem::take(&mut self.roots), |id, expr| {
            match expr {
                Expr::Contains(relation, _) => self.read.push(*relation),
                Expr::Walk(walk, ..) => self.read.push(self.spec.walks[*walk].visited),
                Expr::Aggregate(_, query, _) => self.sources(query),
                _ => {}
            }
            self.spec.exprs.traits(id).reads_model
        });
        self.read
    }
}
