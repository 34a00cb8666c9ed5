//! Parts that several conditions have in common. The engine works out each once, though they need it for other rows.

use super::{Generator, Kind, Scope};

impl Generator<'_> {
    /// Declares a condition without variables, for rules, constraints and mends to share.
    pub(super) fn shared_function(&mut self) {
        let name = self.fresh("shared");
        self.lines.push(format!("fn {name}() = {};", self.lookup(&Scope::top())));
        self.shared.push(name);
    }

    /// Two conditions that need the same part, each behind a test of its own.
    pub(super) fn shared(&self, scope: &Scope, depth: usize) -> String {
        let random = self.random;
        let part = match random.below(4) {
            0 if scope.reads_model && !self.shared.is_empty() => format!("{}()", random.pick(&self.shared)),
            0..3 => self.lookup(&Scope { variables: Vec::new(), ..scope.clone() }),
            _ => self.lookup(scope),
        };
        let [first, second] = [(); 2].map(|()| {
            let simple = format!("(links[{}] & 1 == 0)", self.index(scope, 0));
            let test = if random.one_in(2) { simple } else { self.truth(scope, depth) };
            match random.below(5) {
                0 => format!("(if {test} {{ {part} }} else {{ false }})"),
                1 | 2 => format!("({test} or {part})"),
                _ => format!("({test} and {part})"),
            }
        });
        format!("({first} {} {second})", random.pick(&["or", "and", "==", "!="]))
    }

    /// A condition that the engine evaluates only for the rows that need it.
    fn lookup(&self, scope: &Scope) -> String {
        let (index, bytes) = (|| self.index(scope, 1), || self.bytes(scope, 0));
        let set = self.relation(scope, |relation| relation.columns == [Kind::Int]);
        match (self.random.below(7), set) {
            (0, _) => format!("({} & 1 == 1)", self.crc(scope, 0)),
            (1 | 2, Some(set)) => format!("({} in {})", index(), set.name),
            (3, _) => format!("((u8 @ {}) & 1 == 1)", index()),
            (4, _) => format!(r#"defined(find({}.name, "aa"))"#, self.cell(scope, 0)),
            (5, _) => self.truth(scope, 0),
            _ => format!("({}.name == {})", self.cell(scope, 0), bytes()),
        }
    }
}
