//! The classic example repairs any disk.

#![no_main]

use std::sync::LazyLock;

use repair_api::Spec;

const ENTRIES: usize = 8;
/// More than one batch.
const BLOCKS: usize = 300;

static SPEC: LazyLock<Spec> = LazyLock::new(|| {
    let text = include_str!("../../examples/filesystem/filesystem.dsl")
        .replace("ENTRIES = 2;", &format!("ENTRIES = {ENTRIES};"))
        .replace("BLOCKS = 4;", &format!("BLOCKS = {BLOCKS};"));
    Spec::compile("filesystem.dsl", &text).unwrap()
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    // Nine bits a link, less three, so that most links name a block or are a mark.
    let links = data.chunks_exact(2).map(|pair| i32::from(u16::from_le_bytes([pair[0], pair[1]]) & 511) - 3);
    let mut image = vec![0; 12 * ENTRIES + 16 * BLOCKS];
    let fields = (0..ENTRIES).map(|entry| 12 * entry + 8).chain((0..BLOCKS).map(|block| 12 * ENTRIES + 16 * block));
    for (at, link) in fields.zip(links.chain(std::iter::repeat(-2))) {
        image[at..at + 4].copy_from_slice(&link.to_le_bytes());
    }
    assert!(repair_fuzz::fix(&SPEC, &image), "the disk is not repaired");
});
