//! Constructors of nodes that simplify. They keep the value of every row, defined or not.

use std::array::from_fn;

use super::graph::{FALSE, Graph, Kind, Node, NodeId, TRUE};
use crate::lanes::low_bits;
use crate::program::{Kernel, Op};

impl Graph {
    pub fn compute(&mut self, kernel: Kernel, operands: &[NodeId]) -> NodeId {
        self.add(Kind::Compute(kernel), operands)
    }

    fn kernel(&self, id: NodeId) -> Option<(&Kernel, &[NodeId])> {
        match self.node(id) {
            Node { kind: Kind::Compute(kernel), operands, .. } => Some((kernel, operands)),
            _ => None,
        }
    }

    pub fn constant(&mut self, value: i64) -> NodeId {
        self.compute(Kernel::Fill(value), &[])
    }

    pub fn as_constant(&self, id: NodeId) -> Option<i64> {
        match self.kernel(id)? {
            (Kernel::Fill(value), _) => Some(*value),
            _ => None,
        }
    }

    /// The node as `x * mul + add`. For a constant, `mul` is 0.
    pub fn as_affine(&self, id: NodeId) -> (NodeId, i64, i64) {
        match self.kernel(id) {
            Some((&Kernel::Fill(value), _)) => (FALSE, 0, value),
            Some((&Kernel::Affine { mul, add }, &[x])) => (x, mul, add),
            _ => (id, 1, 0),
        }
    }

    /// The operands, if the node is the `and` of two truth values.
    pub fn as_and(&self, id: NodeId) -> Option<[NodeId; 2]> {
        match self.kernel(id)? {
            (Kernel::Both, &[a, b]) => Some([a, b]),
            _ => None,
        }
    }

    pub fn affine(&mut self, x: NodeId, mul: i64, add: i64) -> NodeId {
        let (x, inner_mul, inner_add) = self.as_affine(x);
        match (inner_mul.wrapping_mul(mul), inner_add.wrapping_mul(mul).wrapping_add(add)) {
            (0, add) => self.constant(add),
            (1, 0) => x,
            (mul, add) => self.compute(Kernel::Affine { mul, add }, &[x]),
        }
    }

    /// Constants move to the outside, where a load can absorb them.
    fn sum(&mut self, a: NodeId, b: NodeId) -> NodeId {
        let ((x, x_mul, x_add), (y, y_mul, y_add)) = (self.as_affine(a), self.as_affine(b));
        let add = x_add.wrapping_add(y_add);
        if x == y || x_mul == 0 || y_mul == 0 {
            return self.affine(if x_mul == 0 { y } else { x }, x_mul.wrapping_add(y_mul), add);
        }
        let (x, y) = (self.affine(x, x_mul, 0), self.affine(y, y_mul, 0));
        let sum = self.compute(Kernel::Binary(Op::Add), &[x.min(y), x.max(y)]);
        self.affine(sum, 1, add)
    }

    pub fn extract(&mut self, x: NodeId, shift: u32, mask: i64) -> NodeId {
        let mask = mask & (u64::MAX >> shift) as i64;
        match self.kernel(x) {
            _ if mask == 0 => FALSE,
            _ if shift == 0 && mask == -1 => x,
            Some((&Kernel::Fill(value), _)) => self.constant(Op::Shr.apply(value, shift.into()) & mask),
            Some((&Kernel::Extract { shift: inner, mask: kept }, &[x])) if inner + shift < 64 => {
                self.extract(x, inner + shift, Op::Shr.apply(kept, shift.into()) & mask)
            }
            _ => self.compute(Kernel::Extract { shift, mask }, &[x]),
        }
    }

    /// `x / divisor`, for a divisor above 2 that is no power of two. A small `x` lies in `0..1 << 31`.
    pub fn divide(&mut self, x: NodeId, divisor: i64, is_small: bool) -> NodeId {
        let reciprocal = |bits: u32| (1_u128 << bits).div_ceil(divisor as u128) as u64;
        let shift = divisor.ilog2();
        if is_small && shift < 31 {
            let product = self.affine(x, reciprocal(32 + shift) as i64, 0);
            return self.extract(product, 32 + shift, -1);
        }
        self.compute(Kernel::Divide { reciprocal: reciprocal(64 + shift), shift }, &[x])
    }

