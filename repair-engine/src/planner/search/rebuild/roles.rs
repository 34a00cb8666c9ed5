//! What each test and field has to do with a member's place.

use spec_lang::typed::{BinaryOp, Clause, Expr, ExprId, FieldId, Target, VarId};

use crate::analysis::{Structure, Test, TestKind, for_each_within, loads};
use crate::model::Prepared;

pub struct Roles {
    pub tests: Vec<Role>,
    /// For each field that members hand down to an agreement, such as a colour: its load, and the member's variable.
    pub marks: Vec<(ExprId, VarId)>,
}

pub struct Role {
    pub loads: Vec<(ExprId, FieldId)>,
    /// Whether it asks which of two values is the greater.
    pub is_order: bool,
    /// Whether its truth rests on what the user owns and on pointers alone, and so says where a member may go.
    pub is_placing: bool,
}

impl Roles {
    pub fn of(spec: &Prepared, structure: &Structure) -> Self {
        let tests = Vec::from_iter(structure.tests.iter().map(|test| Role::of(spec, structure, test)));
        let agreements = Vec::from_iter(structure.tests.iter().filter_map(|test| match test.kind {
            TestKind::Agreement(set, _) => Some(Target::Relation(set)),
            _ => None,
        }));
        let voting = spec.rules.iter().filter(|(_, rule)| agreements.contains(&rule.target)).map(|it| &it.1.head);
        let linking = structure.links.iter().filter(|_| !agreements.is_empty()).map(|link| &link.head);
        let handed = loads(spec, spec.analysis(), voting.chain(linking).flatten().copied().collect());
        let is_key = |field| tests.iter().any(|it| it.is_order && it.loads.iter().any(|load| load.1 == field));
        let mut fields = Vec::from_iter(handed.iter().map(|load| load.1));
        fields.retain(|&field| structure.is_writable[field] && !spec.fields[field].is_ref && !is_key(field));
        fields.sort_unstable();
        fields.dedup();
        let own_load = |field| {
            let all = handed.iter().chain(tests.iter().flat_map(|it| &it.loads));
            all.filter(|load| load.1 == field).find_map(|&(load, _)| Some((load, sole_index(spec, load)?)))
        };
        Self { marks: fields.into_iter().filter_map(own_load).collect(), tests }
    }
}

impl Role {
    fn of(spec: &Prepared, structure: &Structure, test: &Test) -> Self {
        let mut roots = Vec::from_iter(test.guards.iter().chain([&test.body]).map(|literal| literal.0));
        let clauses = spec.constraints[test.constraint].query.clauses.iter();
        roots.extend(clauses.filter_map(|it| if let Clause::Filter(test) = it { Some(*test) } else { None }));
        let (loads, mut is_order) = (loads(spec, spec.analysis(), roots.clone()), false);
        for_each_within(spec, roots.clone(), |_, expr| {
            if let &Expr::Binary(BinaryOp::Lt | BinaryOp::Le, a, b) = expr {
                is_order |= [a, b].iter().all(|&side| !spec.exprs.traits(side).free.is_empty());
            }
            !matches!(expr, Expr::Load(_))
        });
        let is_derived = |&(_, field): &(_, FieldId)| structure.is_writable[field] && !spec.fields[field].is_ref;
        let is_placing = test.kind == TestKind::Plain
            && !roots.iter().any(|&root| spec.exprs.traits(root).reads_model)
            && (is_order || !loads.iter().any(is_derived));
        Self { loads, is_order, is_placing }
    }

    /// Whether it says where a member may go, and reads no pointer but those of `field`.
    pub fn places_by(&self, spec: &Prepared, field: Option<FieldId>) -> bool {
        self.is_placing && self.loads.iter().all(|load| !spec.fields[load.1].is_ref || Some(load.1) == field)
    }
}

/// The variable that alone says where a load reads.
pub fn sole_index(spec: &Prepared, load: ExprId) -> Option<VarId> {
    let &[var] = &spec.exprs.traits(load).free[..] else { return None };
    let is_named = spec.analysis().clauses(spec).definitions[var].is_some();
    (!is_named && loads(spec, spec.analysis(), vec![load]).len() == 1).then_some(var)
}
