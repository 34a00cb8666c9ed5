//! Calls: the built-in functions, and the choice between them and declared ones.

use super::Lowerer;
use super::collection::Collection;
use super::names::{Definition, Meaning};
use super::unpacked::CODECS;
use super::value::{Kind, Value};
use crate::diagnostics::{Failure, Fallible, counted};
use crate::syntax::ast::{Call, Comparison, Name, NodeId, Syntax};
use crate::typed::{Aggregate, BinaryOp, Crc, Expr, ExprId, LabelId, Text, WalkFact};

const BUILT_IN: [&str; 38] = [
    "int",
    "u64",
    "defined",
    "holds",
    "min",
    "max",
    "ceil_div",
    "len",
    "address",
    "pointer_to",
    "offset_of",
    "null",
    "image_size",
    "size",
    "exists",
    "all",
    "count",
    "sum",
    "fold",
    "cat",
    "join",
    "trim",
    "lowercase",
    "utf16",
    "steps",
    "records",
    "first",
    "last",
    "to_utf16",
    "crc32c",
    "crc32",
    "crc32_msb",
    "crc16",
    "find",
    "find_last",
    "inflate",
    "inflate_zlib",
    "bunzip2",
];

impl<'a> Lowerer<'a> {
    pub(super) fn call(&mut self, node: NodeId, call: &'a Call) -> Fallible<Value> {
        let name = match self.ast[call.callee].syntax {
            Syntax::Name(name) => name,
            Syntax::Field(bytes, fact) if self.ast.word(fact) == "max_tag" => return self.max_tag(bytes, call),
            Syntax::Field(walk, fact) => return self.node_fact(node, call, walk, fact),
            _ => return self.fail(call.callee, "only a function can be called"),
        };
        let word = self.ast.word(name);
        if call.result.is_none() || !BUILT_IN.contains(&word) {
            match self.definition(name)? {
                Some(Definition::Function(function)) => return self.call_function(node, name, function, call),
                Some(Definition::Extern(function, id)) => return self.call_extern(node, function, id, call),
                Some(Definition::Label(_, label)) => return self.call_label(node, name, label, call),
                Some(Definition::History(id)) => return self.call_history(node, id, call),
                Some(Definition::Stream(stream)) => return self.call_stream(node, stream, call),
                Some(Definition::Struct(record, _)) if record.base.is_some() => {
                    return self.as_variant(node, record, call);
                }
                Some(Definition::Walk(..)) => {
                    let failure = self.failure(node, "a walk of one key is not a value");
                    return Err(failure.help("use it after `in`, or ask for its `.len`, `.end` or `.last`"));
                }
                Some(Definition::View(_)) => {
                    let failure = self.failure(node, "a view may stand only as the source of a clause");
                    return Err(failure.help(format!("test for a row with `exists(x in {word}(...), ...)`")));
                }
                _ => {}
            }
        }
        match (word, call.result) {
            ("exists" | "count", _) | ("all" | "sum" | "min" | "max", Some(_)) => self.aggregate(word, call),
            ("first" | "last", Some(result)) => self.first_row(node, &call.arguments, result, word == "first"),
            ("offset_of", _) => self.scoped(|this| this.offset_of(node, call)),
            ("records", _) => self.records(node, call),
            ("fold", _) => self.fold(node, call),
            ("join", Some(text)) => self.scoped(|this| this.joined_text(node, &call.arguments, text)),
            ("all" | "sum" | "join" | "first" | "last", None) => {
                self.fail(node, format!("`{word}` is written `{word}(clauses => ...)`"))
            }
            ("min" | "max", None) => self.extreme(node, word, call),
            ("cat" | "trim" | "lowercase" | "utf16" | "to_utf16", _) => self.text_function(node, word, call),
            ("steps", _) => self.fail(node, "`steps` may stand only as the source of a clause"),
            ("crc32c", _) => self.crc(node, Crc::Castagnoli, call),
            ("crc32", _) => self.crc(node, Crc::Ieee, call),
            ("crc32_msb", _) => self.crc(node, Crc::IeeeMsb, call),
            ("crc16", _) => self.crc(node, Crc::Arc, call),
            ("find" | "find_last", _) => self.find_bytes(node, call, word == "find_last"),
            _ if let Some(&(_, codec)) = CODECS.iter().find(|it| it.0 == word) => self.unpacked(node, codec, call),
            ("le16" | "le32" | "le64", _) => self.fail(node, format!("`{word}` may stand only as a part of a CRC")),
            _ => self.built_in(node, name, call),
        }
    }

    pub(super) fn check_arguments(&self, node: NodeId, call: &Call, wanted: usize) -> Fallible<()> {
        let (callee, found) = (|| self.ast.quote(call.callee), call.arguments.len());
        if call.result.is_some() {
            self.fail(node, format!("`{}` takes no `=>`", callee()))
        } else if found != wanted {
            self.fail(node, format!("`{}` takes {}, not {found}", callee(), counted(wanted, "argument")))
        } else {
            Ok(())
        }
    }

    pub(super) fn arguments<const N: usize>(&self, node: NodeId, call: &Call) -> Fallible<[NodeId; N]> {
        self.check_arguments(node, call, N)?;
        Ok(std::array::from_fn(|index| call.arguments[index]))
    }

