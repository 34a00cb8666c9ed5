//! What a spec declares, as its author wrote it. The typed spec has inlined or dropped most of this.

use foldhash::{HashMap, HashSet};

use crate::Spec;
use crate::diagnostics::Problems;
use crate::syntax::ast::{self, Ast, Infix, Item, Name, NodeId, Syntax};
use crate::syntax::{reload, words_in};
use crate::typed::{FileId, Id, Span};

/// The names in a spec's source.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    /// The whole spec as one file, with each import written out.
    pub text: String,
    /// In source order.
    pub declarations: Vec<Declared>,
    /// The fields of structs, and the roots.
    pub members: Vec<DeclaredMember>,
}

/// A declared name.
#[derive(Clone, Debug)]
pub struct Declared {
    /// The name.
    pub name: String,
    /// Such as "function".
    pub kind: &'static str,
    /// Where the name stands.
    pub span: Span,
    /// Whether a constraint, an asset or the like mentions it, however indirectly.
    pub is_used: bool,
    /// For a set of records, their struct.
    pub holds: Option<String>,
}

/// A field or a root.
#[derive(Clone, Debug)]
pub struct DeclaredMember {
    /// As in [`Field::name`](crate::typed::Field::name).
    pub name: String,
    /// Where the name stands.
    pub span: Span,
    /// Whether it is a struct, or an array of them.
    pub holds_records: bool,
    /// For a `flag`, `bits` or `join`, the fields that it is a view of.
    pub bases: Vec<String>,
}

impl Outline {
    /// Reads the sources that a compiled spec carries.
    pub fn of(spec: &Spec) -> Self {
        let ast = reload(spec, None, &mut Problems::default());
        let mut outline = Self { text: written_out(&ast, FileId::new(0)), ..Self::default() };
        let names = || ast.declarations.iter().filter_map(|it| Some((&it.item, declared(&it.item)?)));
        let structs = HashSet::from_iter(names().filter(|(_, it)| it.1 == "struct").map(|(_, it)| ast.word(it.0)));
        let used = used_words(&ast);
        for (item, (name, kind)) in names() {
            let domain = if let Item::Set(set) = item { ast.as_name(set.domain).map(|it| ast.word(it)) } else { None };
            let (word, holds) = (ast.word(name), domain.filter(|it| structs.contains(it)).map(Into::into));
            outline.declarations.push(Declared {
                name: word.into(),
                kind,
                span: name.span,
                is_used: used.contains(unprefixed(word)),
                holds,
            });
        }
        for declaration in &ast.declarations {
            match &declaration.item {
                Item::Root(root) => outline.members.push(member(&ast, "", root, &structs)),
                Item::Struct(record) => {
                    let prefix = format!("{}.", ast.full_name(record.name));
                    outline.members.extend(record.members.iter().map(|it| member(&ast, &prefix, it, &structs)));
                }
                _ => {}
            }
        }
        outline
    }
}

fn written_out(ast: &Ast, file: FileId) -> String {
    let (source, mut text, mut done) = (&ast.files[file].text, String::new(), 0);
    for &(span, imported) in ast.imports.iter().filter(|(span, _)| span.file == file) {
        text += &source[done..span.start as usize];
        text.extend(imported.map(|imported| written_out(ast, imported) + "\n"));
        done = span.end as usize;
    }
    text + &source[done..]
}

fn member(ast: &Ast, prefix: &str, member: &ast::Member, structs: &HashSet<&str>) -> DeclaredMember {
    let words = words_in(ast, ast[member.layout].span);
    let (first, rest) = words.split_first().unwrap_or((&"", &[]));
    let is_view = ["flag", "bits", "join"].contains(first);
    DeclaredMember {
        name: format!("{prefix}{}", if prefix.is_empty() { ast.full_name(member.name) } else { ast.word(member.name) }),
        span: member.name.span,
        holds_records: structs.contains(first),
        bases: rest.iter().filter(|_| is_view).map(|word| format!("{prefix}{word}")).collect(),
    }
}

/// The name that a declaration is for, unless it takes effect without being mentioned.
fn declared(item: &Item) -> Option<(Name, &'static str)> {
    Some(match item {
        Item::Const(name, _) => (*name, "constant"),
        Item::Option(name, _) => (*name, "option"),
        Item::Enum(name, _) => (*name, "enum"),
        Item::Struct(record) => (record.name, "struct"),
        Item::Root(root) => (root.name, "root"),
        Item::Function(function) | Item::Extern(function) => (function.name, "function"),
        Item::Label(label) => (label.name, "label"),
        Item::Action(action) => (action.name, "action"),
        Item::View(view) => (view.name, "view"),
        Item::Stream(stream) => (stream.name, "stream"),
        Item::Set(set) if set.parts.is_empty() && set.repeats.is_none() => (set.name, "set"),
        Item::Relation(name, _) => (*name, "relation"),
        Item::Walk(walk) => (walk.name, "walk"),
        Item::Pool(pool) => (pool.name, "pool"),
        Item::History(history) => (history.name, "history"),
        _ => return None,
    })
}

/// Any mention counts, even of a variable or a field with that name, so that nothing is wrongly called unused.
fn used_words(ast: &Ast) -> HashSet<&str> {
    let repeated = ast.declarations.iter().filter_map(|declaration| match &declaration.item {
        Item::Set(set) if set.repeats.is_some() || !set.parts.is_empty() => Some(set.name),
        _ => None,
    });
    let mut pending = Vec::from_iter(repeated.map(|name| ast.word(name)));
    let (mut mentions, mut used) = (HashMap::<_, Vec<_>>::default(), HashSet::default());
    for declaration in &ast.declarations {
        let owner = match declaration.item {
            Item::Rule { head, .. } => filled(ast, head),
            ref item => declared(item).map(|(name, _)| name),
        };
        let list = owner.map_or(&mut pending, |name| mentions.entry(unprefixed(ast.word(name))).or_default());
        list.extend(words_in(ast, declaration.span));
    }
    while let Some(word) = pending.pop().map(unprefixed) {
        used.insert(word);
        pending.extend(mentions.remove(word).into_iter().flatten());
    }
    used
}

/// A module's names are used with a prefix outside it, and without one inside.
fn unprefixed(word: &str) -> &str {
    word.rsplit_once("::").map_or(word, |(_, own)| own)
}

/// The set, relation or walk that a rule's head adds to.
fn filled(ast: &Ast, head: NodeId) -> Option<Name> {
    match &ast[head].syntax {
        Syntax::Infix(Infix::In, _, set) => ast.as_name(*set),
        Syntax::Call(call) => ast.as_name(call.callee),
        _ => None,
    }
}
