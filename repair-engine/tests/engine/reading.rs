//! How bytes are fetched and how work is shared changes no result.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use repair_engine::Options;
use repair_store::{Memory, ReadError, Slice, Window};

use crate::generate::Random;
use crate::harness::{check, compile};

const PAGE: u64 = 4096;

/// Has short windows, prefers copies of most pages, and fails to copy a few.
struct Disk<'a> {
    bytes: Slice<'a>,
    window: u64,
    copies: AtomicUsize,
}

impl Memory for Disk<'_> {
    fn regions(&self) -> &[Range<u64>] {
        self.bytes.regions()
    }

    fn window(&self, address: u64) -> Result<Option<Window<'_>>, ReadError> {
        let start = address / self.window * self.window;
        Ok(self.bytes.window(address)?.map(|window| window.clip(start..start + self.window)))
    }

    fn is_on_disk(&self) -> bool {
        true
    }

    fn is_far(&self, range: Range<u64>) -> bool {
        range.end <= self.regions()[0].end && !(range.start / PAGE).is_multiple_of(29)
    }

    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<(), ReadError> {
        if buffer.len() as u64 >= PAGE && self.copies.fetch_add(1, Relaxed).is_multiple_of(50) {
            return Err(ReadError::new(address, std::io::Error::other("a bad sector that nobody needs")));
        }
        self.bytes.read(address, buffer)
    }
}

#[test]
fn copies_of_pages_read_as_the_pages_do() {
    let text = "const SIZE = image_size();
        fn place(k) = (u32le @ 4 * k) % (SIZE - 9000) | (if k % 3 == 0 { 4090 } else { 0 });
        relation words(int, int, int, int);
        rule for k in 0..1500, let at = place(k) => (k, u16le @ at, i64le @ at + 3, u32le @ at + 60) in words;
        relation sums(int, int);
        rule for k in 0..700 => (k, crc32c(0, bytes[k % 50 * 90] @ place(k))) in sums;
        relation runs(int, int);
        rule for k in 0..40 => (k, sum(j in 0..600 => u32le @ place(k) + 4 * j)) in runs;
        relation hops(int, int);
        rule for k in 0..600, p in steps(q in place(k)..place(k) + 900 => q + 1 + (u8 @ q)) => (k, p) in hops;";
    let random = Random::new(1);
    let image = Vec::from_iter((0..500_001).flat_map(|_| random.bits().to_le_bytes()));
    let (spec, expected) = (compile(text), check(text, &image).model);
    for window in [1000, 32 << 10, 1 << 30] {
        let disk = Disk { bytes: Slice::new(&image), window, copies: AtomicUsize::new(0) };
        let model = repair_engine::model(&spec, &disk, &Options::default()).unwrap();
        assert!(model.iter().all(|(name, tuples)| !tuples.is_empty() && *tuples == expected[name]), "{window}");
        assert!(disk.copies.into_inner() > 1000);
    }
}

/// Each level asks for the one below on some rows and then on all, which doubles the work if nothing is shared.
#[test]
fn deferred_expressions_do_not_multiply() {
    let levels = (1..=40).map(|n| format!("let v{n} = (if (u8 @ k) > {n} {{ v{} }} else {{ 1 }}) +% v{0};", n - 1));
    let text = format!(
        "fn grown(k) = {{ let v0 = u8 @ k; {} v40 }}; constraint odd: for k in 0..64 => k == 0 or grown(k) != 7;",
        String::from_iter(levels)
    );
    let report = repair_engine::check(&compile(&text), &Slice::new(&[200; 64]), &Options::default());
    assert!(report.unwrap().is_clean());
}

#[test]
fn a_search_that_is_given_up_leaves_its_guard_in_place() {
    let text = "constraint guarded: for i in 0..5000, let n = if i == 0 { 1 } else { 1 << 40 }
        => i != 0 or not exists(b in bytes[40] @ i => b == 200 + sum(k in 0..n => u8 @ (k & 7)));";
    assert!(repair_engine::check(&compile(text), &Slice::new(&[0; 6000]), &Options::default()).unwrap().is_clean());
}
