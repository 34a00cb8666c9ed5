//! Syntax tree to typed declarations: resolves names, checks types and inlines, in one pass.
//!
//! Declarations come in any order, so a name is worked out when it is first used. A declaration is
//! given up at its first error, and those that use it are given up in silence.

mod aggregate;
mod binders;
mod call;
mod checksum;
mod collection;
mod constraint;
mod coverage;
mod editing;
mod enums;
mod expression;
mod extract;
mod function;
mod heap;
mod host;
mod layout;
mod member;
mod mend;
mod model;
mod names;
mod operator;
mod overlay;
mod past;
mod pointer;
mod query;
mod ranking;
mod record;
mod repair;
mod scan;
mod sequence;
mod statement;
mod stream;
mod text;
mod time;
mod tuple;
mod unpacked;
mod value;
mod view;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use crate::diagnostics::{Failure, Fallible, Problems};
use crate::draft::Draft;
use crate::exprs::Exprs;
use crate::limits::MAX_NESTING;
use crate::syntax::ast::{Ast, Declaration, Item, Member, Name, NodeId, Symbol};
use crate::syntax::plain_string;
use crate::typed::{ExprId, FieldId, Span, Text, VarId};
use heap::HeapNames;
use layout::{Layout, LayoutId};
use names::{Definition, Global, Local};
use record::Records;
use sequence::Sequence;
use statement::{Actions, ScriptContext};
use stream::Stream;
use time::Time;
use unpacked::Packing;
use value::Value;

/// Only `over_time` takes in the properties over time.
pub fn lower(ast: &Ast, over_time: bool, problems: &mut Problems) -> Draft {
    let mut lowerer = Lowerer {
        ast,
        problems,
        draft: Draft::default(),
        globals: ast.words.iter().map(|_| None).collect(),
        locals: Vec::new(),
        frame: 0,
        active: Vec::new(),
        nesting: 0,
        calls: HashMap::default(),
        literals: IndexSet::default(),
        texts: Vec::new(),
        tuples: IndexSet::default(),
        streams: IndexSet::default(),
        sequences: Vec::new(),
        packings: IndexSet::default(),
        enums: HashMap::default(),
        members: HashMap::default(),
        expected: None,
        layouts: IndexSet::default(),
        records: Records::default(),
        loose_fields: HashMap::default(),
        defined_vars: HashSet::default(),
        elements: HashMap::default(),
        pointees: HashMap::default(),
        heaps: Vec::new(),
        root_layouts: Vec::new(),
        shared_vars: HashMap::default(),
        constraint_names: HashSet::default(),
        stages: 0,
        requirements: 0,
        script: ScriptContext::default(),
        actions: Actions::default(),
        time: Time::default(),
    };
    lowerer.time.is_on = over_time;
    lowerer.exprs().reserve(ast.nodes.len());
    lowerer.for_each_declaration(Lowerer::declare);
    lowerer.for_each_declaration(Lowerer::define);
    lowerer.for_each_declaration(Lowerer::precondition);
    if over_time {
        lowerer.lower_time();
    }

    // Code that nothing uses is checked too, but leaves nothing behind.
    let (exprs, vars, consts) = (lowerer.exprs().len(), lowerer.draft.spec.vars.len(), lowerer.draft.spec.consts.len());
    let twins = [lowerer.draft.spec.relations.len(), lowerer.draft.spec.walks.len(), lowerer.draft.spec.rules.len()];
    if over_time == ast.is_over_time() {
        lowerer.for_each_declaration(Lowerer::check_unused);
    }
    if lowerer.problems.is_empty() {
        let exported = lowerer.export_layouts(exprs);
        lowerer.problems.check(exported);
    }
    let mut draft = lowerer.draft;
    if problems.is_empty() {
        draft.exprs.truncate(exprs);
        draft.spec.vars.truncate(vars);
        draft.spec.consts.truncate(consts);
        draft.spec.relations.truncate(twins[0]);
        draft.spec.walks.truncate(twins[1]);
        draft.spec.rules.truncate(twins[2]);
    }
    draft
}

struct Lowerer<'a> {
    ast: &'a Ast,
    problems: &'a mut Problems,
    draft: Draft,
    /// Indexed by symbol.
    globals: Vec<Option<Global<'a>>>,
    /// The variables of every definition under way. Only those from `frame` on are in scope.
    locals: Vec<(Symbol, Local)>,
    frame: usize,
    /// The definitions under way, outermost first.
    active: Vec<Name>,
    nesting: usize,
    calls: HashMap<(Symbol, Vec<Value>), Value>,
    literals: IndexSet<Box<[u8]>, RandomState>,
    texts: Vec<Text>,
    tuples: IndexSet<Vec<Value>, RandomState>,
    streams: IndexSet<Stream, RandomState>,
    packings: IndexSet<Vec<Packing>, RandomState>,
    sequences: Vec<Sequence>,
    /// The enum of each field that holds one.
    enums: HashMap<FieldId, Name>,
    /// How each field is declared.
    members: HashMap<FieldId, Member>,
    /// The enum whose variants need no prefix here.
    expected: Option<Name>,
    layouts: IndexSet<Layout, RandomState>,
    records: Records,
    /// The fields of values like `u32le @ address`, by the name of the definition that gives them, or else by type.
    loose_fields: HashMap<&'a str, FieldId>,
    /// Variables that always have a value.
    defined_vars: HashSet<VarId>,
    /// What each variable of `for x in array` reads, so that it can be assigned to.
    elements: HashMap<VarId, ExprId>,
    /// The struct that each pointer points to.
    pointees: HashMap<ExprId, Symbol>,
    heaps: Vec<HeapNames>,
    /// The field, the type and the address of each root.
    root_layouts: Vec<(FieldId, LayoutId, ExprId)>,
    /// The variables of rules and constraints, by their place in the query, their name and their origin.
    shared_vars: HashMap<(usize, String, binders::Origin), VarId>,
    constraint_names: HashSet<String>,
    /// How many `stage` and `require` declarations come before the one being defined.
    stages: usize,
    requirements: usize,
    script: ScriptContext,
    actions: Actions,
    time: Time,
}

