//! What the clauses of all queries say of their variables and loops.

use foldhash::HashMap;
use spec_lang::Spec;
use spec_lang::typed::{Clause, Expr, ExprId, Table, VarId};

pub struct Clauses {
    /// For a variable that a `let` clause names, its value.
    pub definitions: Table<VarId, Option<ExprId>>,
    /// The clauses of rules and aggregates less their conditions, by the address of the clauses.
    loops: HashMap<usize, Vec<Clause>>,
}

impl Clauses {
    pub fn of(spec: &Spec) -> Self {
        let (mut definitions, mut loops) = (spec.vars.map(|_, _| None), HashMap::default());
        let aggregates = spec
            .exprs
            .iter()
            .filter_map(|(_, expr)| if let Expr::Aggregate(_, query, _) = expr { Some(query) } else { None });
        let constraints = spec.constraints.iter().map(|(_, constraint)| &constraint.query);
        for query in aggregates.chain(spec.rules.iter().map(|(_, rule)| &rule.query)).chain(constraints) {
            let kept = query.clauses.iter().filter(|clause| !matches!(clause, Clause::Filter(_)));
            loops.insert(query.clauses.as_ptr().addr(), kept.cloned().collect());
            for clause in &query.clauses {
                if let Clause::Let(var, value) = *clause {
                    definitions[var] = Some(value);
                }
            }
        }
        Self { definitions, loops }
    }

    pub fn without_filters(&self, clauses: &[Clause]) -> &[Clause] {
        self.loops.get(&clauses.as_ptr().addr()).map_or(&[], Vec::as_slice)
    }
}
