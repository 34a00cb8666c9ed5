//! Reads a file of cases, and the images that it names.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use repair_analysis::cases::{self, Case};

use crate::failure::Failure;
use crate::text::escape;

/// In MiB. Both are held in memory.
const LARGEST_FILE: u64 = 1;
const LARGEST_IMAGE: u64 = 1024;

pub fn cases(path: &Path) -> Result<Vec<Case>, Failure> {
    let bytes = open(path).and_then(|file| read(file, LARGEST_FILE)).map_err(|error| Failure {
        hint: (error.kind() == ErrorKind::NotFound).then_some(
            "The cases of NAME.dsl lie beside it, in NAME.cases.toml. Name any other file with --cases. \
             A built-in spec does not carry its own.",
        ),
        ..failure(format!("{}: {}", escape(path), words(&error)))
    })?;
    let text = str::from_utf8(&bytes).map_err(|error| {
        failure(format!("{}: it is not UTF-8 text (see byte {})", escape(path), error.valid_up_to()))
    })?;
    cases::parse(text).map_err(|it| failure(format!("{}:{}: {}", escape(path), it.line, escape(&it.message))))
}

/// The image of a case of `file`, and its name once it is unpacked.
pub fn image(file: &Path, case: &Case) -> Result<(Vec<u8>, PathBuf), Failure> {
    let path = file.with_file_name("").join(&case.image);
    let is_packed = path.extension().is_some_and(|extension| extension == "gz");
    let bytes = open(&path).and_then(|file| match is_packed {
        true => read(MultiGzDecoder::new(file), LARGEST_IMAGE),
        false => read(file, LARGEST_IMAGE),
    });
    let bytes = bytes.map_err(|error| {
        failure(format!("{}:{}: cannot read the image {}: {}", escape(file), case.line, escape(&path), words(&error)))
    })?;
    Ok((bytes, if is_packed { path.with_extension("") } else { path }))
}

/// Opening a pipe, or reading a device, might never end.
fn open(path: &Path) -> io::Result<File> {
    if path.metadata()?.is_file() { File::open(path) } else { Err(io::Error::other("it is not an ordinary file")) }
}

fn read(source: impl Read, mebibytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match source.take((mebibytes << 20) + 1).read_to_end(&mut bytes)? as u64 > mebibytes << 20 {
        true => Err(io::Error::other(format!("it is larger than {mebibytes} MiB"))),
        false => Ok(bytes),
    }
}

fn words(error: &io::Error) -> String {
    if error.kind() == ErrorKind::NotFound { "no such file".into() } else { error.to_string() }
}

fn failure(message: String) -> Failure {
    Failure { kind: "cases", message, hint: None, diagnostics: None }
}
