//! How a program describes its own types.

use zerocopy::byteorder::{BE, I16, I32, I64, LE, U16, U32, U64};

/// A type that can say how it lies in memory. Derive it for a `#[repr(C)]` struct.
pub trait Layout {
    /// The name of the struct in the spec; empty for anything but a struct.
    const NAME: &'static str = "";

    /// How it lies in memory.
    fn shape() -> Shape;
}

/// A type of the program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    /// An integer.
    Integer {
        /// Its size in bytes.
        size: usize,
        /// Whether it has a sign.
        signed: bool,
        /// Whether the most significant byte comes first.
        big_endian: bool,
    },
    /// A pointer to the struct of this name, or to bytes if that is empty.
    Pointer(String),
    /// So many elements; without a number, as many as there is room for.
    Array(Box<Shape>, Option<usize>),
    /// A struct.
    Struct(Struct),
    /// So many bytes, which match any type of that size. `offsetof` and `sizeof` can tell no more.
    Opaque(usize),
}

/// A struct of the program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Struct {
    /// Its name.
    pub name: String,
    /// Its size in bytes, without any elements of an array that has no length.
    pub size: usize,
    /// Its fields. The spec need not mention all of them.
    pub fields: Vec<Field>,
}

/// A field of a [`Struct`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Where it starts.
    pub offset: usize,
    /// Its type.
    pub shape: Shape,
}

impl Shape {
    /// The least size in bytes.
    pub fn size(&self) -> usize {
        match self {
            Self::Integer { size, .. } | Self::Struct(Struct { size, .. }) | Self::Opaque(size) => *size,
            Self::Pointer(_) => size_of::<u64>(),
            Self::Array(element, count) => element.size().saturating_mul(count.unwrap_or(0)),
        }
    }

    /// Whether it ends in an array that has no length.
    pub(crate) fn is_open(&self) -> bool {
        match self {
            Self::Array(_, count) => count.is_none(),
            Self::Struct(it) => it.is_open(),
            _ => false,
        }
    }
}

impl Struct {
    pub(crate) fn is_open(&self) -> bool {
        self.fields.last().is_some_and(|last| last.shape.is_open())
    }
}

macro_rules! integers {
    (signed: $signed:literal, big_endian: $big_endian:expr, $($type:ty),*) => {$(
        impl Layout for $type {
            fn shape() -> Shape {
                Shape::Integer { size: size_of::<Self>(), signed: $signed, big_endian: $big_endian }
            }
        }
    )*};
}

integers!(signed: false, big_endian: cfg!(target_endian = "big"), u8, u16, u32, u64, usize);
integers!(signed: true, big_endian: cfg!(target_endian = "big"), i8, i16, i32, i64, isize);
integers!(signed: false, big_endian: false, U16<LE>, U32<LE>, U64<LE>);
integers!(signed: true, big_endian: false, I16<LE>, I32<LE>, I64<LE>);
integers!(signed: false, big_endian: true, U16<BE>, U32<BE>, U64<BE>);
integers!(signed: true, big_endian: true, I16<BE>, I32<BE>, I64<BE>);

macro_rules! opaque {
    ($($type:ty),*) => {$(
        impl Layout for $type {
            fn shape() -> Shape {
                Shape::Opaque(size_of::<Self>())
            }
        }
    )*};
}

opaque!(f32, f64, u128, i128);

impl<T: Layout, const N: usize> Layout for [T; N] {
    fn shape() -> Shape {
        Shape::Array(T::shape().into(), Some(N))
    }
}

impl<T: Layout> Layout for [T] {
    fn shape() -> Shape {
        Shape::Array(T::shape().into(), None)
    }
}
