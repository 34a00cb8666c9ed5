//! The runtime, used as a program would use it.

mod bank;
mod commits;
mod files;
mod heaps;
mod layouts;
mod lent;
mod monitors;
mod policies;
mod properties;
mod recovery;
mod stalls;

use repair_runtime::{Error, Store, Stored, Transaction};

#[track_caller]
fn commit<T: Stored>(store: &mut Store<T>, work: impl FnOnce(&mut Transaction<T>)) -> Result<(), Error> {
    let mut transaction = store.begin()?;
    work(&mut transaction);
    transaction.commit().map(drop)
}
