//! Another program cuts the file short, just before each step in turn.

use std::fs::File;

use repair_store::{Access, Error, Image, Settings};

use crate::scratch::{Scratch, mixed_patch, noise};
use crate::watched_disk::{Action, WatchedDisk};

/// Where a journal is sealed.
const SEAL: u64 = 4096;

/// Unless the work on the image was over by then, it must end in an error.
fn is_noticed<T>(prepare: impl Fn(&Scratch), work: impl Fn(&Scratch, &mut Image) -> Result<T, Error>) {
    for len in [0, 4096, 16_000] {
        for at in 0.. {
            let scratch = Scratch::new(&noise(40_000));
            prepare(&scratch);
            let path = scratch.image.clone();
            let disk = WatchedDisk::new(move |number, _| {
                if number == at {
                    File::options().write(true).open(&path).unwrap().set_len(len).unwrap();
                }
                false
            });
            let settings = Settings { disk: disk.clone(), ..scratch.settings.clone() };
            let result = work(&scratch, &mut Image::open(&scratch.image, Access::Write, settings).unwrap());
            let Err(error) = result else {
                let mut later = disk.steps().into_iter().skip(at);
                let writes = |action| matches!(action, Action::Write { address, .. } if address != SEAL);
                assert!(at > 1 && !later.any(|step| step.path == scratch.image || writes(step.action)), "step {at}");
                break;
            };
            assert!(error.to_string().contains("cut short"), "step {at}: {error}");
            assert!(!scratch.path("copy").exists());
        }
    }
}

#[test]
fn a_fix_notices() {
    is_noticed(|_| (), |_, image| image.apply(&mixed_patch()));
}

#[test]
fn a_copy_notices() {
    is_noticed(|_| (), |scratch, image| image.copy_to(&scratch.path("copy"), &mixed_patch()));
}

#[test]
fn an_undo_notices() {
    is_noticed(|scratch| drop(scratch.fix(&mixed_patch()).unwrap()), |_, image| image.undo());
}

#[test]
fn a_recovery_notices() {
    is_noticed(|scratch| scratch.half_fix(&mixed_patch()), |_, image| image.finish());
}
