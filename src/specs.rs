//! The verb `specs`: the built-in specs as a list, as one text, or as the files that they were compiled from.

use std::fs;
use std::iter::Peekable;
use std::path::{Path, PathBuf};

use clap::Args;
use repair_api::{Error, Spec, StoreError};
use serde::Serialize;

use crate::outcome::Status;
use crate::run::{Run, write_new};
use crate::text::escape;

#[derive(Args)]
pub struct Request {
    /// The spec to print, as one file, or a module such as std:list [default: list all specs]
    pub name: Option<String>,
    /// Copy its files into this folder, in place of printing them. Nothing is overwritten
    #[arg(short, long, value_name = "FOLDER", requires = "name")]
    pub output: Option<PathBuf>,
}

#[derive(Serialize)]
pub struct Entry {
    name: &'static str,
    aliases: &'static [&'static str],
    /// The first sentence of its first comment.
    summary: String,
    files: Vec<String>,
}

/// A file of a spec: its path below the folder of all specs, and its text.
type Source<'a> = (&'a str, &'a str);

impl Run<'_> {
    pub fn specs(&mut self, request: &Request) -> Result<Status, Error> {
        let Some(name) = &request.name else {
            let entries: Vec<_> = Spec::built_in_names().into_iter().map(Entry::of).collect::<Result<_, _>>()?;
            let list = entries.iter().map(Entry::line).collect();
            self.outcome.specs = Some(entries);
            return Ok(self.answer(list));
        };
        if let Some((path, text)) = Spec::modules().iter().find(|it| it.0 == name) {
            return self.module(path, text, request.output.as_deref());
        }
        let spec = Spec::built_in(name)?;
        self.outcome.spec = Some(spec.name().into());
        let (sources, mut text) = (sources(&spec), String::new());
        if let Some(folder) = &request.output {
            copy(&sources, folder)?;
            let entry = self.outcome.copy.insert(folder.join(sources[0].0));
            text = format!("{}: copied. To use the copy, name {} after the image.\n", spec.name(), escape(entry));
        } else {
            inline_next(&mut sources.into_iter().peekable(), &mut text);
        }
        Ok(self.answer(text))
    }

    /// A module of the standard library.
    fn module(&mut self, path: &str, text: &str, folder: Option<&Path>) -> Result<Status, Error> {
        let Some(folder) = folder else { return Ok(self.answer(text.into())) };
        let file = format!("{}.dsl", path.replace(':', "/"));
        copy(&[(&file, text)], folder)?;
        let copy = escape(self.outcome.copy.insert(folder.join(file)));
        Ok(self.answer(format!("{path}: copied. To use the copy, import {copy} in its place.\n")))
    }
}

impl Entry {
    fn of(name: &'static str) -> Result<Self, Error> {
        let spec = Spec::built_in(name)?;
        let sources = sources(&spec);
        let comment = sources[0].1.lines().next().and_then(|line| line.strip_prefix("// ")).unwrap_or_default();
        let summary = comment.split(['.', ':']).next().unwrap_or_default().to_owned();
        let files = sources.iter().map(|&(path, _)| path.to_owned()).collect();
        Ok(Self { name, aliases: Spec::built_in_aliases(name), summary, files })
    }

    fn line(&self) -> String {
        let also =
            if self.aliases.is_empty() { String::new() } else { format!(" [also: {}]", self.aliases.join(", ")) };
        format!("{:8}{}{also}\n", self.name, self.summary)
    }
}

/// In the order in which they are first imported. A copy can import the standard library as the original does.
fn sources(spec: &Spec) -> Vec<Source<'_>> {
    let files = spec.typed().files.iter().map(|(_, file)| (file.name.as_str(), file.text.as_str()));
    files.filter(|(path, _)| Spec::modules().iter().all(|it| it.0 != *path)).collect()
}

/// Each import gives way to its file, since the order of declarations matters to patches and stages.
fn inline_next<'a>(sources: &mut Peekable<impl Iterator<Item = Source<'a>>>, out: &mut String) {
    for line in sources.next().into_iter().flat_map(|(_, text)| text.split_inclusive('\n')) {
        let Some((imported, _)) = line.strip_prefix("import \"").and_then(|rest| rest.split_once('"')) else {
            out.push_str(line);
            continue;
        };
        if let Some((path, _)) =
            sources.peek().filter(|(path, _)| Path::new(path).ends_with(imported.trim_start_matches("../")))
        {
            out.push_str(&format!("\n// ---- {path} ----\n\n"));
            inline_next(sources, out);
        }
    }
}

/// Specs share files, so one that is already there unchanged is no obstacle. Any other stops the copy before it starts.
fn copy(sources: &[Source], folder: &Path) -> Result<(), StoreError> {
    let holds = |path: &Path, text: &str| {
        path.metadata().is_ok_and(|it| it.is_file() && it.len() == text.len() as u64)
            && fs::read(path).is_ok_and(|bytes| bytes == text.as_bytes())
    };
    let placed = sources.iter().map(|&(path, text)| (folder.join(path), text));
    let missing = Vec::from_iter(placed.filter(|(path, text)| !holds(path, text)));
    missing.iter().try_for_each(|(path, _)| StoreError::if_exists(path))?;
    missing.iter().try_for_each(|(path, text)| {
        path.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .map_err(|cause| StoreError::Copy { path: path.clone(), cause })?;
        write_new(path, text.as_bytes())
    })
}
