//! The typed spec: everything that the engine knows of a format.
//!
//! Layouts, functions and syntactic sugar are gone. What remains computes with 64-bit signed
//! integers: a truth value is 0 or 1, and a record is its address. Any value may be *undefined*.

mod callee;
mod declaration;
mod expr;
mod expressions;
mod extract;
mod host;
mod ids;
mod query;
mod rename;
mod statement;
mod text;
mod time;

use serde::{Deserialize, Serialize};

pub use callee::*;
pub use declaration::*;
pub use expr::*;
pub use expressions::*;
pub use extract::*;
pub use host::*;
pub use ids::*;
pub use query::*;
pub use rename::*;
pub use statement::*;
pub use text::*;
pub use time::*;

/// A compiled spec.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Spec {
    /// The source files, which spans point into.
    pub files: Table<FileId, SourceFile>,
    /// Every expression. Equal expressions have one id, and operands come before their users.
    #[serde(bound(deserialize = "Expressions: Deserialize<'de>"))]
    pub exprs: Expressions,
    /// Every variable. Each binder inside an expression or a script has its own. Rules and constraints share
    /// one where their clauses bind it in the same way.
    pub vars: Table<VarId, Var>,
    /// Every stored field or array that a [`Place`] can name.
    pub fields: Table<FieldId, Field>,
    /// Constants and roots, each after those that it reads.
    pub consts: Table<ConstId, Const>,
    /// The constants that the caller may turn on.
    pub options: Vec<Switch>,
    /// Sets and relations. A set is a relation with one column.
    pub relations: Table<RelationId, Relation>,
    /// Walks.
    pub walks: Table<WalkId, Walk>,
    /// Model rules.
    pub rules: Table<RuleId, Rule>,
    /// Every relation and walk, grouped by mutual recursion, each group after those that it reads.
    pub strata: Vec<Stratum>,
    /// Constraints, implicit ones included, in the order in which they are reported and repaired.
    pub constraints: Table<ConstraintId, Constraint>,
    /// How to recognise the format.
    pub format: Option<Format>,
    /// Formats that this spec can name but not check.
    pub foreign: Vec<Foreign>,
    /// Files beside an image that forbid a verdict on it.
    pub beside: Vec<Beside>,
    /// Files that are laid over the image, in order.
    pub replays: Vec<Replay>,
    /// What the spec says that it does not cover.
    pub unchecked: Vec<Unchecked>,
    /// What to tell a person if no plan is found. The first that applies counts.
    pub advice: Vec<Advice>,
    /// Stretches of the image that have formats of their own.
    pub parts: Vec<Part>,
    /// Preconditions: that each root lies inside the image, and the written ones. A written one
    /// comes in source order; a root's comes after every written one that does not read that root.
    pub requirements: Vec<Requirement>,
    /// What healthy data usually satisfies.
    pub expectations: Vec<Expectation>,
    /// Repairs that the image holds evidence for.
    pub suggestions: Vec<Suggestion>,
    /// Ways to insert into a relation.
    pub recipes: Vec<Recipe>,
    /// Supplies for repairs.
    pub pools: Table<PoolId, Pool>,
    /// What the user owns.
    pub assets: Vec<Asset>,
    /// The files that an image holds.
    pub extracts: Vec<Extract>,
    /// Functions that give text.
    pub labels: Table<LabelId, Label>,
    /// Functions that the host supplies.
    pub externs: Table<ExternId, Extern>,
    /// The layouts of the structs without parameters.
    pub records: Vec<Record>,
    /// The layouts of the roots.
    pub roots: Vec<Member>,
    /// Structs that the host allocates one by one.
    pub heaps: Vec<Heap>,
    /// Whether a repair may make the image grow or shrink.
    pub resizes: bool,
    /// The properties over time, if there are any.
    #[serde(bound(deserialize = "Expressions: Deserialize<'de>"))]
    pub over_time: Option<Box<OverTime>>,
}

/// One file of a spec.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceFile {
    /// The name to show.
    pub name: String,
    /// The contents.
    pub text: String,
}

/// A stretch of a source file, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    /// The file.
    pub file: FileId,
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Spec {
    /// The file name and the line, counted from 1, at which `span` starts.
    pub fn locate(&self, span: Span) -> (&str, usize) {
        let file = &self.files[span.file];
        (&file.name, file.line(span))
    }
}

impl SourceFile {
    /// The line, counted from 1, at which `span` starts.
    pub fn line(&self, span: Span) -> usize {
        1 + self.text.as_bytes()[..span.start as usize].iter().filter(|&&byte| byte == b'\n').count()
    }
}
