//! Clauses: sources, conditions and names.

use super::expressions::{retry, tuple};
use super::{Generator, Kind, Scope};

impl Generator<'_> {
    /// One to four clauses, whose variables join the scope. In a tame spec, no row of an
    /// `outermost` query is unreadable.
    pub(super) fn clauses(&self, scope: &mut Scope, depth: usize, outermost: bool) -> String {
        let guarded = outermost && self.tame;
        let mut clauses = Vec::new();
        if self.random.one_in(15) {
            clauses.push(self.condition(scope, 0, guarded));
        }
        clauses.push(self.source(scope, guarded));
        for _ in 0..self.random.below(3) {
            clauses.push(match self.random.below(6) {
                0 | 1 => self.source(scope, guarded),
                2 => {
                    let kind = self.random.pick(&[Kind::Int, Kind::Int, Kind::Cell]);
                    let value = self.value(scope, kind, depth);
                    format!("let {} = {value}", self.bind(scope, kind))
                }
                _ => self.condition(scope, depth, guarded),
            });
        }
        clauses.join(", ")
    }

    pub(super) fn condition(&self, scope: &Scope, depth: usize, guarded: bool) -> String {
        let truth = self.truth(scope, self.random.between(0, depth));
        if guarded { format!("holds({truth})") } else { truth }
    }

    fn source(&self, scope: &mut Scope, guarded: bool) -> String {
        let (clause, inner) = retry(|| {
            let mut inner = scope.clone();
            let (clause, len) = self.try_source(scope, &mut inner, guarded)?;
            inner.rows *= len;
            (len <= 2 || self.affords(scope, len)).then_some((clause, inner))
        });
        *scope = inner;
        clause
    }

    /// A clause that reads `outer` and binds in `inner`, and a guess at its number of rows.
    fn try_source(&self, outer: &Scope, inner: &mut Scope, guarded: bool) -> Option<(String, usize)> {
        let (random, cells) = (self.random, self.layout.cells);
        let value = |kind| {
            let value = self.value(outer, kind, random.below(2));
            if guarded { self.guard(kind, value) } else { value }
        };
        // Most outermost loops are long, or large cases would test nothing that small ones do not.
        let choices = if outer.variables.is_empty() && !random.one_in(5) { 10 } else { 28 };
        let (source, kind, len) = match random.below(choices) {
            0 | 1 => (random.pick(&["nodes", "nodes", "0..N", "1..N", "(-2)..N + 2"]).into(), Kind::Int, cells),
            2 | 3 => ("cells".into(), Kind::Cell, cells),
            4 => (random.pick(&["links", "packed"]).into(), Kind::Int, cells),
            5 => (self.walk(outer)?.0.clone(), Kind::Int, cells),
            6..14 => {
                let relation = self.relation(outer, |_| true)?;
                let binder = random.below(relation.columns.len());
                let mut len = relation.size;
                let patterns = relation.columns.iter().enumerate().map(|(column, &kind)| match random.below(6) {
                    _ if column == binder => self.bind(inner, kind),
                    0 => "_".into(),
                    1..4 if !outer.variables.is_empty() => {
                        len = len.div_ceil(cells);
                        value(kind)
                    }
                    _ => self.bind(inner, kind),
                });
                return Some((format!("{} in {}", tuple(patterns), relation.name), len));
            }
            14 | 15 if !guarded => self.image(outer).map(|(image, kind)| (image, kind, 2))?,
            16 | 17 => {
                let (walk, key) = self.walk(outer)?;
                let source = format!("{walk}({})", value(*key));
                let pattern = tuple((0..random.between(1, 2)).map(|_| self.bind(inner, Kind::Int)));
                return Some((format!("{pattern} in {source}"), 3));
            }
            18 => (format!("{}..({} & 3)", random.below(2), value(Kind::Int)), Kind::Int, 2),
            19 => (format!("0..({} & 511)", value(Kind::Int)), Kind::Int, cells.min(256)),
            20 => (random.pick(&["[1, 2, 5..9]", "[3]", "0..0", "5..2", r#""ab\0""#]).into(), Kind::Int, 4),
            21 => {
                let (field, len) = random.pick(&[("few", 3), ("name", self.layout.name_len)]);
                (format!("{}.{field}", value(Kind::Cell)), Kind::Int, len)
            }
            22 if !guarded => {
                (format!("Cell[{} & 3] @ address({})", value(Kind::Int), value(Kind::Cell)), Kind::Cell, 2)
            }
            23..26 => return self.view_rows(outer, inner),
            26 | 27 => self.steps(outer, guarded).map(|(steps, len)| (steps, Kind::Int, len))?,
            _ => return None,
        };
        Some((format!("{} in {source}", self.bind(inner, kind)), len))
    }
}
