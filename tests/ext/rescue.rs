//! Files and directories that hang from nothing, and lost+found.

use crate::files::{Files, assert_same, holder};
use crate::raw::BLOCK;
use crate::tree::crowded_path;
use crate::volume::{BOTH, EXT2, EXT4, Volume, each, each_case, each_edit};

/// The files, with `path` and all below it moved to lost+found.
fn rescued(volume: &Volume, path: &str) -> Files {
    let moved = format!("lost+found/#{}", volume.inode(path));
    let rename = |old: &String| old.strip_prefix(path).map_or(old.clone(), |rest| format!("{moved}{rest}"));
    volume.files.iter().map(|(old, contents)| (rename(old), contents.clone())).collect()
}

#[test]
fn what_has_no_name_is_kept_whole_in_lost_and_found() {
    let formats = [EXT2, EXT4, "ext4 -N 256 -O inline_data,quota,bigalloc -C 2048"];
    each_case(&formats, &["beta", "long-link", "docs", "docs/deep", "many"], |volume, path| {
        let expected = rescued(volume, path);
        volume.remove_name(path);
        assert_same(&volume.fix(), &expected);
    });
}

#[test]
fn a_loop_of_directories_is_cut_and_kept_whole() {
    each(BOTH, |volume| {
        let expected = rescued(volume, "docs");
        volume.edit(&format!("ln docs docs/deep/back; cd docs; unlink ..; ln <{}> ..", volume.inode("docs/deep")));
        volume.remove_name("docs");
        assert_same(&volume.fix(), &expected);
    });
}

#[test]
fn a_second_name_for_a_directory_is_removed() {
    let cases =
        ["ln docs/deep again", "ln docs vacant/again", "ln docs docs/deep/up", "ln docs docs/self", "ln <2> docs/top"];
    each_edit(BOTH, &cases, Volume::assert_fix_keeps_all);
}

#[test]
fn a_directory_whose_inode_is_gone_is_rebuilt_from_its_block() {
    each_edit(BOTH, &["clri docs", "clri many", "clri <2>", "clri lost+found"], |volume| {
        assert_same(&volume.fix(), &volume.files);
    });
}

#[test]
fn a_root_that_is_gone_without_a_trace_is_made_anew() {
    each(BOTH, |volume| {
        let (mut expected, docs) = (rescued(volume, "docs"), format!("lost+found/#{}/", volume.inode("docs")));
        volume.edit("zap_block -f <2> 0; clri <2>");
        let found = volume.fix();
        assert!(holder(&found, &volume.files["big"]).starts_with("lost+found/#"));
        expected.retain(|path, _| path.starts_with(&docs));
        assert_same(&found.into_iter().filter(|(path, _)| path.starts_with(&docs)).collect(), &expected);
    });
}

#[test]
fn a_missing_lost_and_found_is_made() {
    each(BOTH, |volume| {
        let expected = rescued(volume, "beta");
        volume.edit("rmdir lost+found");
        assert_same(&volume.refresh(), &volume.files);
        volume.edit("rmdir lost+found");
        volume.remove_name("beta");
        assert_same(&volume.fix(), &expected);
    });
}

#[test]
fn a_file_called_lost_and_found_is_kept() {
    each(BOTH, |volume| {
        volume.edit("rmdir lost+found; ln alpha lost+found; unlink alpha");
        volume.remove_name("beta");
        let rest = volume.others_intact(volume.fix(), &["alpha", "beta"]);
        assert_eq!(holder(&rest, &volume.files["alpha"]), "lost_found");
        assert!(holder(&rest, &volume.files["beta"]).starts_with("lost+found/#"));
    });
}

#[test]
fn a_full_lost_and_found_grows() {
    for options in [EXT2, EXT4] {
        for is_indexed in [false, true] {
            println!("{options}, indexed: {is_indexed}");
            let mut volume = Volume::filled(options);
            let names = (0..if is_indexed { 12 } else { 4 }).map(|number| format!("mknod {number:0236} p"));
            volume.edit(&format!(
                "rmdir lost+found; mkdir lost+found; cd lost+found; {}",
                Vec::from_iter(names).join("; ")
            ));
            crate::e2fsprogs::index(volume.folder());
            volume.remember();
            let size = volume.stat("lost+found", "Size:");
            volume.edit(&Vec::from_iter((0..40).map(|number| format!("unlink {}", crowded_path(number)))).join("; "));
            (1..volume.stat("many", "Size:") / BLOCK).for_each(|k| volume.zero(volume.block_at("many", k), BLOCK));
            let rest = volume.others_intact(volume.fix(), &["many/"]);
            for path in (0..40).map(crowded_path) {
                assert!(holder(&rest, &volume.files[&path]).starts_with("lost+found/#"));
            }
            assert!(is_indexed || volume.stat("lost+found", "Size:") > size);
        }
    }
}

#[test]
fn a_full_volume_without_lost_and_found_still_keeps_its_files() {
    each(BOTH, |volume| {
        volume.edit("rmdir lost+found");
        volume.fill_up();
        volume.remove_name("beta");
        volume.expect(1, &["fix"]);
        volume.expect(0, &["check"]);
        holder(&volume.others_intact(volume.read_back(), &["beta"]), &volume.files["beta"]);
    });
}
