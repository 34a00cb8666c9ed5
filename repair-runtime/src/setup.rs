//! Everything that a state is opened with.

use std::ops::Range;
use std::sync::Arc;

use repair_engine::Prepared;
use repair_store::{Memory, ReadError, Window};
use spec_lang::typed;

use crate::mismatch::{Comparison, differ};
use crate::{
    Allocator, Argument, Error, Layout, Options, Parameter, Policies, Settings, Shape, Spec, State, Stored, Struct,
    Transaction,
};

/// A spec, what the program supplies for it, and the policies. Mistakes show when a state is opened.
pub struct Setup {
    pub(crate) spec: Prepared,
    /// When to check, and what to do about a violation.
    pub policies: Policies,
    /// The host's functions, the monitors, how much of a report is put into words, and whether checks may use threads.
    pub options: Options,
    /// Where the journals of repairs to a file go, and how the file is written.
    pub settings: Settings,
    /// Whether a commit to a file waits for the disk, and so is safe from a power cut too. By default it does.
    pub sync: bool,
    /// How many journals of repairs to a file are kept. By default, the latest 16.
    pub journals: usize,
    /// Whether the spec's properties over time are judged, which takes a copy of the state. By default they are.
    pub properties: bool,
    /// The type of the arena, if it is to be compared with the spec's roots.
    pub root: Option<Shape>,
    /// Types to compare with the spec's structs of their names.
    pub structs: Vec<Struct>,
    /// Where a heap's new records come from, in place of Rust's global allocator.
    pub allocator: Option<Box<dyn Allocator>>,
    pub(crate) rebuilds: Vec<Rebuild>,
}

/// What a state keeps of its setup. Unlike an allocator, all of it can be shared between threads.
pub(crate) struct Config {
    pub spec: Prepared,
    pub policies: Policies,
    pub options: Options,
    pub settings: Settings,
    pub sync: bool,
    pub journals: usize,
    pub properties: bool,
    root: Option<Shape>,
    structs: Vec<Struct>,
    pub rebuilds: Vec<Rebuild>,
}

/// The host's way to make some constraints hold again.
#[derive(Clone)]
pub(crate) struct Rebuild {
    pub constraints: Vec<String>,
    pub body: Arc<RebuildBody>,
}

type RebuildBody = dyn Fn(&mut State) -> Result<(), Error> + Send + Sync;

impl Setup {
    /// The default policies for a spec.
    pub fn new(spec: &Spec) -> Self {
        Self {
            spec: spec.typed().clone(),
            policies: Policies::default(),
            options: Options::default(),
            settings: Settings::default(),
            sync: true,
            journals: 16,
            properties: true,
            root: None,
            structs: Vec::new(),
            allocator: None,
            rebuilds: Vec::new(),
        }
    }

    /// What the compiler made of the spec, for tools that drive the engine themselves.
    pub fn spec(&self) -> &Prepared {
        &self.spec
    }

    /// Switches on the monitors that a text names. See [`configure`](crate::monitors::configure).
    pub fn monitors(mut self, text: &str) -> Result<Self, Error> {
        crate::monitors::configure(&mut self.options.monitors, text).map(|()| self)
    }

    /// Sets the policies.
    pub fn policies(self, policies: Policies) -> Self {
        Self { policies, ..self }
    }

    /// Supplies an `extern fn`. It must depend on nothing but its arguments, and accept any.
    pub fn function(
        mut self,
        name: &str,
        parameters: &[Parameter],
        body: impl Fn(&[Argument]) -> u64 + Send + Sync + 'static,
    ) -> Self {
        self.options.functions.add(name, parameters, body);
        self
    }

    /// Supplies an `extern fn` of one number.
    pub fn number_function(self, name: &str, body: impl Fn(u64) -> u64 + Send + Sync + 'static) -> Self {
        self.function(name, &[Parameter::Number], move |arguments| match *arguments {
            [Argument::Number(number)] => body(number),
            _ => unreachable!("the arguments fit the parameters"),
        })
    }

    /// Supplies an `extern fn` of one byte string.
    pub fn bytes_function(self, name: &str, body: impl Fn(&[u8]) -> u64 + Send + Sync + 'static) -> Self {
        self.function(name, &[Parameter::Bytes], move |arguments| match *arguments {
            [Argument::Bytes(bytes)] => body(bytes),
            _ => unreachable!("the arguments fit the parameters"),
        })
    }

