//! What an update of an incremental check costs, for each operation of an LRU cache.
//!
//! `cargo bench -p repair-engine -- Walks` runs only one way of writing the spec.

#[path = "../tests/engine/lru.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod lru;

use std::time::{Duration, Instant};

use fastrand::Rng;
use lru::{Lru, OPERATIONS, STYLES, Style};
use repair_engine::{Incremental, Options};

const SIZES: [usize; 2] = [1000, 1_000_000];
const ROUNDS: usize = 100_000;

/// For each operation, the times of its updates in ascending order.
fn measure(style: Style, size: usize) -> [Vec<Duration>; OPERATIONS.len()] {
    let (mut cache, mut random, options) = (Lru::new(style, size, size), Rng::with_seed(1), Options::default());
    let spec = repair_engine::Prepared::from(
        spec_lang::compile("lru.dsl", &cache.spec(), &mut |name| std::fs::read_to_string(name)).unwrap(),
    );
    let start = Instant::now();
    let mut kept = Incremental::new(spec, &cache.memory(), &options).unwrap();
    let (built, mut times) = (start.elapsed(), OPERATIONS.map(|_| Vec::with_capacity(ROUNDS)));
    let mut new = size as u64;
    for _ in 0..ROUNDS {
        for ((_, operation), times) in OPERATIONS.iter().zip(&mut times) {
            new += 1;
            cache.commit();
            let keys =
                [cache.any_key(|limit| random.usize(..limit)), cache.any_key(|limit| random.usize(..limit)), new];
            operation(&mut cache, keys);
            let (memory, start) = (cache.memory(), Instant::now());
            kept.update(&memory, cache.touches()).unwrap();
            assert!(kept.is_clean());
            times.push(start.elapsed());
        }
    }
    let (bytes, effort) = (kept.heap_size() / size, kept.effort());
    println!("{style:?}, {size} entries: built in {built:.1?}, {bytes} bytes an entry, {effort:?}");
    times.iter_mut().for_each(|times| times.sort());
    times
}

fn main() {
    let wanted = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    for style in STYLES.into_iter().filter(|style| wanted.as_ref().is_none_or(|it| *it == format!("{style:?}"))) {
        let [small, large] = SIZES.map(|size| measure(style, size));
        println!("{:24}{:>14}{:>14}{:>8}{:>10}", "", "median, small", "large", "ratio", "99.9%");
        for (((name, _), small), large) in OPERATIONS.iter().zip(small).zip(large) {
            let (small, tail, large) = (small[ROUNDS / 2], large[ROUNDS - ROUNDS / 1000], large[ROUNDS / 2]);
            println!("{name:24}{small:>14.2?}{large:>14.2?}{:>8.2}{tail:>10.1?}", large.div_duration_f64(small));
        }
    }
}
