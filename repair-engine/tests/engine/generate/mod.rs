//! Specs, as text, and images for them. Each declaration is one line, so that a failing case can lose it whole.

pub mod classic;
mod declarations;
mod expressions;
mod extents;
mod fat;
mod layout;
mod mends;
pub mod propositions;
mod queries;
mod random;
mod sharing;

use std::cell::Cell;

use layout::Layout;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
pub use random::{Random, drawn};

#[derive(Clone, Debug)]
pub struct Case {
    pub text: String,
    pub image: Vec<u8>,
}

/// A spec that may use any expression, rule or constraint, over an array of records whose number is one of `cells`.
pub fn any_spec(cells: impl IntoIterator<Item = usize>) -> impl Strategy<Value = Case> {
    let cells = Vec::from_iter(cells);
    drawn(move |random| {
        let (mut generator, image) = Generator::new(random, random.pick(&cells), random.one_in(3));
        generator.model();
        for _ in 0..random.between(1, 4) {
            generator.stage();
            generator.constraint();
        }
        if random.one_in(4) {
            generator.lines.sort_by_cached_key(|_| random.bits());
        }
        generator.finish(image)
    })
}

/// A spec in which only constraints with mends are meant to fail, so that the oracle can tell what a fix writes.
pub fn mended_spec() -> impl Strategy<Value = Case> {
    drawn(|random| {
        let (mut generator, mut image) = Generator::new(random, random.between(1, 12), true);
        generator.ledger(&mut image);
        generator.model();
        generator.mended_constraints();
        generator.finish(image)
    })
}

/// The FAT spec, and a small volume with a few edits.
pub fn damaged_fat() -> impl Strategy<Value = Case> {
    // Most of a sector is unused, and most fields hold small numbers.
    let (offset, value) = (prop_oneof![0..20_u8, 0..200_u8], prop_oneof![0..14_u8, any::<u8>()]);
    let edit = (any::<u8>(), offset, select(&[0_u8, 0x80][..]), value).prop_map(<[u8; 4]>::from);
    (select(&[12, 12, 12, 32, 32, 32, 16][..]), vec(edit, 0..12)).prop_map(|(width, edits)| Case {
        text: r#"import "fat/fat.dsl";"#.into(),
        image: fat::Volume::new(width).edited(edits.as_flattened()),
    })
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
    /// Conditions without parameters.
    shared: Vec<String>,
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

impl<'a> Generator<'a> {
    /// A generator that has declared a layout, and an image for that.
    fn new(random: &'a Random, cells: usize, tame: bool) -> (Self, Vec<u8>) {
        let (layout, lines, image) = layout::generate(random, cells);
        let (relations, walks, functions, views, shared, names) = Default::default();
        (Self { random, layout, tame, relations, walks, functions, views, shared, names, lines }, image)
    }

    fn finish(mut self, image: Vec<u8>) -> Case {
        for (name, signature) in EXTERNS {
            if self.lines.iter().any(|line| line.contains(name)) {
                self.lines.insert(0, format!("extern fn {name}{signature};"));
            }
        }
        Case { text: self.lines.join("\n"), image }
    }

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
