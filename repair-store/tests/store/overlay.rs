//! The overlay against a plain vector.

use std::ops::Range;

use proptest::prelude::*;
use repair_store::{BadRegion, Content, DoesNotFit, Edit, Memory, Overlay, Patch, Regions, Slice};

const SIZE: usize = 40_000;
const WHOLE: Range<usize> = 0..SIZE;
const SCATTERED: [Range<usize>; 4] = [100..700, 900..9000, 9000..20_000, 24_576..39_000];

#[derive(Clone, Debug)]
enum Step {
    Write(usize, Vec<u8>),
    Fill(usize, usize, u8),
    Copy(usize, usize, usize),
    Resize(usize),
    Checkpoint,
    Rollback(usize),
    Commit,
    Fork,
}

fn step() -> impl Strategy<Value = Step> {
    let address = || prop_oneof![0..SIZE + 100, (0..10usize).prop_map(|page| page * 4096)];
    let len = || prop_oneof![0..600usize, 0..20_000usize, Just(4096)];
    prop_oneof![
        4 => (address(), prop::collection::vec(0..3u8, 0..20)).prop_map(|(at, bytes)| Step::Write(at, bytes)),
        1 => (address(), len()).prop_map(|(at, len)| Step::Write(at, vec![7; len])),
        3 => (address(), len(), 0..3u8).prop_map(|(at, len, byte)| Step::Fill(at, len, byte)),
        3 => (address(), address(), len()).prop_map(|(to, from, len)| Step::Copy(to, from, len)),
        2 => prop_oneof![address(), SIZE - 600..SIZE + 600, Just(SIZE), SIZE..2 * SIZE].prop_map(Step::Resize),
        3 => Just(Step::Checkpoint),
        3 => (0..4usize).prop_map(Step::Rollback),
        1 => Just(Step::Commit),
        1 => Just(Step::Fork),
    ]
}

fn contents(memory: &dyn Memory) -> Vec<u8> {
    let mut bytes = vec![9; if let [only] = memory.regions() { only.end as usize } else { SIZE }];
    memory.read(0, &mut bytes).unwrap();
    bytes
}

fn agrees_with_a_vector(regions: &[Range<usize>], steps: Vec<Step>) {
    let noise: Vec<u8> = (0..SIZE).map(|at| if at / 6000 == 2 { 0 } else { (at * at / 7 % 251) as u8 }).collect();
    let base = Regions::new(regions.iter().map(|range| (range.start as u64, &noise[range.clone()]))).unwrap();
    let exists = |at, len| if regions == [WHOLE] { at < len } else { regions.iter().any(|range| range.contains(&at)) };
    let write = |model: &mut Vec<u8>, at: usize, bytes: &[u8]| {
        let len = model.len();
        let existing = (at..).zip(bytes).filter(|(at, _)| exists(*at, len));
        existing.for_each(|(at, byte)| model[at] = *byte);
    };
    let (mut overlay, mut model) = (Overlay::new(&base), contents(&base));
    let (mut checkpoints, mut forks) = (Vec::new(), Vec::new());
    for step in steps {
        match step {
            Step::Write(at, bytes) => {
                overlay.write(at as u64, &bytes).unwrap();
                write(&mut model, at, &bytes);
            }
            Step::Fill(at, len, byte) => {
                overlay.fill(at as u64..(at + len) as u64, byte).unwrap();
                write(&mut model, at, &vec![byte; len]);
            }
            Step::Copy(to, from, len) => {
                overlay.copy(to as u64, from as u64..(from + len) as u64).unwrap();
                let bytes: Vec<u8> = (from..from + len).map(|at| model.get(at).copied().unwrap_or(0)).collect();
                write(&mut model, to, &bytes);
            }
            Step::Resize(size) => {
                overlay.resize(size as u64).unwrap();
                model.resize(if regions == [WHOLE] { size } else { SIZE }, 0);
            }
            Step::Checkpoint => checkpoints.push((overlay.checkpoint(), model.clone())),
            Step::Rollback(depth) => {
                checkpoints.truncate(depth + 1);
                if let Some((checkpoint, then)) = checkpoints.last() {
                    overlay.rollback(*checkpoint);
                    model.clone_from(then);
                }
            }
            Step::Commit => {
                overlay.commit();
                checkpoints.clear();
            }
            Step::Fork => forks.push((overlay.fork(), model.clone())),
        }
        assert!(contents(&overlay) == model);
    }
    forks.push((overlay, model));
    for (overlay, model) in forks {
        for address in (0..SIZE).step_by(997) {
            let window = overlay.window(address as u64).unwrap();
            assert_eq!(window.is_some(), exists(address, model.len()));
            assert!(window.is_none_or(|window| *window == model[window.start as usize..window.end() as usize]));
        }
        let (patch, mut image) = (overlay.patch().unwrap(), contents(&base));
        for end in patch.edits.iter().flat_map(|edit| [edit.range.start, edit.range.end - 1]) {
            assert_ne!(image.get(end as usize), Some(&model[end as usize]));
        }
        patch.apply_to_vec(&mut image).unwrap();
        let mut replayed = Overlay::new(&base);
        replayed.apply(&patch).unwrap();
        assert!(image == model && contents(&replayed) == model);
    }
}

