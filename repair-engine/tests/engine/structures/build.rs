//! Healthy structures, as words.

use fastrand::Rng;

use super::red_black::{self, RED};

pub struct Structure {
    pub name: &'static str,
    pub spec: &'static str,
    pub words: Vec<u32>,
    /// The words that only hold it together. All others are the user's.
    pub links: Vec<usize>,
}

macro_rules! structures {
    ($($name:ident)*) => {
        pub fn all(random: &mut Rng, size: u32) -> Vec<Structure> {
            vec![$({
                let (words, links) = $name(&shuffled(random, size), random);
                Structure { name: stringify!($name), spec: include_str!(concat!(stringify!($name), ".dsl")), words, links }
            }),*, table_of(&mut random.clone(), size)]
        }
    };
}
structures!(ring chain two_way_map sparse_matrix skip_list b_plus_tree avl_tree);

type Built = (Vec<u32>, Vec<usize>);

/// The slots from 1 on, in the order of their keys.
fn shuffled(random: &mut Rng, size: u32) -> Vec<u32> {
    let mut slots = Vec::from_iter(1..=size);
    random.shuffle(&mut slots);
    slots
}

fn key(rank: usize) -> u32 {
    1 + 1000 * rank as u32
}

/// The words of some records, and where these fields lie in those from `first` on.
fn records<const WIDTH: usize>(all: Vec<[u32; WIDTH]>, first: usize, fields: &[usize]) -> Built {
    let links = (first..all.len()).flat_map(|slot| fields.iter().map(move |field| WIDTH * slot + field));
    (all.concat(), links.collect())
}

fn ring(order: &[u32], _: &mut Rng) -> Built {
    let (round, mut nodes) = ([&[0], order, &[0]].concat(), vec![[0; 3]; order.len() + 1]);
    for (rank, pair) in round.windows(2).enumerate() {
        (nodes[pair[0] as usize][0], nodes[pair[0] as usize][2]) = (key(rank), pair[1]);
        nodes[pair[1] as usize][1] = pair[0];
    }
    records(nodes, 0, &[1, 2])
}

fn chain(order: &[u32], random: &mut Rng) -> Built {
    let (mut words, mut links) = ring(order, random);
    words[..3].copy_from_slice(&[order[0], order[order.len() - 1], order.len() as u32]);
    links[1] = 0;
    (words, links)
}

fn two_way_map(order: &[u32], _: &mut Rng) -> Built {
    let mut halves = vec![[0; 2]; 2 * order.len()];
    for (name, &slot) in order.iter().enumerate() {
        halves[name] = [key(name), slot - 1];
        halves[order.len() + slot as usize - 1] = [key(name) + 1, name as u32];
    }
    records(halves, 0, &[1])
}

fn sparse_matrix(order: &[u32], random: &mut Rng) -> Built {
    let mut places = random.choose_multiple(0..64, order.len());
    places.sort_unstable();
    let (mut heads, mut cells) = ([0; 16], vec![[0; 4]; order.len() + 1]);
    for (&slot, place) in order.iter().zip(places).rev() {
        let [right, down] = [place / 8, 8 + place % 8].map(|head| std::mem::replace(&mut heads[head], slot));
        cells[slot as usize] = [place as u32 / 8, place as u32 % 8, right, down];
    }
    let (words, links) = records(cells, 1, &[2, 3]);
    ([&heads, &words[..]].concat(), (0..16).chain(links.into_iter().map(|at| at + 16)).collect())
}

fn skip_list(order: &[u32], random: &mut Rng) -> Built {
    let mut nodes = vec![[0, 3, 0, 0, 0]; order.len() + 1];
    for (rank, &slot) in order.iter().enumerate().rev() {
        let height = [1, 1, 1, 2, 2, 3][random.usize(..6)];
        nodes[slot as usize][..2].copy_from_slice(&[key(rank), height as u32]);
        let head = nodes[0];
        nodes[slot as usize][2..2 + height].copy_from_slice(&head[2..2 + height]);
        nodes[0][2..2 + height].fill(slot);
    }
    let (words, mut links) = records(nodes, 0, &[2, 3, 4]);
    links.retain(|&at| at % 5 - 2 < words[at / 5 * 5 + 1] as usize);
    (words, links)
}

