//! The PNG spec on a damaged picture.

#![no_main]

use std::sync::LazyLock;

use repair_fuzz::{Samples, reseal};

static SAMPLES: LazyLock<Samples> = LazyLock::new(|| Samples::new("png", include_str!("../samples/png.sh")));

libfuzzer_sys::fuzz_target!(|data: &[u8]| SAMPLES.fuzz(data, reseal::png));
