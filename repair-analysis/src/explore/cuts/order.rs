//! What a dm-log-writes log does not say about the order of its writes.
//!
//! Linux lists a forced write when it ends, but holds a plain one back until the next flush. So a plain write that is
//! listed after a forced one, with no flush between them, may have been issued before it.

use std::collections::BTreeMap;
use std::ops::Range;

/// Follows the entries of a log, each as the range of its operations.
#[derive(Default)]
pub struct Order {
    earliest: Vec<usize>,
    /// The operations of the forced writes since the last flush.
    forced: Vec<usize>,
    /// Where each of those writes starts, and the furthest end of any that starts there.
    bytes: BTreeMap<u64, u64>,
    longest: u64,
    /// The first plain write that may or may not have replaced a forced one.
    pub clash: Option<u64>,
}

impl Order {
    pub fn flush(&mut self, operation: usize) {
        self.earliest.append(&mut self.forced);
        self.earliest.push(operation);
        self.bytes.clear();
    }

    pub fn forced(&mut self, operations: Range<usize>, bytes: Range<u64>) {
        self.forced.extend(operations);
        self.longest = self.longest.max(bytes.end - bytes.start);
        self.bytes.entry(bytes.start).and_modify(|end| *end = bytes.end.max(*end)).or_insert(bytes.end);
    }

    pub fn plain(&mut self, entry: u64, operation: usize, bytes: Range<u64>) {
        self.earliest.push(operation);
        let mut near = self.bytes.range(bytes.start.saturating_sub(self.longest)..bytes.end);
        if self.clash.is_none() && near.any(|(_, &end)| end > bytes.start) {
            self.clash = Some(entry);
        }
    }

    /// Whether plain writes from before the last forced one may still have been held back.
    pub fn is_open(&self) -> bool {
        !self.forced.is_empty()
    }

    /// The operations with each plain write as early as it can have been. Empty if that is the order of the log.
    pub fn earliest(mut self) -> Vec<usize> {
        self.earliest.append(&mut self.forced);
        if self.earliest.is_sorted() { Vec::new() } else { self.earliest }
    }
}
