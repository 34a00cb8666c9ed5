//! Well-typed expressions. A choice that does not fit the scope gives `None`, and another is drawn.

use super::random::optional;
use super::{Generator, Kind, Scope};

const COMPARISONS: [&str; 6] = ["==", "!=", "<", "<=", ">", ">="];
const OPERATORS: [&str; 13] = ["+", "-", "*", "/", "%", "+%", "-%", "*%", "&", "|", "^", "<<", ">>"];
const DIVISORS: [&str; 8] = ["3", "7", "10", "12", "8192", "32_749", "(-6)", "N"];
const EDGES: [&str; 16] = [
    "(-1)",
    "63",
    "64",
    "255",
    "0x100",
    "0b101",
    "1_000",
    "'a'",
    "0xFFFFFFFF",
    "0x7FFFFFFFFFFFFFFF",
    "(-0x7FFFFFFFFFFFFFFF - 1)",
    "N",
    "(N - 1)",
    "Colour.Blue",
    "image_size()",
    "H.after",
];

pub fn retry<T>(mut choice: impl FnMut() -> Option<T>) -> T {
    loop {
        if let Some(chosen) = choice() {
            return chosen;
        }
    }
}

impl Generator<'_> {
    /// Prefers the innermost, so that loop bodies depend on their loops.
    pub(super) fn variable(&self, scope: &Scope, kind: Kind) -> Option<String> {
        let mut names = scope.variables.iter().filter(|variable| variable.1 == kind).map(|variable| variable.0.clone());
        if self.random.one_in(2) { names.next_back() } else { self.random.try_pick(names) }
    }

    /// A value for a column: a number is usually an index.
    pub(super) fn value(&self, scope: &Scope, kind: Kind, depth: usize) -> String {
        match kind {
            Kind::Cell => self.cell(scope, depth),
            Kind::Int if self.random.one_in(4) => self.int(scope, depth),
            Kind::Int => self.index(scope, depth),
        }
    }

    /// In a tame spec, replaces an undefined value.
    pub(super) fn guard(&self, kind: Kind, value: String) -> String {
        match kind {
            _ if !self.tame => value,
            Kind::Int => format!("total({value})"),
            Kind::Cell => format!("some({value})"),
        }
    }

    /// A number that is usually in `0..N`.
    pub(super) fn index(&self, scope: &Scope, depth: usize) -> String {
        retry(|| {
            Some(match self.random.below(if depth == 0 { 6 } else { 12 }) {
                0..3 => self.variable(scope, Kind::Int)?,
                3 | 4 => format!("{}.link", self.variable(scope, Kind::Cell)?),
                5 if scope.variables.is_empty() || self.random.one_in(4) => {
                    self.random.below(self.layout.cells).to_string()
                }
                5 => return None,
                6 | 7 => format!("links[{}]", self.index(scope, depth - 1)),
                8 | 9 => format!("{}.link", self.cell(scope, depth - 1)),
                10 => format!("({} {} 1)", self.index(scope, depth - 1), self.random.pick(&["+", "-", "^", ">>"])),
                _ => format!("(({} & 0xFFFF) % N)", self.int(scope, depth - 1)),
            })
        })
    }

    pub(super) fn cell(&self, scope: &Scope, depth: usize) -> String {
        let inner = depth.saturating_sub(1);
        retry(|| {
            Some(match self.random.below(if depth == 0 { 10 } else { 14 }) {
                0..6 => self.variable(scope, Kind::Cell)?,
                6..10 => format!("cells[{}]", self.index(scope, inner)),
                10 => format!("(Cell @ address({}) + {})", self.cell(scope, inner), self.index(scope, 0)),
                11 => self.conditional(scope, inner, Self::cell),
                12 => {
                    format!("{}.owner({})", self.walk(scope).filter(|w| w.1 == Kind::Cell)?.0, self.index(scope, inner))
                }
                _ => self.aggregate(scope, inner, self.random.pick(&["min", "max"]), Self::cell),
            })
        })
    }

    /// A stored integer.
    pub(super) fn place(&self, scope: &Scope, depth: usize) -> String {
        match self.random.below(10) {
            0 => format!("links[{}]", self.index(scope, depth)),
            1 | 2 => format!("packed[{}]", self.index(scope, depth)),
            3 => format!("{}.few[{} & 3]", self.cell(scope, depth), self.index(scope, 0)),
            _ => format!("{}.{}", self.cell(scope, depth), self.random.pick(&self.layout.fields)),
        }
    }

    pub(super) fn int(&self, scope: &Scope, depth: usize) -> String {
        optional("1", self.any_int(scope, depth))
    }

    fn any_int(&self, scope: &Scope, depth: usize) -> String {
        let random = self.random;
        if depth == 0 {
            return match random.below(40) {
                0 => "(1 / 0)".into(),
                1..5 => random.pick(&EDGES).into(),
                5..12 => random.below(5).to_string(),
                12..22 => self.index(scope, 0),
                _ => self.place(scope, 0),
            };
        }
        let depth = depth - 1;
        let int = || self.int(scope, random.between(0, depth));
        retry(|| {
            Some(match random.below(36) {
                0..5 => format!("({} {} {})", int(), random.pick(&OPERATORS), int()),
                5 | 6 => {
                    format!("({} {} {})", int(), random.pick(&OPERATORS), random.pick(&["1", "2", "3", "8", "(-1)"]))
                }
                7 => format!("({}{})", random.pick(&["-", "~"]), int()),
                8 => format!("{}({}, {})", random.pick(&["min", "max", "ceil_div"]), int(), int()),
                9 => self.conditional(scope, depth, Self::int),
                10 => format!("(if {} {{ {} }} else {{ undefined }})", self.truth(scope, depth), int()),
                11 => format!("int({})", self.truth(scope, depth)),
                12..15 => self.place(scope, depth),
                15 => format!("({} @ {})", random.pick(&["u8", "i16be", "u32le", "i64be"]), int()),
                16 => format!("(Page({} & 3) @ {}).item[{} & 1].b", int(), self.index(scope, 0), int()),
                17 => format!("{}[{} & 3]", self.bytes(scope, depth), int()),
                18 if random.one_in(2) => format!("len({})", self.bytes(scope, depth)),
                18 => format!("address({})", self.cell(scope, depth)),
                19 => {
                    let mut inner = scope.clone();
                    let name = self.bind(&mut inner, Kind::Int);
                    format!("({{ let {name} = {}; {} }})", int(), self.int(&inner, depth))
                }
                20 => {
                    let (name, kind) = random.try_pick(&self.functions)?;
                    format!("{name}({})", self.value(scope, *kind, depth))
                }
                21 => format!("size({})", self.relation(scope, |_| true)?.name),
                22 | 23 => format!("size({})", self.image(scope)?.0),
                24 => format!("count({})", self.clauses(&mut scope.clone(), depth, false)),
                25 | 26 => self.aggregate(scope, depth, random.pick(&["sum", "sum", "min", "max"]), Self::int),
                27 => self.fold(scope, depth)?,
                28 => self.tuple_fold(scope, depth)?,
                29 if random.one_in(4) => self.host_call(scope, depth),
                29 => self.crc(scope, depth),
                30..33 => self.members_between(scope)?,
                33 => format!("({} {} {})", int(), random.pick(&["/", "%"]), random.pick(&DIVISORS)),
                _ => self.walk_fact(scope, depth)?,
            })
        })
    }

    pub(super) fn truth(&self, scope: &Scope, depth: usize) -> String {
        optional("true", optional("false", self.any_truth(scope, depth)))
    }

    fn any_truth(&self, scope: &Scope, depth: usize) -> String {
        let random = self.random;
        let inner = depth.saturating_sub(1);
        let (int, truth) = (|| self.int(scope, depth), || self.truth(scope, inner));
        let within = random.pick(&["in", "in", "not in"]);
        retry(|| {
            Some(match random.below(if depth == 0 { 17 } else { 32 }) {
                0..3 => format!("({} {} {})", int(), random.pick(&COMPARISONS), self.int(scope, inner)),
                3 => format!("({} {} N / 2)", int(), random.pick(&COMPARISONS[2..])),
                4 => format!("({} & {} != 0)", int(), random.pick(&[1, 3, 6])),
                5 => format!("{}.on", self.cell(scope, inner)),
                6 => {
                    let range = format!("{}..{}", self.int(scope, 0), self.int(scope, 0));
                    format!("({} {within} {})", int(), random.pick(&["nodes", "[0, 2, 5..9]", r#""a\0\x01""#, &range]))
                }
                7 => format!(
                    "({} {} {})",
                    self.bytes(scope, inner),
                    random.pick(&["==", "!="]),
                    self.bytes(scope, inner)
                ),
                8 => {
                    format!("({} {} {})", self.cell(scope, inner), random.pick(&["==", "!="]), self.cell(scope, inner))
                }
                9 if random.one_in(3) => random.pick(&["true", "false", "WIDE"]).into(),
                9 => format!("({} {within} {})", int(), self.bytes(scope, inner)),
                10..14 => {
                    let relation = self.relation(scope, |_| true)?;
                    let values = relation.columns.iter().map(|&kind| self.value(scope, kind, inner));
                    format!("({} {within} {})", tuple(values), relation.name)
                }
                14 => {
                    let (image, kind) = self.image(scope)?;
                    format!("({} {within} {image})", self.value(scope, kind, inner))
                }
                15 => format!("({} {within} {})", self.index(scope, inner), self.walk(scope)?.0),
                16 => {
                    let (walk, key) = self.walk(scope)?;
                    let end = random.pick(&["stop", "bad", "cycle", "joined"]);
                    format!("({walk}({}).end {} {end})", self.value(scope, *key, inner), random.pick(&["==", "!="]))
                }
                17..21 => format!("({} {} {})", truth(), random.pick(&["and", "or"]), truth()),
                21 => format!("(not {})", truth()),
                22 => format!("defined({})", int()),
                23 => format!("holds({})", truth()),
                24 => self.conditional(scope, inner, Self::truth),
                25 => self.aggregate(scope, inner, "all", Self::truth),
                26 => self.byte_search(scope, inner),
                27..30 => self.shared(scope, inner),
                _ => format!("exists({})", self.clauses(&mut scope.clone(), inner, false)),
            })
        })
    }

    pub(super) fn bytes(&self, scope: &Scope, depth: usize) -> String {
        let (random, len) = (self.random, self.layout.name_len);
        match random.below(9) {
            0 | 1 => format!("\"{}{}\"", "a".repeat(len - 1), random.pick(&["a", "b", "\\0", "\\xFF", "aa"])),
            2 => format!("{}.name[{}..{} & 3]", self.cell(scope, depth), random.below(2), self.index(scope, 0)),
            3 => format!("(bytes[{} & 3] @ {})", self.index(scope, 0), self.int(scope, depth)),
            4 => random.pick(&["H.text", "H.magic"]).into(),
            _ => format!("{}.name", self.cell(scope, depth)),
        }
    }

    /// `v.R` or `R.v`, and what it holds.
    pub(super) fn image(&self, scope: &Scope) -> Option<(String, Kind)> {
        let relation = self.relation(scope, |relation| relation.columns.len() == 2)?;
        let (name, [left, right]) = (&relation.name, [0, 1].map(|column| relation.columns[column]));
        Some(if self.random.one_in(2) {
            (format!("{}.{name}", self.variable(scope, left)?), right)
        } else {
            (format!("{name}.{}", self.variable(scope, right)?), left)
        })
    }

    fn conditional(&self, scope: &Scope, depth: usize, branch: fn(&Self, &Scope, usize) -> String) -> String {
        let [then, otherwise] = [(); 2].map(|()| branch(self, scope, depth));
        format!("(if {} {{ {then} }} else {{ {otherwise} }})", self.truth(scope, depth))
    }

    fn aggregate(&self, scope: &Scope, depth: usize, name: &str, each: fn(&Self, &Scope, usize) -> String) -> String {
        let mut inner = scope.clone();
        let clauses = self.clauses(&mut inner, depth, false);
        format!("{name}({clauses} => {})", each(self, &inner, depth))
    }

    fn fold(&self, scope: &Scope, depth: usize) -> Option<String> {
        let (source, len) = match self.random.below(4) {
            0 => (self.bytes(scope, 0), self.layout.name_len),
            1 => (format!("{}.few", self.cell(scope, 0)), 3),
            2 => ("links".into(), self.layout.cells),
            _ => (format!("{}..({} & 7)", self.random.below(3), self.int(scope, 0)), 3),
        };
        let mut inner = Scope { rows: scope.rows * len, ..scope.clone() };
        let [running, item] = [(); 2].map(|()| self.bind(&mut inner, Kind::Int));
        let mix = self.random.pick(&["*% 31 +%", "+", "* 1000 -", "^"]);
        let (first, body) = (self.int(scope, 0), self.int(&inner, depth));
        self.affords(scope, len)
            .then(|| format!("fold({running} = {first}, {item} in {source} => {running} {mix} {body})"))
    }

    /// Parts that trade places, so that each must read the values from before the step.
    fn tuple_fold(&self, scope: &Scope, depth: usize) -> Option<String> {
        let (random, running) = (self.random, self.fresh("v"));
        let (source, len) = match random.below(4) {
            0 => (self.bytes(scope, 0), self.layout.name_len),
            1 => random.pick(&[("0..3".into(), 3), ("0..24".into(), 24)]),
            _ => (format!("0..({} & 7)", self.int(scope, 0)), 3),
        };
        let (mut inner, parts) = (Scope { rows: scope.rows * len, ..scope.clone() }, random.between(2, 4));
        let (item, part) = (self.bind(&mut inner, Kind::Int), || format!("{running}[{}]", random.below(parts)));
        let next = tuple((0..parts).map(|_| match random.below(4) {
            0 | 1 => part(),
            2 => format!("{} *% 31 +% {} ^ {item}", part(), part()),
            _ => format!("{} + {}", part(), self.int(&inner, depth)),
        }));
        let first = tuple((0..parts).map(|_| self.int(scope, 0)));
        let fold = format!("fold({running} = {first}, {item} in {source} => {next})");
        self.affords(scope, len).then(|| format!("({{ let {running} = {fold}; {} *% 3 -% {} }})", part(), part()))
    }

    fn walk_fact(&self, scope: &Scope, depth: usize) -> Option<String> {
        let (walk, key) = self.walk(scope)?;
        Some(match self.random.below(4) {
            0 => format!("{walk}({}).len", self.value(scope, *key, depth)),
            1 => format!("{walk}({}).last", self.value(scope, *key, depth)),
            2 if *key == Kind::Int => format!("{walk}.owner({})", self.index(scope, depth)),
            _ => format!("{walk}.before({})", self.index(scope, depth)),
        })
    }
}

/// One value as it is, or several in parentheses.
pub fn tuple(values: impl IntoIterator<Item = String>) -> String {
    let values: Vec<String> = values.into_iter().collect();
    if values.len() == 1 { values.concat() } else { format!("({})", values.join(", ")) }
}
