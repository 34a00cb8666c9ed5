//! CRCs: a register, and the parts of the message that it takes one after another.

use super::Lowerer;
use super::value::Value;
use crate::diagnostics::Fallible;
use crate::syntax::ast::{Call, NodeId, Syntax};
use crate::typed::{BinaryOp, Bytes, Crc, Expr, ExprId, Message, Statement};

const NUMBER_PARTS: [(&str, u8); 3] = [("le16", 2), ("le32", 4), ("le64", 8)];

impl Lowerer<'_> {
    pub(super) fn crc(&mut self, node: NodeId, crc: Crc, call: &Call) -> Fallible<Value> {
        let (&[first, ref parts @ ..], 2.., None) = (call.arguments.as_slice(), call.arguments.len(), call.result)
        else {
            let name = self.ast.quote(call.callee);
            return self.fail(node, format!("`{name}` is written `{name}(register, part, ...)`"));
        };
        let mut register = self.number(first)?.expr;
        for &part in parts {
            register = self.crc_part(crc, register, part)?;
        }
        Ok(Value::int(register))
    }

    pub(super) fn solve(&mut self, node: NodeId) -> Fallible<Statement> {
        let equation = self.bool(node)?;
        match self.draft.exprs[equation] {
            Expr::Binary(BinaryOp::Eq, ..) => Ok(Statement::Solve(equation)),
            _ => self.fail(node, "expected an equation between a checksum and its stored value"),
        }
    }

    fn crc_part(&mut self, crc: Crc, register: ExprId, node: NodeId) -> Fallible<ExprId> {
        if let Syntax::Call(call) = &self.ast[node].syntax
            && let Some(name) = self.ast.as_name(call.callee)
            && let Some(&(_, bytes)) = NUMBER_PARTS.iter().find(|(word, _)| *word == self.ast.word(name))
            && !self.definition(name)?.is_some_and(|it| it.is_callable())
        {
            let [number] = self.arguments(node, call)?;
            let message = Message::Number(self.number(number)?.expr, bytes);
            return Ok(self.exprs().add(Expr::Crc(crc, register, message)));
        }
        match self.value(node)? {
            value @ Value::Scalar(..) => Err(self
                .mismatch(node, "bytes", value)
                .help("`le16(n)`, `le32(n)` and `le64(n)` give a number's bytes")),
            Value::Stream(index) => {
                let take = &mut |this: &mut Self, before: &[ExprId], piece| {
                    Ok(vec![this.exprs().add(Expr::Crc(crc, before[0], Message::Bytes(Bytes::Stored(piece))))])
                };
                // A register that takes no piece is cut to its width all the same.
                let start = self.exprs().add(Expr::Crc(crc, register, Message::Bytes(Bytes::Literal([].into()))));
                Ok(self.fold_pieces(&self.streams[index].clone(), vec![start], take)?[0])
            }
            value => {
                let message = Message::Bytes(self.as_bytes(value, node)?);
                Ok(self.exprs().add(Expr::Crc(crc, register, message)))
            }
        }
    }
}
