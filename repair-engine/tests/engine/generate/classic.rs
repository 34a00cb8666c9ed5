//! The classic example at any size.

use proptest::bool::weighted;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::Case;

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

/// Healthy shuffled chains of up to 16 blocks. Unless `most_faults` is 0, some fields are then overwritten.
pub fn damaged(blocks: usize, most_faults: usize) -> impl Strategy<Value = Case> {
    let end = blocks as i32;
    let chains = (Just(Vec::from_iter(0..end)).prop_shuffle(), 0..=blocks / 2, vec(1..=16_usize, 40));
    let value = prop_oneof![3 => 0..end, 3 => select(vec![-1, -2, end]), 1 => any::<i32>()];
    let faults = vec((weighted(0.2), any::<Index>(), value), most_faults.min(1)..=most_faults);
    (chains.no_shrink(), any::<Index>(), faults).prop_map(move |((order, free, lengths), empty, faults)| {
        let (mut firsts, mut nexts, mut rest) = (Vec::new(), vec![-2; blocks], &order[free..]);
        while !rest.is_empty() {
            let chain = rest.split_off(..rest.len().min(lengths[firsts.len() % lengths.len()])).unwrap();
            firsts.push(chain[0]);
            for (position, &block) in chain.iter().enumerate() {
                nexts[block as usize] = chain.get(position + 1).copied().unwrap_or(-1);
            }
        }
        firsts.insert(empty.index(firsts.len() + 1), -1);
        for (is_first, victim, value) in faults {
            *victim.get_mut(if is_first { &mut firsts } else { &mut nexts }) = value;
        }
        case(&firsts, &nexts)
    })
}
