//! Tells the fuzzer which parts of a spec an input reached. The engine runs much the same code for
//! every constraint, so its coverage does not show that.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::discriminant;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use repair_api::Plan;

const COUNT: usize = 1 << 14;

// SAFETY: libFuzzer takes this section for an array of bytes, which it clears and reads between inputs.
#[unsafe(link_section = "__libfuzzer_extra_counters")]
#[used]
static COUNTERS: Counters = Counters([const { AtomicU8::new(0) }; COUNT]);

/// libFuzzer clears them a word at a time.
#[repr(align(8))]
struct Counters([AtomicU8; COUNT]);

pub fn note(plan: &Plan) {
    plan.before.findings.iter().for_each(|finding| reach((&finding.source, discriminant(&plan.end))));
    plan.changes.iter().for_each(|change| reach((&change.constraint, change.grade)));
    reach(plan.checks);
}

fn reach(feature: impl Hash) {
    let mut hasher = DefaultHasher::new();
    feature.hash(&mut hasher);
    COUNTERS.0[hasher.finish() as usize % COUNT].store(1, Relaxed);
}