impl<'a> Lowerer<'a> {
    fn for_each_declaration(&mut self, pass: fn(&mut Self, &'a Declaration) -> Fallible<()>) {
        for declaration in &self.ast.declarations {
            if self.problems.is_stopped() {
                return;
            }
            let start = Span { end: declaration.span.start + 1, ..declaration.span };
            let result = self.nested(start, |this| this.scoped(|this| pass(this, declaration)));
            self.problems.check(result);
        }
    }

    fn define(&mut self, declaration: &'a Declaration) -> Fallible<()> {
        let span = declaration.span;
        match &declaration.item {
            Item::Const(name, _) | Item::Enum(name, _) | Item::Relation(name, _) => self.meaning(*name).map(drop),
            Item::Option(name, _) => self.meaning(*name).map(drop),
            Item::Pool(pool) => self.meaning(pool.name).map(drop),
            Item::Root(root) => self.meaning(root.name).and_then(|_| self.root_attributes(root)),
            Item::Struct(record) => self.struct_attributes(record),
            Item::Label(label) => self.label_body(label),
            Item::Extern(function) => match self.definition(function.name)? {
                Some(Definition::Extern(_, id)) => self.extern_signature(function, id).map(drop),
                _ => Ok(()),
            },
            Item::Heap(name, record) => self.define_heap(*name, *record, span),
            Item::Set(set) => self.set(set),
            Item::Walk(walk) => self.walk_steps(walk),
            Item::Rule { clauses, head, from } => self.rule(clauses, *head, *from, span),
            Item::Constraint(constraint) => self.constraint(constraint, span),
            Item::Expect { clauses, body } => self.expectation(clauses, *body),
            Item::Suggest { clauses, script } => self.suggestion(clauses, script),
            Item::Recipe { edit, when, script } => self.recipe(*edit, *when, script),
            Item::Asset(asset) => self.asset(asset),
            Item::Extract(extract) => self.extract(extract),
            Item::Stage(name) => plain_string(self.ast, *name).map(|_| self.stages += 1),
            Item::Require { .. } => {
                self.requirements += 1;
                Ok(())
            }
            Item::Always(_) | Item::History(_) | Item::Module(_) | Item::Stream(_) | Item::Repair(_) => Ok(()),
            Item::Import(_) | Item::Function(_) | Item::Action(_) | Item::View(_) => Ok(()),
            Item::Format { .. } | Item::Foreign { .. } | Item::Beside(_) | Item::Replay(_) => Ok(()),
            Item::Unchecked { message, when } => self.unchecked(*message, *when),
            Item::Advice { message, when } => self.advice(*message, *when),
            Item::Part(part) => self.part(part),
        }
    }

    /// These come after the labels, because what a message reads depends on their bodies.
    fn precondition(&mut self, declaration: &'a Declaration) -> Fallible<()> {
        match declaration.item {
            Item::Require { message, condition } => self.requirement(message, condition),
            Item::Format { name, signature, fallback } => self.format(name, signature, fallback),
            Item::Foreign { name, advice, signature } => self.foreign(name, advice, signature),
            Item::Beside(ref beside) => self.beside(beside),
            Item::Replay(ref replay) => self.replay(replay),
            _ => Ok(()),
        }
    }

    fn check_unused(&mut self, declaration: &'a Declaration) -> Fallible<()> {
        match &declaration.item {
            Item::Struct(record) => self.check_struct(record),
            Item::Function(function) if !self.is_used(function.name) => self.check_function(function),
            Item::Action(action) if !self.is_used(action.name) => self.check_action(action),
            Item::Stream(stream) if !self.is_used(stream.name) => self.check_stream(stream),
            Item::View(view) if !self.is_used(view.name) => self.check_view(view),
            _ => Ok(()),
        }
    }

    /// Every recursion of the lowerer passes through here, which bounds its stack and its time.
    fn nested<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> Fallible<T>) -> Fallible<T> {
        const STEP: usize = 8;
        if self.nesting == MAX_NESTING {
            return Err(too_deep(span));
        }
        self.exprs().spend(STEP);
        self.nesting += 1;
        let result = lower(self);
        self.nesting -= 1;
        self.draft.exprs.within_limits(span).and(result)
    }

    fn exprs(&mut self) -> &mut Exprs {
        &mut self.draft.exprs
    }

    fn fail<T>(&self, node: NodeId, message: impl Into<String>) -> Fallible<T> {
        Err(self.failure(node, message))
    }

    fn failure(&self, node: NodeId, message: impl Into<String>) -> Failure {
        Failure::new(self.ast[node].span, message)
    }

    fn without_model(&self, expr: ExprId, node: NodeId, what: &str) -> Fallible<ExprId> {
        match self.draft.exprs.reads(expr).model {
            true => self.fail(node, format!("{what} may not read sets, relations or walks")),
            false => Ok(expr),
        }
    }
}

fn too_deep(span: Span) -> Failure {
    let message = format!("this is nested more than {MAX_NESTING} deep, counting the definitions that lead here");
    Failure::new(span, message).fatal()
}
