//! The declarations of a spec.

use serde::{Deserialize, Serialize};

use super::{ExprId, Grade, Place, Query, RelationId, RuleId, Script, Span, Statement, Stored, Text, VarId, WalkId};

/// A value that is worked out once for a check. It may read bytes, but not the model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Const {
    /// Its name.
    pub name: String,
    /// Its definition, which has no free variable.
    pub value: ExprId,
}

/// An `option`: a constant that is false unless the caller turns it on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Switch {
    /// What the caller calls it.
    pub name: String,
    /// What it does.
    pub purpose: String,
    /// The constant.
    pub constant: super::ConstId,
}

/// A set or relation that rules fill.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Relation {
    /// Its name.
    pub name: String,
    /// Its columns.
    pub columns: Vec<Column>,
    /// The walk whose visited nodes this set holds. No rule fills such a set.
    pub walk: Option<WalkId>,
    /// The partitions of one set name each other here, so that an object can move between them.
    pub siblings: Vec<RelationId>,
    /// The set whose repeats this one holds: the members that more than one row of its rules gives. No rule
    /// fills such a set. The two make one stratum, which is not recursive.
    pub repeats: Option<RelationId>,
}

/// What a column is declared to hold. Rules may still put other integers there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Column {
    /// Any integer.
    Int,
    /// Integers in `start..end`, directly or through a set that lies in it. The bounds read only constants.
    Range(ExprId, ExprId),
    /// Records of this many bytes, a number that reads only constants. Their addresses are always mapped.
    Record(ExprId),
}

/// Ordered traversals that visit each node at most once among them.
///
/// Walks advance in generations. The rules of the stratum run until nothing changes. Then, for one
/// walk declaration after another, the keys that are new claim their first nodes, in ascending order
/// of key, and each then runs to its end, in the same order. That repeats until no key is new. A key
/// starts once, from the least node that rules gave it in that generation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Walk {
    /// Its name.
    pub name: String,
    /// What its keys are.
    pub key: Column,
    /// The nodes are `start..end`. The bounds read only constants.
    pub domain: (ExprId, ExprId),
    /// The current node. `step` and `until` read no other variable but the key's, and do not read the model.
    pub node: VarId,
    /// If they may read the key: its variable, and the owner of `node`, which is its value once the walk is done.
    pub own_key: Option<(VarId, ExprId)>,
    /// The next node.
    pub step: ExprId,
    /// Whether the current node is the last. It is asked before `step`; undefined ends the walk as bad.
    pub until: ExprId,
    /// The set of all visited nodes.
    pub visited: RelationId,
}

/// A model rule. Where a clause or the head is undefined, it does not fire, and that is reported.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rule {
    /// When it fires.
    pub query: Query,
    /// What it adds to.
    pub target: Target,
    /// The tuple; for a walk, the key and the first node.
    pub head: Vec<ExprId>,
    /// Where it is written.
    pub span: Span,
}

/// What a rule adds to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Target {
    /// A set or relation.
    Relation(RelationId),
    /// The starts of a walk.
    Walk(WalkId),
}

/// Relations and walks that depend on each other. A walk's visited set is in the walk's stratum.
///
/// Its rules read it only through `for` clauses of the rule's own query, whose sources are its
/// relations or one key of its walks, and through filters that are exactly one [`Expr::Contains`]
/// (never of a visited set, either way).
///
/// [`Expr::Contains`]: super::Expr::Contains
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stratum {
    /// The relations.
    pub relations: Vec<RelationId>,
    /// The walks, in source order.
    pub walks: Vec<WalkId>,
    /// The rules that fill them.
    pub rules: Vec<RuleId>,
    /// Whether a rule reads the stratum itself.
    pub recursive: bool,
}

/// Something that must hold for each row of a query. A row that is unreadable violates it too.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Constraint {
    /// Its name; the compiler names implicit and unnamed ones.
    pub name: String,
    /// What to tell a person about one row.
    pub message: Text,
    /// How much a violation matters.
    pub severity: Severity,
    /// The rows.
    pub query: Query,
    /// What must hold.
    pub demand: Demand,
    /// If there are any, the only candidates. The first that writes something is taken.
    pub mends: Vec<Mend>,
    /// When it is evaluated.
    pub moment: Moment,
    /// How many `stage` declarations come before it; 0 for a patch, and for an implicit or external constraint.
    pub stage: usize,
    /// The last candidates, in order.
    pub fallbacks: Vec<Script>,
    /// A violation ends planning.
    pub refuse: bool,
    /// A violation is left as it is, and this tells a person how to remove it. Other repairs go ahead.
    pub advice: Option<Text>,
    /// It is checked, but has no part in repairs.
    pub is_draft: bool,
    /// Where it is written.
    pub span: Span,
}

impl Constraint {
    /// Whether the planner looks for a repair of its violations.
    pub fn is_repaired(&self) -> bool {
        !self.refuse && !self.is_draft && self.advice.is_none()
    }
}

/// When a constraint is evaluated. Patches and evidence are the first constraints of a spec.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Moment {
    /// Before the model is built, once so many of the spec's requirements hold. Its mends are laid over the image.
    Patch(usize),
    /// Before the first round of repairs, and never by a check.
    Evidence,
    /// In every check.
    Check,
}

/// A repair that a constraint spells out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mend {
    /// The writes.
    pub script: Script,
    /// Its least grade, even if no asset shows that.
    pub grade: Grade,
}

/// How much a violation matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Severity {
    /// Legal but stale. It does not fail a check.
    Note,
    /// Legal but unfinished.
    Pending,
    /// Damage.
    Error,
}