    /// Supplies the program's own way to make some constraints hold again, such as to build an index afresh. A
    /// repair calls it first if any of them is violated, and checks the result. It must expect any bytes, and cannot
    /// allocate, free or resize. If it fails, panics or does not help, the repair goes on without it.
    pub fn rebuild<T: Stored + ?Sized>(
        self,
        constraints: &[&str],
        body: impl Fn(&mut Transaction<T>) -> Result<(), Error> + Send + Sync + 'static,
    ) -> Self {
        self.rebuild_by_address(constraints, move |state| body(&mut Transaction::within(state)))
    }

    /// The same for a [`State`], which is in a transaction that the rebuild cannot end.
    pub fn rebuild_by_address(
        mut self,
        constraints: &[&str],
        body: impl Fn(&mut State) -> Result<(), Error> + Send + Sync + 'static,
    ) -> Self {
        self.rebuilds
            .push(Rebuild { constraints: constraints.iter().map(|&it| it.into()).collect(), body: Arc::new(body) });
        self
    }

    /// Names a type to compare with the spec's struct of its name. The type of each heap must be named.
    pub fn record<T: Layout + ?Sized>(mut self) -> Self {
        self.structs.push(match T::shape() {
            Shape::Struct(it) => it,
            other => Struct { name: std::any::type_name::<T>().into(), size: other.size(), fields: Vec::new() },
        });
        self
    }

    /// A copy without the allocator and the monitors.
    pub(crate) fn bare(&self) -> Self {
        let (spec, settings) = (self.spec.clone(), self.settings.clone());
        let options = Options { monitors: Default::default(), ..self.options.clone() };
        Self {
            spec,
            options,
            settings,
            root: self.root.clone(),
            structs: self.structs.clone(),
            allocator: None,
            rebuilds: self.rebuilds.clone(),
            ..*self
        }
    }

    pub(crate) fn split(self) -> (Config, Option<Box<dyn Allocator>>) {
        let Self { spec, policies, options, settings, sync, journals, properties, root, structs, allocator, rebuilds } =
            self;
        (Config { spec, policies, options, settings, sync, journals, properties, root, structs, rebuilds }, allocator)
    }
}

impl Config {
    /// Compares the spec with the functions and the types, for an arena of `len` bytes, none of which is read.
    /// Gives the size of a new record of each heap, if that is known.
    pub(crate) fn verify(&self, len: usize) -> Result<Vec<Option<usize>>, Error> {
        self.options.functions.cover(&self.spec)?;
        self.admit(len)?;
        let is_known = |name: &&String| self.spec.constraints.iter().any(|(_, it)| it.name == **name);
        if let Some(name) = self.rebuilds.iter().flat_map(|it| &it.constraints).find(|name| !is_known(name)) {
            return differ(name, "the program has a rebuild for it, and the spec has no such constraint");
        }
        let blank = Blank(0..len as u64);
        let compute = |expr| Ok(repair_engine::values(&self.spec, &blank, &self.options, &[expr])?[0]);
        let comparison = Comparison { spec: &self.spec, compute: &compute };
        self.root.iter().try_for_each(|root| comparison.root(root))?;
        self.structs.iter().try_for_each(|host| comparison.named(host))?;
        // Without a heap, the end of the arena is the end of memory, and a check says if that comes too soon.
        if !self.spec.heaps.is_empty() && comparison.extent()? > len as i64 {
            return differ("the root", format!("the spec needs more than the {len} bytes that there are"));
        }
        let size = |heap: &typed::Heap| Ok(comparison.size_of(&heap.record)?.and_then(|size| size.try_into().ok()));
        self.spec.heaps.iter().map(size).collect()
    }

    /// Fails unless an arena of `len` bytes can be of the root's type.
    pub(crate) fn admit(&self, len: usize) -> Result<(), Error> {
        match &self.root {
            Some(root) if len < root.size() || len > root.size() && !root.is_open() => differ(
                "the root",
                format!(
                    "its type has {} bytes, but the data has {len}; if the type is unchanged, the data was cut or added to",
                    root.size()
                ),
            ),
            _ => Ok(()),
        }
    }
}

/// Memory that has a size, and reads as zeros.
struct Blank(Range<u64>);

impl Memory for Blank {
    fn regions(&self) -> &[Range<u64>] {
        std::slice::from_ref(&self.0)
    }

    fn window(&self, address: u64) -> Result<Option<Window<'_>>, ReadError> {
        Ok(self.0.contains(&address).then(|| Window::zeros(address..self.0.end)))
    }
}
