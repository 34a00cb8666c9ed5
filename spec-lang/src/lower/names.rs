//! Names: the declared ones, which are worked out on first use, and the variables in scope.

use std::rc::Rc;

use super::Lowerer;
use super::model::ColumnType;
use super::value::{Kind, Value};
use crate::diagnostics::{Failure, Fallible, cycle};
use crate::limits::{MAX_NAMES, MAX_PARTS};
use crate::syntax::ast::{self, Block, Declaration, Function, Item, Member, Name, NodeId, Symbol};
use crate::typed::{Const, Expr, ExprId, ExternId, FieldId, LabelId, PoolId, RelationId, Span, VarId, WalkEnd, WalkId};

const WALK_ENDS: [(&str, WalkEnd); 4] =
    [("stop", WalkEnd::Stop), ("bad", WalkEnd::Bad), ("cycle", WalkEnd::Cycle), ("joined", WalkEnd::Joined)];

pub struct Global<'a> {
    name: Name,
    definition: Definition<'a>,
    meaning: Option<Meaning>,
    used: bool,
    failed: bool,
}

/// What a name is declared as.
#[derive(Clone, Copy)]
pub enum Definition<'a> {
    Const(NodeId),
    Option(NodeId),
    Enum(&'a [(Name, Option<NodeId>)]),
    Root(&'a Member, FieldId),
    /// Its fields have consecutive ids, from this index on.
    Struct(&'a ast::Struct, usize),
    Function(&'a Function<NodeId>),
    /// The type of its result stands in place of a body.
    Extern(&'a Function<NodeId>, ExternId),
    Label(&'a Function<NodeId>, LabelId),
    Action(&'a Function<Block>),
    View(&'a ast::View),
    Stream(&'a Function<ast::Pieces>),
    Range(NodeId),
    Relation(&'a [NodeId], RelationId),
    /// A part of the named set, or its repeats.
    Part(Name, RelationId),
    Walk(&'a ast::Walk, WalkId),
    Pool(&'a ast::Pool, PoolId),
    /// Its function exists only in the lowering for properties over time.
    History(Option<ExternId>),
}

/// What a use of a name needs to know.
#[derive(Clone)]
pub enum Meaning {
    Value(Value),
    Enum(Rc<[(Name, i64)]>),
    Range(ExprId, ExprId),
    Relation(RelationId, Rc<[ColumnType]>),
    /// With the kind of its keys, and the set of its nodes.
    Walk(WalkId, Kind, RelationId),
    /// With the kinds of its parameters.
    Label(Rc<[Kind]>),
    /// With the kind of its elements.
    Pool(PoolId, Kind),
}

#[derive(Clone, Copy)]
pub enum Local {
    Value(Value),
    /// An earlier field of the struct that is being laid out.
    Member(usize),
    /// A member of this record, which is read only if it is asked for.
    Of(Value),
}

impl Definition<'_> {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Const(_) => "a constant",
            Self::Option(_) => "an option",
            Self::Enum(_) => "an enum",
            Self::Root(..) => "a root",
            Self::Struct(..) => "a struct",
            Self::Function(_) | Self::Extern(..) => "a function",
            Self::Label(..) => "a label",
            Self::Action(_) => "an action",
            Self::View(_) => "a view",
            Self::Stream(_) => "a stream",
            Self::Range(_) => "a range",
            Self::Relation([_], _) | Self::Part(..) => "a set",
            Self::Relation(..) => "a relation",
            Self::Walk(..) => "a walk",
            Self::Pool(..) => "a pool",
            Self::History(_) => "a history",
        }
    }

    pub fn is_collection(self) -> bool {
        matches!(self, Self::Range(_) | Self::Relation(..) | Self::Part(..) | Self::Walk(..))
    }

    pub fn is_callable(self) -> bool {
        matches!(self, Self::Function(_) | Self::Extern(..) | Self::Label(..) | Self::Walk(..) | Self::History(_))
            || matches!(self, Self::Stream(_))
    }

    fn is_value(self) -> bool {
        matches!(self, Self::Const(_) | Self::Option(_) | Self::Root(..) | Self::Enum(_))
    }
}

impl<'a> Lowerer<'a> {
    /// Enters the names of a declaration, and reserves its ids in source order.
    pub(super) fn declare(&mut self, declaration: &'a Declaration) -> Fallible<()> {
        let (name, definition) = match &declaration.item {
            Item::Const(name, value) => (*name, Definition::Const(*value)),
            Item::Option(name, purpose) => (*name, Definition::Option(*purpose)),
            Item::Enum(name, variants) => (*name, Definition::Enum(variants)),
            Item::Root(root) => {
                (root.name, Definition::Root(root, self.new_field(self.ast.full_name(root.name).into(), root)))
            }
            Item::Struct(record) => (record.name, Definition::Struct(record, self.reserve_fields(record))),
            Item::Function(function) => (function.name, Definition::Function(function)),
            Item::Extern(function) => (function.name, Definition::Extern(function, self.reserve_extern(function))),
            Item::Heap(name, record) => {
                let reserved = self.reserve_heap(*name, *record);
                self.problems.check(reserved);
                (*name, Definition::Relation(std::slice::from_ref(record), self.reserve_relation(*name)))
            }
            Item::History(history) => (history.name, Definition::History(self.reserve_history(history))),
            Item::Label(label) => (label.name, Definition::Label(label, self.reserve_label())),
            Item::Action(action) => (action.name, Definition::Action(action)),
            Item::View(view) => (view.name, Definition::View(view)),
            Item::Stream(stream) => (stream.name, Definition::Stream(stream)),
            Item::Relation(name, columns) => (*name, Definition::Relation(columns, self.reserve_relation(*name))),
            Item::Walk(walk) => (walk.name, Definition::Walk(walk, self.reserve_walk(walk))),
            Item::Pool(pool) => (pool.name, Definition::Pool(pool, self.reserve_pool(pool.name)?)),
            Item::Set(set) if set.parts.len() > MAX_PARTS => {
                let message = format!("a partition has at most {MAX_PARTS} parts");
                return Err(Failure::new(set.parts[MAX_PARTS].span, message).fatal());
            }
            Item::Set(set) => {
                let whole = match set.is_range {
                    true => Definition::Range(set.domain),
                    false => Definition::Relation(std::slice::from_ref(&set.domain), self.reserve_relation(set.name)),
                };
                self.enter(set.name, whole);
                for &part in &set.parts {
                    let relation = self.reserve_relation(part);
                    self.enter(part, Definition::Part(set.name, relation));
                }
                if let Some(name) = set.repeats {
                    let relation = self.reserve_relation(name);
                    if let Definition::Relation(_, repeated) = whole {
                        self.draft.spec.relations[relation].repeats = Some(repeated);
                    }
                    self.enter(name, Definition::Part(set.name, relation));
                }
                return Ok(());
            }
            _ => return Ok(()),
        };
        self.enter(name, definition);
        Ok(())
    }

    fn enter(&mut self, name: Name, definition: Definition<'a>) {
        match &mut self.globals[name.global.0 as usize] {
            Some(first) => {
                // A use might mean either, so none is checked.
                first.failed = true;
                let (span, what) = (first.name.span, first.definition.describe());
                let file = &self.ast.files[span.file];
                let failure = Failure::new(name.span, format!("`{}` is declared twice", self.ast.full_name(name)));
                self.problems.report(failure.help(format!("it is also {what}, at {}:{}", file.name, file.line(span))));
            }
            vacant => *vacant = Some(Global { name, definition, meaning: None, used: false, failed: false }),
        }
    }

    /// The declaration of a name, if it has one.
    pub(super) fn definition(&self, name: Name) -> Fallible<Option<Definition<'a>>> {
        match &self.globals[name.global.0 as usize] {
            Some(global) if global.failed => Err(Failure::REPORTED),
            global => Ok(global.as_ref().map(|global| global.definition)),
        }
    }

    /// The declaration of a name, even one that has failed.
    pub(super) fn declared_as(&self, symbol: Symbol) -> Option<Definition<'a>> {
        self.globals[symbol.0 as usize].as_ref().map(|global| global.definition)
    }

    /// The declaration of a name, unless a variable hides it.
    pub(super) fn visible_definition(&self, name: Name) -> Fallible<Option<Definition<'a>>> {
        if self.local(name).is_some() { Ok(None) } else { self.definition(name) }
    }

    fn global(&mut self, name: Name) -> &mut Global<'a> {
        self.globals[name.global.0 as usize].as_mut().expect("callers have seen its definition")
    }

    pub(super) fn declared_at(&mut self, name: Name) -> Span {
        self.global(name).name.span
    }

    pub(super) fn is_used(&self, name: Name) -> bool {
        self.globals[name.global.0 as usize].as_ref().is_some_and(|global| global.used || global.failed)
    }

    /// Works out a declared name, once.
    pub(super) fn meaning(&mut self, name: Name) -> Fallible<Meaning> {
        let Some(definition) = self.definition(name)? else { return Err(Failure::REPORTED) };
        if let Some(meaning) = &self.global(name).meaning {
            return Ok(meaning.clone());
        }
        let meaning = self.inside(name, |this| match definition {
            Definition::Const(value) => this.define_constant(name, value).map(Meaning::Value),
            Definition::Option(purpose) => this.define_option(name, purpose).map(Meaning::Value),
            Definition::Enum(variants) => this.define_enum(variants),
            Definition::Root(root, field) => this.define_root(root, field).map(Meaning::Value),
            Definition::Label(label, _) => this.label_signature(label),
            Definition::Range(range) => this.range(range).map(|(start, end)| Meaning::Range(start, end)),
            Definition::Relation(columns, relation) => this.define_relation(name, columns, relation),
            Definition::Part(whole, relation) => this.define_part(whole, relation),
            Definition::Walk(walk, id) => this.walk_signature(walk, id),
            Definition::Pool(pool, id) => this.define_pool(pool, id),
            Definition::Struct(..)
            | Definition::Function(_)
            | Definition::Extern(..)
            | Definition::Action(_)
            | Definition::History(_)
            | Definition::Stream(_)
            | Definition::View(_) => {
                unreachable!("these mean something only with their arguments")
            }
        })?;
        self.global(name).meaning = Some(meaning.clone());
        Ok(meaning)
    }

    /// Lowers a part of the definition of `name`, which sees none of the variables around its use.
    /// An error there is reported now, and silences every later use.
    pub(super) fn inside<T>(&mut self, name: Name, lower: impl FnOnce(&mut Self) -> Fallible<T>) -> Fallible<T> {
        self.inside_part(name, name, lower)
    }

    /// Like [`Self::inside`], for a part of `owner` that may use the other parts, but not itself.
    pub(super) fn inside_part<T>(
        &mut self,
        owner: Name,
        part: Name,
        lower: impl FnOnce(&mut Self) -> Fallible<T>,
    ) -> Fallible<T> {
        if let Some(first) = self.active.iter().position(|active| active.global == part.global) {
            return Err(self.circular(part, first));
        }
        self.active.push(part);
        self.global(owner).used = true;
        let result = self.signature_of(owner, |this| this.framed(lower));
        self.active.pop();
        result
    }

    /// Like [`Self::inside`], for the parts of a definition that a use of it needs before it enters.
    pub(super) fn signature_of<T>(&mut self, name: Name, lower: impl FnOnce(&mut Self) -> Fallible<T>) -> Fallible<T> {
        let result = self.nested(name.span, lower);
        self.global(name).failed |= result.is_err();
        self.problems.check(result).ok_or(Failure::REPORTED)
    }

    fn circular(&mut self, name: Name, first: usize) -> Failure {
        let problem = match self.declared_as(name.global) {
            Some(Definition::Function(_) | Definition::Action(_)) => "may not call itself",
            Some(Definition::View(_) | Definition::Stream(_)) => "may not use itself",
            Some(Definition::Pool(..)) => "needs itself in order to grow",
            _ => "is defined in terms of itself",
        };
        let names = self.active[first..].iter().chain([&name]).map(|&name| self.ast.word(name)).collect();
        Failure::new(name.span, format!("`{}` {problem}", self.ast.word(name))).help(cycle(names))
    }

    /// Runs `lower` with no variable in scope.
    pub(super) fn framed<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.frame, self.locals.len());
        let expected = self.expected.take();
        let result = self.scoped(lower);
        (self.frame, self.expected) = (outer, expected);
        result
    }

    /// Runs `lower`, and then forgets the variables that it bound.
    pub(super) fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.locals.len();
        let result = lower(self);
        self.locals.truncate(outer);
        result
    }

    pub(super) fn bind(&mut self, name: Name, value: Value) -> Fallible<()> {
        self.bind_local(name, Local::Value(value))
    }

    pub(super) fn bind_local(&mut self, name: Name, local: Local) -> Fallible<()> {
        if self.locals.len() - self.frame == MAX_NAMES {
            return Err(Failure::new(name.span, format!("more than {MAX_NAMES} names are in scope here")).fatal());
        }
        self.exprs().spend(4);
        self.locals.push((name.symbol, local));
        Ok(())
    }

    /// Binds a name to a new variable.
    pub(super) fn bind_var(&mut self, name: Name, kind: Kind) -> Fallible<VarId> {
        let var = self.draft.new_var(self.ast.word(name));
        self.bind_to(name, kind, var).map(|()| var)
    }

    pub(super) fn bind_to(&mut self, name: Name, kind: Kind, var: VarId) -> Fallible<()> {
        let value = Value::Scalar(kind, self.exprs().var(var));
        self.bind(name, value)
    }

    pub(super) fn in_scope(&self) -> &[(Symbol, Local)] {
        &self.locals[self.frame..]
    }

    pub(super) fn local(&self, name: Name) -> Option<Local> {
        self.in_scope().iter().rfind(|(symbol, _)| *symbol == name.symbol).map(|&(_, local)| local)
    }

    /// Whether `name in source` binds the name. Functions and the like can be hidden by a variable.
    pub(super) fn is_new(&self, name: Name) -> bool {
        self.local(name).is_none()
            && !self.declared_as(name.global).is_some_and(|it| it.is_value() || it.is_collection())
    }

    pub(super) fn named_value(&mut self, name: Name) -> Fallible<Value> {
        match self.local(name) {
            Some(Local::Value(value)) => return Ok(value),
            Some(Local::Member(index)) => return self.earlier_member(index),
            Some(Local::Of(record)) => return self.member(record, name),
            None => {}
        }
        let (word, definition) = (self.ast.word(name), self.definition(name)?);
        if let Some(Definition::Const(_) | Definition::Option(_) | Definition::Root(..)) = definition
            && let Meaning::Value(value) = self.meaning(name)?
        {
            Ok(value)
        } else if let Some(value) = self.expected_variant(name)? {
            Ok(value)
        } else if let Some(&(_, end)) = WALK_ENDS.iter().find(|(end, _)| *end == word) {
            Ok(Value::int(self.exprs().int(end as i64)))
        } else {
            let variables = self.in_scope().iter().rev().map(|(symbol, _)| &*self.ast.words[symbol.0 as usize]);
            let others = variables.chain(WALK_ENDS.map(|(word, _)| word)).chain(["true", "false", "undefined"]);
            Err(self.not_found(name, "a value", |it| it.is_value() || it.is_collection(), others))
        }
    }

    /// The error for a name that is not `wanted`. The declarations that `fit`, and `others`, are suggested.
    pub(super) fn not_found<'n>(
        &'n self,
        name: Name,
        wanted: &str,
        fits: impl Fn(Definition<'a>) -> bool,
        others: impl IntoIterator<Item = &'n str>,
    ) -> Failure {
        let word = self.ast.word(name);
        match self.definition(name) {
            Err(reported) => reported,
            Ok(Some(found)) => Failure::new(name.span, format!("`{word}` is {}, not {wanted}", found.describe())),
            Ok(None) if self.may_be_lost(name) => Failure::REPORTED,
            Ok(None) => {
                let declared = self.globals.iter().flatten().filter(|global| fits(global.definition));
                let candidates = others.into_iter().chain(declared.map(|global| self.ast.full_name(global.name)));
                Failure::new(name.span, format!("cannot find {wanted} called `{word}`")).suggest(word, candidates)
            }
        }
    }

    /// Whether an undeclared name may be declared in text that could not be read or parsed.
    pub(super) fn may_be_lost(&self, name: Name) -> bool {
        self.ast.incomplete || self.ast.skipped_words.contains(self.ast.word(name))
    }

    /// Refuses the second of two equal names.
    pub(super) fn distinct(&self, mut names: impl ExactSizeIterator<Item = Name>, what: &str) -> Fallible<()> {
        let mut seen = foldhash::HashSet::default();
        match (names.len() > 1).then(|| names.find(|name| !seen.insert(name.symbol))).flatten() {
            Some(name) => Err(Failure::new(name.span, format!("two {what} are called `{}`", self.ast.word(name)))),
            None => Ok(()),
        }
    }

    fn define_constant(&mut self, name: Name, node: NodeId) -> Fallible<Value> {
        let value = self.value(node)?;
        if let Value::Text(_) = value {
            return Err(self.failure(node, "a constant may not be text").help("a `label` gives text"));
        } else if let Value::Stream(_) | Value::Sequence(_) | Value::Unpacked(_) = value {
            return Err(self
                .failure(node, format!("a constant may not be {}", self.describe(value)))
                .help("a `fn` can give one"));
        }
        self.map_value(value, self.ast.full_name(name), &mut |this, expr, name| {
            this.without_model(expr, node, "a constant")?;
            let is_plain = matches!(this.draft.exprs[expr], Expr::Int(_) | Expr::Undefined | Expr::Const(_));
            Ok(if is_plain { expr } else { this.new_constant(name, expr) })
        })
    }

    pub(super) fn new_constant(&mut self, name: &str, value: ExprId) -> ExprId {
        let constant = self.draft.spec.consts.push(Const { name: name.into(), value });
        self.exprs().add(Expr::Const(constant))
    }

    /// An equal expression that reads only constants: a read of the image becomes a constant of its own.
    pub(super) fn constant(&mut self, expr: ExprId, node: NodeId, what: &str) -> Fallible<ExprId> {
        self.without_model(expr, node, what)?;
        let reads = self.draft.exprs.reads(expr);
        if !reads.image && !reads.variables {
            return Ok(expr);
        } else if !self.exprs().free_variables(expr).is_empty() {
            return self.fail(node, format!("{what} may read only constants"));
        }
        let known = self.draft.spec.consts.iter().find(|(_, constant)| constant.value == expr).map(|(id, _)| id);
        self.draft.exprs.spend(self.draft.spec.consts.len() / 8);
        Ok(match known {
            Some(constant) => self.exprs().add(Expr::Const(constant)),
            None => self.new_constant(&self.ast.quote(node), expr),
        })
    }
}