    pub fn within(&mut self, x: NodeId, low: i64, high: i64) -> NodeId {
        match self.as_constant(x) {
            _ if low > high => FALSE,
            _ if (low, high) == (i64::MIN, i64::MAX) => TRUE,
            Some(value) => self.constant((low..=high).contains(&value).into()),
            None => {
                if let Some((Kernel::Table(table), &[index])) = self.kernel(x)
                    && let Some((word, shift, mask)) = self.as_byte(index)
                {
                    let set =
                        byte_set(|byte| (low..=high).contains(&table.get(byte & mask).map_or(0, |&it| it.into())));
                    return self.compute(Kernel::InSet { shift, set }, &[word]);
                }
                self.compute(Kernel::Within { low, high, inside: true }, &[x])
            }
        }
    }

    /// The node as bits of one byte of a word: the word, a shift and a mask.
    fn as_byte(&self, id: NodeId) -> Option<(NodeId, u32, usize)> {
        match self.kernel(id)? {
            (&Kernel::Extract { shift, mask: mask @ 0..256 }, &[word]) => Some((word, shift, mask as usize)),
            _ => None,
        }
    }

    /// The byte that a test is about, if it is about nothing else.
    fn tested_byte(&self, id: NodeId) -> Option<(NodeId, u32)> {
        match self.kernel(id)? {
            (&Kernel::InSet { shift, .. }, &[word]) => Some((word, shift)),
            (Kernel::Within { .. }, &[x]) => {
                self.as_byte(x).filter(|it| it.2 == 255).map(|(word, shift, _)| (word, shift))
            }
            _ => None,
        }
    }

    /// The values of the low byte of `word` for which a test holds, if it is about nothing else.
    pub fn bytes_passing(&self, test: NodeId, word: NodeId) -> Option<[u64; 4]> {
        match self.kernel(test)? {
            (&Kernel::InSet { shift: 0, set }, &[tested]) if tested == word => Some(set),
            (&Kernel::Within { low, high, inside }, &[x]) => {
                let (_, shift, mask) = self.as_byte(x).filter(|it| it.0 == word)?;
                Some(byte_set(|byte| (low..=high).contains(&((byte >> shift & mask) as i64)) == inside))
            }
            _ => None,
        }
    }

    /// Any number of tests of one byte become one look-up.
    fn merge_tests(&mut self, a: NodeId, b: NodeId, combine: fn(u64, u64) -> u64) -> Option<NodeId> {
        let (word, shift) = self.tested_byte(a).filter(|&byte| Some(byte) == self.tested_byte(b))?;
        let [a, b] = [a, b].map(|test| match self.kernel(test) {
            Some((&Kernel::Within { low, high, inside }, _)) => {
                let below =
                    |bound: i64, word: usize| low_bits(bound.saturating_sub(64 * word as i64).clamp(0, 64) as usize);
                from_fn(|word| {
                    (below(high.saturating_add(1), word) & !below(low, word)) ^ if inside { 0 } else { u64::MAX }
                })
            }
            Some((&Kernel::InSet { set, .. }, _)) => set,
            _ => [0; 4],
        });
        Some(self.compute(Kernel::InSet { shift, set: from_fn(|word| combine(a[word], b[word])) }, &[word]))
    }

