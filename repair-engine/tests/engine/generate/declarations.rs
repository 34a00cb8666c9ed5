//! Sets, relations, walks and constraints.

use super::expressions::tuple;
use super::{Generator, Kind, Relation, Scope};

impl Generator<'_> {
    pub(super) fn model(&mut self) {
        for _ in 0..self.random.between(2, 5) {
            match self.random.below(20) {
                0 => self.function(),
                1 | 2 => self.probe(),
                3..7 => self.plain_relation(),
                7 => self.partition(),
                8 | 9 => self.reachable_set(),
                10 => self.recursive_relation(),
                11 => self.mutual_recursion(),
                12 | 13 => self.walks(),
                14 | 15 => self.view(),
                16 | 17 => self.extent_set(),
                _ => self.shared_function(),
            }
        }
        self.probe();
    }

    /// Sometimes starts a stage.
    pub(super) fn stage(&mut self) {
        if self.random.one_in(3) {
            self.lines.push(format!("stage \"{}\";", self.fresh("s")));
        }
    }

    fn depth(&self) -> usize {
        self.random.between(1, if self.layout.cells > 1000 { 2 } else { 3 })
    }

    pub(super) fn kind(&self) -> Kind {
        self.random.pick(&[Kind::Int, Kind::Int, Kind::Int, Kind::Cell])
    }

    /// Dense, sparse and narrow domains. Rules overrun all but `int`.
    fn domain(&self, kind: Kind) -> String {
        match kind {
            Kind::Cell => "Cell".into(),
            Kind::Int if self.tame || self.random.one_in(4) => "int".into(),
            Kind::Int => {
                let name = self.relation(&Scope::top(), |relation| relation.columns == [Kind::Int]);
                let set = name.map_or("nodes", |set| &set.name);
                self.random.pick(&["nodes", "nodes", "nodes", set, "2..N / 2", "(-5)..70", "0..1 << 40"]).into()
            }
        }
    }

    /// Declares a relation. Others may read it once it is pushed to `relations`.
    pub(super) fn declare(&mut self, columns: &[Kind]) -> Relation {
        let name = self.fresh("r");
        let domains: Vec<String> = columns.iter().map(|&kind| self.domain(kind)).collect();
        self.lines.push(match domains.as_slice() {
            [domain] => format!("set {name}: {domain};"),
            _ => format!("relation {name}({});", domains.join(", ")),
        });
        Relation { name, columns: columns.into(), size: self.layout.cells }
    }

    /// Adds a rule that is not recursive, and gives a guess at its number of rows.
    fn rule(&mut self, name: &str, columns: &[Kind]) -> usize {
        let mut scope = Scope::top();
        let clauses = match self.random.below(10) {
            0 => String::new(),
            _ => format!("for {} => ", self.clauses(&mut scope, self.depth(), true)),
        };
        let head = columns.iter().map(|&kind| self.guard(kind, self.value(&scope, kind, self.random.below(3))));
        self.lines.push(format!("rule {clauses}{} in {name};", tuple(head)));
        scope.rows
    }

    fn function(&mut self) {
        let (name, kind) = (self.fresh("f"), self.kind());
        let scope = Scope { reads_model: false, ..self.per_cell("p", kind) };
        let parameter = if kind == Kind::Cell { "p: Cell" } else { "p" };
        self.lines.push(format!("fn {name}({parameter}) = {};", self.int(&scope, 1)));
        self.functions.push((name, kind));
    }

    /// Puts the exact value of an expression into the model, where a comparison would hide most errors.
    fn probe(&mut self) {
        let name = self.fresh("probe");
        let value = self.guard(Kind::Int, self.int(&self.per_cell("i", Kind::Int), self.depth() + 1));
        self.lines.push(format!("relation {name}(nodes, int);"));
        self.lines.push(format!("rule for i in nodes => (i, {value}) in {name};"));
    }

    fn plain_relation(&mut self) {
        let columns: Vec<Kind> = (0..self.random.pick(&[1, 1, 2, 2, 2, 3])).map(|_| self.kind()).collect();
        let mut relation = self.declare(&columns);
        relation.size = (0..self.random.pick(&[1, 1, 2])).map(|_| self.rule(&relation.name, &columns)).sum();
        self.relations.push(relation);
    }

    fn partition(&mut self) {
        let [whole, left, right] = ["r"; 3].map(|prefix| self.fresh(prefix));
        if self.random.one_in(2) {
            self.lines.push(format!("set {whole} = 0..N partition {left} | {right};"));
        } else {
            self.lines.push(format!("set {whole}: nodes partition {left} | {right};"));
            self.lines.push(format!("rule for i in nodes, {} => i in {whole};", self.test("i", Kind::Int)));
        }
        self.lines.push(format!("rule for i in {whole}, {} => i in {left};", self.test("i", Kind::Int)));
        if self.tame || self.random.one_in(2) {
            self.lines.push(format!("rule for i in {whole}, not i in {left} => i in {right};"));
        } else {
            self.rule(&right, &[Kind::Int]);
        }
        self.relations.extend([left, right].map(|name| Relation {
            name,
            columns: vec![Kind::Int],
            size: self.layout.cells,
        }));
    }

    fn test(&self, name: &str, kind: Kind) -> String {
        self.condition(&self.per_cell(name, kind), 1, self.tame)
    }

    /// Clauses that lead from `x` to a new `y` in range, as a recursive rule must.
    fn step(&self, kind: Kind) -> String {
        let test = if self.random.one_in(3) { format!("{}, ", self.test("x", kind)) } else { String::new() };
        let next = self.guard(Kind::Int, self.index(&self.per_cell("x", kind), 2));
        let range = self.random.pick(&["nodes", "nodes", "0..N", "(-3)..N + 3"]);
        format!("{test}let y = {next}, y in {range}")
    }

    /// Enough roots that naive evaluation of a large case needs few rounds.
    fn roots(&self) -> String {
        let every = if self.layout.cells > 1000 { 3 } else { self.random.pick(&[2, 7, 50]) };
        format!("i in nodes, i % {every} == 0")
    }

    fn reachable_set(&mut self) {
        let kind = self.kind();
        let set = self.declare(&[kind]);
        let name = &set.name;
        let object = |index: &str| if kind == Kind::Cell { format!("cells[{index}]") } else { index.into() };
        self.lines.push(format!("rule for {} => {} in {name};", self.roots(), object("i")));
        for _ in 0..self.random.between(1, 2) {
            let edges = self.relation(&Scope::top(), |relation| relation.columns == [kind, kind]);
            let inside = if kind == Kind::Cell && self.tame { ", y in nodes" } else { "" };
            self.lines.push(match (self.random.below(6), edges.map(|edges| &edges.name)) {
                (0, Some(edges)) => format!("rule for x in {name}, y in x.{edges} => y in {name};"),
                (1, Some(edges)) => format!("rule for (y, x) in {edges}, x in {name} => y in {name};"),
                (2, _) => {
                    let [a, b] = ["links[i]", "cells[i].link"].map(|link| object(&format!("({link} & 0xFFFF) % N")));
                    format!("rule for i in nodes, {a} in {name}, {b} in {name} => {} in {name};", object("i"))
                }
                _ => format!("rule for x in {name}, {}{inside} => {} in {name};", self.step(kind), object("y")),
            });
        }
        self.relations.push(set);
    }

    fn recursive_relation(&mut self) {
        let mut relation = self.declare(&[Kind::Int, Kind::Int]);
        let (name, cells) = (&relation.name, self.layout.cells);
        // A closure is quadratic, so large cases join only within blocks of four.
        let to = if cells > 70 { "i & ~3 | links[i] & 3" } else { "links[i]" };
        self.lines.push(format!("rule for i in nodes, {} => (i, {to}) in {name};", self.test("i", Kind::Int)));
        self.lines.push(match self.random.below(5) {
            0 | 1 => format!("rule for (a, x) in {name}, (x, b) in {name} => (a, b) in {name};"),
            2 => format!("rule for (a, x) in {name}, b in {name}.x => (b, a) in {name};"),
            3 if cells <= 70 => format!("rule for (a, x) in {name}, {} => (a, y) in {name};", self.step(Kind::Int)),
            _ => format!("rule for (a, b) in {name}, {} => (b, a) in {name};", self.test("a", Kind::Int)),
        });
        relation.size *= 3;
        self.relations.push(relation);
    }

    fn mutual_recursion(&mut self) {
        let relations = [&[Kind::Int][..], &[Kind::Int], &[Kind::Int; 2]].map(|columns| self.declare(columns));
        let [even, odd, edges] = [0, 1, 2].map(|index| &relations[index].name);
        self.lines.extend([
            format!("rule for {} => i in {even};", self.roots()),
            format!("rule for x in {even}, {} => (x, y) in {edges};", self.step(Kind::Int)),
            format!("rule for (_, y) in {edges} => y in {odd};"),
            format!("rule for x in {odd}, {} => y in {even};", self.step(Kind::Int)),
        ]);
        if self.random.one_in(2) {
            self.lines.push(format!("rule for x in {odd}, x in {even}, y in {edges}.x => (y, x) in {edges};"));
        }
        self.relations.extend(relations);
    }

    /// One or two walks over one set of keys, which their nodes may add to.
    fn walks(&mut self) {
        let kind = self.kind();
        let keys = self.declare(&[kind]);
        let (set, key_type) = (&keys.name, if kind == Kind::Cell { "Cell" } else { "int" });
        let object = |index: &str| if kind == Kind::Cell { format!("cells[{index}]") } else { index.into() };
        self.lines.push(format!("rule for {} => {} in {set};", self.roots(), object("i")));

        let names: Vec<String> = (0..self.random.pick(&[1, 1, 2])).map(|_| self.fresh("w")).collect();
        for name in &names {
            let node = Scope { reads_model: false, ..self.per_cell("b", Kind::Int) };
            let step = self
                .random
                .pick(&["links[b]", "links[b]", "cells[b].link", "packed[b]", &self.index(&node, 2)])
                .to_owned();
            let until =
                self.random.pick(&["links[b] < 1", "links[b] % 8 == 0", "false", &self.truth(&node, 1)]).to_owned();
            let domain = self.random.pick(&["nodes", "nodes", "1..N"]);
            self.lines.push(if self.random.one_in(3) {
                let own = if kind == Kind::Cell { "own.link" } else { "own" };
                format!(
                    "walk {name}(own: {key_type}) over b in {domain} step if {own} % 2 == 0 {{ b + 1 }} else {{ {step} }}
                    until ({until}) or b % 16 == {own} % 16;"
                )
            } else {
                format!("walk {name}({key_type}) over b in {domain} step {step} until {until};")
            });
            for _ in 0..self.random.pick(&[1, 1, 2]) {
                let first = self.guard(Kind::Int, self.index(&self.per_cell("k", kind), 1));
                self.lines.push(format!("rule for k in {set} => {name}(k) from {first};"));
            }
            if self.random.one_in(2) {
                let (pattern, test) = (self.random.pick(&["b", "(i, b)"]), self.test("b", Kind::Int));
                self.lines
                    .push(format!("rule for k in {set}, {pattern} in {name}(k), {test} => {} in {set};", object("b")));
            }
        }
        for name in names {
            self.expose(&name, key_type, set);
            self.walks.push((name, kind));
        }
        self.relations.push(keys);
    }

    /// Puts every fact about a walk into the model.
    fn expose(&mut self, walk: &str, key_type: &str, keys: &str) {
        let end =
            format!("int({walk}(k).end == bad) + 2 * int({walk}(k).end == cycle) + 3 * int({walk}(k).end == joined)");
        let facts = [
            format!("k in {keys} => (k, {walk}(k).len, {end})"),
            format!("k in {keys}, (i, b) in {walk}(k) => (k, i, b)"),
            format!("k in {keys} => (k, total({walk}(k).last + 1), 0)"),
            format!("b in {walk} => ({walk}.owner(b), b, total({walk}.before(b) + 1))"),
        ];
        // Leaving some out tests an engine that keeps only the facts that a spec asks for.
        for fact in facts.into_iter().filter(|_| self.random.one_in(2)) {
            let name = self.fresh("fact");
            self.lines.push(format!("relation {name}({key_type}, int, int);"));
            self.lines.push(format!("rule for {fact} in {name};"));
        }
    }

    pub(super) fn constraint(&mut self) {
        let (random, depth) = (self.random, self.depth());
        let mut scope = Scope::top();
        let mut clauses = Vec::from_iter((!random.one_in(8)).then(|| self.clauses(&mut scope, depth, true)));
        let name_of = || format!("{}.name", self.cell(&scope, 1));
        let equation = |keyword, place: String, value: String| {
            (keyword, format!("{place} = {value}"), format!("{place} == {value}"))
        };
        let (keyword, body, holds) = match random.below(12) {
            0 | 1 => equation("external", self.place(&scope, 1), self.int(&scope, depth)),
            2 => equation("external", format!("{}.on", self.cell(&scope, 1)), self.truth(&scope, depth)),
            3 => equation("external", name_of(), format!("\"{}\"", "a".repeat(self.layout.name_len))),
            4 => equation(random.pick(&["mirror", "external"]), name_of(), name_of()),
            5..8 if !self.tame && !clauses.is_empty() && scope.expansions == 1 => {
                let part = |_| if random.one_in(3) { name_of() } else { self.value(&scope, self.kind(), 1) };
                let key: Vec<String> = (0..random.between(1, 3)).map(part).collect();
                ("unique", format!("({})", key.join(", ")), String::new())
            }
            _ => {
                let body = self.truth(&scope, depth);
                ("constraint", body.clone(), body)
            }
        };
        if self.tame {
            clauses.push(format!("holds({holds})"));
        }
        let rows = if clauses.is_empty() { String::new() } else { format!("for {} => ", clauses.join(", ")) };
        let message = match scope.variables.first() {
            Some((name, Kind::Int)) if random.one_in(2) => format!(r#" "{{{name}:04}} {{cells[{name}].name}}""#),
            _ => String::new(),
        };
        let severity = random.pick(&["", "", "", "", "note ", "pending "]);
        self.lines.push(format!("{severity}{keyword} {}{message}: {rows}{body};", self.fresh("c")));
    }
}