/// What a constraint asks of a row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Demand {
    /// A design constraint: this is true.
    Holds(ExprId),
    /// An external constraint: `holds` is true, which is `place == value`, and storing makes it so.
    Equals {
        /// What is checked.
        holds: ExprId,
        /// What is written.
        place: Place,
        /// The value that the model dictates.
        value: ExprId,
    },
    /// An external constraint on a byte string.
    Copies {
        /// What is checked: an [`Expr::BytesEqual`](super::Expr::BytesEqual) of the two.
        holds: ExprId,
        /// What is written.
        place: Stored,
        /// The bytes that it must have.
        value: super::Bytes,
        /// `place` is a spare copy of `value`, which is stored, and so evidence for repairs to it.
        mirror: bool,
    },
    /// No two rows have the same key. Of those that do, all but the least row violate it.
    Unique {
        /// The parts of the key.
        key: Vec<KeyPart>,
        /// A script that changes the key, tried for one value of the variable after another.
        fresh: Option<(VarId, Script)>,
    },
}

/// A part of a key that rows are compared by.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum KeyPart {
    /// A number or a record.
    Int(ExprId),
    /// A byte string.
    Bytes(Stored),
}

impl Demand {
    /// The expression that is true of a good row, unless that depends on other rows.
    pub fn holds(&self) -> Option<ExprId> {
        match self {
            Self::Holds(holds) | Self::Equals { holds, .. } | Self::Copies { holds, .. } => Some(*holds),
            Self::Unique { .. } => None,
        }
    }

    /// Whether the model dictates these bytes.
    pub fn is_external(&self) -> bool {
        matches!(self, Self::Equals { .. } | Self::Copies { .. })
    }
}

/// How to recognise a format. The expressions have no free variable and do not read the model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Format {
    /// The name to show.
    pub name: String,
    /// True of this format.
    pub signature: ExprId,
    /// Weaker evidence, which counts only if no foreign signature matches.
    pub fallback: Option<ExprId>,
}

/// A format that is refused by name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Foreign {
    /// What it is, such as "an NTFS volume".
    pub name: String,
    /// How to turn it into something that can be checked.
    pub advice: Option<String>,
    /// True of that format.
    pub signature: ExprId,
}

/// A file whose presence means that the image is not all there is, such as a database's log.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Beside {
    /// What its name adds to the image's.
    pub suffix: String,
    /// The end of the image's name that this takes the place of. An image with another name has no such file.
    pub replaced: String,
    /// Whether it matters only while a process has a lock on it.
    pub is_lock: bool,
    /// Why the image cannot be checked.
    pub message: String,
    /// True of that file's bytes if it matters. It has no free variable and does not read the model.
    pub condition: Option<ExprId>,
}

/// A file beside the image whose pieces readers lay over it, such as a database's log. Its expressions read that
/// file's bytes, and not the model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Replay {
    /// What its name adds to the image's.
    pub suffix: String,
    /// The option that is on while there is such a file.
    pub option: Option<String>,
    /// The size that it gives the image. Undefined if it has nothing to lay over it.
    pub size: ExprId,
    /// One piece a row. Later ones win.
    pub query: Query,
    /// The piece.
    pub bytes: Stored,
    /// Where it goes in the image.
    pub at: ExprId,
}

/// Something that a clean verdict does not vouch for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unchecked {
    /// What it is.
    pub message: Text,
    /// False of an image that has no such thing. It has no free variable.
    pub when: Option<ExprId>,
}

/// What a person can do about an image that no plan repairs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Advice {
    /// The next step.
    pub message: Text,
    /// Whether it applies to the image. It has no free variable.
    pub when: Option<ExprId>,
}

/// Stretches of the image that have formats of their own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    /// One part a row.
    pub query: Query,
    /// What a person calls it.
    pub name: Text,
    /// What a person chooses it by.
    pub number: ExprId,
    /// Its first byte.
    pub start: ExprId,
    /// Its size in bytes.
    pub size: ExprId,
}

/// A precondition. It has no free variable and does not read the model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Requirement {
    /// Why the image cannot be checked.
    pub message: Text,
    /// What must be true.
    pub holds: ExprId,
}

/// What healthy data usually satisfies. It is never checked, and only ranks candidate repairs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expectation {
    /// The rows. The first `for` clause, if there is one, binds the subject.
    pub query: Query,
    /// What is usually true.
    pub holds: ExprId,
}

/// A candidate repair for any violation with the same subject.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Suggestion {
    /// One candidate a row. The first `for` clause, if there is one, binds the subject.
    pub query: Query,
    /// The repair.
    pub script: Script,
}

/// How to insert a tuple into a relation, or remove one. A relation with recipes is edited in no other way.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recipe {
    /// The relation.
    pub relation: RelationId,
    /// Whether it inserts, not removes.
    pub insert: bool,
    /// The tuple.
    pub params: Vec<VarId>,
    /// When the recipe applies.
    pub when: Option<ExprId>,
    /// The writes.
    pub script: Script,
}

/// Things that a repair may use up.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pool {
    /// What the elements are, for a person: "free clusters".
    pub description: String,
    /// The stock. An element must be in it both in the original image and in the current round.
    pub stock: Option<(Query, ExprId)>,
    /// How to get more. The variable is the element that was taken last, undefined at first.
    pub grow: Option<(VarId, Vec<Statement>)>,
}

/// Something that the user owns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Asset {
    /// One asset a row. The first `for` clause, if there is one, binds the subject.
    pub query: Query,
    /// What a person calls it.
    pub label: Text,
    /// Its size in bytes.
    pub size: ExprId,
    /// What names it. If that changes, it was renamed.
    pub name: Vec<KeyPart>,
    /// Further clauses, which see the variables of `query`, and the bytes held for each of their rows.
    pub content: Vec<(Query, Stored)>,
}
