//! Views, steps, checksums and ranges of members: what formats that store extents need.

use super::expressions::tuple;
use super::{Generator, Kind, Relation, Scope, View};

/// Keeps queries well below the compiler's limits on combinations and clauses.
const MOST_EXPANSIONS: usize = 12;

impl Generator<'_> {
    /// Declares a view, and a rule that puts its rows into the model.
    pub(super) fn view(&mut self) {
        let (name, parameter) = (self.fresh("view"), self.kind());
        let columns: Vec<Kind> = (0..self.random.between(1, 3)).map(|_| self.kind()).collect();
        let (mut alternatives, mut expansions, mut size) = (String::new(), 0, 0);
        for _ in 0..self.random.between(1, 3) {
            let mut scope = self.per_cell("p", parameter);
            let rows = match self.random.below(4) {
                0 => String::new(),
                1 => format!("for {} => ", self.condition(&scope, 1, self.tame)),
                _ => format!("for {} => ", self.clauses(&mut scope, 1, true)),
            };
            // Columns are inlined, perhaps into a step, which may not read the model.
            scope.reads_model = false;
            let head = tuple(columns.iter().map(|&kind| self.guard(kind, self.value(&scope, kind, 1))));
            alternatives += &format!("{rows}{head}; ");
            (expansions, size) = (expansions + scope.expansions, size + scope.rows / self.layout.cells);
        }
        let (declared, subjects) = if parameter == Kind::Cell { ("p: Cell", "cells") } else { ("p", "nodes") };
        self.lines.push(format!("view {name}({declared}) {{ {alternatives}}}"));

        let (relation, row) = (self.declare(&columns), tuple(columns.iter().map(|_| self.fresh("v"))));
        self.lines.push(format!("rule for s in {subjects}, {row} in {name}(s) => {row} in {};", relation.name));
        self.relations.push(Relation { size: size * self.layout.cells, ..relation });
        self.views.push(View { name, parameter, columns, expansions: expansions.max(2), size: size.max(1) });
    }

    /// A clause over a view, and a guess at its number of rows.
    pub(super) fn view_rows(&self, outer: &Scope, inner: &mut Scope) -> Option<(String, usize)> {
        let fits = |view: &&View| outer.reads_model && outer.expansions * view.expansions <= MOST_EXPANSIONS;
        let view = self.random.try_pick(self.views.iter().filter(fits))?;
        inner.expansions *= view.expansions;
        let argument =
            self.guard(view.parameter, self.value(&Scope { reads_model: false, ..outer.clone() }, view.parameter, 0));
        let part = |&kind: &Kind| if self.random.one_in(5) { "_".into() } else { self.bind(inner, kind) };
        Some((format!("{} in {}({argument})", tuple(view.columns.iter().map(part)), view.name), view.size))
    }

    /// Steps that mostly advance, and a guess at their number.
    pub(super) fn steps(&self, outer: &Scope, guarded: bool) -> Option<(String, usize)> {
        let (random, cells) = (self.random, self.layout.cells);
        let start = format!("{}({})", if guarded { "total" } else { "" }, self.index(outer, 0));
        let (range, len) = match random.below(5) {
            0 | 1 => (random.pick(&["nodes", "(-2)..N + 2"]).into(), cells),
            2 => (format!("{start}..N"), cells),
            _ => (format!("{start}..{start} {} {}", if guarded { "+%" } else { "+" }, random.below(12)), 4),
        };
        if !self.affords(outer, len) {
            return None;
        }
        let mut scope = Scope { rows: outer.rows * len, reads_model: false, ..outer.clone() };
        let cursor = self.bind(&mut scope, Kind::Int);
        let next = match random.below(8) {
            0 => format!("links[{cursor}]"),
            1 => format!("{cursor} + {}", random.between(1, 4)),
            2 => format!("{cursor} + ({} & 7)", self.int(&scope, 1)),
            3 => format!("{cursor} + 1 + count({})", self.clauses(&mut scope, 0, false)),
            4 => format!("{cursor} + count(_ in steps(q in 0..1 + ({cursor} & 7) => q + 1 + (links[q] & 1)))"),
            _ => format!("{cursor} + 1 + ({} & 3)", self.int(&scope, random.below(2))),
        };
        Some((format!("steps({cursor} in {range} => {next})"), len))
    }

    pub(super) fn crc(&self, scope: &Scope, depth: usize) -> String {
        let random = self.random;
        let part = |_| match random.below(6) {
            0 | 1 => format!("{}({})", random.pick(&["le16", "le32", "le64"]), self.int(scope, depth)),
            2 => format!("bytes[{} & 63] @ {}", self.int(scope, 0), self.index(scope, 0)),
            _ => self.bytes(scope, depth),
        };
        let parts: Vec<String> = (0..random.between(1, 3)).map(part).collect();
        let register = random.pick(&["0", "~0", &self.int(scope, depth)]).to_owned();
        format!("{}({register}, {})", random.pick(&["crc32c", "crc32", "crc32_msb", "crc16"]), parts.join(", "))
    }

    /// A call to one of [`super::EXTERNS`].
    pub(super) fn host_call(&self, scope: &Scope, depth: usize) -> String {
        match self.random.below(3) {
            0 => format!("scramble({})", self.int(scope, depth)),
            1 => {
                format!("digest(bytes[{} & 63] @ {}, {})", self.int(scope, 0), self.index(scope, 0), self.int(scope, 0))
            }
            _ => format!("int(likes({}, {}))", self.int(scope, depth), self.int(scope, 0)),
        }
    }

    /// The start and the end of a range, which may be empty or stick out of `0..N`.
    fn extent(&self, scope: &Scope) -> Option<(String, String)> {
        let random = self.random;
        let start = self.guard(Kind::Int, format!("({} - {})", self.index(scope, 1), random.pick(&[0, 0, 0, 3])));
        let (len, guess) = if random.one_in(3) {
            let len = random.pick(&[1, 8, 32, 64, 65]);
            (len.to_string(), len)
        } else {
            let most = random.pick(&[3, 3, 7, 63, 255]);
            (self.guard(Kind::Int, format!("(({} & {most}) - 1)", self.int(scope, 0))), most / 2)
        };
        let end = format!("{start} {} {len}", if self.tame { "+%" } else { "+" });
        self.affords(scope, guess).then_some((start, end))
    }

    /// A set that rules fill a range at a time, and often its repeats.
    pub(super) fn extent_set(&mut self) {
        let (random, cells) = (self.random, self.layout.cells);
        let (name, repeats) = (self.fresh("r"), (!random.one_in(3)).then(|| self.fresh("r")));
        let domain = random.pick(&["nodes", "nodes", "2..N / 2", "(-5)..70", "0..1 << 40"]);
        let repeated = repeats.as_ref().map_or(String::new(), |repeats| format!(" repeated {repeats}"));
        self.lines.push(format!("set {name}: {domain}{repeated};"));
        for _ in 0..random.between(1, 3) {
            let mut scope = Scope::top();
            let every = random.pick(&[1, 5, 40]);
            let clauses = if random.one_in(2) {
                scope = Scope { rows: cells.div_ceil(every), ..scope.with("i", Kind::Int) };
                format!("i in nodes, i % {every} == 0")
            } else {
                self.clauses(&mut scope, 1, true)
            };
            self.lines.push(match self.extent(&scope).filter(|_| !random.one_in(4)) {
                Some((start, end)) => format!("rule for {clauses}, b in {start}..{end} => b in {name};"),
                None => format!("rule for {clauses} => {} in {name};", self.guard(Kind::Int, self.index(&scope, 1))),
            });
        }
        let set = |name| Relation { name, columns: vec![Kind::Int], size: cells };
        self.relations.extend([name].into_iter().chain(repeats).map(set));
    }

    /// A number that tells of the members of a set in a range.
    pub(super) fn members_between(&self, scope: &Scope) -> Option<String> {
        let set = &self.relation(scope, |relation| relation.columns == [Kind::Int])?.name;
        let ((start, end), b) = (self.extent(scope)?, self.fresh("v"));
        let (range, test) =
            (format!("{b} in {start}..{end}"), format!("{b} {} {set}", self.random.pick(&["in", "in", "not in"])));
        Some(match self.random.below(5) {
            0 => format!("count({range}, {test})"),
            1 => format!("int(exists({range}, {test}))"),
            2 => format!("int(all({range} => {test}))"),
            _ => format!("sum({range}, {test} => 1 << ({b} - {start}))"),
        })
    }

    /// Whether some or all bytes of a string pass a test that reads nothing else.
    pub(super) fn byte_search(&self, scope: &Scope, depth: usize) -> String {
        let (random, b) = (self.random, self.fresh("v"));
        let long = format!("(bytes[{} & 63] @ {})", self.int(scope, 0), self.index(scope, 0));
        let bytes = if random.one_in(2) && self.affords(scope, 30) { long } else { self.bytes(scope, depth) };
        let test = random.pick(&["_ == 0", "_ != 0", "_ != 'a'", "_ in [0, 'b', 0xFF]", "_ & 3 < 3", "6 / _ > 2"]);
        format!("{}({b} in {bytes} => {})", random.pick(&["exists", "all"]), test.replace('_', &b))
    }
}
