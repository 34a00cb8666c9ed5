//! The program's structs, as far as `offsetof` and `sizeof` can describe them.

use std::ffi::c_char;

use repair_runtime::{Field, Shape, Struct};

use crate::argument::{array, text};
use crate::status::Failure;

/// A member of a struct. REPAIR_FIELD and REPAIR_FLEXIBLE make one.
#[repr(C)]
pub struct repair_field {
    pub name: *const c_char,
    pub offset: usize,
    /// Of one element, if it is a flexible array.
    pub size: usize,
    pub flexible: bool,
}

/// A struct of the program, to be compared with the spec's struct of this name. REPAIR_TYPE makes one.
#[repr(C)]
pub struct repair_type {
    pub name: *const c_char,
    pub size: usize,
    /// Each field of the spec must be among them, unless its name starts with an underscore.
    pub fields: *const repair_field,
    pub field_count: usize,
}

impl repair_type {
    /// # Safety
    /// Its pointers are null, or lead to what they say.
    pub unsafe fn read(&self) -> Result<Struct, Failure> {
        // SAFETY: as the caller promises.
        let name = |name, what| unsafe { text(name, what) }.map(String::from);
        let field = |field: &repair_field| {
            let unit = Shape::Opaque(field.size);
            let shape = if field.flexible { Shape::Array(unit.into(), None) } else { unit };
            Ok(Field { name: name(field.name, "repair_field.name")?, offset: field.offset, shape })
        };
        // SAFETY: as the caller promises.
        let fields = unsafe { array(self.fields, self.field_count, "repair_type.fields")?.as_ref() };
        let fields = fields.iter().map(field).collect::<Result<_, Failure>>()?;
        Ok(Struct { name: name(self.name, "repair_type.name")?, size: self.size, fields })
    }
}
