//! What an installed binary carries, and what goes into the packages. `scripts/check-install` builds those.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use repair_api::Spec;
use serde_json::Value;

use crate::c::output;
use crate::pages::follow;
use crate::sandbox::Sandbox;

#[test]
fn the_examples_of_the_page_are_true() {
    assert_eq!(follow(&Sandbox::new(), include_str!("../../docs/install.md")), 3);
}

#[test]
fn every_built_in_spec_is_listed_and_compiles_as_printed_and_as_copied() {
    let sandbox = Sandbox::new();
    let list: Value = serde_json::from_str(&sandbox.run("repair specs --json").1).unwrap();
    let entries = list["specs"].as_array().unwrap();
    assert_eq!(Vec::from_iter(entries.iter().map(|it| it["name"].as_str().unwrap())), Spec::built_in_names());
    assert!(entries.iter().all(|entry| entry["summary"] != ""));

    // The name of a constraint that has none is its line, which printing changes.
    let outline = |spec: Spec| {
        let constraints = spec.typed().constraints.iter().map(|(_, it)| it.name.split(':').next().unwrap().to_owned());
        (Vec::from_iter(constraints), spec.typed().exprs.len())
    };
    for name in Spec::built_in_names() {
        sandbox.must(&format!("repair specs {name} >{name}.dsl && repair specs {name} -o mine"));
        for path in [format!("{name}.dsl"), format!("mine/{name}/{name}.dsl")] {
            assert_eq!(
                outline(Spec::load(sandbox.path(&path)).unwrap()),
                outline(Spec::built_in(name).unwrap()),
                "{path}"
            );
        }
    }
}

#[test]
fn a_copy_never_overwrites() {
    let sandbox = Sandbox::new();
    sandbox.write("foreign.dsl", "// mine");
    let refusal = "repair: vfat: \"./foreign.dsl\" already exists, and is never overwritten\n";
    sandbox.unchanged_by(|| sandbox.expect("repair specs vfat -o .", 8, refusal));
    assert_eq!(sandbox.run("repair specs fat -o broken.img").0, 8);
    assert_eq!(sandbox.run("repair specs filesystem.dsl").0, 8);
    assert_eq!(sandbox.run("repair specs -o mine").0, 16);
}

#[test]
fn each_shell_completes_verbs_and_options() {
    let sandbox = Sandbox::new();
    sandbox
        .must("repair generate bash >repair.bash && repair generate zsh >_repair && repair generate fish >repair.fish");
    let bash =
        "source repair.bash; COMP_WORDS=(repair fix --dry); COMP_CWORD=2; _repair repair --dry fix; echo $COMPREPLY";
    sandbox.expect(&format!("bash -c '{bash}'"), 0, "--dry-run\n");
    let (_, text) = sandbox
        .run("fish --no-config -c 'source repair.fish; complete -C \"repair und\"; complete -C \"repair fix --dry\"'");
    assert!(text.contains("undo\tPut back") && text.contains("--dry-run\tShow the plan"), "{text}");

    // zsh completes only in its line editor.
    sandbox.write(".zshrc", "fpath=($PWD $fpath); autoload compinit; compinit -u; PS1='ready> '");
    let mut zsh = crate::session::Session::start(&sandbox, "zsh -d -i");
    zsh.wait_for("ready> ");
    zsh.press("repair fi\t--dry\tbrok\tfiles\t; exit\n");
    assert_eq!(zsh.end("in place of --dry-run"), Some(4));
}

#[test]
fn man_shows_every_verb_without_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.expect("repair generate man >repair.1 && MANWIDTH=200 man --warnings -l repair.1 >page", 0, "");
    let page = String::from_utf8(sandbox.read("page")).unwrap();
    let help = sandbox.run("repair --help").1;
    let verbs =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).map_while(|line| line.split_whitespace().next());
    let verbs = Vec::from_iter(verbs.filter(|&verb| verb != "help"));
    assert!(
        verbs.len() > 9 && verbs.iter().all(|verb| page.contains(&format!("\n{}\n", verb.to_uppercase()))),
        "{page}"
    );
    assert!(page.contains("--allow-loss") && page.contains("FSCK.TYPE") && page.contains("32  cancelled"), "{page}");
}

fn cargo(arguments: &[&str]) -> String {
    output(Command::new(env!("CARGO")).current_dir(env!("CARGO_MANIFEST_DIR")).args(arguments).arg("--offline"))
}

/// The files that a source file takes in while it is compiled, from the root of its package.
fn included_by(file: &Path, source: &str) -> Vec<PathBuf> {
    let marks = ["include_str!(\"", "include_bytes!(\"", "#[path = \""];
    let paths =
        marks.into_iter().flat_map(|mark| source.split(mark).skip(1)).map(|rest| rest.split('"').next().unwrap());
    let resolve = |mut path: PathBuf, part| {
        if part != Component::ParentDir || !path.pop() {
            path.push(part);
        }
        path
    };
    paths.map(|path| Path::new(path).components().fold(file.parent().unwrap().to_owned(), resolve)).collect()
}

#[test]
fn each_package_holds_all_that_it_reads() {
    let workspace: Value = serde_json::from_str(&cargo(&["metadata", "--no-deps", "--format-version=1"])).unwrap();
    for package in workspace["packages"].as_array().unwrap() {
        let (name, manifest) = (package["name"].as_str().unwrap(), package["manifest_path"].as_str().unwrap());
        let root = Path::new(manifest).parent().unwrap();
        assert_eq!(package["publish"].is_null(), !root.parent().unwrap().ends_with("examples"), "{name}");
        if !package["publish"].is_null() {
            continue;
        }
        let files =
            BTreeSet::from_iter(cargo(&["package", "--list", "--allow-dirty", "-p", name]).lines().map(PathBuf::from));
        let mut needed = Vec::from(["LICENSE-MIT", "LICENSE-APACHE", "README.md"].map(PathBuf::from));
        for file in files.iter().filter(|file| file.extension().is_some_and(|it| it == "rs")) {
            needed.extend(included_by(file, &fs::read_to_string(root.join(file)).unwrap()));
        }
        for spec in Spec::built_in_names().into_iter().filter(|_| name == "repair-specs") {
            needed
                .extend(Spec::built_in(spec).unwrap().typed().files.iter().map(|(_, file)| PathBuf::from(&file.name)));
            needed.extend(Spec::built_in_aliases(spec).first().map(|_| Path::new(spec).join("aliases")));
        }
        needed.retain(|file| !files.contains(file));
        assert!(needed.is_empty() && package["description"].is_string(), "{name} lacks a description, or {needed:?}");
    }
}
