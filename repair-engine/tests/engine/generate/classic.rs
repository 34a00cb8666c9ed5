//! The classic example at any size.

use super::{Case, Random};

const SPEC: &str = include_str!("../../../../examples/filesystem/filesystem.dsl");

/// The example with these first blocks and next fields.
pub fn case(firsts: &[i32], nexts: &[i32]) -> Case {
    let text = SPEC
        .replace("ENTRIES = 2;", &format!("ENTRIES = {};", firsts.len()))
        .replace("BLOCKS = 4;", &format!("BLOCKS = {};", nexts.len()));
    let entries = firsts.iter().flat_map(|first| b"filename".iter().copied().chain(first.to_le_bytes()));
    let blocks = nexts.iter().flat_map(|next| next.to_le_bytes().into_iter().chain(*b"twelve bytes"));
    Case { text, image: entries.chain(blocks).collect() }
}

/// Healthy shuffled chains of up to 16 blocks, in which `faults` fields are then overwritten.
pub fn damaged(random: &Random, blocks: usize, faults: usize) -> Case {
    let mut order: Vec<i32> = (0..blocks as i32).collect();
    random.shuffle(&mut order);
    let (mut firsts, mut nexts) = (vec![-1], vec![-2; blocks]);
    let mut rest = &order[random.below(blocks / 2 + 1)..];
    while !rest.is_empty() {
        let chain = rest.split_off(..random.between(1, rest.len().min(16))).unwrap();
        firsts.push(chain[0]);
        for (position, &block) in chain.iter().enumerate() {
            nexts[block as usize] = chain.get(position + 1).copied().unwrap_or(-1);
        }
    }
    random.shuffle(&mut firsts);
    for _ in 0..faults {
        let fields = if random.one_in(5) { &mut firsts } else { &mut nexts };
        let (victim, block) = (random.below(fields.len()), random.below(blocks) as i32);
        fields[victim] = random.pick(&[block, block, block, -1, -2, blocks as i32, random.bits() as i32]);
    }
    case(&firsts, &nexts)
}
