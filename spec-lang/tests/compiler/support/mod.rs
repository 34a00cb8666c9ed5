//! What the tests share.

pub mod evaluate;
pub mod print;

use std::path::{Path, PathBuf};
use std::{fs, io};

use spec_lang::{Diagnostics, Spec};

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub fn read(path: &str) -> String {
    fs::read_to_string(repository().join(path)).unwrap()
}

/// Compiles a spec whose imports are files of the repository.
pub fn compile_as(name: &str, text: &str) -> Result<Spec, Diagnostics> {
    let missing = |_| io::Error::other("no such file");
    spec_lang::compile(name, text, &mut |path| fs::read_to_string(repository().join(path)).map_err(missing))
}

pub fn compile(text: &str) -> Result<Spec, Diagnostics> {
    compile_as("test.dsl", text)
}

pub fn accept(text: &str) -> Spec {
    compile(text).unwrap_or_else(|errors| panic!("{errors}"))
}

/// The name and the text of each file with this extension in a folder of the repository.
pub fn files(folder: &str, extension: &str) -> Vec<(String, String)> {
    let entries = fs::read_dir(repository().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<PathBuf> = entries.filter(|path| path.extension().is_some_and(|it| it == extension)).collect();
    paths.sort();
    assert!(!paths.is_empty(), "{folder} has no .{extension} file");
    let file = |path: &PathBuf| (path.file_name().unwrap().to_str().unwrap().into(), fs::read_to_string(path).unwrap());
    paths.iter().map(file).collect()
}

/// Compares with the `.snap` file beside a spec. `INSTA_UPDATE=always` rewrites it.
pub fn assert_snapshot(folder: &str, name: &str, found: &str) {
    let path = repository().join(folder);
    insta::with_settings!({ snapshot_path => path, prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name.trim_end_matches(".dsl"), found);
    });
}
