//! `old(…)`: an expression as it was before the commit. Its reads move up to where the old state lies, and the
//! constants, relations and walks that it asks get twins that do the same.

use foldhash::HashMap;

use super::Lowerer;
use crate::draft::Draft;
use crate::typed::*;

/// The twins that have been made.
#[derive(Default)]
pub struct Twins {
    consts: HashMap<ConstId, ConstId>,
    relations: HashMap<RelationId, RelationId>,
    walks: HashMap<WalkId, WalkId>,
    /// Relations whose twins have no rules yet. A list, since their chains can be longer than the stack allows.
    unfilled: Vec<RelationId>,
}

impl Lowerer<'_> {
    pub(super) fn aged(&mut self, expr: ExprId) -> ExprId {
        self.aging(|ager| ager.expr(expr))
    }

    pub(super) fn aged_relation(&mut self, relation: RelationId) -> RelationId {
        self.aging(|ager| ager.relation(relation))
    }

    pub(super) fn aged_walk(&mut self, walk: WalkId) -> WalkId {
        self.aging(|ager| ager.walk(walk))
    }

    pub(super) fn aged_bytes(&mut self, Stored { field, address, len }: Stored) -> Stored {
        self.aging(|ager| Stored { field, address: ager.address(address, Some(len)), len: ager.expr(len) })
    }

    fn aging<T>(&mut self, work: impl FnOnce(&mut Ager) -> T) -> T {
        let exprs = self.time.kept.iter().copied().collect();
        let (draft, twins, elements) = (&mut self.draft, &mut self.time.twins, &self.elements);
        let mut ager = Ager { draft, twins, elements, vars: HashMap::default(), exprs };
        let result = work(&mut ager);
        while let Some(relation) = ager.twins.unfilled.pop().filter(|_| !ager.draft.exprs.is_exhausted()) {
            ager.fill(relation);
        }
        result
    }
}

struct Ager<'a> {
    draft: &'a mut Draft,
    twins: &'a mut Twins,
    elements: &'a HashMap<VarId, ExprId>,
    /// The binders that have been met. Any other variable keeps its value.
    vars: HashMap<VarId, VarId>,
    exprs: HashMap<ExprId, ExprId>,
}

impl Ager<'_> {
    /// Gives a relation's twin the twins of all that fills it.
    fn fill(&mut self, id: RelationId) {
        let (relation, twin) = (self.draft.spec.relations[id].clone(), self.relation(id));
        let columns = relation.columns.iter().map(|&column| self.column(column)).collect();
        let (repeats, walk) = (relation.repeats.map(|it| self.relation(it)), relation.walk.map(|it| self.walk(it)));
        self.draft.spec.relations[twin] = Relation { columns, repeats, walk, siblings: Vec::new(), ..relation };
        let target = relation.walk.map_or(Target::Relation(id), Target::Walk);
        let rules = self.draft.spec.rules.iter().filter(|(_, rule)| rule.target == target);
        for mut rule in Vec::from_iter(rules.map(|(_, rule)| rule.clone())) {
            (self.vars, self.exprs) = Default::default();
            rule.query.rename(self);
            let head = rule.head.iter().map(|&value| self.expr(value)).collect();
            self.draft.spec.rules.push(Rule {
                head,
                target: walk.map_or(Target::Relation(twin), Target::Walk),
                ..rule
            });
        }
    }

    fn column(&mut self, column: Column) -> Column {
        match column {
            Column::Int => column,
            Column::Range(start, end) => Column::Range(self.expr(start), self.expr(end)),
            Column::Record(size) => Column::Record(self.expr(size)),
        }
    }
}

impl Renaming for Ager<'_> {
    fn expr(&mut self, id: ExprId) -> ExprId {
        if let Some(&aged) = self.exprs.get(&id) {
            return aged;
        }
        let aged = match self.draft.exprs[id].clone() {
            Expr::Var(var) if let Some(&twin) = self.vars.get(&var) => self.draft.exprs.var(twin),
            Expr::Var(var) => self.elements.get(&var).map_or(id, |&stored| self.expr(stored)),
            // A record keeps its address, so that it is the same object in both states.
            Expr::Mapped { address, len } => {
                let moved = self.address(address, Some(len));
                self.draft.exprs.with(BinaryOp::Sub, moved, OverTime::OLD as i64)
            }
            other => {
                let renamed = other.renamed(self);
                self.draft.exprs.add(renamed)
            }
        };
        self.exprs.insert(id, aged);
        aged
    }

    fn var(&mut self, id: VarId) -> VarId {
        let name = self.draft.spec.vars[id].name.clone();
        *self.vars.entry(id).or_insert_with(|| self.draft.new_var(&name))
    }

    fn constant(&mut self, id: ConstId) -> ConstId {
        // In order, so that no long chain of them recurses.
        while !self.twins.consts.contains_key(&id) {
            let next = ConstId::new(self.twins.consts.len());
            let Const { name, value } = self.draft.spec.consts[next].clone();
            let value = self.expr(value);
            self.twins.consts.insert(next, self.draft.spec.consts.push(Const { name, value }));
        }
        self.twins.consts[&id]
    }

    fn address(&mut self, address: ExprId, len: Option<ExprId>) -> ExprId {
        let (address, len) = (self.expr(address), len.map(|len| self.expr(len)));
        let exprs = &mut self.draft.exprs;
        let (address, len) = (exprs.with(BinaryOp::Add, address, OverTime::OLD as i64), len.unwrap_or(exprs.int(1)));
        exprs.add(Expr::Mapped { address, len })
    }

    fn relation(&mut self, id: RelationId) -> RelationId {
        *self.twins.relations.entry(id).or_insert_with(|| {
            self.twins.unfilled.push(id);
            self.draft.domains.push(Vec::new());
            let relation = self.draft.spec.relations[id].clone();
            self.draft.spec.relations.push(relation)
        })
    }

    fn walk(&mut self, id: WalkId) -> WalkId {
        if !self.twins.walks.contains_key(&id) {
            let Walk { name, key, domain, node, own_key, step, until, visited } = self.draft.spec.walks[id].clone();
            let (key, domain, node) = (self.column(key), (self.expr(domain.0), self.expr(domain.1)), self.var(node));
            let (step, until, visited) = (self.expr(step), self.expr(until), self.relation(visited));
            let twin = self.draft.spec.walks.push(Walk { name, key, domain, node, own_key, step, until, visited });
            self.twins.walks.insert(id, twin);
            self.draft.spec.walks[twin].own_key = own_key.map(|(var, owner)| (self.var(var), self.expr(owner)));
        }
        self.twins.walks[&id]
    }
}
