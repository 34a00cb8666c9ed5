//! The objects that a layout has, and how a spec speaks of them.

use spec_lang::typed::{Member, Shape};
use spec_lang::{Outline, Spec};

/// Objects of one type that are found in one way. Each has a key: its index, or its address.
pub struct Population {
    /// What a person calls one of them.
    pub name: String,
    pub home: Home,
    pub fields: Vec<Field>,
    pub is_records: bool,
}

pub enum Home {
    /// There is one, at this path.
    Single(String),
    Array(String),
    /// The records of a struct that rules put in a set.
    Set {
        set: String,
        record: String,
    },
}

/// A stored integer.
pub struct Field {
    /// From an object to it, such as `.next`; empty if it is the object.
    pub path: String,
    pub declared: spec_lang::typed::Field,
    pub bytes: u8,
    pub is_signed: bool,
}

impl Population {
    /// The clauses that bind `key` to each object.
    pub fn each(&self, key: &str) -> String {
        match &self.home {
            Home::Single(_) => format!("{key} in 0..1"),
            Home::Array(path) => format!("{key} in 0..len({path})"),
            Home::Set { set, .. } => format!("_record in {set}, let {key} = address(_record)"),
        }
    }

    pub fn object(&self, key: &str) -> String {
        match &self.home {
            Home::Single(path) => path.clone(),
            Home::Array(path) => format!("{path}[{key}]"),
            Home::Set { record, .. } => format!("({record} @ {key})"),
        }
    }

    pub fn field(&self, field: usize, key: &str) -> String {
        self.object(key) + &self.fields[field].path
    }

    /// Such as `Slot.next`.
    pub fn field_name(&self, field: usize) -> String {
        format!("{}{}", self.name, self.fields[field].path)
    }

    /// That a number is the key of an object.
    pub fn has(&self, key: &str) -> String {
        match &self.home {
            Home::Set { set, .. } => format!("holds({} in {set})", self.object(key)),
            Home::Array(path) => format!("{key} in 0..len({path})"),
            Home::Single(_) => format!("{key} == 0"),
        }
    }

    pub fn is_single(&self) -> bool {
        matches!(self.home, Home::Single(_))
    }
}

/// The roots, the arrays in them, and the sets of records. Arrays inside the elements of arrays are left out.
pub fn populations(spec: &Spec, outline: &Outline) -> Vec<Population> {
    let mut found = Vec::new();
    for root in &spec.roots {
        let (path, mut fields) = (&spec.fields[root.field].name, Vec::new());
        flatten(spec, root, "", &mut fields, &mut |member, inner| {
            found.extend(array(spec, member, format!("{path}{inner}")))
        });
        let (name, is_records) = if let Shape::Record(name) = &root.shape { (name, true) } else { (path, false) };
        found.extend((!fields.is_empty()).then(|| Population {
            name: name.clone(),
            home: Home::Single(path.clone()),
            fields,
            is_records,
        }));
    }
    for declared in &outline.declarations {
        let Some(record) = declared.holds.clone() else { continue };
        let (fields, home) =
            (fields_of(spec, &record), Home::Set { set: declared.name.clone(), record: record.clone() });
        found.push(Population { name: record, home, fields, is_records: true });
    }
    // Where one struct is found in several places, those tell them apart.
    let names = Vec::from_iter(found.iter().map(|population| population.name.clone()));
    for it in found.iter_mut().filter(|it| names.iter().filter(|&name| *name == it.name).count() > 1) {
        let (Home::Single(path) | Home::Array(path) | Home::Set { set: path, .. }) = &it.home;
        it.name = path.clone();
    }
    found
}

fn array(spec: &Spec, member: &Member, path: String) -> Option<Population> {
    let Shape::Array(element, _) = &member.shape else { return None };
    if let Shape::Record(name) = &**element {
        return Some(Population {
            name: name.clone(),
            fields: fields_of(spec, name),
            home: Home::Array(path),
            is_records: true,
        });
    }
    let (element, mut fields) = (Member { shape: (**element).clone(), ..member.clone() }, Vec::new());
    flatten(spec, &element, "", &mut fields, &mut |_, _| {});
    let name = spec.fields[member.field].name.clone();
    (!fields.is_empty()).then_some(Population { name, fields, home: Home::Array(path), is_records: false })
}

fn fields_of(spec: &Spec, record: &str) -> Vec<Field> {
    let mut fields = Vec::new();
    members(spec, record, "", &mut fields, &mut |_, _| {});
    fields
}

/// Adds the integers of a member, and shows its arrays to `array`.
fn flatten(spec: &Spec, member: &Member, path: &str, fields: &mut Vec<Field>, array: &mut dyn FnMut(&Member, &str)) {
    let mut add = |bytes, is_signed| {
        fields.push(Field { path: path.into(), declared: spec.fields[member.field].clone(), bytes, is_signed })
    };
    match &member.shape {
        Shape::Integer { bytes, signed, .. } => add(*bytes, *signed),
        Shape::Pointer(_) => add(8, false),
        Shape::Record(name) => members(spec, name, path, fields, array),
        Shape::Array(..) => array(member, path),
        Shape::Bytes(_) => {}
    }
}

fn members(spec: &Spec, record: &str, path: &str, fields: &mut Vec<Field>, array: &mut dyn FnMut(&Member, &str)) {
    for member in spec.records.iter().filter(|it| it.name == record).flat_map(|it| &it.members) {
        let name = &spec.fields[member.field].name[record.len()..];
        flatten(spec, member, &format!("{path}{name}"), fields, array);
    }
}
