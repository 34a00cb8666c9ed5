//! Sequences that are worked out element by element, and what all ordered collections have in common: folds over
//! them, their order, and keys made of them.

use super::Lowerer;
use super::collection::Collection;
use super::names::Local;
use super::value::Value;
use crate::diagnostics::Fallible;
use crate::syntax::ast::{Comparison, Infix, Name, NodeId, Symbol, Syntax};
use crate::typed::{BinaryOp, Expr, ExprId, Fold};

/// Odd multipliers with their bits well spread, one for each half of a digest.
const MIXERS: [u64; 2] = [0x9E37_79B9_7F4A_7C15, 0xD6E8_FEB8_6659_FD93];

/// `[item in source => value]`, with the variables around it.
#[derive(Clone)]
pub struct Sequence {
    pub scope: Vec<(Symbol, Local)>,
    item: Option<Name>,
    source: NodeId,
    value: NodeId,
}

/// What a loop over elements is given: the running values, and one element.
pub type ElementStep<'s, 'a> = dyn FnMut(&mut Lowerer<'a>, &[ExprId], Value) -> Fallible<Vec<ExprId>> + 's;

impl<'a> Lowerer<'a> {
    pub(super) fn sequence(&mut self, clause: NodeId, value: NodeId) -> Fallible<Value> {
        let (item, source) = match self.ast[clause].syntax {
            Syntax::Infix(Infix::In, item, source)
                if matches!(self.ast[item].syntax, Syntax::Name(_) | Syntax::Wildcard) =>
            {
                (self.ast.as_name(item), source)
            }
            _ => return self.fail(clause, "a sequence is written `[x in source => value]`"),
        };
        let sequence = self.sequence_value(Sequence { scope: self.in_scope().to_vec(), item, source, value });
        // A mistake shows here, even if nothing asks for an element.
        let anywhere = self.exprs().undefined();
        self.element(sequence, anywhere, value).map(|_| sequence)
    }

    pub(super) fn sequence_value(&mut self, sequence: Sequence) -> Value {
        self.exprs().spend(sequence.scope.len());
        self.sequences.push(sequence);
        Value::Sequence(self.sequences.len() - 1)
    }

    fn within<T>(&mut self, index: usize, lower: impl FnOnce(&mut Self, &Sequence) -> Fallible<T>) -> Fallible<T> {
        let sequence = self.sequences[index].clone();
        self.exprs().spend(sequence.scope.len());
        self.framed(|this| {
            this.locals.extend(&sequence.scope);
            this.nested(this.ast[sequence.value].span, |this| lower(this, &sequence))
        })
    }

    fn mapped(&mut self, index: usize, item: Value) -> Fallible<Value> {
        self.within(index, |this, sequence| {
            sequence.item.map_or(Ok(()), |name| this.bind(name, item))?;
            this.scalar(sequence.value).map(|(kind, value)| Value::Scalar(kind, value))
        })
    }

    /// Its length, and its element at a position inside it.
    pub(super) fn nth_of_sequence(&mut self, index: usize, position: ExprId) -> Fallible<(ExprId, Value)> {
        let (count, item) = self.within(index, |this, sequence| {
            let source = this.collection(sequence.source)?;
            this.nth(&source, position, sequence.source)
        })?;
        Ok((count, self.mapped(index, item)?))
    }

    /// Takes `count` steps. Each is given the running values and its number.
    pub(super) fn repeat(
        &mut self,
        count: ExprId,
        init: Vec<ExprId>,
        step: impl FnOnce(&mut Self, &[ExprId], ExprId) -> Fallible<Vec<ExprId>>,
    ) -> Fallible<Vec<ExprId>> {
        if self.draft.exprs.literal(count) == Some(0) {
            return Ok(init);
        }
        let (acc, index) = (Vec::from_iter(init.iter().map(|_| self.draft.new_var(""))), self.draft.new_var(""));
        let (before, position) =
            (Vec::from_iter(acc.iter().map(|&var| self.exprs().var(var))), self.exprs().var(index));
        let fold = Fold { body: step(self, &before, position)?, acc, index, count, init, pick: 0 };
        Ok(self.results_of(fold))
    }

    /// Each result holds a copy of every part.
    pub(super) fn results_of(&mut self, fold: Fold) -> Vec<ExprId> {
        let (parts, exprs) = (fold.acc.len(), self.exprs());
        exprs.spend(parts * parts);
        let mut result = |pick| match exprs.is_exhausted() {
            true => exprs.undefined(),
            false => exprs.add(Expr::Fold(Fold { pick, ..fold.clone() }.into())),
        };
        (0..parts).map(&mut result).collect()
    }

    /// A stream is read piece by piece, so that no element is searched for.
    pub(super) fn fold_elements(
        &mut self,
        items: &Collection,
        node: NodeId,
        init: Vec<ExprId>,
        step: &mut ElementStep<'_, 'a>,
    ) -> Fallible<Vec<ExprId>> {
        match *items {
            Collection::Sequence(Value::Stream(index)) => {
                let stream = self.streams[index].clone();
                self.fold_pieces(&stream, init, &mut |this, before, piece| {
                    let items = Collection::Sequence(this.contents(&stream, piece));
                    this.fold_elements(&items, node, before.to_vec(), step)
                })
            }
            Collection::Sequence(Value::Sequence(index)) => {
                let source = self.within(index, |this, sequence| this.collection(sequence.source))?;
                self.fold_elements(&source, node, init, &mut |this, before, item| {
                    let element = this.mapped(index, item)?;
                    step(this, before, element)
                })
            }
            _ => {
                let (acc, index) =
                    (Vec::from_iter(init.iter().map(|_| self.draft.new_var(""))), self.draft.new_var(""));
                let (before, position) =
                    (Vec::from_iter(acc.iter().map(|&var| self.exprs().var(var))), self.exprs().var(index));
                let (count, element) = self.nth(items, position, node)?;
                let fold = Fold { body: step(self, &before, element)?, acc, index, count, init, pick: 0 };
                Ok(self.results_of(fold))
            }
        }
    }

    /// A number that is negative, zero or positive as the first comes before, equals or comes after the second.
    pub(super) fn order(&mut self, operands: [(Value, NodeId); 2]) -> Fallible<ExprId> {
        let [(left, left_node), (right, right_node)] = operands;
        let (left_len, right_len) = (self.checked_len(left, left_node)?, self.checked_len(right, right_node)?);
        let (shared, zero) = (self.exprs().min(left_len, right_len), self.exprs().int(0));
        let order = self.repeat(shared, vec![zero], |this, before, position| {
            let pair = [
                (this.element(left, position, left_node)?, left_node),
                (this.element(right, position, right_node)?, right_node),
            ];
            let (above, below) = (this.compare(Comparison::Greater, pair)?, this.compare(Comparison::Less, pair)?);
            let exprs = this.exprs();
            let (is_open, here) = (exprs.with(BinaryOp::Eq, before[0], 0), exprs.binary(BinaryOp::Sub, above, below));
            Ok(vec![exprs.select(is_open, here, before[0])])
        })?[0];
        let exprs = self.exprs();
        // The lengths only break a tie, and one expression for both keeps the loop from running twice.
        let (longer, shorter) =
            (exprs.binary(BinaryOp::Lt, right_len, left_len), exprs.binary(BinaryOp::Lt, left_len, right_len));
        let (doubled, tie) = (exprs.with(BinaryOp::Mul, order, 2), exprs.binary(BinaryOp::Sub, longer, shorter));
        Ok(exprs.binary(BinaryOp::Add, doubled, tie))
    }

    /// 128 bits that stand for the elements in a key.
    pub(super) fn digest(&mut self, sequence: Value, node: NodeId) -> Fallible<Vec<ExprId>> {
        let init = MIXERS.map(|mixer| self.exprs().int(mixer.cast_signed())).to_vec();
        self.fold_elements(&Collection::Sequence(sequence), node, init, &mut |this, before, element| {
            let (element, exprs) = (this.as_scalar(element, node)?.1, this.exprs());
            let mix = |(&half, mixer): (&ExprId, u64)| {
                let taken = exprs.binary(BinaryOp::BitXor, half, element);
                let spread = exprs.with(BinaryOp::WrappingMul, taken, mixer.cast_signed());
                let high = exprs.with(BinaryOp::Shr, spread, 29);
                exprs.binary(BinaryOp::BitXor, spread, high)
            };
            Ok(before.iter().zip(MIXERS.into_iter().rev()).map(mix).collect())
        })
    }
}
