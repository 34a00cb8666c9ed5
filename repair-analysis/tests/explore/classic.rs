//! The classic file system, and threads that let its two files grow and shrink. The benchmark uses it too.

use repair_analysis::explore::{Harness, Next};
use repair_runtime::{Layout, Setup, Spec};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

const END: i32 = -1;
const FREE: i32 = -2;

#[derive(Layout, FromBytes, IntoBytes, KnownLayout, Immutable)]
#[repr(C)]
pub struct Entry {
    name: [u8; 8],
    first: i32,
}

#[derive(Layout, FromBytes, IntoBytes, KnownLayout, Immutable)]
#[repr(C)]
pub struct Block {
    next: i32,
    data: [u8; 12],
}

#[derive(Layout, FromBytes, KnownLayout, Immutable)]
#[repr(C)]
pub struct Disk<const BLOCKS: usize> {
    dir: [Entry; 2],
    block: [Block; BLOCKS],
}

pub fn spec(blocks: usize) -> Spec {
    let text = include_str!("../../../examples/filesystem/filesystem.dsl");
    Spec::compile("filesystem.dsl", &text.replace("BLOCKS = 4", &format!("BLOCKS = {blocks}"))).unwrap()
}

pub fn empty(blocks: usize) -> Vec<u8> {
    [
        Entry { name: [0; 8], first: END }.as_bytes().repeat(2),
        Block { next: FREE, data: [0; 12] }.as_bytes().repeat(blocks),
    ]
    .concat()
}

/// Each thread puts any free block at the front of its file, or frees the first one.
pub fn harness<const BLOCKS: usize>() -> Harness<Disk<BLOCKS>> {
    let harness = Harness::<Disk<BLOCKS>>::new(Setup::new(&spec(BLOCKS)), &empty(BLOCKS)).unwrap();
    ["a", "b"].into_iter().enumerate().fold(harness, |harness, (file, name)| {
        harness.thread(name, (), move |disk, ()| {
            let (block, first) = (disk.choose(0..BLOCKS), disk.dir[file].first);
            let (next, first) = match disk.block[block].next {
                FREE => (first, block as i32),
                next if first == block as i32 => (FREE, next),
                _ => return Ok(Next::Wait),
            };
            disk.set(|it| &it.block[block].next, next);
            disk.set(|it| &it.dir[file].first, first);
            Ok(Next::Again)
        })
    })
}
