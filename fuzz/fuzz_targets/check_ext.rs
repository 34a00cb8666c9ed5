//! The ext spec on a damaged volume. The first byte chooses the features, and the rest are edits.

#![no_main]

use std::sync::LazyLock;

use repair_engine::{Options, Severity};
use repair_fuzz::ext::Volume;
use repair_specs::BuiltIn;
use repair_store::Slice;
use spec_lang::Spec;

/// Features, and last commands for debugfs. Most have no checksums, which would undo or give away small edits.
const KINDS: [(&str, &str); 5] = [
    ("resize_inode", ""),
    ("extent,uninit_bg,inline_data,ea_inode,quota,casefold", ""),
    ("extent,bigalloc,meta_bg", ""),
    ("extent,flex_bg,64bit,metadata_csum,resize_inode", ""),
    ("extent,has_journal,orphan_file", "jo\njw -b 2000,2001 data\njw -r 2001\njc\n"),
];

static SPEC: LazyLock<&Spec> = LazyLock::new(|| BuiltIn::named("ext").unwrap().spec());

static VOLUMES: LazyLock<[Volume; KINDS.len()]> = LazyLock::new(|| {
    KINDS.map(|(features, commands)| {
        let volume = Volume::new(features, commands);
        let report = repair_engine::check(&SPEC, &Slice::new(&volume.image), &Options::default()).unwrap();
        let is_healthy = report.findings.iter().all(|finding| finding.severity == Severity::Pending);
        assert!(is_healthy, "the volume with {features} must start healthy: {report:?}");
        volume
    })
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let [kind, edits @ ..] = data {
        repair_fuzz::repair(&SPEC, VOLUMES[usize::from(*kind) % KINDS.len()].edited(edits));
    }
});
