//! The ext spec on a damaged volume. The first byte chooses the features, three damage a sector, and the rest are edits.

#![no_main]

use std::sync::LazyLock;

use repair_api::{Severity, Spec};
use repair_fuzz::Sectors;
use repair_fuzz::ext::Volume;

/// Features, and last commands for debugfs. Most have no checksums, which would undo or give away small edits.
const KINDS: [(&str, &str); 5] = [
    ("resize_inode", ""),
    ("extent,uninit_bg,inline_data,ea_inode,quota,casefold", ""),
    ("extent,bigalloc,meta_bg", ""),
    ("extent,flex_bg,64bit,metadata_csum,resize_inode", ""),
    ("extent,has_journal,orphan_file", "jo\njw -b 2000,2001 data\njw -r 2001\njc\n"),
];

static SPEC: LazyLock<Spec> = LazyLock::new(|| Spec::built_in("ext").unwrap());

static VOLUMES: LazyLock<[(Sectors, Volume); KINDS.len()]> = LazyLock::new(|| {
    KINDS.map(|(features, commands)| {
        let volume = Volume::new(features, commands);
        let report = SPEC.check(&volume.image).unwrap();
        let is_healthy = report.findings.iter().all(|finding| finding.severity == Severity::Pending);
        assert!(is_healthy, "the volume with {features} must start healthy: {report:?}");
        (Sectors::of(&volume.image), volume)
    })
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Some((&[kind, ref blow @ ..], edits)) = data.split_first_chunk::<4>() {
        let (sectors, volume) = &VOLUMES[usize::from(kind) % VOLUMES.len()];
        repair_fuzz::fix(&SPEC, &sectors.damage(volume.edited(edits), *blow));
    }
});
