//! Modules. Each import of one parses its file again, with other meanings for its names.

use foldhash::HashMap;

use super::ast::{Ast, Declaration, Import, Infix, Item, Name, NodeId, Set, Syntax};
use super::parser;
use crate::diagnostics::{Failure, Fallible, Problems, counted};
use crate::limits::MAX_SOURCE_BYTES;
use crate::typed::{FileId, Id};

/// The names in one file that mean a declaration with another name.
#[derive(Default)]
pub struct Scope {
    pub is_module: bool,
    renamed: HashMap<Box<str>, String>,
}

impl Scope {
    /// Parameters stand for the arguments, and what `text` declares gets the import's name before its own.
    pub fn of(ast: &mut Ast, import: &Import, text: &str) -> Fallible<Self> {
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
            return Err(Failure::new(ast[import.path].span, message));
        }
        for (&parameter, &argument) in parameters.iter().zip(arguments) {
            let word = sketch.word(parameter);
            let name = ast.as_name(argument).unwrap_or_else(|| declare(ast, import, word, argument));
            renamed.insert(word.into(), ast.full_name(name).into());
        }
        Ok(Self { is_module: true, renamed })
    }

    pub fn full_name(&self, word: &str) -> Option<String> {
        let (first, rest) = word.split_at(word.find("::").unwrap_or(word.len()));
        self.renamed.get(first).map(|full| format!("{full}{rest}"))
    }
}

/// Gives a name to an argument that is a range or a value.
fn declare(ast: &mut Ast, import: &Import, parameter: &str, argument: NodeId) -> Name {
    let prefix = import.name.map_or_else(|| ast.files.len().to_string(), |name| ast.full_name(name).into());
    let (symbol, span) = (ast.intern(&format!("{prefix}::{parameter}")), ast[argument].span);
    let name = Name { symbol, global: symbol, span };
    let item = match ast[argument].syntax {
        Syntax::Infix(Infix::Range, ..) => {
            Item::Set(Set { name, is_range: true, domain: argument, parts: Vec::new(), repeats: None })
        }
        _ => Item::Const(name, argument),
    };
    ast.declarations.push(Declaration { item, span });
    name
}