fn b_plus_tree(order: &[u32], _: &mut Rng) -> Built {
    let (mut pages, mut links) = (vec![[0; 9]], vec![0]);
    let mut level = Vec::from_iter((0..2 * order.len()).map(|rank| (key(rank), 0)));
    for depth in 0.. {
        let (first, groups) = (pages.len(), level.len().div_ceil(3));
        for (index, entries) in level.chunks(3).enumerate() {
            let mut page = [entries.len() as u32, depth, 0, 0, 0, 0, 0, 0, 0];
            for (place, &(key, child)) in entries.iter().enumerate() {
                (page[2 + place], page[5 + place]) = (key, child);
                links.extend((depth > 0).then_some(9 * pages.len() + 5 + place));
            }
            if depth == 0 {
                page[8] = if index + 1 < groups { pages.len() as u32 + 1 } else { 0 };
                links.push(9 * pages.len() + 8);
            }
            pages.push(page);
        }
        level = (first..pages.len()).map(|number| (pages[number][2], number as u32)).collect();
        if groups == 1 {
            break;
        }
    }
    pages[0][0] = level[0].1;
    (pages.concat(), links)
}

fn avl_tree(order: &[u32], _: &mut Rng) -> Built {
    fn subtree(order: &[u32], ranks: std::ops::Range<usize>, nodes: &mut [[u32; 4]]) -> u32 {
        if ranks.is_empty() {
            return 0;
        }
        let middle = ranks.start.midpoint(ranks.end);
        let [left, right] = [ranks.start..middle, middle + 1..ranks.end].map(|side| subtree(order, side, nodes));
        nodes[order[middle] as usize] =
            [key(middle), left, right, 1 + nodes[left as usize][3].max(nodes[right as usize][3])];
        order[middle]
    }
    let mut nodes = vec![[0; 4]; order.len() + 1];
    nodes[0][0] = subtree(order, 0..order.len(), &mut nodes);
    let (words, mut links) = records(nodes, 1, &[1, 2, 3]);
    links.push(0);
    (words, links)
}

fn sorted_table(order: &[u32], _: &mut Rng) -> Built {
    let slots = order.len() + 1;
    let (mut entries, mut buckets) = (vec![[0; 2]; slots], vec![0; slots]);
    for (rank, &slot) in order.iter().enumerate().rev() {
        entries[slot as usize] =
            [key(rank), std::mem::replace(&mut buckets[key(rank) as usize % ((slots / 4) | 1)], slot)];
    }
    let (words, mut links) = records(entries, 1, &[1]);
    links.extend(2 * slots..3 * slots);
    ([words, buckets].concat(), links)
}

pub fn table_of(random: &mut Rng, size: u32) -> Structure {
    let (words, links) = sorted_table(&shuffled(random, size), random);
    Structure { name: "sorted_table", spec: include_str!("sorted_table.dsl"), words, links }
}

pub fn ring_of(random: &mut Rng, size: u32) -> Structure {
    let (words, links) = ring(&shuffled(random, size), random);
    Structure { name: "ring", spec: include_str!("ring.dsl"), words, links }
}

pub fn tree_of(random: &mut Rng, size: u32) -> Structure {
    let (words, links) = avl_tree(&shuffled(random, size), random);
    Structure { name: "avl_tree", spec: include_str!("avl_tree.dsl"), words, links }
}

pub fn queue_of(random: &mut Rng, size: u32) -> Structure {
    let order = shuffled(random, size);
    let mut jobs = vec![[order[0], order[order.len() - 1]]; order.len() + 1];
    for (rank, &slot) in order.iter().enumerate() {
        jobs[slot as usize] = [key(rank), order.get(rank + 1).copied().unwrap_or(0)];
    }
    let (words, mut links) = records(jobs, 0, &[1]);
    links.push(0);
    Structure { name: "queue", spec: include_str!("queue.dsl"), words, links }
}

/// A left-leaning tree, with the keys inserted in any order. Only its colours count as links.
pub fn red_black_of(random: &mut Rng, size: u32) -> Structure {
    let mut nodes = Vec::from_iter((0..=size as usize).map(|at| [key(at), 0, 0, 0]));
    red_black::link(&mut nodes, shuffled(random, size));
    let (words, links) = records(nodes, 1, &[RED]);
    Structure { name: "red_black", spec: include_str!("red_black.dsl"), words, links }
}

/// Jobs in a heap with the greatest key first. Each knows its place.
pub fn heap_of(random: &mut Rng, size: u32) -> Structure {
    let (order, slots) = (shuffled(random, size), size as usize + 1);
    let mut words = vec![0; 3 * slots];
    for (place, &job) in order.iter().enumerate() {
        words[2 * job as usize..][..2].copy_from_slice(&[key(slots - place), place as u32]);
        words[2 * slots + place] = job;
    }
    words[0] = size;
    let links = (1..slots).map(|job| 2 * job + 1).chain(2 * slots..3 * slots).chain([0]).collect();
    Structure { name: "heap", spec: include_str!("heap.dsl"), words, links }
}
