//! Text: byte strings that are built, for messages and for repairs to write.

use serde::{Deserialize, Serialize};

use super::{Bytes, ExprId, LabelId, Query, VarId};

/// A byte string that is built on demand. Checks never evaluate one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Text {
    /// These bytes as they are.
    Bytes(Bytes),
    /// A number.
    Number {
        /// The value.
        value: ExprId,
        /// Upper-case hexadecimal, not decimal.
        hex: bool,
        /// The least number of digits, filled with zeros.
        digits: u8,
    },
    /// The parts, one after another.
    Concat(Vec<Text>),
    /// One of two texts.
    If(ExprId, Box<Text>, Box<Text>),
    /// The text for each row, in ascending order of the rows' bound variables.
    Join(Query, Box<Text>),
    /// UTF-16LE, up to its first zero unit, as UTF-8.
    Utf16(Box<Text>),
    /// UTF-8 as UTF-16LE.
    ToUtf16(Box<Text>),
    /// Without trailing spaces and zero bytes.
    Trim(Box<Text>),
    /// With the letters A to Z in lower case.
    Lowercase(Box<Text>),
    /// A call to a label.
    Label(LabelId, Vec<ExprId>),
}

/// A function that gives text. It may call itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Label {
    /// The parameters.
    pub params: Vec<VarId>,
    /// The result.
    pub text: Text,
}
