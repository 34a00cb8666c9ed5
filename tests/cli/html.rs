//! `--html`: what the page says, where it may be written, and what a real browser makes of it.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use serde_json::{Value, json};

use crate::browser::browser;
use crate::pages::follow;
use crate::sandbox::{BROKEN, Sandbox};

/// Runs a line with `--html`, and gives the words of the page, with changed bytes in brackets.
#[track_caller]
fn report(sandbox: &Sandbox, line: &str, code: i32) -> String {
    let (actual, text) = sandbox.run(&format!("{line} --html report.html"));
    assert_eq!(actual, code, "{text}");
    let page = String::from_utf8(sandbox.read("report.html")).unwrap();
    let body = page.split_once("<body>").unwrap().1.replace("<mark>", "[").replace("</mark>", "]");
    let words = body.split('<').flat_map(|piece| piece.split_once('>').map_or(piece, |it| it.1).split_whitespace());
    Vec::from_iter(words).join(" ")
}

#[track_caller]
fn says(page: &str, phrases: &[&str]) {
    let missing = Vec::from_iter(phrases.iter().filter(|phrase| !page.contains(**phrase)));
    assert!(missing.is_empty(), "no {missing:?} in:\n{page}");
}

#[test]
fn the_example_of_the_manual_is_true() {
    assert_eq!(follow(&Sandbox::with_card(), include_str!("../../docs/report.md")), 2);
}

#[test]
fn each_run_replaces_the_page_with_its_own_story() {
    let sandbox = Sandbox::new();
    let page = report(&sandbox, "repair check broken.img filesystem.dsl", 4);
    says(
        &page,
        &[
            "Damaged 3 errors.",
            "What is wrong error block 1 is in more than one chain",
            "one_predecessor 1, causing 1 more",
            "0x38–0x3B found 01 00 00 00",
            "so: D.block",
        ],
    );
    let page = report(&sandbox, "repair fix broken.img filesystem.dsl", 4);
    says(
        &page,
        &["Damaged, and not repaired", "Changes that a fix would make", "lost Data that is given up, or put at risk 1"],
    );
    let page = report(&sandbox, "repair fix -y --json broken.img filesystem.dsl", 1);
    says(
        &page,
        &["Repaired with 3 changes", "Changes made", "Block.next 0x48–0x4B before [ff] ff ff ff ···· after [fe] ff"],
    );
    let page = report(&sandbox, "repair check broken.img filesystem.dsl", 0);
    says(&page, &["broken.img Clean", "nothing constrains Entry.name"]);
    assert!(!page.contains("Changes"));
    says(
        &report(&sandbox, "repair check broken.img", 8),
        &["Could not be checked", "its format is not one", "Everything"],
    );
    sandbox.write("strict.dsl", "root a: u8 @ 0; constraint odd \"it is {a}\": a == 1 else refuse;");
    says(
        &report(&sandbox, "repair fix broken.img strict.dsl", 4),
        &["not repairable", "The spec forbids a repair", "it is "],
    );
}

#[test]
fn nothing_but_an_earlier_report_is_overwritten_and_a_bad_path_stops_the_fix() {
    let sandbox = Sandbox::new();
    report(&sandbox, "repair check broken.img filesystem.dsl", 4);
    sandbox
        .must("ln broken.img hard && ln -s broken.img soft && ln -s nowhere dangling && mkfifo pipe && mkdir folder");
    sandbox.must(": >empty && echo '<!DOCTYPE html>' >mine.html");
    let taken = ["broken.img", "hard", "soft", "dangling", "pipe", "folder", "empty", "mine.html", "filesystem.dsl"];
    let fixes = taken.into_iter().chain(["none/a.html", "broken.img.1.undo", "a -o ./a", "a --undo-file a"]);
    let fixes = fixes.map(|rest| format!("fix -y broken.img filesystem.dsl --html {rest}"));
    for line in fixes.chain(["check report.html --html report.html", "check new --html new"].map(String::from)) {
        sandbox.unchanged_by(|| {
            let (code, text) = sandbox.run(&format!("repair {line}"));
            assert!(code == 8 && text.starts_with("repair: cannot write the report"), "{line}: {text}");
        });
    }
}

#[test]
fn a_page_that_does_not_fit_is_an_error_and_the_next_run_replaces_it() {
    let sandbox = Sandbox::new();
    report(&sandbox, "repair check broken.img", 8);
    let blocks = sandbox.read("report.html").len() / 512 + 2;
    let (code, text) =
        sandbox.run(&format!("ulimit -f {blocks}; repair check broken.img filesystem.dsl --html report.html"));
    assert!(code == 8 && text.contains("cannot write the report"), "{text}");
    report(&sandbox, "repair check broken.img filesystem.dsl", 4);
    assert!(sandbox.read("broken.img") == BROKEN);
}

#[test]
fn much_damage_makes_a_small_page_that_counts_and_maps_it_all() {
    let sandbox = Sandbox::new();
    sandbox.write("many.dsl", "root cell: u8[20000] @ 0; external zero: for i in 0..20000 => cell[i] = 0;");
    sandbox.write("many.img", [[0; 10_000], [7; 10_000]].concat());
    let page = report(&sandbox, "repair fix -n many.img many.dsl", 4);
    says(&page, &["error zero 10,000", "… and 9,995 more of this kind", "Other bytes that change"]);
    let markup = String::from_utf8(sandbox.read("report.html")).unwrap();
    assert!(markup.len() < 25_000 && markup.matches("left:50.00%;width:50.00%").count() == 2, "{markup}");
}

