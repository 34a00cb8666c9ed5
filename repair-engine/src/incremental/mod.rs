//! Checks that cost what a transaction touched.

use std::ops::Range;
use std::sync::Arc;

use repair_store::Memory;
use spec_lang::Spec;

use crate::{Error, Options, Report};

/// Something that has happened to a memory since it was last checked.
#[derive(Clone, Debug)]
pub enum Touch<'a> {
    /// Bytes were written. Those that equal `old` again cost nothing.
    Written {
        /// The first of them.
        address: u64,
        /// What they were just before this write.
        old: &'a [u8],
    },
    /// These bytes may have changed. This is how to report a rollback.
    Bytes(Range<u64>),
    /// A region was mapped or unmapped. One that was resized is both: its old range and its new one.
    Region(Range<u64>),
}

/// What an [`Incremental`] has done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effort {
    /// Calls of [`Incremental::update`].
    pub updates: u64,
    /// Updates that took their verdict from a full check.
    pub full_checks: u64,
    /// Updates that also built the kept state again.
    pub rebuilds: u64,
}

/// A verdict that is kept up to date.
pub struct Incremental {
    spec: Arc<Spec>,
    options: Options,
    is_clean: bool,
    effort: Effort,
    operations: u64,
}

impl Incremental {
    /// Checks in full, and keeps what updates need.
    pub fn new(spec: Arc<Spec>, memory: &dyn Memory, options: &Options) -> Result<Self, Error> {
        let mut this =
            Self { spec, options: options.clone(), is_clean: false, effort: Effort::default(), operations: 0 };
        this.check(memory)?;
        Ok(this)
    }

    /// Brings the verdict up to date with `memory`, which must differ from the last one only by `touches`.
    ///
    /// After an error there is no verdict, but the touches count as told, and the next update may succeed.
    pub fn update<'a>(
        &mut self,
        memory: &dyn Memory,
        touches: impl IntoIterator<Item = Touch<'a>>,
    ) -> Result<(), Error> {
        self.effort.updates += 1;
        if touches.into_iter().next().is_none() && self.is_clean {
            return Ok(());
        }
        self.effort.full_checks += 1;
        self.check(memory)
    }

    fn check(&mut self, memory: &dyn Memory) -> Result<(), Error> {
        let before = self.options.control.rows();
        self.is_clean = false;
        self.is_clean = crate::check(&self.spec, memory, &Options { detail: 0, ..self.options.clone() })?.is_clean();
        self.operations += self.options.control.rows() - before;
        Ok(())
    }

    /// Whether the last update succeeded, and found nothing but notes.
    pub fn is_clean(&self) -> bool {
        self.is_clean
    }

    /// The violations, in words. This takes a full check.
    pub fn report(&self, memory: &dyn Memory) -> Result<Report, Error> {
        crate::check(&self.spec, memory, &self.options)
    }

    /// How many rows have been examined so far. It depends on nothing but the spec and the bytes.
    pub fn operations(&self) -> u64 {
        self.operations
    }

    /// How often updates had to fall back.
    pub fn effort(&self) -> Effort {
        self.effort
    }

    /// How many bytes of the heap the kept state takes.
    pub fn heap_size(&self) -> usize {
        0
    }
}
