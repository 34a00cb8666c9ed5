//! The FAT spec on a damaged volume. The first byte chooses the width, and the rest are edits.

#![no_main]

use std::sync::LazyLock;

use repair_engine::Options;
use repair_fuzz::fat::Volume;
use repair_specs::BuiltIn;
use repair_store::Slice;
use spec_lang::Spec;

static SPEC: LazyLock<&Spec> = LazyLock::new(|| BuiltIn::named("fat").unwrap().spec());

static VOLUMES: LazyLock<[Volume; 3]> = LazyLock::new(|| {
    [12, 16, 32].map(|width| {
        let volume = Volume::new(width);
        let report = repair_engine::check(&SPEC, &Slice::new(&volume.image), &Options::default()).unwrap();
        assert_eq!(report.findings, [], "the FAT{width} volume must start healthy");
        volume
    })
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let [width, edits @ ..] = data {
        repair_fuzz::repair(&SPEC, VOLUMES[usize::from(*width) % 3].edited(edits));
    }
});
