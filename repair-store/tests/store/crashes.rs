//! Every step of a fix or an undo goes wrong in turn, and then every step of the run after it.

use std::fs;

use foldhash::HashSet;
use repair_store::{Content, Edit, Patch};

use crate::crash_model::{Entry, System, Tree};
use crate::explorer::{Explorer, States, Verb};
use crate::scratch::{Scratch, noise, write_at};
use crate::watched_disk::{Action, Step, WatchedDisk};

const LEN: usize = 3001;

/// Two stretches of sectors. The copy reads what the first edit overwrites.
fn patch(resize: Option<u64>) -> Patch {
    let mut patch = Patch { resize, ..write_at(100, &[0xEE; 600]) };
    patch.edits.push(Edit { range: 1600..2000, content: Content::Copy(1) });
    patch
}

fn scratch() -> Scratch {
    Scratch::in_memory(&noise(LEN))
}

/// The states after one run that goes wrong, and after a second.
fn explore(
    explorer: &mut Explorer,
    starts: Vec<System>,
    verbs: &[Verb],
) -> impl Iterator<Item = (Tree, String)> + use<> {
    let mut latest: States = starts.into_iter().map(|start| (start, "start".into())).collect();
    let mut all = latest.clone();
    for _ in 0..2 {
        let mut next = States::default();
        for (system, story) in &latest {
            verbs.iter().for_each(|&verb| explorer.mishaps(system, story, verb, &mut next));
        }
        next.retain(|system, _| !all.contains_key(system));
        all.extend(next.clone());
        latest = next;
    }
    let (mut trees, mut seen) =
        (Vec::from_iter(all.iter().map(|(system, story)| (system.visible(), story.to_string()))), HashSet::default());
    // A failure then tells the shortest story.
    trees.sort_by_key(|(_, story)| story.len());
    trees.retain(|(tree, _)| seen.insert(tree.clone()));
    eprintln!("{} states, of which {} look different", all.len(), trees.len());
    trees.into_iter()
}

/// From the image before the fix and after it.
fn survives(scratch: Scratch, patch: Patch, at_last: impl Fn(&Scratch, &str)) {
    let mut explorer = Explorer::new(scratch, patch);
    let before = explorer.tree();
    explorer.restore(&before);
    explorer.perform(Verb::Fix).unwrap();
    let starts = vec![System::boot(&before), System::boot(&explorer.tree())];
    let mut half_written = 0;
    for (tree, story) in explore(&mut explorer, starts, &[Verb::Fix, Verb::Undo]) {
        half_written += usize::from(recovers(&explorer, &tree, &story));
        at_last(&explorer.scratch, &story);
    }
    assert!(half_written > 10);
}

/// Takes both ways out, and says whether the image was half-written.
fn recovers(explorer: &Explorer, tree: &Tree, story: &str) -> bool {
    let Explorer { scratch, old, new, .. } = explorer;
    explorer.restore(tree);
    let is_half_written = ![old, new].contains(&&scratch.bytes());
    assert!(!is_half_written || scratch.is_unfinished(), "{story}: a half-written image passes");
    for verbs in [&[Verb::Fix, Verb::Undo][..], &[Verb::Undo]] {
        explorer.restore(tree);
        for &verb in verbs {
            explorer.perform(verb).unwrap_or_else(|error| panic!("{story}; {verbs:?}: {error}"));
            assert!(scratch.bytes() == *if verb == Verb::Fix { new } else { old }, "{story}; {verbs:?}: wrong bytes");
            assert!(!scratch.is_unfinished(), "{story}; {verbs:?}: still unfinished");
        }
    }
    is_half_written
}

#[test]
fn a_fix_survives_and_so_does_the_one_before_it() {
    let scratch = scratch();
    scratch.fix(&write_at(500, b"earlier")).unwrap();
    survives(scratch, patch(None), |scratch, story| {
        scratch.undo().unwrap_or_else(|error| panic!("{story}: {error}"));
        assert!(scratch.bytes() == noise(LEN), "{story}");
    });
}

#[test]
fn a_fix_that_grows_the_image_survives() {
    let mut patch = patch(Some(5000));
    patch.edits.push(Edit { range: 2990..4000, content: Content::Fill(9) });
    survives(scratch(), patch, |_, _| ());
}

#[test]
fn a_fix_that_shrinks_the_image_survives() {
    survives(scratch(), patch(Some(2600)), |_, _| ());
}

#[test]
fn a_fix_with_a_named_journal_survives() {
    let mut scratch = scratch();
    fs::create_dir(scratch.path("elsewhere")).unwrap();
    scratch.settings.undo_file = Some(scratch.path("elsewhere/mine"));
    survives(scratch, patch(None), |_, _| ());
}

/// As for a device, the state folder is the only place, and has yet to be made.
#[test]
fn a_fix_with_its_journal_in_the_state_folder_survives() {
    let mut scratch = scratch();
    scratch.rename(&"n".repeat(255));
    survives(scratch, patch(None), |_, _| ());
}

#[test]
fn a_fix_survives_when_the_image_itself_is_not_yet_durable() {
    let mut explorer = Explorer::new(scratch(), patch(None));
    let (image, mut earlier) = (explorer.scratch.image.clone(), explorer.old.clone());
    earlier[LEN - 1] = 0;
    fs::write(&image, &earlier).unwrap();
    let mut start = System::boot(&explorer.tree());
    let action = Action::Write { address: LEN as u64 - 1, bytes: vec![explorer.old[LEN - 1]] };
    start.take(&Step { path: image.clone(), action, failed: false }, false);
    let (mut states, untouched) = (States::default(), Entry::File(earlier.into()));
    explorer.mishaps(&start, "start", Verb::Fix, &mut states);
    for (system, story) in states.iter().filter(|(system, _)| system.visible()[&*image] != untouched) {
        recovers(&explorer, &system.visible(), story);
    }
}

#[test]
fn a_copy_appears_whole_or_not_at_all_and_the_next_clears_up() {
    for resize in [None, Some(9000), Some(2600)] {
        let mut explorer = Explorer::new(scratch(), patch(resize));
        let start = System::boot(&explorer.tree());
        for (tree, story) in explore(&mut explorer, vec![start], &[Verb::Copy]) {
            explorer.restore(&tree);
            let is_new = explorer.perform(Verb::Copy).unwrap_or_else(|error| panic!("{story}: {error}"));
            assert!(fs::read(explorer.scratch.path("copy")).unwrap() == explorer.new, "{story}");
            assert!(explorer.scratch.bytes() == explorer.old, "{story}");
            assert!(!is_new || explorer.scratch.names("") == ["copy", "disk.img"], "{story}");
        }
    }
}

#[test]
fn a_fix_joins_its_writes_and_syncs_five_times() {
    let (mut scratch, disk) = (scratch(), WatchedDisk::new(|_, _| false));
    scratch.settings.disk = disk.clone();
    let edits = (0..30).map(|index| Edit { range: index * 100..index * 100 + 1, content: Content::Fill(255) });
    scratch.fix(&Patch { edits: edits.collect(), resize: None }).unwrap();
    let steps = disk.steps();
    let of_image = steps.iter().filter(|step| step.path == scratch.image);
    assert_eq!(of_image.filter(|step| matches!(step.action, Action::Write { .. })).count(), 1);
    assert_eq!(steps.iter().filter(|step| step.action == Action::Sync).count(), 5);
}
