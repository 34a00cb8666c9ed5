//! What checks cost on the cache: `cargo bench -p cache`, optionally with `-- commit`, `full` or `repair`.

mod by_hand;
mod workload;

use std::hint::black_box;
use std::time::{Duration, Instant};

use cache::{Cache, Operations};
use fastrand::Rng;
use repair_runtime::{Loss, Scope, Store};
use rustix::time::{ClockId, clock_gettime};

use self::workload::{any_key, filled, scatter_faults};

/// A thousand entries and a million, with the anchor and one slot to make the number even.
const SMALL: usize = 1_002;
const LARGE: usize = 1_000_002;
const COMMITS: usize = 20_000;
/// Commits that are far too slow are sampled only for this long.
const PATIENCE: Duration = Duration::from_secs(10);
const FAULTS: usize = 1_000;

fn main() {
    let words = Vec::from_iter(std::env::args().skip(1).filter(|word| !word.starts_with('-')));
    let wanted = |part: &str| words.is_empty() || words.iter().any(|word| word == part);
    let random = &mut Rng::with_seed(4);
    let mut large = filled::<LARGE>(random);
    if wanted("commit") {
        commits(&mut filled::<SMALL>(random), &mut large, random);
    }
    if wanted("full") || wanted("repair") {
        let full = full_check(&mut large);
        if wanted("repair") {
            repair(&mut large, full, random);
        }
    }
}

fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}

#[derive(Clone, Copy, Debug)]
enum Operation {
    /// Unlinks an entry from the middle of the list, and links it in at the front.
    Fetch,
    /// Adds an entry, and evicts the oldest.
    Put,
    /// Unlinks an entry from the middle of the list and from the index.
    Remove,
}

/// The times of whole transactions, in microseconds and ascending, and the operations of a check on average.
fn sample<const N: usize>(store: &mut Store<Cache<N>>, operation: Operation, random: &mut Rng) -> (Vec<f64>, u64) {
    let (mut times, mut operations, began) = (Vec::with_capacity(COMMITS), 0, Instant::now());
    // Keys are picked beforehand, since picking one brings its slot into the processor's cache.
    let pick = |_| if let Operation::Put = operation { random.u64(..) } else { any_key(store, random) };
    for key in Vec::from_iter((0..COMMITS).map(pick)).into_iter().take_while(|_| began.elapsed() < PATIENCE) {
        let (before, start) = (store.statistics().operations, Instant::now());
        let mut cache = store.begin().unwrap();
        match operation {
            Operation::Fetch => assert_eq!(cache.fetch(key), Some(!key)),
            Operation::Put => cache.put(key, !key),
            Operation::Remove => assert_eq!(cache.remove(key), Some(!key)),
        }
        let verdict = cache.commit().unwrap();
        times.push(start.elapsed().as_secs_f64() * 1e6);
        assert!(verdict.is_clean());
        operations += store.statistics().operations - before;
        if let Operation::Remove = operation {
            let mut cache = store.begin().unwrap();
            cache.put(key, !key);
            cache.commit().unwrap();
        }
    }
    times.sort_by(f64::total_cmp);
    let each = operations / times.len() as u64;
    (times, each)
}

fn commits(small: &mut Store<Cache<SMALL>>, large: &mut Store<Cache<LARGE>>, random: &mut Rng) {
    println!(
        "A checked commit, from begin to verdict (target: median at most 10 µs, and at most 3 times the small cache's)"
    );
    println!(
        "{:<8}{:>10}{:>12}{:>12}{:>12}{:>12}{:>9}",
        "", "entries", "median µs", "99.9% µs", "most µs", "operations", "samples"
    );
    let before = large.statistics();
    for operation in [Operation::Fetch, Operation::Put, Operation::Remove] {
        let samples = [(small.len, sample(small, operation, random)), (large.len, sample(large, operation, random))];
        let [few, many] = samples.map(|(entries, (times, operations))| {
            let [median, tail, most] = [500, 999, 1000].map(|share| times[(times.len() - 1) * share / 1000]);
            let (name, count) = (format!("{operation:?}"), times.len());
            println!("{name:<8}{entries:>10}{median:>12.2}{tail:>12.2}{most:>12.1}{operations:>12}{count:>9}");
            median
        });
        println!("{:<8}{:.2} times the small cache: {}", "", many / few, verdict(many <= 10.0 && many <= 3.0 * few));
    }
    let (after, entries) = (large.statistics(), large.len as f64);
    println!("Commits that fell back to a full check: {}", after.full_checks - before.full_checks);
    let (own, kept) = (size_of::<Cache<LARGE>>() as f64 / entries, after.kept_bytes as f64 / entries);
    println!("Memory per entry: {own:.1} bytes of the cache itself, and {kept:.1} kept for checks\n");
}

/// Milliseconds of this thread's time on a processor, which other programs disturb less than the clock.
fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let now = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap();
    let start = now();
    (work(), (now() - start).as_secs_f64() * 1e3)
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

fn full_check(store: &mut Store<Cache<LARGE>>) -> f64 {
    let mut pair = |_| {
        let ((verdict, ours), (is_valid, by_hand)) =
            (timed(|| store.check().unwrap()), timed(|| by_hand::is_valid(black_box(store))));
        assert!(is_valid && verdict.is_clean() && verdict.scope == Scope::Full);
        (ours, by_hand)
    };
    let (ours, by_hand) = (0..9).map(&mut pair).unzip();
    let (ours, by_hand) = (median(ours), median(by_hand));
    println!("A full check of {} entries, on one thread (target: within 3 times a hand-written one)", store.len);
    println!(
        "{ours:.1} ms, against {by_hand:.1} ms: {:.2} times: {}\n",
        ours / by_hand,
        verdict(ours <= 3.0 * by_hand)
    );
    ours
}

fn repair(store: &mut Store<Cache<LARGE>>, full: f64, random: &mut Rng) {
    let sorted = |cache: &Cache<LARGE>| {
        let mut entries = Vec::from_iter(cache.entries());
        entries.sort_unstable();
        entries
    };
    let (entries, mut checks) = (sorted(store), 0);
    let mut once = |_| {
        scatter_faults(store, FAULTS, random);
        let (verdict, time) = timed(|| store.repair(Loss::Allow).unwrap());
        let plan = verdict.repair.expect("there were faults");
        assert!(by_hand::is_valid(store) && sorted(store) == entries);
        checks = checks.max(plan.checks);
        time
    };
    let time = median((0..5).map(&mut once).collect());
    println!("Repair of {FAULTS} scattered faults, with no entry lost (target: under 20 full checks)");
    println!(
        "{time:.0} ms and at most {checks} rounds: {:.1} full checks: {}",
        time / full,
        verdict(time < 20.0 * full)
    );
}
