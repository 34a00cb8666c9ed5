//! The standard library: modules that any spec can import, without having their files.

const PREFIX: &str = "std:";

macro_rules! modules {
    ($($name:literal),*) => {
        &[$((concat!("std:", $name), include_str!(concat!("library/", $name, ".dsl")))),*]
    };
}

/// The path that imports each module, and its text.
pub const MODULES: &[(&str, &str)] = modules![
    "list",
    "ring",
    "free_list",
    "hash_table",
    "search_tree",
    "red_black",
    "parents",
    "heap",
    "queue/slist",
    "queue/stailq",
    "queue/list",
    "queue/tailq",
    "queue/circleq",
    "tree/splay",
    "tree/rb",
    "uthash",
    "rust/length",
    "rust/string",
    "rust/hash_map",
    "rust/ordered_map",
    "rust/bool",
    "rust/enum"
];

/// Whether a path leads into the library, and so to no file.
pub fn has_path(path: &str) -> bool {
    path.starts_with(PREFIX)
}

pub(crate) fn text(path: &str) -> Option<&'static str> {
    MODULES.iter().find(|it| it.0 == path).map(|it| it.1)
}
