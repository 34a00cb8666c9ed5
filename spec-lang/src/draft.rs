//! A spec between lowering and analysis, with the facts that only the compiler needs.

use foldhash::HashMap;

use crate::exprs::Exprs;
use crate::typed::*;

#[derive(Default)]
pub struct Draft {
    /// Has no files, expressions, strata, constraints or requirements yet.
    pub spec: Spec,
    pub exprs: Exprs,
    /// The written constraints, in source order, each as its expansions. A patch counts only written requirements.
    pub constraints: Vec<Vec<Constraint>>,
    /// The written requirements, in source order, each with the expressions that it evaluates.
    pub requirements: Vec<(Requirement, Vec<ExprId>)>,
    /// That each root lies inside the image, each after those that it reads.
    pub roots: Vec<(ConstId, Requirement)>,
    /// What each column of each relation is declared to lie in.
    pub domains: Table<RelationId, Vec<Option<Domain>>>,
    pub partitions: Vec<Partition>,
    /// For each `flag`, `bits` or `join` field, the fields that hold its bits.
    pub views: HashMap<FieldId, Vec<FieldId>>,
    /// The parts of an [`OverTime`].
    pub properties: Vec<Property>,
    pub histories: Vec<ExternId>,
    pub turned: Option<RelationId>,
}

/// A set that a column is declared to lie in.
#[derive(Clone)]
pub struct Domain {
    pub extent: Extent,
    /// How the source names it.
    pub name: String,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Range(ExprId, ExprId),
    Set(RelationId),
}

pub struct Partition {
    pub whole: Domain,
    pub parts: Vec<RelationId>,
}

impl Extent {
    pub fn source(self) -> Source {
        match self {
            Self::Range(start, end) => Source::Range(start, end),
            Self::Set(set) => Source::Relation(set),
        }
    }
}

impl Draft {
    pub fn new_var(&mut self, name: &str) -> VarId {
        self.exprs.spend(1 + name.len() / 8);
        self.spec.vars.push(Var { name: name.into() })
    }

    pub fn finish(self, files: Table<FileId, SourceFile>) -> Spec {
        Spec { files, exprs: self.exprs.finish(), ..self.spec }
    }
}

/// Text that is known now.
pub fn words(text: impl AsRef<[u8]>) -> Text {
    Text::Bytes(Bytes::Literal(text.as_ref().into()))
}

pub fn decimal(value: ExprId) -> Text {
    Text::Number { value, hex: false, digits: 0 }
}