    pub fn op(&mut self, op: Op, a: NodeId, b: NodeId) -> NodeId {
        let commutes = matches!(op, Op::Mul | Op::And | Op::Or | Op::Xor | Op::Eq | Op::AddFits | Op::MulFits);
        match (op, self.as_constant(a), self.as_constant(b)) {
            (_, Some(a), Some(b)) => self.constant(op.apply(a, b)),
            (Op::Add, ..) => self.sum(a, b),
            (_, Some(_), None) if commutes => self.op(op, b, a),
            (Op::Sub, _, Some(b)) => self.affine(a, 1, b.wrapping_neg()),
            (Op::Sub, Some(a), _) => self.affine(b, -1, a),
            (Op::Sub, ..) if self.as_affine(a).0 == self.as_affine(b).0 => {
                let negated = self.affine(b, -1, 0);
                self.sum(a, negated)
            }
            (Op::Mul, _, Some(b)) => self.affine(a, b, 0),
            (Op::Shl, _, Some(b @ 0..64)) => self.affine(a, 1 << b, 0),
            (Op::Shr, _, Some(b @ 0..64)) => self.extract(a, b as u32, -1),
            (Op::And, _, Some(b)) => self.extract(a, 0, b),
            (Op::Or | Op::Xor, _, Some(0)) => a,
            (Op::Eq, ..) if a == b => TRUE,
            (_, _, Some(b)) => self.compute(Kernel::With(op, b), &[a]),
            _ if commutes => self.compute(Kernel::Binary(op), &[a.min(b), a.max(b)]),
            _ => self.compute(Kernel::Binary(op), &[a, b]),
        }
    }

    // Truth values. Only the lowest bit of one is ever read.

    pub fn not(&mut self, a: NodeId) -> NodeId {
        match self.kernel(a) {
            Some((&Kernel::Within { low, high, inside }, &[x])) => {
                self.compute(Kernel::Within { low, high, inside: !inside }, &[x])
            }
            Some((&Kernel::InSet { shift, set }, &[word])) => {
                self.compute(Kernel::InSet { shift, set: set.map(|word| !word) }, &[word])
            }
            Some((Kernel::Not, &[x])) => x,
            Some((&Kernel::Fill(value), _)) => self.constant(!value & 1),
            _ => self.compute(Kernel::Not, &[a]),
        }
    }

    pub fn and(&mut self, a: NodeId, b: NodeId) -> NodeId {
        if a == FALSE || b == TRUE || a == b || self.as_and(a).is_some_and(|parts| parts.contains(&b)) {
            return a;
        }
        if b == FALSE || a == TRUE || self.as_and(b).is_some_and(|parts| parts.contains(&a)) {
            return b;
        }
        if let Some((&Kernel::Within { low, high, inside: true }, &[x])) = self.kernel(a)
            && let Some((&Kernel::Within { low: other_low, high: other_high, inside: true }, &[y])) = self.kernel(b)
            && x == y
        {
            return self.within(x, low.max(other_low), high.min(other_high));
        }
        self.merge_tests(a, b, |a, b| a & b).unwrap_or_else(|| self.compute(Kernel::Both, &[a.min(b), a.max(b)]))
    }

    pub fn or(&mut self, a: NodeId, b: NodeId) -> NodeId {
        match (a, b) {
            (TRUE, _) | (_, FALSE) => a,
            (FALSE, _) | (_, TRUE) => b,
            _ if a == b || self.as_and(b).is_some_and(|parts| parts.contains(&a)) => a,
            _ if self.as_and(a).is_some_and(|parts| parts.contains(&b)) => b,
            _ => self
                .merge_tests(a, b, |a, b| a | b)
                .unwrap_or_else(|| self.compute(Kernel::Either, &[a.min(b), a.max(b)])),
        }
    }

    /// `a` and not `b`.
    pub fn unless(&mut self, a: NodeId, b: NodeId) -> NodeId {
        if a == b {
            return FALSE;
        }
        let not_b = self.not(b);
        self.and(a, not_b)
    }

    pub fn select(&mut self, mask: NodeId, a: NodeId, b: NodeId) -> NodeId {
        match (mask, a, b) {
            (FALSE, ..) => b,
            (TRUE, ..) => a,
            _ if a == b => a,
            (_, TRUE, FALSE) => mask,
            _ => self.compute(Kernel::Select, &[mask, a, b]),
        }
    }
}

fn byte_set(holds: impl Fn(usize) -> bool) -> [u64; 4] {
    from_fn(|word| (0..64).fold(0, |bits, bit| bits | u64::from(holds(64 * word + bit)) << bit))
}
