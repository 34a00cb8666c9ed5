//! `repair check` on several images, and on folders.

use serde_json::json;

use crate::json::document;
use crate::sandbox::Sandbox;

const HINT: &str = "`repair fix --dry-run IMAGE` shows what a fix would do.";

fn cards() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.must(
        "mkdir -p all/deep && mkfs.fat -C all/a.img 200 && cp all/a.img all/deep/b.img && cp all/a.img all/z.img &&
         printf '\\0' | dd of=all/deep/b.img bs=1 seek=512 conv=notrunc &&
         echo hello >all/notes.txt && : >all/empty && mkfifo all/pipe && ln -s .. all/deep/loop",
    );
    sandbox
}

#[test]
fn each_image_gets_a_line_in_order_and_the_worst_decides() {
    let sandbox = cards();
    let clean = "all/z.img: clean.\nall/a.img: clean.\n";
    sandbox.expect("repair check all/z.img all/a.img", 0, &format!("{clean}2 images: 2 clean, 0 damaged.\n"));
    let missing = "gone: could not be checked: no such file.\n3 images: 2 clean, 0 damaged, 1 not checked.\n";
    sandbox.expect("repair check all/z.img all/a.img gone", 8, &format!("{clean}{missing}"));
    let (code, text) = sandbox.run("repair check all/notes.txt all/deep/b.img all/a.img");
    let lines = Vec::from_iter(text.lines());
    assert!(code == 4 && lines.len() == 4 && lines[0].contains("could not be checked: its format"), "{text}");
    assert!(lines[1].starts_with("all/deep/b.img: ") && lines[1].contains("error"), "{text}");
}

#[test]
fn a_folder_is_searched_for_images_whatever_the_threads() {
    let sandbox = cards();
    let (code, text) = sandbox.run("repair check -r all");
    let names = Vec::from_iter(text.lines().filter_map(|line| Some(line.split_once(": ")?.0)));
    assert_eq!((code, names), (4, vec!["all/a.img", "all/deep/b.img", "all/z.img", "3 images"]));
    assert!(text.ends_with(&format!("2 clean, 1 damaged. Passed over 2 files of no known format. {HINT}\n")), "{text}");
    for threads in [1, 2, 8] {
        sandbox.expect(&format!("repair check -r all --threads {threads}"), 4, &text);
    }
    // To have found nothing is not to have found all clean.
    sandbox.expect("mkdir none && repair check -r none", 8, "0 images: 0 clean, 0 damaged.\n");

    let document = document(&sandbox, "check -r all");
    assert_eq!(document["totals"], json!({"clean": 2, "damaged": 1, "unchecked": 0, "skipped": 2}));
    assert_eq!(document["images"][1], crate::json::document(&sandbox, "check all/deep/b.img"));
}

#[test]
fn a_spec_comes_last_and_options_for_one_image_are_refused() {
    let sandbox = cards();
    let (code, text) = sandbox.run("cp broken.img twin.img && repair check broken.img twin.img filesystem.dsl");
    assert!(code == 4 && text.contains("twin.img: 3 errors: block 1 is in more than one chain.\n"), "{text}");
    assert!(sandbox.run("repair check -r all ext").1.contains("Passed over 5 files"));
    sandbox.expect("repair check all/a.img fat", 0, "all/a.img: clean.\n");
    for option in ["--html a.html", "--partition 1", "--coverage"] {
        sandbox.unchanged_by(|| assert_eq!(sandbox.run(&format!("repair check -r all {option}")).0, 16));
    }
}
