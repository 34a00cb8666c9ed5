//! How many tuples have each value in one column.

use foldhash::HashMap;

use super::bits::offset_in;

pub struct Counts {
    start: i64,
    /// A byte for each value of the column's range, so that the table stays in the cache.
    small: Vec<u8>,
    /// What does not fit there.
    rest: HashMap<i64, i64>,
}

impl Counts {
    pub fn new(start: i64, size: u32) -> Self {
        Self { start, small: vec![0; size as usize], rest: HashMap::default() }
    }

    #[inline]
    pub fn add(&mut self, value: i64) {
        match offset_in(self.start, self.small.len() as u32, value).map(|offset| &mut self.small[offset as usize]) {
            Some(count) if *count < u8::MAX => *count += 1,
            _ => *self.rest.entry(value).or_default() += 1,
        }
    }

    pub fn spilled(&self) -> usize {
        self.rest.len()
    }

    #[inline]
    pub fn get(&self, value: i64) -> i64 {
        match self.small.get(value.wrapping_sub(self.start) as usize) {
            Some(&count) if count < u8::MAX => count.into(),
            small => small.map_or(0, |&count| count.into()) + self.rest.get(&value).unwrap_or(&0),
        }
    }
}
