//! The spec of a type: its layout, and an import of a standard module for each container in it.

use std::collections::{HashMap, HashSet};

use super::Element;
use crate::{Error, Setup, Spec};

/// Leaves room in a name for what a module adds to it.
const LONGEST_NAME: usize = 60;
/// The words that a spec reserves, but a Rust field may have.
const RESERVED: [&str; 12] =
    ["and", "or", "not", "in", "if", "else", "for", "let", "give", "true", "false", "undefined"];

/// A spec that is being written.
#[derive(Default)]
pub struct Description {
    text: String,
    /// The name of each declaration, by the name that it wished for and its text.
    declared: HashMap<(String, String), String>,
    taken: HashSet<String>,
}

/// Where values lie: a field of the root, or of each entry of a container.
#[derive(Clone)]
pub struct Place {
    name: String,
    clauses: Vec<String>,
    value: String,
}

impl Place {
    /// A field of the values at this place.
    pub fn field(&self, field: &str) -> Self {
        let name = if self.name.is_empty() { field.into() } else { format!("{}_{field}", self.name) };
        Self { name, clauses: self.clauses.clone(), value: format!("{}.{field}", self.value) }
    }

    /// The elements of an array, which is a field unless that is empty. With `has_len`, only those in use.
    pub(super) fn elements(&self, field: &str, capacity: usize, has_len: bool) -> Self {
        let mut place = if field.is_empty() { self.clone() } else { self.field(field) };
        let index = format!("index_{}", self.clauses.len());
        let in_use = if has_len { format!(", {index} < {}.len", self.value) } else { String::new() };
        place.clauses.push(format!("{index} in 0..{capacity}{in_use}"));
        place.value += &format!("[{index}]");
        place
    }
}

impl Description {
    /// Declares a struct whose fields follow one another, each with its type. Gives its name.
    pub fn record(&mut self, name: &str, fields: &[(&str, String)]) -> String {
        let fields = Vec::from_iter(fields.iter().map(|(field, layout)| format!("{field}: {layout}")));
        self.declare("struct", name, &fields.join(", "))
    }

    /// Equal declarations share a name, and others that wish for it get a number.
    pub(super) fn declare(&mut self, keyword: &str, wish: &str, body: &str) -> String {
        let key = (wish.to_owned(), body.to_owned());
        if let Some(name) = self.declared.get(&key) {
            return name.clone();
        }
        let name = self.fresh(wish);
        self.line(&format!("{keyword} {name} {{ {body} }}"));
        self.declared.insert(key, name.clone());
        name
    }

    fn fresh(&mut self, wish: &str) -> String {
        let wish = String::from_iter(wish.chars().take(LONGEST_NAME));
        let mut names = (1..).map(|number| if number == 1 { wish.clone() } else { format!("{wish}{number}") });
        let is_free = |name: &String| !RESERVED.contains(&name.as_str()) && self.taken.insert(name.clone());
        names.find(is_free).expect("numbers do not run out")
    }

    pub(super) fn line(&mut self, line: &str) {
        self.text.extend([line, "\n"]);
    }

    /// Declares the view `each` of the values at a place, and gives the prefix of its name.
    pub(super) fn view(&mut self, place: &Place) -> String {
        let prefix = self.fresh(if place.name.is_empty() { "state" } else { &place.name });
        let rows =
            if place.clauses.is_empty() { String::new() } else { format!("for {} => ", place.clauses.join(", ")) };
        self.line(&format!("view {prefix}::each() {{ {rows}{}; }}", place.value));
        prefix
    }

    /// Applies a module to the view with this prefix.
    pub(super) fn import(&mut self, module: &str, prefix: &str, arguments: &str, suffix: &str) {
        self.line(&format!("import \"std:rust/{module}\"({prefix}::each{arguments}) as {prefix}{suffix};"));
    }
}

/// The spec of a store of `T`, whose root is called `STATE`. Saved to a file, it serves the command line too.
pub fn spec_text<T: Element>() -> String {
    let mut spec = Description::default();
    let layout = T::declare(&mut spec);
    spec.line(&format!("root STATE: {layout} @ 0;"));
    // With an asset, no guess is written without consent.
    spec.line("asset \"the state\": size 1;");
    T::constrain(&mut spec, &Place { name: String::new(), clauses: Vec::new(), value: "STATE".into() });
    spec.text
}

impl Setup {
    /// The default policies for the constraints that the containers in `T` bring with them, and for the program's own.
    /// Those are spec text, which knows the root as `STATE`; it may be empty.
    pub fn of<T: Element>(constraints: &str) -> Result<Self, Error> {
        // On one line, so that errors have the program's line numbers. Its constraints come after the containers' own,
        // so that their repairs find those whole.
        let text = format!("import \"types.dsl\"; {constraints}");
        let types = |path: &str| match path {
            "types.dsl" => Ok(spec_text::<T>()),
            _ => Err(std::io::Error::other("constraints given as text have no files to import")),
        };
        Ok(Self::new(&Spec::compile_with("constraints.dsl", &text, types)?))
    }
}
