//! The value of an expression in every image at once.

use repair_engine::smt::z3::ast::BV;
use repair_engine::smt::z3::{FuncDecl, Sort};
use repair_engine::smt::{Number, Truth, Value, arithmetic};
use spec_lang::typed::{
    Aggregate, Argument, BinaryOp, Bytes, Callee, Crc, Expr, ExprId, ExternId, Fold, Id, Message, Query,
};

use super::{Built, Env, Obstacle, World};

impl World<'_> {
    pub(super) fn value(&mut self, id: ExprId, env: &Env) -> Built<Value> {
        let (spec, find) = (self.spec, |var| env.iter().rfind(|(it, _)| *it == var).map(|(_, value)| value.clone()));
        let key = (id, Vec::from_iter(spec.exprs.traits(id).free.iter().filter_map(|&var| find(var))));
        if let Some(value) = self.known.get(&key) {
            return Ok(value.clone());
        }
        self.spend(1)?;
        let value = match spec.exprs[id] {
            Expr::Var(var) => find(var).unwrap_or_else(|| None.into()),
            Expr::Const(constant) => self.consts[constant.index()].clone(),
            Expr::ImageSize => {
                self.depends_on_size = true;
                Some(self.size()).into()
            }
            Expr::Mapped { address, len } => self.mapped(address, len, env)?,
            Expr::Load(ref place) => self.load(place, env)?,
            Expr::BytesEqual(ref a, ref b) => {
                let ((a_len, a), (b_len, b)) = (self.bytes(a, env)?, self.bytes(b, env)?);
                let same = a.iter().zip(&b).map(|(a, b)| a.equals(b)).chain([a_len.number.equals(&b_len.number)]);
                Value::truth(&Truth::all(same), &a_len.defined & &b_len.defined)
            }
            Expr::Contains(relation, ref tuple) => {
                let (tuple, defined) = self.values(tuple, env)?;
                Value::truth(&self.contains(relation, &tuple)?, defined)
            }
            Expr::Walk(walk, fact, of) => {
                let of = self.value(of, env)?;
                self.fact(walk, fact, &of.number)?.when(&of.defined)
            }
            Expr::Aggregate(kind, ref query, each) => self.aggregate(kind, query, each, env)?,
            Expr::Fold(ref fold) => self.fold(fold, env)?,
            Expr::Crc(crc, register, ref message) => self.crc(crc, register, message, env)?,
            Expr::Call(Callee::Host(function), ref arguments) => self.call(function, arguments, env)?,
            Expr::Call(..) => return Err(Obstacle("it searches or unpacks bytes")),
            ref other => arithmetic(other, |operand| self.value(operand, env))?.expect("the rest only computes"),
        };
        Ok(self.known.entry(key).or_insert(value).clone())
    }

    /// The numbers, and whether all are defined.
    pub(super) fn values(&mut self, exprs: &[ExprId], env: &Env) -> Built<(Vec<Number>, Truth)> {
        let values = exprs.iter().map(|&expr| self.value(expr, env)).collect::<Built<Vec<_>>>()?;
        let (numbers, defined): (_, Vec<_>) = values.into_iter().map(|value| (value.number, value.defined)).unzip();
        Ok((numbers, Truth::all(defined)))
    }

    fn mapped(&mut self, address: ExprId, len: ExprId, env: &Env) -> Built<Value> {
        let (address, len, limit) = (self.value(address, env)?, self.value(len, env)?, Number::from(self.size() + 1));
        let natural = [&address, &len].map(|it| it.number.is_in(&0.into(), &limit));
        let end = address.number.within(0, self.size()).plus(&len.number.within(0, self.size()));
        self.depends_on_size |= address.number.most.saturating_add(len.number.most) > self.size();
        let defined = Truth::all([address.defined, len.defined, end.is_below(&limit)].into_iter().chain(natural));
        Ok(Value { number: address.number.within(0, self.size() - len.number.least.max(0)), defined })
    }

    pub(super) fn bytes(&mut self, bytes: &Bytes, env: &Env) -> Built<(Value, Vec<Number>)> {
        match bytes {
            Bytes::Stored(stored) => self.stored(*stored, env),
            Bytes::Literal(it) => {
                Ok((Some(it.len() as i64).into(), it.iter().map(|&it| i64::from(it).into()).collect()))
            }
        }
    }

    fn aggregate(&mut self, kind: Aggregate, query: &Query, each: ExprId, env: &Env) -> Built<Value> {
        let mut unreadable = Vec::new();
        let mut result: Value = if matches!(kind, Aggregate::Min | Aggregate::Max) { None } else { Some(0) }.into();
        for row in self.rows(query, env)? {
            unreadable.push(row.unreadable);
            if row.present == Truth::FALSE {
                continue;
            }
            let (value, old) = (self.value(each, &row.env)?, &result.number);
            unreadable.push(&row.present & &!&value.defined);
            result = match kind {
                Aggregate::Exists => Value::truth(&(&old.is_set() | &(&row.present & &value.is_true())), Truth::TRUE),
                Aggregate::Sum => old.plus(&Number::choose(&row.present, &value.number, &0.into())).into(),
                Aggregate::Min | Aggregate::Max => {
                    let wins =
                        if kind == Aggregate::Min { value.number.is_below(old) } else { old.is_below(&value.number) };
                    Value::choose(&(&row.present & &(&wins | &!&result.defined)), &value.number.into(), &result)
                }
            };
        }
        let is_found = if kind == Aggregate::Exists { result.number.is_set() } else { Truth::FALSE };
        Ok(result.when(&(&is_found | &!&Truth::any(unreadable))))
    }

    fn fold(&mut self, fold: &Fold, env: &Env) -> Built<Value> {
        let ((mut running, mut defined), count) = (self.values(&fold.init, env)?, self.value(fold.count, env)?);
        for index in 0..self.turns(&count)? {
            let mut env = env.clone();
            env.extend(fold.acc.iter().copied().zip(running.iter().cloned().map(Value::from)));
            env.push((fold.index, Some(index).into()));
            let ((next, is_defined), runs) =
                (self.values(&fold.body, &env)?, Number::from(index).is_below(&count.number));
            running = next.iter().zip(&running).map(|(next, old)| Number::choose(&runs, next, old)).collect();
            defined = &defined & &(&is_defined | &!&runs);
        }
        Ok(Value { number: running.swap_remove(fold.pick), defined: &defined & &count.defined })
    }

    fn crc(&mut self, crc: Crc, register: ExprId, message: &Message, env: &Env) -> Built<Value> {
        let (len, bytes) = match *message {
            Message::Bytes(ref bytes) => self.bytes(bytes, env)?,
            Message::Number(number, len) => {
                let Value { number, defined } = self.value(number, env)?;
                let byte = |index: i64| number.apply(BinaryOp::Shr, &(8 * index).into()).0;
                (Value::from(Some(len.into())).when(&defined), (0..len.into()).map(byte).collect())
            }
        };
        self.spend(32 * bytes.len())?;
        let (first, (width, taps, is_high_first)) = (self.value(register, env)?, crc.parameters());
        let (mut register, one) = (first.number.term.extract(width - 1, 0), BV::from_u64(1, width));
        let taps = BV::from_u64(if is_high_first { taps.reverse_bits() } else { taps }.into(), width);
        for (offset, byte) in (0..).zip(&bytes) {
            let byte = byte.term.extract(7, 0).zero_ext(width - 8);
            let taken = register.bvxor(if is_high_first { byte.bvshl(BV::from_u64(24, width)) } else { byte });
            let next = (0..8).fold(taken, |it, _| {
                let (out, rest) = if is_high_first { (width - 1, it.bvshl(&one)) } else { (0, it.bvlshr(&one)) };
                rest.bvxor(it.extract(out, out).sign_ext(width - 1).bvand(&taps))
            });
            register = Number::from(offset).is_below(&len.number).term().ite(&next, &register);
        }
        Ok(Value { number: Number::of_bits(&register, false), defined: &first.defined & &len.defined })
    }

    /// A function of the host may be any function.
    fn call(&mut self, function: ExternId, arguments: &[Argument], env: &Env) -> Built<Value> {
        let number = |argument: &Argument| if let Argument::Number(number) = *argument { Some(number) } else { None };
        let numbers = arguments.iter().map(number).collect::<Option<Vec<_>>>();
        let (numbers, defined) =
            self.values(&numbers.ok_or(Obstacle("it passes bytes to a function of the host"))?, env)?;
        let (word, name) = (Sort::bitvector(64), self.spec.externs[function].name.as_str());
        let result = FuncDecl::new(name, &vec![&word; numbers.len()], &word)
            .apply(&Vec::from_iter(numbers.iter().map(|it| &it.term as _)));
        Ok(Value { number: Number::of_bits(&result.as_bv().expect("it gives a word"), true), defined })
    }
}
