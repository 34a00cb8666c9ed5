//! Which parts of the spec a volume exercises.

use crate::volume::{EXT4, Volume};

/// The rows of each rule that finds the nodes below the root of an extent tree.
fn branches(volume: &Volume) -> Vec<u64> {
    let text = volume.expect(0, &["check", "--coverage=branches", "--json"]);
    let json: serde_json::Value = serde_json::from_str(&text).unwrap();
    json["coverage"].as_array().unwrap().iter().map(|site| site["rows"].as_u64().unwrap()).collect()
}

#[test]
fn the_rules_for_extent_indexes_need_a_deep_tree() {
    let volume = Volume::blank();
    std::fs::create_dir(volume.path("source")).unwrap();
    std::fs::write(volume.path("source/small"), "small").unwrap();
    crate::e2fsprogs::format(volume.folder(), 4 << 20, EXT4);
    assert_eq!(branches(&volume), [0, 0]);
    assert!(volume.expect(0, &["check", "--coverage"]).contains("[branches#2]"));

    std::fs::write(volume.path("source/holes"), [[1; 4096], [0; 4096]].concat().repeat(400)).unwrap();
    crate::e2fsprogs::format(volume.folder(), 4 << 20, EXT4);
    let tree = volume.ask("extents holes");
    let nodes = |level: &str| tree.lines().filter(|line| line.trim_start().starts_with(level)).count() as u64;
    assert!(nodes("1/ 2") > 1, "{tree}");
    assert_eq!(branches(&volume), [nodes("0/ 2"), nodes("1/ 2")]);
}