    fn built_in(&mut self, node: NodeId, name: Name, call: &Call) -> Fallible<Value> {
        match self.ast.word(name) {
            "image_size" => self.arguments(node, call).map(|[]| Value::int(self.image_size())),
            "old" => self.old(node, call),
            "pointer_to" => self.arguments(node, call).and_then(|[place]| self.pointer_to(place)),
            "null" => self.arguments(node, call).and_then(|[place]| self.null_of(place)),
            "ceil_div" => {
                let [dividend, divisor] = self.arguments(node, call)?;
                let (dividend, divisor) = (self.int(dividend)?, self.int(divisor)?);
                Ok(Value::int(self.exprs().ceil_div(dividend, divisor)))
            }
            "size" => {
                let [source] = self.arguments(node, call)?;
                self.size(source).map(Value::int)
            }
            word @ ("int" | "u64" | "holds" | "defined" | "len" | "address") => {
                let [argument] = self.arguments(node, call)?;
                let value = self.value(argument)?;
                self.unary_function(word, value, argument)
            }
            _ => Err(self.not_found(name, "a function", Definition::is_callable, BUILT_IN)),
        }
    }

    pub(super) fn unary_function(&mut self, function: &str, value: Value, node: NodeId) -> Fallible<Value> {
        let address = match value {
            Value::Stored(stored) => Some(stored.address),
            Value::Array { address, .. } | Value::Scalar(Kind::Record(_), address) => Some(address),
            Value::Undefined => Some(self.exprs().undefined()),
            _ => None,
        };
        Ok(match (function, value, address) {
            ("int", Value::Scalar(Kind::Bool, truth), _) => Value::int(truth),
            ("int", ..) => Value::int(self.coerce(value, Kind::Int, node)?),
            ("u64", ..) => Value::Scalar(Kind::Wide, self.as_number(value, node)?.expr),
            ("holds", ..) => {
                let truth = self.coerce(value, Kind::Bool, node)?;
                let defined = self.exprs().defined(truth);
                Value::bool(self.exprs().binary(BinaryOp::And, defined, truth))
            }
            ("len", Value::Scalar(Kind::Record(layout), record), _) => {
                let (size, is_there) = (self.size_at(layout, record, node)?, self.exprs().defined(record));
                Value::int(self.exprs().only_if(is_there, size))
            }
            ("len", ..) => Value::int(self.checked_len(value, node)?),
            ("defined", Value::Scalar(_, expr), _) | ("defined", _, Some(expr)) => {
                Value::bool(self.exprs().defined(expr))
            }
            ("defined", Value::Stream(index), _) => {
                let (stream, zero) = (self.streams[index].clone(), self.exprs().int(0));
                let last = self.fold_pieces(&stream, vec![zero], &mut |_, _, piece| Ok(vec![piece.address]))?[0];
                Value::bool(self.exprs().defined(last))
            }
            ("defined", Value::Literal(_), _) => Value::bool(self.exprs().int(1)),
            ("address", _, Some(address)) => Value::int(address),
            _ => return Err(self.mismatch(node, "a record, an array or stored bytes", value)),
        })
    }

    fn extreme(&mut self, node: NodeId, function: &str, call: &Call) -> Fallible<Value> {
        let [left, right] = self.arguments(node, call)?;
        let (left, right) = ((self.number(left)?.into(), left), (self.number(right)?.into(), right));
        let less = self.compare(Comparison::Less, [left, right])?;
        self.select(node, less, if function == "min" { [left, right] } else { [right, left] })
    }

    /// `walk.owner(node)` and `walk.before(node)`.
    fn node_fact(&mut self, node: NodeId, call: &Call, walk: NodeId, fact: Name) -> Fallible<Value> {
        let Some(name) = self.ast.as_name(walk) else { return self.fail(call.callee, "only a function can be called") };
        let (walk, key) = self.walk_named(name)?;
        let (fact, kind) = match self.ast.word(fact) {
            "owner" => (WalkFact::Owner, key),
            "before" => (WalkFact::Before, Kind::Int),
            word => {
                let failure = Failure::new(fact.span, format!("a walk has `owner` and `before`, but no `{word}`"));
                return Err(failure.suggest(word, ["owner", "before"]));
            }
        };
        let [argument] = self.arguments(node, call)?;
        let argument = self.int(argument)?;
        Ok(Value::Scalar(kind, self.exprs().add(Expr::Walk(walk, fact, argument))))
    }

    fn size(&mut self, source: NodeId) -> Fallible<ExprId> {
        match self.collection(source)? {
            Collection::Walk(walk, key) => Ok(self.exprs().add(Expr::Walk(walk, WalkFact::Len, key))),
            Collection::Tuples(tuples) => {
                let (query, one) = (self.every_tuple(&tuples), self.exprs().int(1));
                Ok(self.exprs().add(Expr::Aggregate(Aggregate::Sum, query, one)))
            }
            other => {
                let first = self.exprs().int(0);
                self.nth(&other, first, source).map(|(count, _)| count)
            }
        }
    }

    fn call_label(&mut self, node: NodeId, name: Name, label: LabelId, call: &Call) -> Fallible<Value> {
        let Meaning::Label(kinds) = self.meaning(name)? else { unreachable!("a label means its signature") };
        self.check_arguments(node, call, kinds.len())?;
        let arguments = self.typed_tuple(&call.arguments, &kinds)?;
        self.text_value(Text::Label(label, arguments), node)
    }

    pub(super) fn typed_tuple(&mut self, nodes: &[NodeId], kinds: &[Kind]) -> Fallible<Vec<ExprId>> {
        nodes.iter().zip(kinds).map(|(&node, &kind)| self.typed(node, kind)).collect()
    }
}
