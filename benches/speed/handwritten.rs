//! The classic example's checker as one would write it by hand, for speed.

pub const ENTRY: usize = 12;
pub const BLOCK: usize = 16;
pub const END: i32 = -1;
pub const FREE: i32 = -2;

/// The blocks that violate each constraint, in ascending order.
#[derive(Debug, Default)]
pub struct Violations {
    pub shared: Vec<i64>,
    pub not_marked_free: Vec<i64>,
    pub not_marked_last: Vec<i64>,
}

pub fn check(image: &[u8], entries: usize) -> Violations {
    let (directory, blocks) = image.split_at(entries * ENTRY);
    let field = |record: &[u8], at: usize| i32::from_le_bytes(record[at..at + 4].try_into().unwrap());
    // A dense copy of the links is a quarter of the size, so following them misses the cache less.
    let next: Vec<i32> = blocks.chunks_exact(BLOCK).map(|block| field(block, 0)).collect();
    let is_block = |link: i32| (link as usize) < next.len();

    let [mut used, mut linked, mut shared] = [(); 3].map(|()| Bits(vec![0; next.len().div_ceil(64)]));
    // Breadth first, so that the misses of different chains overlap.
    let mut queue = Vec::with_capacity(next.len());
    queue.extend(directory.chunks_exact(ENTRY).map(|entry| field(entry, 8)).filter(|&b| is_block(b) && used.insert(b)));
    let mut done = 0;
    while let Some(&block) = queue.get(done) {
        done += 1;
        let link = next[block as usize];
        if is_block(link) {
            if !linked.insert(link) {
                shared.insert(link);
            } else if used.insert(link) {
                queue.push(link);
            }
        }
    }

    let mut violations = Violations::default();
    for (block, &link) in (0..).zip(&next) {
        let is_used = used.contains(block);
        if shared.contains(block) {
            violations.shared.push(block.into());
        }
        if !is_used & (link != FREE) {
            violations.not_marked_free.push(block.into());
        }
        if is_used & !is_block(link) & (link != END) {
            violations.not_marked_last.push(block.into());
        }
    }
    violations
}

struct Bits(Vec<u64>);

impl Bits {
    fn contains(&self, index: i32) -> bool {
        self.0[index as usize / 64] >> (index % 64) & 1 != 0
    }

    /// Says whether it is new.
    fn insert(&mut self, index: i32) -> bool {
        let is_new = !self.contains(index);
        self.0[index as usize / 64] |= 1 << (index % 64);
        is_new
    }
}