#[test]
fn a_disk_shows_each_part_and_names_the_bytes_in_it() {
    let sandbox = Sandbox::new();
    sandbox.must("truncate -s 4M disk.img && sgdisk -n 1:2048:+1M -n 2:4096:+1M disk.img && mkfs.fat --offset 2048 disk.img 1024");
    let mut image = sandbox.read("disk.img");
    // The first entry of both tables.
    let tables = Vec::from_iter((1 << 20..2 << 20).step_by(512).filter(|&at| image[at..at + 3] == [0xF8, 0xFF, 0xFF]));
    tables.iter().for_each(|&at| image[at] = 0);
    sandbox.write("disk.img", image);
    let page = report(&sandbox, "repair fix disk.img", 1);
    says(
        &page,
        &[
            "1 of 2 parts was not checked",
            "partition 1 fat",
            "; repaired",
            "What was not checked partition 2 : its format",
        ],
    );
    says(&page, &[&format!("0x{:X}–0x{:X} before [00] ff", tables[0], tables[0] + 1)]);
    assert!(!page.contains("no named field"), "{page}");
}

#[test]
fn hostile_names_stay_text_in_a_browser() {
    let sandbox = Sandbox::new();
    let long = "w".repeat(250);
    let names: [(&[u8], &str); 6] = [
        (b"<img src=x onerror=document.title=1>", "<img src=x onerror=document.title=1>"),
        (b"\"'><script>document.title=2<b>", "\"'><script>document.title=2<b>"),
        (b"&lt;<!-- `a`", "&lt;<!-- `a`"),
        ("photo\u{202E}gpj.exe".as_bytes(), "photo\\u{202e}gpj.exe"),
        (b"caf\xE9\n\x1B[2J", "caf\\xe9\\n\\x1b[2J"),
        (long.as_bytes(), &long),
    ];
    sandbox.must("mkdir files");
    names.iter().for_each(|(name, _)| fs::write(sandbox.path("files").join(OsStr::from_bytes(name)), "data").unwrap());
    sandbox.must("mke2fs -q -t ext2 -d files disk 1M && for n in 12 13 14 15 16 17; do debugfs -w -R \"sif <$n> block[0] 99999\" disk; done");
    let image = sandbox.path("").join(OsStr::from_bytes(b"<svg onload=\"document.title=3\">\xFF.img"));
    fs::rename(sandbox.path("disk"), image).unwrap();
    report(&sandbox, "repair fix -y -v *onload*", 1);

    for seen in read_in_browser(&sandbox) {
        assert_eq!(seen["title"], "Repaired: <svg onload=\"document.title=3\">\\xff.img");
        says(seen["text"].as_str().unwrap(), &names.map(|(_, shown)| shown));
        says(seen["tree"].as_str().unwrap(), &names.map(|(_, shown)| shown));
    }
}

#[test]
fn a_hundred_thousand_files_can_be_searched_and_filtered() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "files.dsl",
        r#"root mode: u8[100000] @ 0;
           label path(k) = if k < 50000 { "/all/file{k}" } else { "/years/{k / 100}/file{k}" };
           asset "{path(k)}": for k in 0..100000 => size 1000;
           extract "{path(k)}": for k in 0..100000 => (.id = k, .size = 1000);
           constraint plain "{path(k)} has a bad mode": for k in 0..100000 => mode[k] == 0 mend "clear it" { mode[k] = 0; };"#,
    );
    sandbox.write("files.img", Vec::from_iter((0..100_000).map(|k| u8::from(k % 40_000 == 39_999))));
    let page = report(&sandbox, "repair check files.img files.dsl", 4);
    says(&page, &["99,998 whole 95.37 MiB", "2 suspect", "Your files, as a fix would leave them"]);
    assert!(sandbox.read("report.html").len() < 4 << 20);
    for seen in read_in_browser(&sandbox) {
        says(seen["tree"].as_str().unwrap(), &["file39999", "file79999", "clear it", "Show more (49,995)"]);
        assert_eq!(seen["filtered"], json!(["100,000 files", "2 files", "1 file", "11 files"]));
        assert!(seen["elements"].as_u64().unwrap() < 2000, "{}", seen["elements"]);
    }
}

/// What a reader sees of the report, wide and narrow. In both, it fits, and nothing is active that should not be.
#[track_caller]
fn read_in_browser(sandbox: &Sandbox) -> [Value; 2] {
    let source = String::from_utf8(sandbox.read("report.html")).unwrap().replace('&', "&amp;").replace('"', "&quot;");
    let frames = [1000, 320].map(|width| format!("<iframe width={width} srcdoc=\"{source}\"></iframe>")).concat();
    sandbox.write("reader.html", format!("<meta charset=utf-8>{frames}<script>{}</script>", include_str!("reader.js")));
    let dom = browser(&sandbox.path("")).arg("--dump-dom").arg(sandbox.path("reader.html")).output().unwrap().stdout;
    let dom = String::from_utf8(dom).unwrap();
    let seen =
        dom.rsplit_once("<output>").and_then(|(_, rest)| rest.split_once("</output>")).expect("the reader has run").0;
    let seen: [Value; 2] =
        serde_json::from_str(&seen.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")).unwrap();
    for frame in &seen {
        let expected =
            json!({"active": ["SCRIPT", "SCRIPT"], "links lead somewhere": true, "marks show": true, "fits": true});
        assert_eq!(frame["health"], expected);
        assert!(frame["tree"] != "", "the script has not run; is SCRIPT_HASH up to date?");
    }
    seen
}
