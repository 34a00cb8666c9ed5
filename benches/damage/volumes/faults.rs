//! Seven kinds of damage to a volume's metadata.

use fastrand::Rng;

use super::subject::{SECTOR, Subject};

/// Addresses, and the bytes to put there.
pub type Writes = Vec<(usize, Vec<u8>)>;
type Kind = fn(&Subject, &mut Rng) -> Writes;

pub const KINDS: [(&str, Kind); 7] = [
    ("bit", bit),
    ("word", word),
    ("zeroed sector", |subject, random| overwrite(subject, 1, false, random)),
    ("junk sector", |subject, random| overwrite(subject, 1, true, random)),
    ("power cut", power_cut),
    ("scattered", |subject, random| (0..20).flat_map(|_| [bit, word][random.usize(..2)](subject, random)).collect()),
    ("heavy", heavy),
];

/// Most of a sector of metadata may be padding, so this is within 16 bytes that are not all zeros.
fn live_address(subject: &Subject, random: &mut Rng) -> usize {
    let sector = *random.choice(&subject.metadata).unwrap();
    let rows = (sector..sector + SECTOR).step_by(16).filter(|&at| subject.bytes[at..at + 16] != [0; 16]);
    random.choice(Vec::from_iter(rows)).unwrap() + random.usize(..16)
}

fn junk(len: usize, random: &mut Rng) -> Vec<u8> {
    (0..len).map(|_| random.u8(..)).collect()
}

fn bit(subject: &Subject, random: &mut Rng) -> Writes {
    let at = live_address(subject, random);
    vec![(at, vec![subject.bytes[at] ^ 1 << random.u8(..8)])]
}

/// Two or four bytes become zeros, ones, junk, or those of another field.
fn word(subject: &Subject, random: &mut Rng) -> Writes {
    let len = 2 << random.usize(..2);
    let [at, other] = [(); 2].map(|()| live_address(subject, random) / len * len);
    let mut values = vec![vec![0; len], vec![0xFF; len], junk(len, random), subject.bytes[other..other + len].to_vec()];
    values.retain(|value| !subject.bytes[at..].starts_with(value));
    vec![(at, random.choice(values).unwrap())]
}

fn overwrite(subject: &Subject, sectors: usize, with_junk: bool, random: &mut Rng) -> Writes {
    let chosen = random.choose_multiple(subject.metadata.iter(), sectors).into_iter();
    chosen.map(|&at| (at, if with_junk { junk(SECTOR, random) } else { vec![0; SECTOR] })).collect()
}

/// Up to half of the sectors that the last files changed never reached the disk.
fn power_cut(subject: &Subject, random: &mut Rng) -> Writes {
    let old = subject.metadata.iter().map(|&at| (at, subject.earlier[at..at + SECTOR].to_vec()));
    let changed = Vec::from_iter(old.filter(|(at, old)| !subject.bytes[*at..].starts_with(old)));
    let count = random.usize(1..=changed.len() / 2);
    random.choose_multiple(changed, count)
}

/// A failing card: a twentieth, a tenth or a fifth of the metadata is gone.
fn heavy(subject: &Subject, random: &mut Rng) -> Writes {
    overwrite(subject, subject.metadata.len() / (5 << random.usize(..3)), random.bool(), random)
}
