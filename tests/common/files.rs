//! What a volume holds, as a peer reads it back.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

/// Contents by path. A folder's path ends in a slash, and a link holds its target.
pub type Files = BTreeMap<String, Vec<u8>>;

/// Every block differs from every other, so that a wrong pointer shows in the contents.
pub fn contents(path: &str, len: usize) -> Vec<u8> {
    (0..).flat_map(|line| format!("{path} {line}\n").into_bytes()).take(len).collect()
}

pub fn read(top: &Path) -> Files {
    let (mut files, mut folders) = (Files::new(), vec![(String::new(), top.to_owned())]);
    while let Some((prefix, folder)) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let (path, kind) = (format!("{prefix}{}", entry.file_name().to_string_lossy()), entry.file_type().unwrap());
            if kind.is_dir() {
                folders.push((format!("{path}/"), entry.path()));
                files.insert(format!("{path}/"), Vec::new());
            } else if kind.is_symlink() {
                files.insert(path, fs::read_link(entry.path()).unwrap().into_os_string().into_vec());
            } else {
                files.insert(path, fs::read(entry.path()).unwrap());
            }
        }
    }
    files
}

/// Asserts that every file is intact except for those whose paths start with one of `changed`.
/// Gives the rest of what was found.
#[track_caller]
pub fn others_intact(mut found: Files, written: &Files, changed: &[&str]) -> Files {
    let mut expected = written.clone();
    expected.retain(|path, _| !changed.iter().any(|prefix| path.starts_with(prefix)));
    assert_same(&expected.keys().filter_map(|path| found.remove_entry(path)).collect(), &expected);
    found
}

#[track_caller]
pub fn assert_same(found: &Files, expected: &Files) {
    let only_in = |files: &Files, other: &Files| -> Vec<String> {
        let differing = files.iter().filter(|(path, contents)| other.get(*path) != Some(contents));
        differing.map(|(path, contents)| format!("{path} ({} bytes)", contents.len())).collect()
    };
    assert!(found == expected, "found {:?}\nin place of {:?}", only_in(found, expected), only_in(expected, found));
}

/// Asserts that some file starts with `contents`, and gives its path. A rescued file may have no exact size.
#[track_caller]
pub fn holder<'a>(files: &'a Files, contents: &[u8]) -> &'a str {
    match files.iter().find(|(_, found)| found.starts_with(contents)) {
        Some((path, _)) => path,
        None => panic!("none of {:?} starts with {}", files.keys(), contents[..contents.len().min(30)].escape_ascii()),
    }
}
