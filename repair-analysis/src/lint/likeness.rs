//! Tells whether expressions of different declarations say the same, whatever their variables are called.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::mem::discriminant;

use spec_lang::Spec;
use spec_lang::typed::{Bytes, Clause, Expr, ExprId, Message, Pattern, Place, Query, Source, VarId};

/// Equal for expressions that say the same.
pub type Print = u64;

pub fn print_of(value: impl Hash) -> Print {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// The prints of expressions in the scope of one query. A `let` stands for its value, and a bound variable for its
/// source and column.
pub struct Likeness<'a> {
    spec: &'a Spec,
    vars: HashMap<VarId, Print>,
    known: HashMap<ExprId, Print>,
    depth: usize,
    /// The print of the query's rows.
    pub rows: Print,
}

impl<'a> Likeness<'a> {
    /// Each of `keys` is known by its place in that list instead.
    pub fn new(spec: &'a Spec, query: &Query, keys: &[VarId]) -> Self {
        let vars = keys.iter().zip(0_u8..).map(|(&key, index)| (key, print_of(index))).collect();
        let mut likeness = Self { spec, vars, known: HashMap::new(), depth: 0, rows: 0 };
        likeness.rows = likeness.query(query);
        likeness
    }

    fn query(&mut self, query: &Query) -> Print {
        let mut print = 0;
        for clause in &query.clauses {
            if let Clause::Let(var, value) = *clause {
                let value = self.of(value);
                self.vars.insert(var, value);
                continue;
            }
            clause.for_each_expr(&mut |expr| print = print_of((print, self.of(expr))));
            let Clause::For(patterns, source) = clause else { continue };
            let relation = if let Source::Relation(relation) = source { Some(relation) } else { None };
            let binds = Vec::from_iter(patterns.iter().map(|pattern| matches!(pattern, Pattern::Bind(_))));
            print = print_of((print, discriminant(source), relation, binds));
            for (column, var) in clause.bound().enumerate() {
                self.vars.entry(var).or_insert(print_of((print, column, self.depth)));
            }
        }
        print
    }

    /// The print of the value that is stored there.
    pub fn of_place(&mut self, place: &Place) -> Print {
        let operands = place.pieces.iter().flat_map(|piece| [piece.address, piece.bit, piece.width]);
        operands.fold(print_of(("stored", place.field)), |print, operand| print_of((print, self.of(operand))))
    }

    pub fn of(&mut self, id: ExprId) -> Print {
        if let Some(&known) = self.known.get(&id) {
            return known;
        }
        let expr = &self.spec.exprs[id];
        let string = |bytes: &'a Bytes| if let Bytes::Literal(literal) = bytes { Some(literal) } else { None };
        let mut print = match expr {
            Expr::Var(var) => return self.vars.get(var).copied().unwrap_or_else(|| print_of(var)),
            // A record is the same however its bounds were checked.
            Expr::Bounded { index: inner, .. } | Expr::Mapped { address: inner, .. } => {
                let print = self.of(*inner);
                return *self.known.entry(id).or_insert(print);
            }
            Expr::Aggregate(kind, query, _) => {
                self.depth += 1;
                let rows = self.query(query);
                self.depth -= 1;
                print_of((kind, rows))
            }
            Expr::Binary(op, ..) => print_of(op),
            Expr::Load(place) => {
                let print = self.of_place(place);
                return *self.known.entry(id).or_insert(print);
            }
            Expr::LiteralByte(bytes, _) => print_of(bytes),
            Expr::BytesEqual(a, b) => print_of([string(a), string(b)]),
            Expr::Contains(relation, _) => print_of(relation),
            Expr::Walk(walk, fact, _) => print_of((walk, fact)),
            Expr::Crc(crc, _, Message::Bytes(bytes)) => print_of((crc, string(bytes))),
            Expr::Crc(crc, _, Message::Number(_, len)) => print_of((crc, len)),
            Expr::Call(callee, _) => print_of(callee),
            Expr::Not(_) | Expr::Defined(_) | Expr::If(..) => 0,
            Expr::Int(_) | Expr::Undefined | Expr::Const(_) | Expr::ImageSize | Expr::Fold(_) => print_of(id),
        };
        expr.for_each_operand(|operand| print = print_of((print, self.of(operand))));
        *self.known.entry(id).or_insert(print_of((discriminant(expr), print)))
    }
}
