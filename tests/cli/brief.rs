//! The usual report, as the owner of a damaged volume reads it.

use serde_json::json;

use crate::json::document;
use crate::sandbox::Sandbox;

/// An ext4 volume of 30 files in three folders, after some commands for debugfs.
fn volume(damage: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.must(
        "for f in docs photos music; do mkdir -p tree/$f; for n in 0 1 2 3 4 5 6 7 8 9; do
             yes $f$n | head -c $((3000 + 1100 * n)) >tree/$f/$n; done; done
         mke2fs -q -t ext4 -d tree disk 8M",
    );
    sandbox.must(&format!(
        "block() {{ debugfs -R \"bmap $1 0\" disk 2>/dev/null; }}\ndebugfs -w -f - disk <<E\n{damage}\nE"
    ));
    sandbox
}

#[test]
fn four_faults_take_at_most_twenty_lines() {
    for target in ["$(block /music/9)", "$(block /photos/9)", "20"] {
        let sandbox = volume(&format!(
            "sif /docs/5 block[5] {target}\nsif /docs/7 links_count 5\nfreeb $(block /docs/9)\nclri /photos"
        ));
        let (code, text) = sandbox.run("repair fix disk");
        assert!(code == 1 && text.lines().count() <= 20 && text.lines().all(|line| line.len() <= 120), "{text}");
        for said in [
            "/photos has lost its inode",
            "an extent of /docs/5",
            "/docs/7 has the wrong link count",
            "the bitmap is wrong",
        ] {
            assert_eq!(text.matches(said).count(), 1, "{said}:\n{text}");
        }
        assert!(text.contains("Files: 30 whole (232.91 KiB); none moved, suspect or lost.\n"), "{text}");
        assert!(!text.contains(['[', '_']) && !text.contains("Suspect"), "{text}");

        sandbox.must("e2fsck -fn disk && repair undo disk");
        let (_, checked) = sandbox.run("repair check disk");
        assert!(checked.lines().count() <= 20, "{checked}");
        let (_, full) = sandbox.run("repair fix -nv disk");
        let blamed = full.lines().filter(|line| line.contains("[wrong_extent"));
        assert!(blamed.clone().count() == 2 && blamed.clone().all(|it| it.contains("Extent.start at 0x")), "{full}");
        assert!(full.contains("set bitmap_word from 0x") && full.contains("set Inode.sum from 0x"), "{full}");
        assert_eq!(full.matches("/photos has the wrong checksum").count(), 1, "{full}");
    }
}

#[test]
fn every_lost_file_is_named_before_consent_and_counted() {
    let clear = |folder| String::from_iter((0..10).map(|n| format!("kill_file /{folder}/{n}\nclri /{folder}/{n}\n")));
    let sandbox = volume(&["docs", "photos", "music"].map(clear).concat());
    let (code, text) = sandbox.run("repair fix disk");
    let losses = text.split_once("Lost by this repair").expect(&text).1;
    let paths =
        ["docs", "photos", "music"].into_iter().flat_map(|folder| (0..10).map(move |n| format!("/{folder}/{n} ")));
    assert!(code == 4 && paths.clone().all(|path| losses.contains(&path)) && text.contains("30 lost"), "{text}");
    let (_, dry) = sandbox.run("repair fix -n disk");
    assert!(dry.lines().count() < 25 && dry.contains("put --allow-loss in place of --dry-run"), "{dry}");
    assert_eq!(document(&sandbox, "fix -n disk")["totals"]["files"]["lost"]["files"], 30);
}

#[test]
fn files_below_a_folder_without_a_name_are_moved_and_have_whole_paths() {
    let sandbox = volume("sif /music/3 links_count 4\nunlink /music\nzap_block -f / -o 12 -l 1012 0");
    let (_, text) = sandbox.run("repair check -v disk");
    assert!(text.contains("  /lost+found/#") && text.contains("/3 has the wrong link count"), "{text}");
    let totals = &document(&sandbox, "fix -n disk")["totals"];
    assert_eq!(totals["files"]["moved"], json!({"files": 30, "bytes": 238_500}), "{totals}");
}

#[test]
fn no_line_runs_on_for_ever() {
    let sandbox = Sandbox::new();
    sandbox.write("a.img", [&[b'a'; 9000][..], b"end"].concat());
    sandbox
        .write("a.dsl", r#"root N: bytes[9003] @ 0; constraint c "{N}": N[0] == 0 discard "clear {N}" { N[0] = 0; };"#);
    for verb in ["check", "check -v", "fix", "fix -v --explain"] {
        let (code, text) = sandbox.run(&format!("repair {verb} a.img a.dsl"));
        assert!(code == 4 && text.contains("aend") && text.lines().all(|line| line.len() < 700), "{verb}:\n{text}");
    }
}

#[test]
fn a_script_that_is_passed_over_says_why() {
    let sandbox = Sandbox::new();
    sandbox.write("a.img", [7]);
    sandbox.write(
        "a.dsl",
        r#"root a: u8 @ 0; constraint c: a == 0 mend "x" { need(a == 1); a = 0; } mend "y" { a = 0; };"#,
    );
    let (_, text) = sandbox.run("repair fix -n --explain a.img a.dsl");
    assert!(text.contains("x: does not apply, since a `need` is not met"), "{text}");
}
