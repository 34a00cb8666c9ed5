//! Specs, as text, and images for them. Each declaration is one line, so that a failing case can shrink by lines.

pub mod classic;
mod declarations;
mod expressions;
mod extents;
mod fat;
mod layout;
pub mod propositions;
mod queries;
mod random;

use std::cell::Cell;

use layout::Layout;
pub use random::Random;

#[derive(Clone)]
pub struct Case {
    pub text: String,
    pub image: Vec<u8>,
}

/// A spec that may use any construct, over an array of `cells` records.
pub fn any_spec(random: &Random, cells: usize) -> Case {
    let (layout, mut lines, image) = layout::generate(random, cells);
    let mut generator = Generator {
        random,
        layout,
        tame: random.one_in(3),
        relations: Vec::new(),
        walks: Vec::new(),
        functions: Vec::new(),
        views: Vec::new(),
        names: Cell::new(0),
        lines: Vec::new(),
    };
    generator.declare_all();
    lines.append(&mut generator.lines);
    for (name, signature) in EXTERNS {
        if lines.iter().any(|line| line.contains(name)) {
            lines.push(format!("extern fn {name}{signature};"));
        }
    }
    if random.one_in(4) {
        random.shuffle(&mut lines);
    }
    Case { text: lines.join("\n"), image }
}

/// The FAT spec, and a small volume with a few random edits.
pub fn damaged_fat(random: &Random) -> Case {
    // Most of a sector is unused, and most fields hold small numbers.
    let edit = |_| {
        let [sector, offset, any, small] =
            [256, random.pick(&[20, 200]), 256, 14].map(|limit| random.below(limit) as u8);
        [sector, offset, random.pick(&[0, 0x80]), random.pick(&[any, small])]
    };
    let edits: Vec<u8> = (0..random.below(12)).flat_map(edit).collect();
    let volume = fat::Volume::new(random.pick(&[12, 12, 12, 32, 32, 32, 16]));
    Case { text: r#"import "fat/fat.dsl";"#.into(), image: volume.edited(&edits) }
}

/// Functions of the host, which a spec declares if it calls them.
const EXTERNS: [(&str, &str); 3] =
    [("scramble", "(n): int"), ("digest", "(b: bytes, n): int"), ("likes", "(a, b): bool")];

struct Generator<'a> {
    random: &'a Random,
    layout: Layout,
    /// Guards everything, so that any image is clean. Unguarded specs almost never are.
    tame: bool,
    /// What is fully declared. Reading nothing else keeps the spec stratified.
    relations: Vec<Relation>,
    walks: Vec<(String, Kind)>,
    functions: Vec<(String, Kind)>,
    views: Vec<View>,
    names: Cell<usize>,
    lines: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Int,
    /// A record of the struct `Cell`.
    Cell,
}

struct Relation {
    name: String,
    columns: Vec<Kind>,
    /// A guess.
    size: usize,
}

struct View {
    name: String,
    parameter: Kind,
    columns: Vec<Kind>,
    /// At least the number of queries that it stands for, and at least 2.
    expansions: usize,
    /// A guess at its rows for one argument.
    size: usize,
}

/// What an expression may mention.
#[derive(Clone)]
struct Scope {
    variables: Vec<(String, Kind)>,
    /// A guess at how often it is evaluated, which limits the loops inside it.
    rows: usize,
    /// The product of the expansions of the views around it.
    expansions: usize,
    reads_model: bool,
}

impl Scope {
    fn top() -> Self {
        Self { variables: Vec::new(), rows: 1, expansions: 1, reads_model: true }
    }

    fn with(mut self, name: &str, kind: Kind) -> Self {
        self.variables.push((name.into(), kind));
        self
    }
}

impl Generator<'_> {
    fn fresh(&self, prefix: &str) -> String {
        format!("{prefix}{}", self.names.replace(self.names.get() + 1))
    }

    fn bind(&self, scope: &mut Scope, kind: Kind) -> String {
        let name = self.fresh("v");
        scope.variables.push((name.clone(), kind));
        name
    }

    /// Whether the oracle has time for a loop of this length here.
    fn affords(&self, scope: &Scope, len: usize) -> bool {
        scope.rows * len <= 4_000 + 5 * self.layout.cells
    }

    /// The scope of an expression that is evaluated once for each cell, with one variable.
    fn per_cell(&self, name: &str, kind: Kind) -> Scope {
        Scope { rows: self.layout.cells, ..Scope::top() }.with(name, kind)
    }

    fn relation(&self, scope: &Scope, fits: impl Fn(&Relation) -> bool) -> Option<&Relation> {
        self.random.try_pick(self.relations.iter().filter(|relation| scope.reads_model && fits(relation)))
    }

    fn walk(&self, scope: &Scope) -> Option<&(String, Kind)> {
        self.random.try_pick(self.walks.iter().filter(|_| scope.reads_model))
    }
}
