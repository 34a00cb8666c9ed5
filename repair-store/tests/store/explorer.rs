//! Runs the store on real files, and finds every state that a run which goes wrong can leave.

use std::fs::File;
use std::path::Path;
use std::rc::Rc;
use std::time::UNIX_EPOCH;

use foldhash::{HashMap, HashSet};
use repair_store::{Access, Error, Image, Patch, Settings};

use crate::crash_model::{Entry, System, Tree, read_tree, write_tree};
use crate::scratch::{Scratch, patched};
use crate::watched_disk::{Action, Step, WatchedDisk};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verb {
    Fix,
    Undo,
    Copy,
}

struct Run {
    steps: Vec<Step>,
    /// Whether it had anything to write.
    result: Result<bool, Error>,
}

/// Systems, each with the story of how it came about.
pub type States = HashMap<System, Rc<str>>;

pub struct Explorer {
    pub scratch: Scratch,
    pub old: Vec<u8>,
    pub new: Vec<u8>,
    patch: Patch,
    /// A run depends only on what it can see, so the systems that look alike share theirs.
    runs: HashMap<(Tree, Verb), Rc<[Run]>>,
    /// The power cuts that have been worked out.
    cut: HashSet<System>,
}

impl Explorer {
    pub fn new(scratch: Scratch, patch: Patch) -> Self {
        let old = scratch.bytes();
        Self { new: patched(&old, &patch), old, scratch, patch, runs: HashMap::default(), cut: HashSet::default() }
    }

    /// The real files.
    pub fn tree(&self) -> Tree {
        read_tree(&self.scratch.path(""))
    }

    pub fn restore(&self, tree: &Tree) {
        write_tree(&self.tree(), tree);
        stop_clock(&self.scratch.image);
    }

    /// Does to the real files what the command does, with no fault.
    pub fn perform(&self, verb: Verb) -> Result<bool, Error> {
        self.run(verb, usize::MAX).result
    }

    /// Where `verb` can leave `start`: killed at any step, after any one step has failed, and with the
    /// power then cut or not.
    pub fn mishaps(&mut self, start: &System, story: &str, verb: Verb, states: &mut States) {
        let runs = self.runs_from(start.visible(), verb);
        let mut ends = Vec::new();
        let mut system = start.clone();
        for (at, step) in runs[0].steps.iter().enumerate() {
            ends.push((system.clone(), format!("{story}; {verb:?} killed before step {at}")));
            system.take(step, false);
        }
        for (run, harms) in runs.iter().flat_map(|run| [(run, false), (run, true)]) {
            let mut system = start.clone();
            run.steps.iter().for_each(|step| system.take(step, harms));
            let failed: Vec<_> = (0..run.steps.len()).filter(|&at| run.steps[at].failed).collect();
            let story = format!("{story}; {verb:?} with failures at {failed:?} gives {:?}", run.result);
            if let Ok(true) = run.result {
                self.assert_durable(&system, verb, failed.is_empty().then_some(&run.steps), &story);
            }
            ends.push((system, story));
        }
        for (system, story) in ends {
            if self.cut.insert(system.clone()) {
                let after_cut: Rc<str> = format!("{story}; power cut").into();
                for tree in system.power_cuts() {
                    states.entry(System::boot(&tree)).or_insert(after_cut.clone());
                }
                states.entry(system).or_insert(story.into());
            }
        }
    }

    /// What a run has reported, no power cut takes back. Nor, if nothing failed, is its journal in doubt.
    fn assert_durable(&self, system: &System, verb: Verb, faultless: Option<&Vec<Step>>, story: &str) {
        let path = if verb == Verb::Copy { self.scratch.path("copy") } else { self.scratch.image.clone() };
        let bytes = Entry::File(Rc::new(if verb == Verb::Undo { &self.old } else { &self.new }.clone()));
        let is_journal = |step: &&Step| !step.path.to_string_lossy().ends_with(".partial") && step.path != path;
        let is_change = |step: &&Step| matches!(step.action, Action::Write { .. } | Action::Remove);
        let journal = faultless.and_then(|steps| steps.iter().filter(is_journal).find(is_change));
        let visible = system.visible();
        for tree in system.power_cuts() {
            assert!(tree.get(&*path) == Some(&bytes), "{story}, but a power cut takes that back");
            let is_settled = |step: &Step| tree.get(&*step.path) == visible.get(&*step.path);
            assert!(journal.is_none_or(is_settled), "{story}, but a power cut changes its journal");
        }
    }

    /// The run with no fault, then one for each of its steps that fails.
    fn runs_from(&mut self, tree: Tree, verb: Verb) -> Rc<[Run]> {
        let key = (tree, verb);
        if !self.runs.contains_key(&key) {
            let run = |fails_at| self.checked_run(&key.0, verb, fails_at);
            let mut runs = vec![run(usize::MAX)];
            runs.extend((0..runs[0].steps.len()).map(run));
            self.runs.insert(key.clone(), runs.into());
        }
        self.runs[&key].clone()
    }

    fn checked_run(&self, tree: &Tree, verb: Verb, fails_at: usize) -> Run {
        self.restore(tree);
        let (run, mut system) = (self.run(verb, fails_at), System::boot(tree));
        run.steps.iter().for_each(|step| system.take(step, false));
        let (after, image) = (self.tree(), &*self.scratch.image);
        assert!(system.visible() == after, "{verb:?} changes something behind the disk's back");
        match &run.result {
            Ok(_) | Err(Error::Interrupted { .. }) => {}
            Err(error) => assert!(after[image] == tree[image], "{verb:?} writes, and says: {error}"),
        }
        if let Err(Error::Interrupted { journal, .. }) = &run.result {
            assert!(journal.exists(), "{verb:?} fails at step {fails_at}, and names a journal that is gone");
        }
        run
    }

    fn run(&self, verb: Verb, fails_at: usize) -> Run {
        let image = self.scratch.image.clone();
        let disk = WatchedDisk::new(move |at, step| {
            if step.action == Action::Sync && step.path == image {
                stop_clock(&image);
            }
            at == fails_at
        });
        let (named, copy) = (self.scratch.settings.undo_file.clone(), self.scratch.path("copy"));
        // Only the run that makes a journal is told where to put it. The others must find it.
        let open = |undo_file| {
            let settings = Settings { disk: disk.clone(), undo_file, ..self.scratch.settings.clone() };
            Image::open(&self.scratch.image, Access::Write, settings).unwrap()
        };
        let result = match verb {
            Verb::Fix => {
                let finished = open(None).finish();
                finished.and_then(|finished| match finished {
                    None if self.scratch.bytes() == self.old => open(named).apply(&self.patch).map(|_| true),
                    finished => Ok(finished.is_some()),
                })
            }
            Verb::Undo if self.scratch.bytes() == self.old && !self.scratch.is_unfinished() => Ok(false),
            Verb::Undo => open(None).undo().map(|_| true),
            Verb::Copy if copy.exists() => Ok(false),
            Verb::Copy => open(None).copy_to(&copy, &self.patch).map(|()| true),
        };
        Run { steps: disk.steps(), result }
    }
}

/// Journals hold the image's time, which would make every state a new one.
fn stop_clock(image: &Path) {
    File::open(image).unwrap().set_modified(UNIX_EPOCH).unwrap();
}
