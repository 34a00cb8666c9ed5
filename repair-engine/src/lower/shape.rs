//! All that a program may assume about an image. Each answer is noted, so a program serves every image that gives
//! the same ones.

use spec_lang::typed::{ConstId, Expr, ExprId, RelationId};

use super::Lowerer;
use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Property {
    Const(ConstId),
    /// Of an expression without free variables.
    Value(ExprId),
    /// So many bits, from a bit of the 8 bytes at an address.
    Bits(u64, u32, u32),
    /// From the lowest address to one past the highest.
    Hull,
    /// Has an answer if there is no gap in the hull.
    Contiguous,
    /// A bound on the rows that a check may examine.
    Budget,
    /// The values that a set has a bitmap for, if it has one.
    Bitmap(RelationId),
    /// Has no answer, but sees to it that a streamed relation is stored.
    Stored(RelationId),
    /// Has no answer, but sees to it that the values in a column are counted.
    Counted(RelationId, usize),
    /// Has an answer if a relation is complete, and has no tuple.
    Empty(RelationId),
    /// Whether a complete relation has no tuple, one, or more.
    Len(RelationId),
    /// About how many tuples a relation has, to choose a plan by.
    Rows(RelationId),
    /// The values in a column, where that is worth knowing.
    Bounds(RelationId, usize),
}

/// The least and the greatest value.
pub type Answer = Option<(i64, i64)>;

pub trait Shape {
    fn answer(&self, property: Property) -> Result<Answer, Error>;
}

impl Lowerer<'_> {
    pub(super) fn assume(&self, property: Property) -> Result<Answer, Error> {
        if let Some(&(answer, _)) = self.assumed.borrow().get(&property) {
            return Ok(answer);
        }
        let (answer, mut assumed) = (self.shape.answer(property)?, self.assumed.borrow_mut());
        let place = assumed.len();
        assumed.insert(property, (answer, place));
        Ok(answer)
    }

    /// For a property that takes no program to find, and so cannot fail.
    pub(super) fn known(&self, property: Property) -> Answer {
        self.assume(property).unwrap_or(None)
    }

    /// In the order in which they were made. A later one may mean nothing unless the earlier ones hold.
    pub fn assumptions(&self) -> Vec<(Property, Answer)> {
        let mut all = vec![(Property::Hull, None); self.assumed.borrow().len()];
        self.assumed.borrow().iter().for_each(|(&property, &(answer, place))| all[place] = (property, answer));
        all
    }

    pub(super) fn constant(&self, expr: ExprId) -> Result<Option<i64>, Error> {
        match self.spec.exprs[expr] {
            Expr::Int(value) => Ok(Some(value)),
            _ => Ok(self.assume(Property::Value(expr))?.map(|(value, _)| value)),
        }
    }

    /// The first and the last value that a set has a bit for.
    pub fn bitmap(&self, set: RelationId) -> (i64, i64) {
        self.known(Property::Bitmap(set)).unwrap_or((0, -1))
    }

    /// Whether a relation is sure to have no tuple. Otherwise the program may read it.
    pub(super) fn is_empty(&self, relation: RelationId) -> Result<bool, Error> {
        self.assume(Property::Stored(relation))?;
        Ok(!self.is_hypothetical && self.known(Property::Empty(relation)).is_some())
    }
}
