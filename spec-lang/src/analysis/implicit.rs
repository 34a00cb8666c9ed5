//! The constraints that declared domains and partitions stand for.
//!
//! Each one costs a pass over a relation, so those that the rules plainly make true are left out.

use crate::draft::{Domain, Draft, Extent, Partition, decimal, words};
use crate::exprs::Exprs;
use crate::typed::*;

pub fn implicit_constraints(draft: &mut Draft) -> Vec<Constraint> {
    let mut rules_of = draft.spec.relations.map(|_, _| Vec::new());
    for (id, rule) in draft.spec.rules.iter() {
        if let Target::Relation(relation) = rule.target {
            rules_of[relation].push(id);
        }
    }
    let mut constraints = Vec::new();
    for (relation, domains) in std::mem::take(&mut draft.domains).iter() {
        for (column, domain) in domains.iter().enumerate() {
            let Some(domain) = domain else { continue };
            let (spec, exprs, extent) = (&draft.spec, &mut draft.exprs, domain.extent);
            let mut prover = Prover { spec, exprs, rules_of: &rules_of, extent, assumed: Vec::new(), fuel: FUEL };
            if !prover.is_closed_by_rule(relation, column) && !prover.column_within(relation, column) {
                constraints.push(subset(draft, relation, column, domain));
            }
        }
    }
    for partition in std::mem::take(&mut draft.partitions) {
        if !is_complement(draft, &partition, &rules_of) {
            constraints.extend(disjoint(draft, &partition));
            constraints.push(covering(draft, &partition));
        }
    }
    constraints.sort_by_key(|constraint| (constraint.span.file, constraint.span.start));
    constraints
}

fn implicit(name: String, message: Vec<Text>, clause: Clause, holds: ExprId, span: Span) -> Constraint {
    Constraint {
        name,
        message: Text::Concat(message),
        severity: Severity::Error,
        query: Query { clauses: vec![clause] },
        demand: Demand::Holds(holds),
        mends: Vec::new(),
        moment: Moment::Check,
        stage: 0,
        fallbacks: Vec::new(),
        refuse: false,
        advice: None,
        is_draft: false,
        span,
    }
}

fn subset(draft: &mut Draft, relation: RelationId, column: usize, domain: &Domain) -> Constraint {
    let Relation { name, columns, .. } = draft.spec.relations[relation].clone();
    let vars: Vec<_> = columns.iter().map(|_| draft.new_var("")).collect();
    let values: Vec<_> = vars.iter().map(|&var| draft.exprs.var(var)).collect();
    let holds = match domain.extent {
        Extent::Range(start, end) => draft.exprs.in_range(values[column], start, end),
        Extent::Set(set) => draft.exprs.add(Expr::Contains(set, vec![values[column]])),
    };
    let clause = Clause::For(vars.into_iter().map(Pattern::Bind).collect(), Source::Relation(relation));
    if let [value] = values[..] {
        let message = vec![decimal(value), words(format!(" is in {name}, but not in {}", domain.name))];
        return implicit(format!("{name}:domain"), message, clause, holds, domain.span);
    }
    let mut message: Vec<_> = values.iter().flat_map(|&value| [words(", "), decimal(value)]).collect();
    message[0] = words("(");
    message.push(words(format!(") is in {name}, but ")));
    message.extend([decimal(values[column]), words(format!(" is not in {}", domain.name))]);
    implicit(format!("{name}:column{}", column + 1), message, clause, holds, domain.span)
}

/// No object is in two parts: one constraint for each pair.
fn disjoint(draft: &mut Draft, partition: &Partition) -> Vec<Constraint> {
    let mut constraints = Vec::new();
    for (index, &first) in partition.parts.iter().enumerate() {
        for &second in &partition.parts[index + 1..] {
            let var = draft.new_var("");
            let object = draft.exprs.var(var);
            let shared = draft.exprs.add(Expr::Contains(second, vec![object]));
            let [one, other] = [first, second].map(|part| &draft.spec.relations[part].name);
            let name = match partition.parts.len() {
                2 => format!("{}:disjoint", partition.whole.name),
                _ => format!("{}:disjoint:{one}:{other}", partition.whole.name),
            };
            let message = vec![decimal(object), words(format!(" is in both {one} and {other}"))];
            let clause = Clause::For(vec![Pattern::Bind(var)], Source::Relation(first));
            constraints.push(implicit(name, message, clause, draft.exprs.not(shared), partition.whole.span));
        }
    }
    constraints
}

fn covering(draft: &mut Draft, Partition { whole, parts }: &Partition) -> Constraint {
    let var = draft.new_var("");
    let object = draft.exprs.var(var);
    let tests: Vec<_> = parts.iter().map(|&part| draft.exprs.add(Expr::Contains(part, vec![object]))).collect();
    let names: Vec<_> = parts.iter().map(|&part| draft.spec.relations[part].name.as_str()).collect();
    let message = vec![decimal(object), words(format!(" is in {}, but not in {}", whole.name, names.join(" or ")))];
    let clause = Clause::For(vec![Pattern::Bind(var)], whole.extent.source());
    implicit(format!("{}:covered", whole.name), message, clause, draft.exprs.balanced(BinaryOp::Or, &tests), whole.span)
}

