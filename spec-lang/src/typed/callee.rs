//! Functions that the compiler does not write out. Each depends on nothing but its arguments.

use serde::{Deserialize, Serialize};

use super::ExternId;

/// What an [`Expr::Call`](super::Expr::Call) calls.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Callee {
    /// A function of the host.
    Host(ExternId),
    /// The index at which a literal stands in a byte string; undefined if it does not.
    Find {
        /// Never empty.
        needle: Box<[u8]>,
        /// Whether the last match counts, and not the first.
        last: bool,
    },
    /// A list of byte strings, with one more. A list is a number that only this and unpacking read; the empty one is 0.
    Append,
    /// A fact about the compressed stream that a byte string, or a list of them, starts with.
    Unpack(Codec, StreamFact),
}

/// A kind of compressed stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Codec {
    /// `inflate`: RFC 1951.
    Deflate,
    /// `inflate_zlib`: RFC 1950, which adds a header and a checksum.
    Zlib,
    /// `bunzip2`.
    Bzip2,
    /// Bytes that stand for themselves, as in the other branch of an `if`.
    Plain,
}

/// What can be asked of a compressed stream. All but `IsCut` and `Readable` are undefined unless it is whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum StreamFact {
    /// How many of the bytes it takes.
    Used,
    /// How many bytes it unpacks to.
    Len,
    /// Their finished CRC-32.
    Crc32,
    /// Whether the bytes run out before it ends or shows a fault.
    IsCut,
    /// How many bytes it unpacks to before it ends or is cut off.
    Readable,
    /// The greatest first byte of any record, where further arguments give the size and the count of each run of
    /// records. It is undefined unless they are all there.
    MaxTag,
}
