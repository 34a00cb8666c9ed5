//! Six structures as words: how each is built, and an oracle for its invariants.

use std::collections::BTreeSet;
use std::iter::successors;

use super::red_black;

pub struct Shape {
    pub name: &'static str,
    pub spec: &'static str,
    /// From the key of each slot, inserted in that order. Slot 0 has none, and a key of 0 marks a free slot.
    pub build: fn(&[u32]) -> Built,
    /// Nothing if the structure is not valid.
    pub entries: fn(&[u32]) -> Option<Entries>,
}

pub struct Built {
    pub words: Vec<u32>,
    /// The words that only hold it together. All others are the user's, and are never damaged.
    pub links: Vec<usize>,
}

/// The place of each, and its contents.
type Entries = BTreeSet<(usize, Vec<u32>)>;

const RED_BLACK: &str = include_str!("../../../repair-engine/tests/engine/structures/red_black.dsl");

pub static SHAPES: [Shape; 6] = [
    Shape { name: "list", spec: include_str!("list.dsl"), build: list, entries: in_list },
    Shape { name: "hash-table", spec: include_str!("hash_table.dsl"), build: hash_table, entries: in_hash_table },
    Shape { name: "search-tree", spec: include_str!("search_tree.dsl"), build: search_tree, entries: in_search_tree },
    Shape { name: "red-black", spec: RED_BLACK, build: red_black_tree, entries: in_red_black_tree },
    Shape { name: "heap", spec: include_str!("heap.dsl"), build: heap, entries: in_heap },
    Shape { name: "allocator", spec: include_str!("allocator.dsl"), build: allocator, entries: in_allocator },
];

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

/// Records that have a key and no links yet.
fn records<const WIDTH: usize>(keys: &[u32]) -> Vec<[u32; WIDTH]> {
    keys.iter().map(|&key| std::array::from_fn(|field| if field == 0 { key } else { 0 })).collect()
}

fn used(keys: &[u32]) -> impl Iterator<Item = usize> {
    (1..keys.len()).filter(|&slot| keys[slot] != 0)
}

/// Where the words after the keys lie, in these records.
fn links_of(slots: impl Iterator<Item = usize>, width: usize) -> impl Iterator<Item = usize> {
    slots.flat_map(move |slot| width * slot + 1..width * (slot + 1))
}

/// The slots from `first` to a link of 0. Nothing if the chain leaves the records or never ends.
fn chain<const WIDTH: usize>(records: &[[u32; WIDTH]], first: u32) -> Option<Vec<usize>> {
    let links = successors(Some(first as usize), |&slot| Some(records.get(slot)?[WIDTH - 1] as usize));
    let slots = Vec::from_iter(links.take_while(|&slot| slot != 0).take(records.len()));
    (slots.len() < records.len() && slots.iter().all(|&slot| slot < records.len())).then_some(slots)
}

/// The entries, if `reached` has each record with a key just once.
fn exactly<const WIDTH: usize>(records: &[[u32; WIDTH]], mut reached: Vec<usize>) -> Option<Entries> {
    reached.sort_unstable();
    require(reached.iter().copied().eq((1..records.len()).filter(|&slot| records[slot][0] != 0)))?;
    Some(reached.into_iter().map(|slot| (slot, vec![records[slot][0]])).collect())
}

fn list(keys: &[u32]) -> Built {
    let (mut nodes, mut order) = (records::<3>(keys), Vec::from_iter(used(keys)));
    order.sort_by_key(|&slot| keys[slot]);
    for pair in [&[0], &order[..], &[0]].concat().windows(2) {
        (nodes[pair[0]][2], nodes[pair[1]][1]) = (pair[1] as u32, pair[0] as u32);
    }
    for slot in (1..keys.len()).rev().filter(|&slot| keys[slot] == 0) {
        nodes[slot][2] = std::mem::replace(&mut nodes[0][0], slot as u32);
    }
    let words = [nodes.as_flattened(), &[order.len() as u32]].concat();
    Built { links: [0].into_iter().chain(links_of(0..keys.len(), 3)).chain([words.len() - 1]).collect(), words }
}

