//! The syntax tree. Nodes live in flat lists, so that no input makes dropping it recurse.
//!
//! Types, clauses and patterns are parsed as expressions; lowering tells them apart.

use std::ops::Index;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use crate::diagnostics::excerpt;
use crate::typed::{Confidence, FileId, Grade, Id, Moment, Severity, SourceFile, Span, Table};

/// All files of a spec.
#[derive(Default)]
pub struct Ast {
    pub files: Table<FileId, SourceFile>,
    /// In source order; an import's declarations stand where it is imported.
    pub declarations: Vec<Declaration>,
    /// The names of the columns of those relations and views that have any.
    pub columns: HashMap<Symbol, Vec<Name>>,
    /// Each `import` of a file that is no module, and the file that it brought in unless an earlier one had.
    pub imports: Vec<(Span, Option<FileId>)>,
    pub nodes: Vec<Node>,
    pub statements: Vec<Statement>,
    pub words: IndexSet<Box<str>, RandomState>,
    /// The words of text that did not parse, which may have declared any of them.
    pub skipped_words: HashSet<Box<str>>,
    /// An import could not be read, and may have declared anything.
    pub incomplete: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(pub u32);

#[derive(Clone, Copy, Debug)]
pub struct StatementId(pub u32);

#[derive(Clone, Copy, Debug)]
pub struct Name {
    /// As it is written, which is how variables and fields are known.
    pub symbol: Symbol,
    /// The declaration that it means. In a module, that may have another name.
    pub global: Symbol,
    pub span: Span,
}

pub struct Node {
    pub syntax: Syntax,
    pub span: Span,
}

pub enum Syntax {
    Number(u64),
    Bool(bool),
    Undefined,
    Wildcard,
    Name(Name),
    String(Box<[u8]>),
    /// A string with holes: [`Syntax::String`] and [`Syntax::Hole`] nodes.
    Template(Vec<NodeId>),
    Hole(NodeId, Option<NumberFormat>),
    Prefix(Prefix, NodeId),
    Infix(Infix, NodeId, NodeId),
    Field(NodeId, Name),
    Index(NodeId, NodeId),
    Call(Call),
    Tuple(Vec<NodeId>),
    /// `(.a, .b = x)`, and a wildcard that stands for the columns that it leaves out.
    Columns(Vec<(Name, NodeId)>, NodeId),
    List(Vec<NodeId>),
    /// `[x in source => value]`.
    Sequence(NodeId, NodeId),
    If(NodeId, NodeId, NodeId),
    /// [`Syntax::Let`] nodes and a result.
    Block(Vec<NodeId>, NodeId),
    /// `let name = value`, as a clause or in a block.
    Let(Name, NodeId),
    /// `name = value`, as an argument.
    Initial(Name, NodeId),
    /// `value if condition`, as an argument.
    Conditional(NodeId, NodeId),
}

/// `callee(arguments)` or `callee(clauses => result)`.
pub struct Call {
    pub callee: NodeId,
    pub arguments: Vec<NodeId>,
    pub result: Option<NodeId>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NumberFormat {
    pub hex: bool,
    pub digits: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    Not,
    Negate,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Infix {
    Or,
    And,
    Compare(Comparison),
    In,
    NotIn,
    Range,
    At,
    Default,
    Arithmetic(crate::typed::BinaryOp),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

pub type Block = Vec<StatementId>;

pub struct Statement {
    pub effect: Effect,
    pub span: Span,
}

pub enum Effect {
    Store(NodeId, NodeId),
    Call(NodeId),
    Let(Name, NodeId),
    /// A name, a pool, and how many.
    Take(Name, Name, Option<NodeId>),
    Give(NodeId),
    Advise(NodeId),
    If(NodeId, Block, Block),
    For(Vec<NodeId>, Block),
    /// Clauses, the name of the rank, and a key.
    Ranked(Vec<NodeId>, Name, NodeId, Block),
}

pub struct Declaration {
    pub item: Item,
    pub span: Span,
}

pub enum Item {
    Import(Import),
    /// A parameter that is a function has parameters of its own.
    Module(Vec<(Name, Option<Vec<Parameter>>)>),
    Const(Name, NodeId),
    /// With what it does.
    Option(Name, NodeId),
    Enum(Name, Vec<(Name, Option<NodeId>)>),
    Struct(Struct),
    Root(Member),
    Function(Function<NodeId>),
    Extern(Function<NodeId>),
    Heap(Name, NodeId),
    Label(Function<NodeId>),
    Action(Function<Block>),
    View(View),
    Stream(Function<Pieces>),
    Set(Set),
    Relation(Name, Vec<NodeId>),
    Walk(Walk),
    Rule {
        clauses: Vec<NodeId>,
        head: NodeId,
        from: Option<NodeId>,
    },
    Constraint(Constraint),
    /// Empty once its constraint has taken its scripts.
    Repair(Repair),
    Stage(NodeId),
    Require {
        message: NodeId,
        condition: NodeId,
    },
    Format {
        name: NodeId,
        signature: NodeId,
        fallback: Option<NodeId>,
    },
    Foreign {
        name: NodeId,
        advice: Option<NodeId>,
        signature: NodeId,
    },
    Beside(Beside),
    Replay(Replay),
    Unchecked {
        message: NodeId,
        when: Option<NodeId>,
    },
    Advice {
        message: NodeId,
        when: Option<NodeId>,
    },
    Part(Part),
    Expect {
        clauses: Vec<NodeId>,
        body: NodeId,
    },
    Suggest {
        clauses: Vec<NodeId>,
        script: Script,
    },
    Recipe {
        edit: NodeId,
        when: Option<NodeId>,
        script: Script,
    },
    Pool(Pool),
    Asset(Asset),
    Extract(Extract),
    Always(Constraint),
    History(History),
}

pub struct Import {
    pub path: NodeId,
    pub arguments: Option<Vec<NodeId>>,
    pub name: Option<Name>,
}

/// The body of a stream.
pub struct Pieces {
    pub node: Name,
    /// The first node and the next. Without them the nodes count from 0.
    pub chain: Option<(NodeId, NodeId)>,
    pub count: NodeId,
    pub piece: NodeId,
}

pub struct Repair {
    pub name: Name,
    pub fresh: Option<(Name, Script)>,
    pub mends: Vec<Mend>,
    pub fallbacks: Vec<Fallback>,
}

pub struct Beside {
    pub suffix: NodeId,
    pub replaced: Option<NodeId>,
    pub message: NodeId,
    pub condition: Option<NodeId>,
    /// What follows `when`.
    pub state: Option<Name>,
}

pub struct Replay {
    pub suffix: NodeId,
    pub option: Option<Name>,
    pub size: NodeId,
    pub clauses: Vec<NodeId>,
    pub bytes: NodeId,
    pub at: NodeId,
}

pub struct Part {
    pub name: NodeId,
    pub clauses: Vec<NodeId>,
    pub number: NodeId,
    pub start: NodeId,
    pub size: NodeId,
}

pub struct Struct {
    pub name: Name,
    pub parameters: Vec<Parameter>,
    /// The struct that this is a variant of, and when a record is one.
    pub base: Option<(Name, NodeId)>,
    pub size: Option<NodeId>,
    pub members: Vec<Member>,
    pub computed: Vec<(Name, NodeId)>,
}

/// A field of a struct, or a root.
#[derive(Clone, Copy)]
pub struct Member {
    pub name: Name,
    pub layout: NodeId,
    pub offset: Option<NodeId>,
    pub null: Option<NodeId>,
    pub target: Option<Name>,
    pub variants: Option<Name>,
    pub is_fixed: bool,
}

pub struct Parameter {
    pub name: Name,
    pub kind: Option<NodeId>,
}

/// In an argument of a module, it stands for what the module passes. That may have any type.
pub const HOLE: &str = "_";

pub struct Function<Body> {
    pub name: Name,
    pub parameters: Vec<Parameter>,
    pub body: Body,
}

pub type View = Function<Vec<Alternative>>;

/// One of the queries whose rows a view gives.
pub struct Alternative {
    pub clauses: Vec<NodeId>,
    pub head: NodeId,
}

pub struct History {
    pub name: Name,
    pub given: Alternative,
    pub taken: Option<Alternative>,
}

pub struct Set {
    pub name: Name,
    /// Written with `=`, so that it is its domain, and no rule fills it.
    pub is_range: bool,
    pub domain: NodeId,
    pub parts: Vec<Name>,
    pub repeats: Option<Name>,
}

pub struct Walk {
    pub name: Name,
    pub key_name: Option<Name>,
    pub key: NodeId,
    pub node: Name,
    pub domain: NodeId,
    pub step: NodeId,
    pub until: NodeId,
}

pub struct Constraint {
    pub severity: Severity,
    pub name: Option<Name>,
    pub message: Option<NodeId>,
    pub clauses: Vec<NodeId>,
    pub demand: Demand,
    /// A patch does not know its requirements yet.
    pub moment: Moment,
    pub mends: Vec<Mend>,
    pub fallbacks: Vec<Fallback>,
    pub is_draft: bool,
}

/// What follows an `else`.
pub enum Fallback {
    Refuse,
    Advise(NodeId),
    Script(Script),
}

impl Constraint {
    /// An error without repairs.
    pub fn new(name: Option<Name>, message: Option<NodeId>, clauses: Vec<NodeId>, demand: Demand) -> Box<Self> {
        let (mends, fallbacks) = (Vec::new(), Vec::new());
        Box::new(Self {
            severity: Severity::Error,
            name,
            message,
            clauses,
            demand,
            moment: Moment::Check,
            mends,
            fallbacks,
            is_draft: false,
        })
    }
}

pub enum Demand {
    Holds(NodeId),
    Disjoint(NodeId),
    External { place: NodeId, value: NodeId, mirror: bool },
    Unique { key: NodeId, fresh: Option<(Name, Script)> },
}

pub struct Mend {
    pub grade: Grade,
    pub script: Script,
}

pub struct Script {
    pub description: NodeId,
    pub grounds: Option<(Confidence, NodeId)>,
    pub body: Block,
}

pub struct Pool {
    pub name: Name,
    pub description: NodeId,
    pub element: Option<NodeId>,
    pub stock: Option<(Vec<NodeId>, NodeId)>,
    pub grow: Option<(Option<Name>, Block)>,
}

pub struct Asset {
    pub label: NodeId,
    pub clauses: Vec<NodeId>,
    pub size: NodeId,
    pub name: Option<NodeId>,
    pub content: Option<(Vec<NodeId>, NodeId)>,
}

pub struct Extract {
    pub name: NodeId,
    pub clauses: Vec<NodeId>,
    pub attributes: NodeId,
    /// Clauses, the bytes, and their place in the file.
    pub content: Vec<(Vec<NodeId>, NodeId, Option<NodeId>)>,
}

impl Item {
    /// The names that it declares.
    pub fn names(&self) -> Vec<Name> {
        vec![match self {
            Self::Const(name, _) | Self::Enum(name, _) | Self::Heap(name, _) | Self::Relation(name, _) => *name,
            Self::Option(name, _) => *name,
            Self::Function(it) | Self::Extern(it) | Self::Label(it) => it.name,
            Self::Struct(Struct { name, .. }) | Self::Root(Member { name, .. }) => *name,
            Self::Action(Function { name, .. }) | Self::View(Function { name, .. }) => *name,
            Self::Stream(Function { name, .. }) | Self::History(History { name, .. }) => *name,
            Self::Walk(Walk { name, .. }) | Self::Pool(Pool { name, .. }) => *name,
            Self::Set(set) => return set.parts.iter().copied().chain(set.repeats).chain([set.name]).collect(),
            Self::Constraint(it) | Self::Always(it) => return Vec::from_iter(it.name),
            Self::Import(import) => return Vec::from_iter(import.name),
            _ => return Vec::new(),
        }]
    }
}

impl Ast {
    /// The start of the main file, for errors that belong to no one place.
    pub fn start(&self) -> Span {
        Span { file: FileId::new(0), start: 0, end: 0 }
    }

    pub fn is_over_time(&self) -> bool {
        self.declarations.iter().any(|it| matches!(it.item, Item::Always(_) | Item::History(_)))
    }

    pub fn word(&self, name: Name) -> &str {
        &self.words[name.symbol.0 as usize]
    }

    /// What a declaration is called outside its module.
    pub fn full_name(&self, name: Name) -> &str {
        &self.words[name.global.0 as usize]
    }

    pub fn intern(&mut self, word: &str) -> Symbol {
        Symbol(self.words.get_index_of(word).unwrap_or_else(|| self.words.insert_full(word.into()).0) as u32)
    }

    /// The source of a node, for a message.
    pub fn quote(&self, node: NodeId) -> String {
        let span = self[node].span;
        excerpt(&self.files[span.file].text[span.start as usize..span.end as usize])
    }

    pub fn as_name(&self, node: NodeId) -> Option<Name> {
        match self[node].syntax {
            Syntax::Name(name) => Some(name),
            _ => None,
        }
    }

    /// The parts of a tuple; anything else is its own only part.
    pub fn parts(&self, node: NodeId) -> Vec<NodeId> {
        match &self[node].syntax {
            Syntax::Tuple(parts) => parts.clone(),
            _ => vec![node],
        }
    }
}

impl Index<NodeId> for Ast {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }
}

impl Index<StatementId> for Ast {
    type Output = Statement;

    fn index(&self, id: StatementId) -> &Statement {
        &self.statements[id.0 as usize]
    }
}
