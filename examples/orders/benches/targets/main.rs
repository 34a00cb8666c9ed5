//! What checks cost on the order book: `cargo bench -p orders --features redb`, optionally with `-- commit`, `open`,
//! `durable` or `repair`.

#[path = "../../tests/orders/damage.rs"]
mod damage;
#[cfg(feature = "redb")]
mod peer;

use std::path::Path;
use std::time::Instant;

use fastrand::Rng;
use orders::{Book, Change};
use repair_runtime::{Error, Loss, Setup, Sharing, Store};

use self::damage::{any, filled, kinds, place_any, trial};

const ORDERS: usize = 1_000_000;
const SLOTS: usize = ORDERS + ORDERS / 20;
const COMMITS: usize = 20_000;
const DURABLE_COMMITS: usize = 2_000;

fn main() {
    let words = Vec::from_iter(std::env::args().skip(1).filter(|word| !word.starts_with('-')));
    let wanted = |part: &str| words.is_empty() || words.iter().any(|word| word == part);
    let random = &mut Rng::with_seed(2006);
    if wanted("commit") || wanted("open") || wanted("durable") {
        // Beside the build, since a temporary folder may lie in memory.
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let (path, mut setup) = (folder.path().join("book"), orders::setup().unwrap());
        setup.policies.on_commit = None;
        std::fs::write(&path, filled::<SLOTS>(setup, ORDERS, random).arena()).unwrap();
        let store = open(&path);
        if wanted("commit") {
            let mut large = Store::from_bytes(orders::setup().unwrap(), store.arena()).unwrap();
            commits(&mut filled::<1050>(orders::setup().unwrap(), 1000, random), random);
            commits::<SLOTS>(&mut large, random);
            rejections(&mut large, random);
        }
        if wanted("durable") {
            durable(store, folder.path(), random);
        }
    }
    if wanted("repair") {
        repairs(random);
    }
}

fn micros<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    (work(), start.elapsed().as_secs_f64() * 1e6)
}

fn show(name: &str, mut times: Vec<f64>) {
    times.sort_by(f64::total_cmp);
    let [median, tail, most] = [500, 990, 1000].map(|share| times[(times.len() - 1) * share / 1000]);
    let mean = times.iter().sum::<f64>() / times.len() as f64;
    println!("  {name:<46} median {median:>8.1} µs, mean {mean:>8.1}, 99% {tail:>8.1}, most {most:>9.1}");
}

fn open(path: &Path) -> Store<Book<SLOTS>> {
    let (store, time) =
        micros(|| Store::<Book<SLOTS>>::open(orders::setup().unwrap(), path, Sharing::Exclusive).unwrap());
    let (state, kept) = (store.arena().len(), store.statistics().kept_bytes);
    println!("Opening {} orders takes {:.2} s (target: 1 s)", store.len, time / 1e6);
    println!(
        "Checks keep {:.1} times the state's {} MB (target: 3 times)",
        kept as f64 / state as f64,
        state / 1_000_000
    );
    store
}

/// The times to cancel an order, and to place one.
fn sample<const N: usize>(store: &mut Store<Book<N>>, count: usize, random: &mut Rng) -> [Vec<f64>; 2] {
    // Ids are picked well ahead, since picking one brings its slot into the processor's cache.
    let (mut times, mut ids) = ([Vec::new(), Vec::new()], Vec::from_iter(store.orders().map(|it| it.id)));
    random.shuffle(&mut ids);
    for turn in 0..count {
        let (place, id) = (turn % ids.len(), ids[turn % ids.len()]);
        let cancel = |book: &mut Change<N>| Ok::<_, Error>(orders::cancel(book, id).unwrap());
        times[0].push(micros(|| store.transact(cancel).unwrap()).1);
        let (id, time) = micros(|| store.transact(|book| Ok::<_, Error>(place_any(book, random))).unwrap());
        ids[place] = id;
        times[1].push(time);
    }
    times
}

fn commits<const N: usize>(store: &mut Store<Book<N>>, random: &mut Rng) {
    println!("A checked commit with {} orders, from begin to verdict (target: a median of 10 µs)", store.len);
    let before = store.statistics();
    let [cancel, place] = sample(store, COMMITS, random);
    show("cancel an order", cancel);
    show("place an order", place);
    let after = store.statistics();
    let (rows, full) = (after.operations - before.operations, after.full_checks - before.full_checks);
    let kept = after.kept_bytes as f64 / store.arena().len() as f64;
    println!(
        "  {} rows each; {full} full checks; then checks keep {kept:.1} times the state",
        rows / 2 / COMMITS as u64
    );
}

/// Each is followed by a clean commit, which pays for taking it back.
fn rejections(store: &mut Store<Book<SLOTS>>, random: &mut Rng) {
    println!("A rejected commit, in words, and the clean one after it (target: 100 µs)");
    for (name, damage) in kinds() {
        let (mut times, began) = (Vec::new(), Instant::now());
        while times.len() < 100 && began.elapsed().as_secs() < 1 {
            let (slot, mut book) = (any(store, random, |_| true), store.begin().unwrap());
            damage(&mut book, random);
            let (result, time) = micros(|| book.commit().map_err(|error| error.to_string()));
            let touch = |book: &mut Change<SLOTS>| {
                *book.edit(|it| &it.at(slot).quantity) += 1;
                Ok::<_, Error>(())
            };
            let after = micros(|| store.transact(touch).unwrap()).1;
            times.extend(result.err().map(|_| time + after));
        }
        show(name, times);
    }
}

fn durable(mut store: Store<Book<SLOTS>>, folder: &Path, random: &mut Rng) {
    println!("A commit that waits for the disk under {} (target: no slower than redb)", folder.display());
    #[cfg(feature = "redb")]
    show("redb, with a table by id and one by price", peer::sample(&store, folder, DURABLE_COMMITS, random));
    // The first has to sync the whole file.
    sample(&mut store, 1, random);
    show("this book", sample(&mut store, DURABLE_COMMITS / 2, random).concat());
}

fn repairs(random: &mut Rng) {
    const TRIALS: usize = 5;
    println!("Repairs of 1,000 orders that keep them all, of {TRIALS} (target: 95% from the constraints alone)");
    println!("  {:<46} {:>6} {:>16} {:>13}", "", "alone", "without consent", "with rebuild");
    let mut totals = [0; 3];
    for kind in kinds::<1050>() {
        let mut kept = [0; 3];
        for seed in Vec::from_iter((0..TRIALS).map(|_| random.u64(2000..3000))) {
            let run = |setup: Result<Setup, Error>, loss| {
                let random = &mut Rng::with_seed(seed);
                trial(&mut filled(setup.unwrap(), 1000, random), kind, random, loss)
            };
            let unasked = run(orders::setup(), Loss::Refuse);
            kept[1] += usize::from(matches!(unasked, Ok(true)));
            let asked =
                if let Err(Error::WouldLose(_)) = unasked { run(orders::setup(), Loss::Allow) } else { unasked };
            kept[0] += usize::from(matches!(asked, Ok(true)));
            kept[2] += usize::from(matches!(run(orders::setup_with_rebuild::<1050>(), Loss::Refuse), Ok(true)));
        }
        println!("  {:<46} {:>6} {:>16} {:>13}", kind.0, kept[0], kept[1], kept[2]);
        totals = std::array::from_fn(|index| totals[index] + kept[index]);
    }
    let [alone, unasked, rebuilt] = totals.map(|kept| format!("{}%", 100 * kept / (20 * TRIALS)));
    println!("  {:<46} {alone:>6} {unasked:>16} {rebuilt:>13}", "all");
}
