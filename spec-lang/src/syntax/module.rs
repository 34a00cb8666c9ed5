//! Modules. Each import of one parses its file again, with other meanings for its names.

use foldhash::HashMap;

use super::ast::{Ast, Declaration, Function, HOLE, Import, Infix, Item, Name, NodeId, Parameter, Set, Syntax};
use super::parser;
use crate::diagnostics::{Failure, Fallible, Problems, counted};
use crate::limits::MAX_SOURCE_BYTES;
use crate::typed::{FileId, Id};

/// The names in one file that mean a declaration with another name.
#[derive(Default)]
pub struct Scope {
    pub is_module: bool,
    renamed: HashMap<Box<str>, String>,
    /// What comes before all other names. A module of the library has this, so that no name of the spec that imports
    /// it can take the place of a variable or of a built-in function.
    prefix: Option<String>,
}

impl Scope {
    /// Parameters stand for the arguments, and what `text` declares gets the import's name before its own.
    pub fn of(ast: &mut Ast, import: &Import, text: &str, is_closed: bool) -> Fallible<Self> {
        let (mut sketch, mut problems, mut renamed) = (Ast::default(), Problems::default(), HashMap::default());
        let mut parameters = Vec::new();
        // The loader refuses a longer text.
        let text = if text.len() > MAX_SOURCE_BYTES { "" } else { text };
        for Declaration { item, .. } in
            parser::parse(&mut sketch, FileId::new(0), text, &Self::default(), &mut problems)
        {
            if let Some(prefix) = import.name {
                let words = item.names().into_iter().map(|name| sketch.word(name));
                renamed.extend(words.map(|word| (word.into(), format!("{}::{word}", ast.full_name(prefix)))));
            }
            if let Item::Module(names) = item {
                parameters.extend(names);
            }
        }
        let arguments = import.arguments.as_deref().unwrap_or_default();
        if arguments.len() != parameters.len() && problems.is_empty() && !text.is_empty() {
            let message =
                format!("this module takes {}, not {}", counted(parameters.len(), "argument"), arguments.len());
            let written = parameters.iter().map(|(name, own)| match own {
                Some(own) => format!("{}({})", sketch.word(*name), vec![HOLE; own.len().min(1)].concat()),
                None => sketch.word(*name).into(),
            });
            let help = format!("its parameters are: {}", Vec::from_iter(written).join(", "));
            let failure = Failure::new(ast[import.path].span, message);
            return Err(if parameters.is_empty() { failure } else { failure.help(help) });
        }
        for ((parameter, own), &argument) in parameters.iter().zip(arguments) {
            let word = sketch.word(*parameter);
            let name = match own.as_deref() {
                None => ast.as_name(argument).unwrap_or_else(|| declare(ast, import, word, argument)),
                Some(own @ ([] | [Parameter { kind: None, .. }])) => function(ast, import, word, argument, own.len()),
                Some(_) => {
                    let message = format!("`{word}` of this module may have one parameter at most, without a type");
                    return Err(Failure::new(ast[import.path].span, message));
                }
            };
            renamed.insert(word.into(), ast.full_name(name).into());
        }
        let prefix = import.name.filter(|_| is_closed).map(|name| ast.full_name(name).into());
        Ok(Self { is_module: true, renamed, prefix })
    }

    pub fn full_name(&self, word: &str) -> Option<String> {
        let (first, rest) = word.split_at(word.find("::").unwrap_or(word.len()));
        let renamed = self.renamed.get(first).map(|full| format!("{full}{rest}"));
        renamed.or_else(|| self.prefix.as_ref().map(|prefix| format!("{prefix}::{word}")))
    }
}

fn argument_name(ast: &mut Ast, import: &Import, parameter: &str, argument: NodeId) -> Name {
    let prefix = import.name.map_or_else(|| ast.files.len().to_string(), |name| ast.full_name(name).into());
    let symbol = ast.intern(&format!("{prefix}::{parameter}"));
    Name { symbol, global: symbol, span: ast[argument].span }
}

/// Makes an argument the body of a function, which is worked out at each use and so can be a stored field.
fn function(ast: &mut Ast, import: &Import, parameter: &str, body: NodeId, holes: usize) -> Name {
    let (name, symbol) = (argument_name(ast, import, parameter, body), ast.intern(HOLE));
    let (span, hole) = (name.span, |span| Name { symbol, global: symbol, span });
    // The parts of an expression come just before it.
    let earlier = ast.nodes[..=body.0 as usize].iter_mut().rev();
    for node in earlier.take_while(|it| it.span.file == span.file && it.span.start >= span.start) {
        // Named columns end in a wildcard that nobody wrote.
        if holes > 0 && matches!(node.syntax, Syntax::Wildcard) && node.span.end - node.span.start == 1 {
            node.syntax = Syntax::Name(hole(node.span));
        }
    }
    let parameters = Vec::from_iter((0..holes).map(|_| Parameter { name: hole(span), kind: None }));
    ast.declarations.push(Declaration { item: Item::Function(Function { name, parameters, body }), span });
    name
}

/// Gives a name to an argument that is a range or a value.
fn declare(ast: &mut Ast, import: &Import, parameter: &str, argument: NodeId) -> Name {
    let name = argument_name(ast, import, parameter, argument);
    let item = match ast[argument].syntax {
        Syntax::Infix(Infix::Range, ..) => {
            Item::Set(Set { name, is_range: true, domain: argument, parts: Vec::new(), repeats: None })
        }
        _ => Item::Const(name, argument),
    };
    ast.declarations.push(Declaration { item, span: name.span });
    name
}
