//! The page, in a real browser. `reader.js` plays the reader.

use std::fs;

use super::browser::browser;
use super::{design, layout, recorded};

#[test]
fn a_reader_can_switch_combine_define_and_fold() {
    let (mut design, folder) = (design(&layout(), &[recorded(4)]), tempfile::tempdir().unwrap());
    let hostile = "</script><img src=x onerror=document.title='hacked'>";
    design
        .transitions
        .iter_mut()
        .filter(|arrow| arrow.label == "remove")
        .for_each(|arrow| arrow.label = hostile.into());
    let page = folder.path().join("roles.html");
    fs::write(&page, format!("{}<script>{}</script>", design.page(hostile), include_str!("reader.js"))).unwrap();

    let output = browser(folder.path()).arg("--dump-dom").arg(&page).output().unwrap();
    let dom = String::from_utf8(output.stdout).unwrap();
    let seen =
        dom.rsplit_once("<output>").and_then(|(_, rest)| rest.split_once("</output>")).expect("the reader has run").0;
    let expected = [
        "at first: 7 roles, 7 boxes, 1 transition diagrams",
        "every box links to its description: true",
        "types only: 3 roles, 3 boxes, 0 transition diagrams",
        "flags: 4 roles, 4 boxes, 1 transition diagrams",
        "operations are text: true",
        "flags and referrers: 5 roles, 5 boxes, 1 transition diagrams",
        "folded: 5 roles, 3 boxes, 1 transition diagrams",
        "own subspace: 4 roles, 4 boxes, 1 transition diagrams",
        "images: 0",
    ];
    assert_eq!(Vec::from_iter(seen.lines()), expected);
}
