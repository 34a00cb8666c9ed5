//! The WAV spec on a damaged recording.

#![no_main]

use std::sync::LazyLock;

use repair_fuzz::{Samples, reseal};

static SAMPLES: LazyLock<Samples> = LazyLock::new(|| Samples::new("wav", include_str!("../samples/wav.sh")));

libfuzzer_sys::fuzz_target!(|data: &[u8]| SAMPLES.fuzz(data, reseal::nothing));
