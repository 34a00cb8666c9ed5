//! Patches, stages and constraints with mends. They add to a ledger, which shows each value that a script worked out.

use super::random::optional;
use super::{Generator, Kind, Relation, Scope};

/// The entries of the ledger that each constraint has.
const SLOTS: usize = 4;
const MOST_CONSTRAINTS: usize = 4;
const ENTRIES: usize = SLOTS * MOST_CONSTRAINTS;

impl Generator<'_> {
    /// Adds the ledger to the image, and a set that shows which round's model a script has read.
    pub(super) fn ledger(&mut self, image: &mut Vec<u8>) {
        self.lines.extend([
            "struct Entry size 16 { sum: i64le, text: bytes[3], is_done: u8 }".into(),
            format!("root ledger: Entry[{ENTRIES}] @ {};", image.len()),
            "action record(e: Entry, n) { e.sum = e.sum *% 31 +% 1 +% n; }".into(),
            "set done: int;".into(),
            format!("rule for i in 0..{ENTRIES}, ledger[i].is_done != 0 => i in done;"),
            // Without an asset, a lost tuple would send the planner looking for other mends.
            r#"asset "the header": size 4 holds H.magic;"#.into(),
        ]);
        image.resize(image.len() + 16 * ENTRIES, 0);
        self.relations.push(Relation { name: "done".into(), columns: vec![Kind::Int], size: ENTRIES });
    }

    /// Constraints that hold once a mend has marked their entries as done.
    pub(super) fn mended_constraints(&mut self) {
        let random = self.random;
        for number in 0..random.between(2, MOST_CONSTRAINTS) {
            self.stage();
            // The oracle looks through all rows for each that it mends.
            let mut scope = Scope { rows: 40, ..Scope::top() };
            let mut clauses = Vec::from_iter((!random.one_in(4)).then(|| self.clauses(&mut scope, 1, true)));
            let slot = format!("total({}) & {}", self.index(&scope, 0), SLOTS - 1);
            clauses.push(format!("let e = ledger[{} + ({slot})]", SLOTS * number));
            let mend = |body: String| format!(r#" mend "mend it" likely "it says so" {{ {body}e.is_done = 1; }}"#);
            let mends = (0..random.between(1, 2)).map(|_| optional("", mend(self.block(&scope, 2))));
            let mends = String::from_iter(mends) + &mend("record(e, size(done)); ".into());
            let keyword = random.pick(&["constraint", "constraint", "constraint", "patch"]);
            self.lines.push(format!("{keyword} m{number}: for {} => e.is_done != 0{mends};", clauses.join(", ")));
        }
    }

    fn block(&self, scope: &Scope, depth: usize) -> String {
        (0..self.random.between(1, 3)).map(|_| optional("", self.statement(scope, depth) + " ")).collect()
    }

    /// One that needs an undefined value drops its whole mend, so most are guarded.
    fn statement(&self, scope: &Scope, depth: usize) -> String {
        let random = self.random;
        let number = || format!("{}({})", random.pick(&["total", "total", "total", ""]), self.int(scope, 1));
        let mut inner = scope.clone();
        match random.below(if depth == 0 { 8 } else { 13 }) {
            0 | 1 => format!("record(e, total(int({})));", self.shared(scope, 0)),
            2 => format!("record(e, size(done) + ledger[{}].sum % 7);", random.below(ENTRIES)),
            3 => format!(r#"let {0} = {1}; e.text = "{{{0}:03}}";"#, self.fresh("v"), number()),
            4 => format!("fill(e.text, {});", number()),
            // The walks of keys follow the bytes within a round, which the oracle does not imitate.
            5 if self.walks.is_empty() => format!("{} = {} & 3;", self.place(scope, 0), number()),
            6 if self.walks.is_empty() => format!("{}.name = {}.name;", self.cell(scope, 0), self.cell(scope, 0)),
            7 if random.one_in(10) => r#"advise "look at {e}";"#.into(),
            8..11 => {
                let condition = if random.one_in(2) { self.shared(scope, 0) } else { self.truth(scope, 1) };
                let [then, otherwise] = [(); 2].map(|()| self.block(scope, depth - 1));
                format!("if {}({condition}) {{ {then}}} else {{ {otherwise}}}", random.pick(&["holds", ""]))
            }
            11 | 12 => format!("for {} {{ {}}}", self.clauses(&mut inner, 1, false), self.block(&inner, depth - 1)),
            _ => format!("record(e, {});", number()),
        }
    }
}
