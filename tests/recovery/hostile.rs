//! Whatever an image calls its files, they stay inside the folder, and replace nothing.

use std::fs;

use crate::files::others_intact;
use crate::volume::{EXT4, Volume};

const TREE: &str = r#"
struct Node { name: bytes[24], parent: u8, mode: u16le, text: bytes[24] }
root nodes: Node[image_size() / 51] @ 0;
constraint any: for n in nodes => n.mode > 0;
extract "": (.id = 255, .mode = 0x41ED);
extract "{trim(nodes[k].name)}": for k in 0..len(nodes), let n = nodes[k]
    => (.id = k, .parent = n.parent, .mode = n.mode, .size = find(n.text, "\0")) holds n.text;
"#;
const PATHS: &str = r#"
root names: bytes[24][image_size() / 24] @ 0;
constraint any: len(names) > 0;
extract "{trim(name)}": for name in names => (.size = 1) holds name;
"#;
const TOP: u8 = 255;
const FILE: u16 = 0o100644;
const FOLDER: u16 = 0o40755;
const LINK: u16 = 0o120777;

fn padded(text: &str) -> Vec<u8> {
    text.bytes().chain([0; 24]).take(24).collect()
}

/// Extracts to `jail/out`, and gives each file below `jail` with its contents.
fn extracted(spec: &str, image: Vec<u8>) -> Vec<String> {
    let volume = Volume::prepared("true", "true");
    fs::write(volume.path("spec.dsl"), spec).unwrap();
    fs::write(volume.path("image"), image).unwrap();
    volume.expect(0, "extract image jail/out --spec spec.dsl");
    let files = volume.read("jail").into_iter().filter(|(path, _)| !path.ends_with('/'));
    files.map(|(path, text)| format!("{path} {}", text.escape_ascii())).collect()
}

#[test]
fn names_links_and_parents_lead_nowhere_else() {
    let nodes = [
        ("..", TOP, FOLDER, ""),
        ("../up", 0, FILE, "a"),
        ("door", TOP, LINK, "/tmp"),
        ("door", TOP, FOLDER, ""),
        ("in", 3, FILE, "b"),
        ("ring", 5, FOLDER, ""),
        ("stray", 99, FILE, "c"),
        ("back", 0, LINK, "../../../x"),
        ("", 2, FILE, "d"),
        ("held", 5, FILE, "e"),
    ];
    let image = nodes.iter().flat_map(|&(name, parent, mode, text)| {
        [padded(name), vec![parent], mode.to_le_bytes().into(), padded(text)].concat()
    });
    let expected = [
        "out/_../.._up a",
        "out/_../back ../x",
        "out/door tmp",
        "out/door~3/in b",
        "out/lost+found/#2/_ d",
        "out/lost+found/#5/held e",
        "out/lost+found/#99/stray c",
    ];
    assert_eq!(extracted(TREE, image.collect()), expected);
}

#[test]
fn a_path_stays_below_the_folder() {
    let image = ["/etc/x", "../../y", "a/./b", "a/b", "a/b/c", ""].into_iter().flat_map(padded);
    let expected = ["out/_ \\x00", "out/_../_../y .", "out/a/b a", "out/a/b~7/c a", "out/a/b~8 a", "out/etc/x /"];
    assert_eq!(extracted(PATHS, image.collect()), expected);
}

#[test]
fn nothing_in_the_folder_is_replaced_or_followed() {
    let volume = Volume::new(EXT4);
    volume.shell("mkdir out away && echo mine >out/big && ln -s ../away out/docs && ln -s ../away/x out/short");
    let text = volume.expect(8, "extract image out");
    assert!(text.contains("/big is not written: something of that name is there"), "{text}");
    let rest = others_intact(volume.read("out"), &volume.files, &["big", "docs", "short"]);
    assert_eq!(Vec::from_iter(rest.into_values()), [&b"mine\n"[..], b"../away", b"../away/x"]);
    assert!(volume.read("away").is_empty());
}
