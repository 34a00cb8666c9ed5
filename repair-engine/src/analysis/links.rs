//! Links: the rules that follow a stored pointer from one member of a relation to the next.

use spec_lang::Spec;
use spec_lang::typed::{Clause, Expr, ExprId, FieldId, Pattern, RelationId, Source, Table, Target, VarId};

use super::{Analysis, as_var, filled_by, for_each_within};

pub struct Link {
    pub clauses: Vec<Clause>,
    pub head: Vec<ExprId>,
    pub relation: RelationId,
    /// The column of the head that the pointer gives, and the load of that pointer.
    pub column: usize,
    pub pointer: ExprId,
    /// Whether the column is the pointer as it is stored, and not worked out from it.
    pub is_direct: bool,
    /// Unless it starts from a root: the clause that gives the member which holds the pointer, and its relation.
    pub holder: Option<(usize, RelationId)>,
}

impl Link {
    /// The loop that says where the pointer lies: over the members that hold one, or over an array of roots.
    pub fn anchor(&self) -> Option<(&Source, Vec<VarId>)> {
        self.holder
            .map_or_else(|| self.clauses.iter().find_map(whole_row), |(index, _)| whole_row(&self.clauses[index]))
    }

    pub fn follows(&self, spec: &Spec, field: FieldId) -> bool {
        matches!(&spec.exprs[self.pointer], Expr::Load(it) if it.field == field)
    }
}

/// A link that gives members to a relation: its own, or one that a rule copies them to.
#[derive(Clone)]
pub struct Feeder {
    pub link: usize,
    /// For each column of that relation, the column of the link's head.
    pub columns: Vec<usize>,
}

/// The loads that some expressions make outside their loops, also through the names that `let` gives.
pub fn loads(spec: &Spec, analysis: &Analysis, roots: Vec<ExprId>) -> Vec<(ExprId, FieldId)> {
    let (mut found, mut named) = (Vec::new(), Vec::new());
    for_each_within(spec, roots, |id, expr| {
        match expr {
            Expr::Load(place) => found.push((id, place.field)),
            Expr::Var(var) => named.extend(analysis.clauses(spec).definitions[*var]),
            _ => {}
        }
        !matches!(expr, Expr::Aggregate(..) | Expr::Fold(_))
    });
    for load in if named.is_empty() { Vec::new() } else { loads(spec, analysis, named) } {
        found.extend((!found.contains(&load)).then_some(load));
    }
    found
}

/// The variables of a clause that binds every column of its source.
pub fn whole_row(clause: &Clause) -> Option<(&Source, Vec<VarId>)> {
    let Clause::For(patterns, source) = clause else { return None };
    Some((source, Vec::from_iter(clause.bound()))).filter(|(_, vars)| vars.len() == patterns.len())
}

/// The same, if the source is a relation.
pub fn whole_tuple(clause: &Clause) -> Option<(RelationId, Vec<VarId>)> {
    whole_row(clause)
        .and_then(|(source, vars)| if let &Source::Relation(it) = source { Some((it, vars)) } else { None })
}

/// A value without the tests that only make it undefined, such as those of a pointer that is followed.
fn unchecked(spec: &Spec, value: ExprId) -> ExprId {
    match spec.exprs[value] {
        Expr::If(_, inner, otherwise) if spec.exprs[otherwise] == Expr::Undefined => unchecked(spec, inner),
        Expr::Mapped { address, .. } if !spec.heaps.is_empty() => unchecked(spec, address),
        _ => value,
    }
}

pub fn links(spec: &Spec, analysis: &Analysis, is_writable: &Table<FieldId, bool>) -> Vec<Link> {
    let link = |clauses: Vec<Clause>, head: Vec<ExprId>, relation: RelationId| {
        let stratum = spec.strata.iter().find(|it| it.relations.contains(&relation))?;
        let recurs = stratum.recursive || !stratum.walks.is_empty();
        let pointers = head.iter().enumerate().filter_map(|(column, &value)| {
            let (pointer, field) = loads(spec, analysis, vec![value]).into_iter().find(|it| is_writable[it.1])?;
            let named = as_var(spec, value).and_then(|var| analysis.clauses(spec).definitions[var]);
            let is_ref = spec.fields[field].is_ref;
            (is_ref || recurs).then_some((!is_ref, column, pointer, unchecked(spec, named.unwrap_or(value)) == pointer))
        });
        let (_, column, pointer, is_direct) = pointers.min()?;
        let holder = clauses.iter().enumerate().find_map(|(index, clause)| {
            whole_tuple(clause).filter(|it| stratum.relations.contains(&it.0)).map(|it| (index, it.0))
        });
        Some(Link { clauses, head, relation, column, pointer, is_direct, holder })
    };
    let of_rules = spec.rules.iter().filter_map(|(_, rule)| {
        let head = &rule.head[usize::from(matches!(rule.target, Target::Walk(_)))..];
        link(rule.query.clauses.clone(), head.to_vec(), filled_by(spec, rule))
    });
    let of_walks = spec.walks.iter().filter_map(|(_, walk)| {
        let nodes = Clause::For(vec![Pattern::Bind(walk.node)], Source::Relation(walk.visited));
        let key = walk.own_key.map(|(var, owner)| Clause::Let(var, owner));
        link([nodes].into_iter().chain(key).collect(), vec![walk.step], walk.visited)
    });
    of_rules.chain(of_walks).collect()
}

pub fn feeders(spec: &Spec, links: &[Link], relation: RelationId) -> Vec<Feeder> {
    let mut sources = vec![(relation, Vec::from_iter(0..spec.relations[relation].columns.len()))];
    for (_, rule) in spec.rules.iter().filter(|(_, rule)| rule.target == Target::Relation(relation)) {
        let [clause] = rule.query.clauses.as_slice() else { continue };
        let Some((source, vars)) = whole_tuple(clause) else { continue };
        let column = |&value| vars.iter().position(|&var| Some(var) == as_var(spec, value));
        sources.extend(rule.head.iter().map(column).collect::<Option<_>>().map(|columns| (source, columns)));
    }
    let feeder = |(index, link): (usize, &Link)| {
        let (_, columns) = sources.iter().find(|it| it.0 == link.relation && it.1.contains(&link.column))?;
        Some(Feeder { link: index, columns: columns.clone() })
    };
    links.iter().enumerate().filter_map(feeder).collect()
}