proptest! {
    #[test]
    fn one_region(steps in prop::collection::vec(step(), 0..40)) {
        agrees_with_a_vector(&[WHOLE], steps);
    }

    #[test]
    fn scattered_regions(steps in prop::collection::vec(step(), 0..40)) {
        agrees_with_a_vector(&SCATTERED, steps);
    }
}

#[test]
fn a_clean_window_reaches_from_one_dirty_page_to_the_next() {
    let bytes = vec![0; 1 << 20];
    let base = Slice::new(&bytes);
    let mut overlay = Overlay::new(&base);
    overlay.write(5, &[1]).unwrap();
    overlay.write(100 * 4096, &[1]).unwrap();
    let window = overlay.window(50_000).unwrap().unwrap();
    assert_eq!(window.start..window.end(), 4096..100 * 4096);
}

#[test]
fn a_copy_made_sector_by_sector_is_one_record() {
    let bytes = [vec![1; 1 << 20], vec![0; 1 << 20]].concat();
    let base = Slice::new(&bytes);
    let mut overlay = Overlay::new(&base);
    for from in (0..1 << 20).step_by(512) {
        overlay.copy((1 << 20) + from, from..from + 512).unwrap();
    }
    assert_eq!(overlay.patch().unwrap().edits, [Edit { range: 1 << 20..2 << 20, content: Content::Copy(0) }]);
}

#[test]
fn the_highest_addresses_are_ignored_or_read_as_zeros() {
    let base = Slice::new(&[1; 8]);
    let mut overlay = Overlay::new(&base);
    overlay.write(u64::MAX - 1, &[2; 8]).unwrap();
    overlay.copy(u64::MAX - 1, 0..8).unwrap();
    overlay.copy(0, u64::MAX - 2..u64::MAX).unwrap();
    overlay.fill(6..u64::MAX, 3).unwrap();
    assert_eq!(contents(&overlay), [0, 0, 1, 1, 1, 1, 3, 3]);
}

#[test]
fn overlapping_regions_are_refused() {
    assert_eq!(Regions::new([(4, &[0; 4][..]), (0, &[0; 5])]).err(), Some(BadRegion { address: 4 }));
}

#[test]
fn a_patch_that_does_not_fit_changes_nothing() {
    let fill = |range| Edit { range, content: Content::Fill(1) };
    let mut image = [0; 4];
    let patch = Patch { edits: vec![fill(0..1), fill(3..5)], resize: None };
    assert_eq!(patch.apply(&mut image), Err(DoesNotFit { len: 4 }));
    assert_eq!(image, [0; 4]);
}
