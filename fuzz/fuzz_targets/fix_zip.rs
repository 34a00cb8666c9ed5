//! The ZIP spec on a damaged archive.

#![no_main]

use std::sync::LazyLock;

use repair_fuzz::{Samples, reseal};

static SAMPLES: LazyLock<Samples> = LazyLock::new(|| Samples::new("zip", include_str!("../samples/zip.sh")));

libfuzzer_sys::fuzz_target!(|data: &[u8]| SAMPLES.fuzz(data, reseal::nothing));
