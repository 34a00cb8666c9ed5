//! Getting a spec, and running it on memory.

use std::io;
use std::path::Path;

use repair_engine::{Prepared, Recovery};
use repair_specs::{BuiltIn, Detection};

#[cfg(not(feature = "built-in"))]
use crate::no_built_ins as repair_specs;
use crate::parts::{self, Plans};
use crate::{Error, Memory, Options, Plan, Report, Slice, SourceError, source};

/// A compiled spec. It can be shared between threads and used on any number of images.
#[derive(Clone, Debug)]
pub struct Spec {
    name: String,
    typed: Prepared,
}

impl Spec {
    /// Compiles a spec that imports nothing but the standard library. `name` is what messages call it.
    pub fn compile(name: &str, text: &str) -> Result<Self, Error> {
        Self::compile_with(name, text, |_| Err(io::Error::other("a spec given as text has no files to import")))
    }

    /// Compiles a spec. `import` gives the text of each imported path, which is joined to the folder of `name`.
    pub fn compile_with(name: &str, text: &str, import: impl FnMut(&str) -> io::Result<String>) -> Result<Self, Error> {
        Self::from_text(name, text, import)?.with_constraints()
    }

    /// Compiles a `.dsl` file and the files that it imports.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::from_file(path.as_ref())?.with_constraints()
    }

    fn from_text(name: &str, text: &str, mut import: impl FnMut(&str) -> io::Result<String>) -> Result<Self, Error> {
        let typed = spec_lang::compile(name, text, &mut import).map_err(Error::Compile)?;
        Ok(Self { name: name.into(), typed: typed.into() })
    }

    fn from_file(path: &Path) -> Result<Self, Error> {
        let unusable = |cause| Error::Source { path: path.into(), cause };
        let text = source::read(path).map_err(unusable)?;
        // The compiler's names are text, so a folder whose name is not stays on this side.
        let folder = path.parent().filter(|_| path.to_str().is_none()).unwrap_or(Path::new(""));
        let name = path.strip_prefix(folder).unwrap_or(path).to_string_lossy();
        Self::from_text(&name, &text, |import| source::read(&folder.join(import)).map_err(io::Error::other))
    }

    fn with_constraints(self) -> Result<Self, Error> {
        match self.typed.constraints.is_empty() && self.typed.over_time.is_none() {
            true => Err(Error::Source { path: self.name.into(), cause: SourceError::NoConstraint }),
            false => Ok(self),
        }
    }

    /// The built-in spec of this name, such as `fat`.
    pub fn built_in(name: &str) -> Result<Self, Error> {
        if !cfg!(feature = "built-in") {
            return Err(repair_engine::Error::MissingFeature("built-in").into());
        }
        BuiltIn::named(name).map(Self::from_built_in).ok_or_else(|| Error::UnknownSpec(name.into()))
    }

    /// The names of the built-in specs.
    pub fn built_in_names() -> Vec<&'static str> {
        repair_specs::ALL.iter().map(|built_in| built_in.name).collect()
    }

    /// The standard library: the path by which any spec can import each module, and its text.
    pub fn modules() -> &'static [(&'static str, &'static str)] {
        spec_lang::library::MODULES
    }

    /// The other names that [`Spec::built_in`] takes for the spec of this name, such as `vfat` for `fat`.
    pub fn built_in_aliases(name: &str) -> &'static [&'static str] {
        BuiltIn::named(name).map_or(&[], |built_in| built_in.aliases)
    }

    /// The built-in spec of this name if there is one, and otherwise the file.
    pub fn find(name_or_path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::draft(name_or_path)?.with_constraints()
    }

    /// Like [`Spec::find`], for the tools of an author. It may have no constraint yet, and then passes any image.
    pub fn draft(name_or_path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = name_or_path.as_ref();
        match path.to_str().filter(|name| !name.contains(['/', '.'])).map(Self::built_in) {
            Some(found) if found.is_ok() || !path.exists() => found,
            _ => Self::from_file(path),
        }
    }

    /// The one built-in spec whose signature `bytes` has.
    pub fn detect(bytes: &[u8]) -> Result<Self, Error> {
        Self::detect_memory(&Slice::new(bytes))
    }

    /// The built-in name, or the name or path that it was compiled under.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it declares that an image holds several files, or parts that may.
    pub fn has_files(&self) -> bool {
        !self.typed.parts.is_empty()
            || self.typed.extracts.iter().any(|it| !it.is_asset && !it.query.clauses.is_empty())
    }

    /// What the compiler made of it, for tools that drive the engine themselves.
    pub fn typed(&self) -> &Prepared {
        &self.typed
    }

    /// Finds what is wrong with `bytes`.
    pub fn check(&self, bytes: &[u8]) -> Result<Report, Error> {
        self.check_memory(&Slice::new(bytes), &Options::default())
    }

    /// Works out how to repair `bytes`, for [`apply`](crate::apply).
    pub fn plan(&self, bytes: &[u8]) -> Result<Plan, Error> {
        self.plan_memory(&Slice::new(bytes), &Options::default())
    }

    /// [`Spec::check`] with options, on any memory, such as several [`Regions`](crate::Regions).
    pub fn check_memory(&self, memory: &dyn Memory, options: &Options) -> Result<Report, Error> {
        parts::check(self, memory, None, options)
    }

    /// [`Spec::plan`] with options, on any memory.
    pub fn plan_memory(&self, memory: &dyn Memory, options: &Options) -> Result<Plan, Error> {
        Ok(Plans::new(self, memory, None, options)?.join())
    }

    /// Fails if an option is enabled that neither this spec has, nor one that its parts could have.
    pub(crate) fn require_options(&self, options: &Options) -> Result<(), Error> {
        let of_parts = repair_specs::ALL.iter().filter(|_| !self.typed.parts.is_empty()).map(BuiltIn::spec);
        let known = [&self.typed].into_iter().chain(of_parts).flat_map(|spec| &spec.options);
        let unknown = options.enabled.iter().find(|name| known.clone().all(|it| it.name != **name));
        let Some(unknown) = unknown else { return Ok(()) };
        let known = std::collections::BTreeSet::from_iter(known.map(|it| format!("{} ({})", it.name, it.purpose)));
        let known = if known.is_empty() { "none".into() } else { Vec::from_iter(known).join(", ") };
        Err(Error::Choice(format!("its spec has no option {unknown:?}; it has {known}")))
    }

    /// Names the parts, but does not look inside them.
    pub(crate) fn check_alone(&self, memory: &dyn Memory, options: &Options) -> Result<Report, Error> {
        run(memory, || repair_engine::check(&self.typed, memory, options))
    }

    pub(crate) fn plan_alone(&self, memory: &dyn Memory, options: &Options) -> Result<Plan, Error> {
        run(memory, || repair_engine::plan(&self.typed, memory, options))
    }

    pub(crate) fn recover(&self, memory: &dyn Memory, options: &Options) -> Result<Recovery, Error> {
        if self.typed.extracts.is_empty() {
            return Err(Error::NoFiles);
        }
        run(memory, || repair_engine::recover(&self.typed, memory, options))
    }

    pub(crate) fn detect_memory(memory: &dyn Memory) -> Result<Self, Error> {
        Self::detected(run(memory, || repair_specs::detect(memory))?)
    }

    pub(crate) fn detect_part(memory: &dyn Memory) -> Result<Self, Error> {
        Self::detected(run(memory, || repair_specs::detect_part(memory))?)
    }

    fn detected(detection: Detection<'static>) -> Result<Self, Error> {
        match detection {
            Detection::Found(built_in) => Ok(Self::from_built_in(built_in)),
            Detection::Ambiguous(names) => Err(Error::AmbiguousFormat(names)),
            Detection::Foreign(name) => Err(Error::ForeignFormat(name)),
            Detection::Unknown => Err(Error::UnknownFormat),
        }
    }

    fn from_built_in(built_in: &'static BuiltIn) -> Self {
        Self { name: built_in.name.into(), typed: built_in.spec().clone() }
    }
}

/// Runs the engine on a memory that has bytes. If they were not real, that explains any other error.
fn run<T>(memory: &dyn Memory, work: impl FnOnce() -> Result<T, repair_engine::Error>) -> Result<T, Error> {
    if memory.regions().iter().all(|region| region.is_empty()) {
        return Err(Error::Empty);
    }
    let result = work();
    memory.verify().map_err(repair_engine::Error::Read)?;
    Ok(result?)
}
