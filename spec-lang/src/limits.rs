//! Bounds that every compiled spec keeps, so that its users may recurse over it.

/// The longest path through [`Spec::exprs`](crate::Spec::exprs), after inlining. A constant or variable
/// is a leaf, and an aggregate counts one more for each of its clauses.
pub const MAX_EXPR_DEPTH: usize = 400;
/// The clauses of one [`Query`](crate::typed::Query).
pub const MAX_CLAUSES: usize = 64;
/// The queries that one written query stands for: the combinations of the alternatives of its views.
pub const MAX_EXPANSIONS: usize = 256;
/// The nesting of one [`Text`](crate::typed::Text), not counting the labels that it calls.
pub const MAX_TEXT_DEPTH: usize = 64;
/// The nesting of [`Statement`](crate::typed::Statement)s, after inlining.
pub const MAX_STATEMENT_DEPTH: usize = 32;
/// The columns of a relation.
pub const MAX_COLUMNS: usize = 8;
/// The parts of a partition.
pub const MAX_PARTS: usize = 16;
/// The pools of a spec. No pool needs itself in order to grow.
pub const MAX_POOLS: usize = 64;
/// The bytes of all source files together.
pub const MAX_SOURCE_BYTES: usize = 1 << 20;
/// The source files.
pub const MAX_FILES: usize = 256;
/// The nesting of the source: of brackets, and of expressions together with the definitions that they use.
pub const MAX_NESTING: usize = 160;
/// The characters of one name.
pub const MAX_NAME_LEN: usize = 100;
/// The variables in scope at one point, and so the fields of a struct.
pub const MAX_NAMES: usize = 1024;
/// The errors reported by one run.
pub const MAX_ERRORS: usize = 50;

/// The compiler's budget, in steps of roughly one visit to an expression.
pub(crate) const MAX_WORK: usize = 16_000_000;
