//! The LMDB spec on a damaged database.

#![no_main]

use std::sync::LazyLock;

use repair_fuzz::{Samples, reseal};

static SAMPLES: LazyLock<Samples> = LazyLock::new(|| Samples::new("lmdb", include_str!("../samples/lmdb.sh")));

libfuzzer_sys::fuzz_target!(|data: &[u8]| SAMPLES.fuzz(data, reseal::nothing));
