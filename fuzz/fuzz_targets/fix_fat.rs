//! The FAT spec on a damaged volume. The first byte chooses the width, three damage a sector, and the rest are edits.

#![no_main]

use std::sync::LazyLock;

use repair_api::Spec;
use repair_fuzz::Sectors;
use repair_fuzz::fat::Volume;

static SPEC: LazyLock<Spec> = LazyLock::new(|| Spec::built_in("fat").unwrap());

static VOLUMES: LazyLock<[(Sectors, Volume); 3]> = LazyLock::new(|| {
    [12, 16, 32].map(|width| {
        let volume = Volume::new(width);
        assert_eq!(SPEC.check(&volume.image).unwrap().findings, [], "the FAT{width} volume must start healthy");
        (Sectors::of(&volume.image), volume)
    })
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Some((&[width, ref blow @ ..], edits)) = data.split_first_chunk::<4>() {
        let (sectors, volume) = &VOLUMES[usize::from(width) % VOLUMES.len()];
        repair_fuzz::fix(&SPEC, &sectors.damage(volume.edited(edits), *blow));
    }
});
