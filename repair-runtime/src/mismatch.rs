//! Comparing the layouts of a spec with the types of a program.

use spec_lang::typed::{self, Measure, Member, Record, Spec};

use crate::{Error, Shape, Struct};

/// A difference between the spec and a type of the program.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the spec and the program differ on {}: {problem}", .place.escape_debug())]
pub struct Mismatch {
    /// A struct or a field, such as `Slot.next`.
    pub place: String,
    /// How they differ.
    pub problem: String,
}

pub(crate) fn differ<T>(place: &str, problem: impl Into<String>) -> Result<T, Error> {
    Err(Mismatch { place: place.into(), problem: problem.into() }.into())
}

/// A spec whose sizes and offsets are known as far as they can be without reading a byte.
pub(crate) struct Comparison<'a> {
    pub spec: &'a Spec,
    pub compute: &'a dyn Fn(typed::ExprId) -> Result<Option<i64>, Error>,
}

impl Comparison<'_> {
    /// Compares a type with the spec's struct of its name.
    pub fn named(&self, host: &Struct) -> Result<(), Error> {
        self.record(self.find(&host.name)?, host)
    }

    /// Compares the type of the arena with the spec's one root, or its fields with the roots.
    pub fn root(&self, host: &Shape) -> Result<(), Error> {
        let is_field = |root, it: &Struct| it.fields.iter().any(|field| field.name == self.name(root));
        match (self.spec.roots.as_slice(), host) {
            ([root], Shape::Struct(it)) if is_field(root, it) => self.members(&self.spec.roots, it),
            ([root], _) => {
                self.same(self.name(root), "the offset", self.value(root.offset)?, 0)?;
                self.shape(self.name(root), &root.shape, host)
            }
            ([], _) => differ("the root", "the spec has none"),
            (roots, Shape::Struct(it)) => self.members(roots, it),
            _ => differ("the root", "the spec has several, which must be the fields of a struct"),
        }
    }

    /// How many bytes the roots plainly need.
    pub fn extent(&self) -> Result<i64, Error> {
        let end = |root: &Member| Ok(self.value(root.offset)?.zip(self.size(&root.shape)?));
        let ends = self.spec.roots.iter().map(end).collect::<Result<Vec<_>, Error>>()?;
        Ok(ends.into_iter().flatten().map(|(offset, size)| offset.saturating_add(size)).max().unwrap_or(0))
    }

    pub fn size_of(&self, record: &str) -> Result<Option<i64>, Error> {
        self.value(self.find(record)?.size)
    }

    fn find(&self, name: &str) -> Result<&Record, Error> {
        let found = self.spec.records.iter().find(|record| record.name == name);
        found.map_or_else(|| differ(name, "the spec has no such struct, or only one with parameters"), Ok)
    }

    fn name(&self, member: &Member) -> &str {
        let name = &self.spec.fields[member.field].name;
        name.rsplit_once('.').map_or(name, |(_, field)| field)
    }

    fn value(&self, measure: Measure) -> Result<Option<i64>, Error> {
        match measure {
            Measure::Fixed(value) => Ok(Some(value)),
            Measure::Computed(expr) => (self.compute)(expr),
            Measure::Varies => Ok(None),
        }
    }

    fn size(&self, shape: &typed::Shape) -> Result<Option<i64>, Error> {
        Ok(match shape {
            typed::Shape::Integer { bytes, .. } => Some((*bytes).into()),
            typed::Shape::Pointer(_) => Some(size_of::<u64>() as i64),
            typed::Shape::Array(element, count) => {
                self.size(element)?.zip(self.value(*count)?).map(|(size, count)| size.saturating_mul(count))
            }
            typed::Shape::Record(name) => self.size_of(name)?,
            typed::Shape::Bytes(len) => self.value(*len)?,
        })
    }

    fn same(&self, place: &str, what: &str, in_spec: Option<i64>, in_host: usize) -> Result<(), Error> {
        match in_spec.filter(|&value| value != in_host as i64) {
            Some(value) => differ(place, format!("{what} is {value} in the spec, and {in_host} in the program")),
            None => Ok(()),
        }
    }

    fn record(&self, record: &Record, host: &Struct) -> Result<(), Error> {
        self.members(&record.members, host)?;
        self.same(&record.name, "the size", self.value(record.size)?.filter(|_| !host.is_open()), host.size)
    }

    fn members(&self, members: &[Member], host: &Struct) -> Result<(), Error> {
        for member in members {
            let (place, name) = (&self.spec.fields[member.field].name, self.name(member));
            match host.fields.iter().find(|field| field.name == name) {
                Some(field) => {
                    self.same(place, "the offset", self.value(member.offset)?, field.offset)?;
                    self.shape(place, &member.shape, &field.shape)?;
                }
                None if name.starts_with('_') => {}
                None => return differ(place, "the program has no such field"),
            }
        }
        Ok(())
    }

    fn shape(&self, place: &str, shape: &typed::Shape, host: &Shape) -> Result<(), Error> {
        match (shape, host) {
            (typed::Shape::Bytes(_), _) | (_, Shape::Opaque(_)) => {
                self.same(place, "the size", self.size(shape)?.filter(|_| !host.is_open()), host.size())
            }
            (typed::Shape::Record(name), Shape::Struct(host)) => self.record(self.find(name)?, host),
            (typed::Shape::Array(element, count), Shape::Array(host_element, host_count)) => {
                self.shape(place, element, host_element)?;
                host_count.map_or(Ok(()), |wanted| self.same(place, "the length", self.value(*count)?, wanted))
            }
            // A spec may take a pointer for a plain address.
            (typed::Shape::Integer { bytes: 8, signed: false, big_endian: false }, Shape::Pointer(_)) => Ok(()),
            _ => match (in_spec(shape), in_host(host)) {
                (ours, theirs) if ours == theirs => Ok(()),
                (ours, theirs) => differ(place, format!("it is {ours} in the spec, and {theirs} in the program")),
            },
        }
    }
}

pub(crate) fn integer(size: usize, signed: bool, big_endian: bool) -> String {
    let order = match (size, big_endian) {
        (1, _) => "",
        (_, true) => "be",
        (_, false) => "le",
    };
    format!("{}{}{order}", if signed { 'i' } else { 'u' }, size.saturating_mul(8))
}

fn in_spec(shape: &typed::Shape) -> String {
    match *shape {
        typed::Shape::Integer { bytes, signed, big_endian } => integer(bytes.into(), signed, big_endian),
        typed::Shape::Pointer(ref target) => format!("ptr({target})"),
        typed::Shape::Array(..) | typed::Shape::Bytes(_) => "an array".into(),
        typed::Shape::Record(_) => "a struct".into(),
    }
}

fn in_host(shape: &Shape) -> String {
    match *shape {
        Shape::Integer { size, signed, big_endian } => integer(size, signed, big_endian),
        Shape::Pointer(ref target) if target.is_empty() => "a pointer to bytes".into(),
        Shape::Pointer(ref target) => format!("ptr({})", target.escape_debug()),
        Shape::Array(..) | Shape::Opaque(_) => "an array".into(),
        Shape::Struct(_) => "a struct".into(),
    }
}