/// Whether the only rule of one of two parts is `for x in whole, not x in other => x in part`.
fn is_complement(draft: &Draft, partition: &Partition, rules_of: &Table<RelationId, Vec<RuleId>>) -> bool {
    let [first, second] = partition.parts[..] else { return false };
    [(first, second), (second, first)].into_iter().any(|(part, other)| {
        let [rule] = rules_of[part][..] else { return false };
        let Rule { query, head, .. } = &draft.spec.rules[rule];
        let [Clause::For(patterns, source), Clause::Filter(filter)] = &query.clauses[..] else { return false };
        let Expr::Not(test) = draft.exprs[*filter] else { return false };
        *source == partition.whole.extent.source()
            && draft.exprs.matches(patterns[0], head[0])
            && draft.exprs[test] == Expr::Contains(other, head.clone())
    })
}

/// The rules that one proof may look at. Giving up only keeps a constraint that is always true.
const FUEL: usize = 64;

/// Shows that columns lie within one extent, from the rules alone. Declared domains are not trusted, since
/// two of them could then vouch for each other.
struct Prover<'a> {
    spec: &'a Spec,
    exprs: &'a mut Exprs,
    rules_of: &'a Table<RelationId, Vec<RuleId>>,
    extent: Extent,
    /// The columns under proof. By induction over the firings of rules, each may be assumed of itself.
    assumed: Vec<(RelationId, usize)>,
    fuel: usize,
}

impl Prover<'_> {
    /// Whether a rule copies the whole column into the set, as `for (_, x) in R => x in S` does.
    fn is_closed_by_rule(&self, relation: RelationId, column: usize) -> bool {
        let Extent::Set(set) = self.extent else { return false };
        self.rules_of[set].iter().take(FUEL).any(|&rule| {
            let Rule { query, head, .. } = &self.spec.rules[rule];
            matches!(&query.clauses[..], [Clause::For(patterns, source)]
                if *source == Source::Relation(relation)
                    && query.bound().count() == patterns.len()
                    && self.exprs.matches(patterns[column], head[0]))
        })
    }

    fn column_within(&mut self, relation: RelationId, column: usize) -> bool {
        if self.extent == Extent::Set(relation) || self.assumed.contains(&(relation, column)) {
            return true;
        } else if let Some(walk) = self.spec.relations[relation].walk {
            let (start, end) = self.spec.walks[walk].domain;
            return self.range_within(start, end);
        } else if let Some(repeated) = self.spec.relations[relation].repeats {
            return self.column_within(repeated, column);
        }
        self.assumed.push((relation, column));
        let (spec, rules_of) = (self.spec, self.rules_of);
        let proved = rules_of[relation].iter().all(|&rule| {
            self.fuel = self.fuel.saturating_sub(1);
            self.fuel > 0 && self.value_within(&spec.rules[rule].query, spec.rules[rule].head[column])
        });
        self.assumed.pop();
        proved
    }

    fn value_within(&mut self, query: &Query, value: ExprId) -> bool {
        let conjuncts = self.exprs.conjuncts(query);
        if let Extent::Range(start, end) = self.extent {
            let states = |fact| conjuncts.iter().any(|&conjunct| self.exprs[conjunct] == fact);
            if (self.in_order(start, value, 0) || states(Expr::Binary(BinaryOp::Le, start, value)))
                && (self.in_order(value, end, 1) || states(Expr::Binary(BinaryOp::Lt, value, end)))
            {
                return true;
            }
        }
        let mut columns = Vec::new();
        for &conjunct in &conjuncts {
            if let Expr::Contains(relation, tuple) = &self.exprs[conjunct] {
                columns.extend(tuple.iter().position(|&part| part == value).map(|column| (*relation, column)));
            }
        }
        for clause in &query.clauses {
            let Clause::For(patterns, source) = clause else { continue };
            match (patterns.iter().position(|&pattern| self.exprs.matches(pattern, value)), source) {
                (Some(_), &Source::Range(start, end)) if self.range_within(start, end) => return true,
                (Some(column), &Source::Relation(relation)) => columns.push((relation, column)),
                (Some(1), &Source::Walk(walk, _)) => columns.push((self.spec.walks[walk].visited, 0)),
                _ => {}
            }
        }
        columns.into_iter().any(|(relation, column)| self.column_within(relation, column))
    }

    fn range_within(&self, start: ExprId, end: ExprId) -> bool {
        let Extent::Range(least, limit) = self.extent else { return false };
        (least == start || self.in_order(least, start, 0)) && (end == limit || self.in_order(end, limit, 0))
    }

    /// Whether both are literals, with `low + gap <= high`.
    fn in_order(&self, low: ExprId, high: ExprId, gap: i128) -> bool {
        let literal = |expr| self.exprs.literal(expr).map(i128::from);
        literal(low).zip(literal(high)).is_some_and(|(low, high)| low + gap <= high)
    }
}