fn in_list(words: &[u32]) -> Option<Entries> {
    let (nodes, len) = words.as_chunks::<3>();
    let (order, spare) = (chain(nodes, nodes[0][2])?, chain(nodes, nodes[0][0])?);
    require([&[0], &order[..], &[0]].concat().windows(2).all(|pair| nodes[pair[1]][1] == pair[0] as u32))?;
    require(len == [order.len() as u32] && 1 + order.len() + spare.len() == nodes.len())?;
    require(spare.iter().all(|&slot| nodes[slot][..2] == [0, 0]))?;
    exactly(nodes, order)
}

fn hash_table(keys: &[u32]) -> Built {
    let (mut nodes, mut buckets) = (records::<2>(keys), vec![0; keys.len() / 4]);
    for slot in used(keys) {
        nodes[slot][1] = std::mem::replace(&mut buckets[keys[slot] as usize % (keys.len() / 4)], slot as u32);
    }
    nodes[0] = [keys.len() as u32, used(keys).count() as u32];
    let words = [nodes.as_flattened(), &buckets].concat();
    Built { links: links_of([0].into_iter().chain(used(keys)), 2).chain(2 * keys.len()..words.len()).collect(), words }
}

fn in_hash_table(words: &[u32]) -> Option<Entries> {
    let (nodes, buckets) = words.split_at_checked(2 * words[0] as usize)?;
    let (nodes, mut reached) = (nodes.as_chunks::<2>().0, Vec::new());
    for (bucket, &first) in buckets.iter().enumerate() {
        let slots = chain(nodes, first)?;
        require(slots.iter().all(|&slot| nodes[slot][0] as usize % buckets.len() == bucket))?;
        reached.extend(slots);
    }
    require(words[1] as usize == reached.len() && nodes.iter().all(|node| node[0] != 0 || node[1] == 0))?;
    exactly(nodes, reached)
}

fn search_tree(keys: &[u32]) -> Built {
    let mut nodes = records::<4>(keys);
    for slot in used(keys) {
        let (mut parent, mut side) = (0, 0);
        while let child @ 1.. = nodes[parent][side] as usize {
            (parent, side) = (child, 1 + usize::from(keys[slot] > keys[child]));
        }
        (nodes[parent][side], nodes[slot][3]) = (slot as u32, parent as u32);
        nodes[0][1] += 1;
    }
    Built { words: nodes.concat(), links: [0, 1].into_iter().chain(links_of(used(keys), 4)).collect() }
}

/// The nodes of a tree whose top is named by its first word, each with its parent, from the top down. Nothing unless
/// the keys are in order.
fn in_order(nodes: &[[u32; 4]]) -> Option<Vec<(usize, usize)>> {
    let (mut found, mut waiting) = (Vec::new(), vec![(nodes[0][0] as usize, 0, 1..u32::MAX)]);
    while let Some((slot, parent, keys)) = waiting.pop() {
        if slot != 0 {
            let [key, left, right, _] = *nodes.get(slot).filter(|node| keys.contains(&node[0]))?;
            waiting.extend([(left as usize, slot, keys.start..key), (right as usize, slot, key + 1..keys.end)]);
            found.push((slot, parent));
        }
    }
    Some(found)
}

fn in_search_tree(words: &[u32]) -> Option<Entries> {
    let nodes = words.as_chunks().0;
    let found = in_order(nodes)?;
    require(words[1] as usize == found.len() && found.iter().all(|&(slot, parent)| nodes[slot][3] as usize == parent))?;
    exactly(nodes, found.into_iter().map(|(slot, _)| slot).collect())
}

