//! The examples of the manual, each page in one folder.

use std::fs;
use std::path::Path;

use crate::pages::{follow, section};
use crate::sandbox::Sandbox;

#[test]
fn the_examples_of_the_command_line_page_are_true() {
    assert!(follow(&Sandbox::with_card(), include_str!("../../docs/command-line.md")) > 4);
}

#[test]
fn the_readme_runs_the_example() {
    let readme = include_str!("../../README.md");
    let command = readme.lines().find_map(|line| line.strip_prefix("cargo run --profile quick -- ")).unwrap();
    let sandbox = Sandbox::new();
    let (code, text) = sandbox.run(&format!("repair {}", command.replace("examples/filesystem/", "")));
    assert!(code == 4 && text.contains("block 1 is in more than one chain"), "{text}");
}

#[test]
fn the_examples_of_the_page_on_disks_are_true() {
    assert!(follow(&Sandbox::new(), include_str!("../../docs/disks.md")) > 4);
}

#[test]
fn the_examples_of_the_pages_on_formats_are_true() {
    let [ext, fat] = [include_str!("../../docs/ext.md"), include_str!("../../docs/fat.md")];
    for page in [
        ext,
        fat,
        include_str!("../../docs/sqlite.md"),
        include_str!("../../docs/zip.md"),
        include_str!("../../docs/media.md"),
    ] {
        assert!(follow(&Sandbox::new(), page) > 1);
    }
}

#[test]
fn the_readme_opens_with_the_real_report_on_a_card() {
    let first_screen = include_str!("../../README.md").split("\n## ").next().unwrap();
    assert_eq!(follow(&Sandbox::with_card(), first_screen), 2);
}

#[test]
fn a_standard_module_needs_no_file_and_can_be_copied() {
    let sandbox = Sandbox::new();
    assert_eq!(follow(&sandbox, include_str!("../../docs/structures.md")), 2);
    sandbox.must("repair specs std:list >printed && repair specs std:list -o . && cmp printed std/list.dsl");
    sandbox.must("sed -i 's|std:list|std/list.dsl|' list.dsl && repair check list.bin list.dsl");
}

#[test]
fn the_readme_repairs_a_list_without_a_script() {
    assert_eq!(follow(&Sandbox::new(), section(include_str!("../../README.md"), "Your own format")), 2);
}

fn has_anchor(page: &str, anchor: &str) -> bool {
    let is_kept = |letter: &char| letter.is_alphanumeric() || "-_".contains(*letter);
    let headings = page.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches('#').trim());
    headings
        .map(|it| String::from_iter(it.to_lowercase().replace(' ', "-").chars().filter(is_kept)))
        .any(|it| it == anchor)
}

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() {
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    let names = fs::read_dir(top.join("docs")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let pages = Vec::from_iter(names.filter(|name| name.ends_with(".md")).map(|name| format!("docs/{name}")));
    let mut broken =
        Vec::from_iter(pages.iter().filter(|page| !include_str!("../../README.md").contains(*page)).cloned());
    for page in pages.iter().map(String::as_str).chain(["README.md", "CHANGELOG.md"]) {
        let (path, text) = (top.join(page), fs::read_to_string(top.join(page)).unwrap());
        let prose = String::from_iter(text.split('`').step_by(2));
        for link in prose.split("](").skip(1).filter_map(|rest| rest.split(')').next()) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let is_there =
                target.exists() && (anchor.is_empty() || has_anchor(&fs::read_to_string(target).unwrap(), anchor));
            broken.extend((!is_there && !link.contains("://")).then(|| format!("{page}: {link}")));
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
