//! The untyped core: memory under a spec, by address.

mod checking;
mod digest;
mod finding;
mod heap;
mod log;
mod observing;
mod persisting;
mod properties;
mod rebuilding;
mod repairing;
mod replica;
mod transaction;
mod watch;

use std::mem::take;
use std::time::Instant;

use self::log::Log;
use self::properties::Properties;
pub use self::properties::{Answer, Standing};
pub use self::watch::Statistics;
use self::watch::Watch;
use crate::file::Backing;
use crate::monitors::{Handle, Probe, Recorder};
use crate::setup::Config;
use crate::space::Space;
use crate::{Allocator, Arena, Error, Policies, Setup};

/// Memory under a spec. Addresses count from the start of the arena, except that an allocation has its real one.
///
/// It takes no lock of its own among threads: checks run under the caller's. Dropping it rolls an open
/// transaction back.
pub struct State {
    setup: Config,
    space: Space,
    backing: Option<Backing>,
    /// The size of a new record of each heap, if the spec fixes it.
    record_sizes: Vec<Option<usize>>,
    log: Log,
    watch: Watch,
    properties: Properties,
    recorder: Option<Handle<Recorder>>,
    /// Whether the monitors may not know the bytes.
    is_untold: bool,
    /// Whether it follows a trace, which has its own flushes.
    is_replica: bool,
    /// That of the latest transaction.
    number: u64,
    /// When the last full check was made, and how many commits have followed it.
    checked_at: Instant,
    commits_since: u64,
    /// Commits in a row that have failed.
    failures: u32,
    /// Whether there is reason to think that the state is damaged.
    is_suspect: bool,
    /// How the last repair failed, and the digest, the length and the policies for which it would again.
    hopeless: Option<(Error, (u128, usize, Policies))>,
    /// Whether the open transaction is that of a host's rebuild.
    is_rebuilding: bool,
    /// Whether a failed write has left the file unlike the last commit.
    is_torn: bool,
    /// Whether others have written to a shared file, and that has not passed the policy for reading in.
    is_unread: bool,
}

impl State {
    /// Compares the spec with the setup's functions and types. It reads nothing: see [`State::read_in`].
    pub fn new(setup: Setup, arena: Arena) -> Result<Self, Error> {
        Self::of(setup.split(), arena)
    }

    fn of((setup, allocator): (Config, Option<Box<dyn Allocator>>), arena: Arena) -> Result<Self, Error> {
        let record_sizes = setup.verify(arena.bytes().len())?;
        if !setup.spec.heaps.is_empty() && setup.options.monitors.want(Probe::State) {
            return Err(observing::NO_HEAP);
        }
        Ok(Self {
            properties: Properties::new(&setup),
            space: Space::new(arena, setup.spec.heaps.len(), allocator),
            setup,
            backing: None,
            record_sizes,
            log: Log::default(),
            watch: Watch::default(),
            recorder: None,
            is_untold: true,
            is_replica: false,
            number: 0,
            checked_at: Instant::now(),
            commits_since: 0,
            failures: 0,
            is_suspect: false,
            hopeless: None,
            is_rebuilding: false,
            is_torn: false,
            is_unread: false,
        })
    }

    /// Does `work` before the first transaction that counts, where neither monitors nor properties see it.
    pub(crate) fn prepare<H, T>(holder: &mut H, state: fn(&mut H) -> &mut Self, work: impl FnOnce(&mut H) -> T) -> T {
        let this = state(holder);
        let aside = (take(&mut this.setup.options.monitors), take(&mut this.properties), this.setup.policies);
        // Zeros need not be a valid state.
        (this.setup.policies.on_begin, this.setup.policies.schedule) = Default::default();
        let (result, this) = (work(holder), state(holder));
        (this.setup.options.monitors, this.properties, this.setup.policies) = aside;
        this.number = 0;
        result
    }

    /// The bytes of the arena.
    #[inline]
    pub fn arena(&self) -> &[u8] {
        self.space.arena()
    }

    /// Bytes of the arena or of one allocation.
    pub fn bytes(&self, address: u64, len: usize) -> Result<&[u8], Error> {
        self.space.bytes(address, len)
    }

    /// The address that the state has for a pointer of the program.
    pub fn address_of(&self, pointer: *const u8) -> u64 {
        let offset = pointer.addr().wrapping_sub(self.arena().as_ptr().addr());
        // Any other pointer that is this low would pass for an offset.
        match (offset < self.arena().len(), pointer.addr() < self.arena().len()) {
            (true, _) => offset as u64,
            (false, true) => u64::MAX,
            (false, false) => pointer.addr() as u64,
        }
    }

    /// The policies, which may be changed at any time.
    pub fn policies(&mut self) -> &mut Policies {
        &mut self.setup.policies
    }

    /// What checks have cost so far.
    pub fn statistics(&self) -> Statistics {
        self.watch.statistics()
    }

    /// Bytes to write to without tracking. Only a full check sees what is done to them, no rollback takes it
    /// back, and it reaches a file only with a tracked write to the same bytes. This is how a test plays a stray pointer.
    pub fn untracked(&mut self, address: u64, len: usize) -> Result<&mut [u8], Error> {
        self.fall_behind();
        self.space.bytes_mut(address, len)
    }

    /// For writes that are taken back before anything else reads the arena.
    pub(crate) fn arena_mut(&mut self) -> &mut [u8] {
        self.space.bytes_mut(0, self.arena().len()).expect("it is the whole arena")
    }
}

/// Readers share a state across threads.
const _: fn() = || {
    fn is_shared<T: Send + Sync>() {}
    is_shared::<State>();
};

impl Drop for State {
    fn drop(&mut self) {
        // Without a transaction there is nothing to do.
        let _ = self.rollback();
        if !self.monitors().is_empty() {
            match self.finish_monitors() {
                Ok(summaries) => summaries.iter().for_each(|summary| tracing::info!(summary, "a monitor has finished")),
                Err(error) => tracing::error!(%error, "a monitor has failed"),
            }
        }
    }
}
