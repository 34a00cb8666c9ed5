//! Source files to one syntax tree: follows imports, and parses each file once.

pub mod ast;
mod builder;
mod lexer;
pub mod library;
mod module;
mod parser;
mod repairs;

use std::io;

use foldhash::HashSet;

use crate::diagnostics::{Failure, Fallible, Problems, is_unprintable};
use crate::limits::{MAX_FILES, MAX_SOURCE_BYTES};
use crate::typed::{FileId, Id, SourceFile, Span, Spec};
use ast::{Ast, Import, Item, NodeId, Syntax};
use module::Scope;

/// `roots` are the names and texts of the files that nothing imports.
pub fn load(roots: &[(&str, &str)], read: &mut dyn FnMut(&str) -> io::Result<String>, problems: &mut Problems) -> Ast {
    let seen = roots.iter().take(1).map(|(name, _)| normalise(name)).collect();
    let mut loader = Loader { ast: Ast::default(), read, problems, seen, bytes: 0 };
    roots.iter().for_each(|(name, text)| loader.file(name, text, &Scope::default()));
    repairs::attach(&mut loader.ast, loader.problems);
    loader.ast
}

/// Loads the sources that a compiled spec carries, and perhaps one more file after them.
pub fn reload(spec: &Spec, more: Option<(&str, &str)>, problems: &mut Problems) -> Ast {
    let files = || spec.files.iter().map(|(_, file)| (file.name.as_str(), file.text.as_str()));
    let mut read = |path: &str| Ok(files().find(|(name, _)| *name == path).ok_or(io::ErrorKind::NotFound)?.1.into());
    load(&Vec::from_iter(files().take(1).chain(more)), &mut read, problems)
}

/// The names and keywords in a stretch of source.
pub fn words_in(ast: &Ast, span: Span) -> Vec<&str> {
    let tokens = lexer::tokenize(&ast.files[span.file].text[span.start as usize..span.end as usize]).into_iter();
    tokens.filter_map(|(_, token, _)| if let lexer::Token::Word(word) = token { Some(word) } else { None }).collect()
}

struct Loader<'a> {
    ast: Ast,
    read: &'a mut dyn FnMut(&str) -> io::Result<String>,
    problems: &'a mut Problems,
    seen: HashSet<String>,
    bytes: usize,
}

impl Loader<'_> {
    fn file(&mut self, name: &str, text: &str, scope: &Scope) {
        let file = self.ast.files.push(SourceFile { name: name.into(), text: String::new() });
        self.bytes += text.len();
        if text.contains('\0') || self.bytes > MAX_SOURCE_BYTES {
            let message = match text.contains('\0') {
                true => "this file is not text, so it is not a spec".into(),
                false => format!("the spec is larger than {} KiB", MAX_SOURCE_BYTES / 1024),
            };
            return self.problems.report(Failure::new(Span { file, start: 0, end: 0 }, message).fatal());
        }
        let text = as_typed(text);
        let declarations = parser::parse(&mut self.ast, file, &text, scope, self.problems);
        self.ast.files[file].text = text;
        for declaration in declarations {
            match declaration.item {
                Item::Import(_) if self.problems.is_stopped() => {}
                Item::Import(ref import) => {
                    let (next, imported) = (FileId::new(self.ast.files.len()), self.import(name, import));
                    self.ast.incomplete |= self.problems.check(imported).is_none();
                    if is_instance(import) {
                        self.ast.declarations.push(declaration);
                    } else {
                        let file = (next.index() < self.ast.files.len()).then_some(next);
                        self.ast.imports.push((declaration.span, file));
                    }
                }
                Item::Module(_) if scope.is_module => {}
                Item::Module(_) => {
                    let failure = Failure::new(declaration.span, "this file is a module, and needs its arguments");
                    self.problems.report(failure.help("import it as in `import \"file.dsl\"(a, b) as name;`").fatal());
                }
                _ => self.ast.declarations.push(declaration),
            }
        }
    }

    fn import(&mut self, importer: &str, import: &Import) -> Fallible<()> {
        let (path, span) = (plain_string(&self.ast, import.path)?, self.ast[import.path].span);
        let folder = importer.rfind(std::path::is_separator).map_or("", |slash| &importer[..=slash]);
        let is_standard = library::has_path(&path);
        let path = normalise(&if is_standard || path.starts_with('/') { path } else { format!("{folder}{path}") });
        let standard = is_standard.then(|| standard_module(&path, import, span)).transpose()?;
        if !is_instance(import) && !self.seen.insert(path.clone()) {
            return Ok(());
        } else if self.ast.files.len() >= MAX_FILES {
            return Err(Failure::new(span, format!("the spec has more than {MAX_FILES} files")).fatal());
        }
        let text = standard.map_or_else(|| (self.read)(&path), |text| Ok(text.into()));
        let text = text.map_err(|error| Failure::new(span, format!("cannot read `{path}`: {error}")))?;
        let scope = match is_instance(import) {
            true => Scope::of(&mut self.ast, import, &as_typed(&text), is_standard)?,
            false => Scope::default(),
        };
        self.file(&path, &text, &scope);
        Ok(())
    }
}

fn standard_module(path: &str, import: &Import, span: Span) -> Fallible<&'static str> {
    let Some(text) = library::text(path) else {
        let paths = Vec::from_iter(library::MODULES.iter().map(|it| it.0)).join(", ");
        return Err(Failure::new(span, format!("there is no module `{path}`")).help(format!("there are {paths}")));
    };
    let unnamed = || Failure::new(span, "this import needs a name").help("end it with `as name`");
    import.name.map(|_| text).ok_or_else(unnamed)
}

/// Whether an import reads its file anew, with names of its own.
fn is_instance(import: &Import) -> bool {
    import.arguments.is_some() || import.name.is_some()
}

fn as_typed(text: &str) -> String {
    let text = text.strip_prefix('\u{FEFF}').unwrap_or(text);
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.to_owned() }
}

/// A string that names something, and so can be shown as it is.
pub fn plain_string(ast: &Ast, node: NodeId) -> Fallible<String> {
    if let Syntax::String(bytes) = &ast[node].syntax
        && let Ok(text) = str::from_utf8(bytes)
        && !text.contains(is_unprintable)
    {
        return Ok(text.into());
    }
    Err(Failure::new(ast[node].span, "this string must be plain text, without `{...}` or control characters"))
}

/// Works out `.` and `..` without asking a file system, since built-in specs have none.
fn normalise(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split(std::path::is_separator) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|&last| last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    format!("{}{}", if path.starts_with('/') { "/" } else { "" }, parts.join("/"))
}