/// Its spec knows no free slots.
fn red_black_tree(keys: &[u32]) -> Built {
    let mut nodes = records(&Vec::from_iter([0].into_iter().chain(used(keys).map(|slot| keys[slot]))));
    let slots = 1..nodes.len();
    red_black::link(&mut nodes, slots.clone().map(|slot| slot as u32));
    Built { words: nodes.concat(), links: [0].into_iter().chain(links_of(slots, 4)).collect() }
}

fn in_red_black_tree(words: &[u32]) -> Option<Entries> {
    let nodes = words.as_chunks().0;
    let (found, mut blacks) = (in_order(nodes)?, vec![0; nodes.len()]);
    for &(slot, parent) in found.iter().rev() {
        let [_, left, right, red] = nodes[slot];
        require(red == 0 || red == 1 && parent != 0 && nodes[parent][red_black::RED] == 0)?;
        require(blacks[left as usize] == blacks[right as usize])?;
        blacks[slot] = blacks[left as usize] + 1 - red;
    }
    exactly(nodes, found.into_iter().map(|(slot, _)| slot).collect())
}

fn heap(keys: &[u32]) -> Built {
    let (mut jobs, mut order) = (records::<2>(keys), vec![0; keys.len()]);
    for (mut position, slot) in used(keys).enumerate() {
        order[position] = slot as u32;
        while position > 0 && keys[order[(position - 1) / 2] as usize] > keys[slot] {
            order.swap(position, (position - 1) / 2);
            position = (position - 1) / 2;
        }
    }
    let len = used(keys).count();
    (0..len).for_each(|position| jobs[order[position] as usize][1] = position as u32);
    jobs[0][1] = len as u32;
    let words = [jobs.as_flattened(), &order].concat();
    Built { links: links_of([0].into_iter().chain(used(keys)), 2).chain(2 * keys.len()..words.len()).collect(), words }
}

fn in_heap(words: &[u32]) -> Option<Entries> {
    let (jobs, order) = words.split_at(words.len() / 3 * 2);
    let (jobs, (order, rest)) = (jobs.as_chunks::<2>().0, order.split_at_checked(words[1] as usize)?);
    require(rest.iter().all(|&slot| slot == 0))?;
    for (position, &slot) in order.iter().enumerate() {
        let [key, stated] = *jobs.get(slot as usize)?;
        require(stated as usize == position && jobs[order[position.saturating_sub(1) / 2] as usize][0] <= key)?;
    }
    exactly(jobs, order.iter().map(|&slot| slot as usize).collect())
}

/// A block for each slot, and a free one before every third. Free neighbours are merged.
fn allocator(keys: &[u32]) -> Built {
    let mut blocks: Vec<(usize, u32)> = Vec::new();
    for (slot, &key) in keys.iter().enumerate() {
        for (len, key) in (slot % 3 == 0).then_some((3 + slot % 5, 0)).into_iter().chain([(3 + slot % 7, key)]) {
            let merged = blocks.pop_if(|last| key == 0 && last.1 == 0).map_or(0, |last| last.0);
            blocks.push((merged + len, key));
        }
    }
    let (mut words, mut links) = (vec![0], vec![0]);
    for (len, key) in blocks {
        let tag = 2 * len as u32 + u32::from(key != 0);
        links.extend([words.len(), words.len() + len - 1]);
        words.extend([vec![tag], vec![key; len - 2], vec![tag]].concat());
        words[0] += if key == 0 { len as u32 } else { 0 };
    }
    Built { words, links }
}

fn in_allocator(words: &[u32]) -> Option<Entries> {
    let (mut entries, mut at, mut free, mut was_free) = (Entries::new(), 1, 0, false);
    while let Some(&tag) = words.get(at) {
        let (len, is_free) = (tag as usize / 2, tag % 2 == 0);
        let [_, contents @ .., end] = words.get(at..at + len)? else { return None };
        require(*end == tag && !contents.is_empty() && !(is_free && was_free))?;
        if is_free {
            free += len;
        } else {
            entries.insert((at, contents.to_vec()));
        }
        (at, was_free) = (at + len, is_free);
    }
    (words[0] as usize == free).then_some(entries)
}
