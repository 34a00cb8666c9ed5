//! The GPT spec on a damaged disk.

#![no_main]

use std::sync::LazyLock;

use repair_fuzz::{Samples, reseal};

static SAMPLES: LazyLock<Samples> = LazyLock::new(|| Samples::new("gpt", include_str!("../samples/gpt.sh")));

libfuzzer_sys::fuzz_target!(|data: &[u8]| SAMPLES.fuzz(data, reseal::gpt));
