//! Expressions and queries, one row at a time. `None` is "undefined".

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;
use spec_lang::typed::{
    Aggregate, Argument, BinaryOp, ByteOrder, Bytes, Callee, Clause, Expr, ExprId, Fold, Id, Message, Pattern, Place,
    Query, Source, Spec, Steps, Stored,
};

use super::Tuple;
use super::crc::crc;
use super::model::Model;

/// How many operations and rows one check may spend: about a second's worth.
const STEPS: u64 = 80_000_000;

/// An expression that costs more is remembered. Written out as trees, those of the built-in specs are far too large.
const LIGHT: u32 = 30;

/// By an expression and the values of its free variables.
type Memo = RefCell<HashMap<(ExprId, Vec<Option<i64>>), Option<i64>>>;

/// The value of each variable, by its id.
pub type Variables = [Option<i64>];

pub struct Row<'a> {
    pub binding: &'a [i64],
    /// False if a clause was undefined; `binding` then ends before that clause.
    pub readable: bool,
}

type Visitor<'a> = dyn FnMut(Row, &mut Variables) + 'a;

pub struct Evaluator<'a> {
    pub spec: &'a Spec,
    pub model: Cow<'a, Model>,
    image: &'a [u8],
    consts: Vec<Option<i64>>,
    steps: Rc<Cell<u64>>,
    of_bytes: Memo,
    of_model: Memo,
}

impl<'a> Evaluator<'a> {
    /// An evaluator with an empty model.
    pub fn new(spec: &'a Spec, image: &'a [u8]) -> Self {
        let (consts, steps, of_bytes, of_model) = Default::default();
        let mut evaluator =
            Self { spec, model: Cow::Owned(Model::new(spec)), image, consts, steps, of_bytes, of_model };
        for (_, constant) in spec.consts.iter() {
            let value = evaluator.value(constant.value, &mut vec![None; spec.vars.len()]);
            evaluator.consts.push(value);
        }
        evaluator
    }

    /// The same constants and model, over other bytes.
    pub fn over(&'a self, image: &'a [u8]) -> Self {
        let (model, consts, steps) = (Cow::Borrowed(&*self.model), self.consts.clone(), self.steps.clone());
        Self { spec: self.spec, model, image, consts, steps, of_bytes: Memo::default(), of_model: Memo::default() }
    }

    pub fn model_mut(&mut self) -> &mut Model {
        self.of_model.take();
        self.model.to_mut()
    }

    /// Whether loops have been cut short, which voids every result.
    pub fn is_exhausted(&self) -> bool {
        self.steps.get() > STEPS
    }

    /// Voids every result.
    pub fn give_up(&self) {
        self.spend(STEPS);
    }

    fn spend(&self, steps: u64) -> bool {
        self.steps.set(self.steps.get() + steps);
        !self.is_exhausted()
    }

    pub fn is_true(&self, expr: ExprId, variables: &mut Variables) -> bool {
        self.value(expr, variables).is_some_and(|value| value != 0)
    }

    pub fn values(&self, exprs: &[ExprId], variables: &mut Variables) -> Option<Tuple> {
        exprs.iter().map(|&expr| self.value(expr, variables)).collect()
    }

    pub fn value(&self, expr: ExprId, variables: &mut Variables) -> Option<i64> {
        self.spend(1).then_some(())?;
        let traits = self.spec.exprs.traits(expr);
        // What has no free variable has no weight either, however large it is.
        if matches!(self.spec.exprs[expr], Expr::Int(_) | Expr::Const(_))
            || !traits.free.is_empty() && traits.weight <= LIGHT
        {
            return self.work_out(expr, variables);
        }
        let memo = if traits.reads_model { &self.of_model } else { &self.of_bytes };
        let key = (expr, Vec::from_iter(traits.free.iter().map(|var| variables[var.index()])));
        if let Some(&known) = memo.borrow().get(&key) {
            return known;
        }
        let value = self.work_out(expr, variables);
        memo.borrow_mut().insert(key, value);
        value
    }

    fn work_out(&self, expr: ExprId, variables: &mut Variables) -> Option<i64> {
        let mut value = |expr: &ExprId| self.value(*expr, variables);
        match &self.spec.exprs[expr] {
            Expr::Int(number) => Some(*number),
            Expr::Undefined => None,
            Expr::Var(var) => variables[var.index()],
            Expr::Const(constant) => self.consts[constant.index()],
            Expr::ImageSize => Some(self.image.len() as i64),
            Expr::Not(operand) => Some((value(operand)? == 0).into()),
            Expr::Defined(operand) => Some(value(operand).is_some().into()),
            Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                let decisive = Some(i64::from(*op == BinaryOp::Or));
                let left = value(left);
                if left == decisive {
                    return decisive;
                }
                let right = value(right);
                if right == decisive { decisive } else { left.and(right) }
            }
            Expr::Binary(op, left, right) => arithmetic(*op, value(left)?, value(right)?),
            Expr::If(condition, then, otherwise) => {
                let branch = if value(condition)? != 0 { then } else { otherwise };
                value(branch)
            }
            Expr::Bounded { index, count } => {
                let count = value(count)?;
                value(index).filter(|index| (0..count).contains(index))
            }
            Expr::Mapped { address, len } => {
                let address = value(address)?;
                self.slice(address, value(len)?).map(|_| address)
            }
            Expr::Load(place) => self.load(place, variables),
            Expr::LiteralByte(bytes, index) => bytes.get(usize::try_from(value(index)?).ok()?).map(|&byte| byte.into()),
            Expr::BytesEqual(left, right) => {
                Some((self.bytes(left, variables)? == self.bytes(right, variables)?).into())
            }
            Expr::Contains(relation, tuple) => {
                Some(self.model.relations[*relation].tuples.contains(&self.values(tuple, variables)?).into())
            }
            Expr::Walk(walk, fact, subject) => self.model.walks[*walk].fact(*fact, value(subject)?),
            Expr::Aggregate(aggregate, query, each) => self.aggregate(*aggregate, query, *each, variables),
            Expr::Fold(fold) => self.fold(fold, variables),
            Expr::Call(callee, arguments) => {
                let argument = |argument: &Argument| match *argument {
                    Argument::Number(number) => Some(self.value(number, variables)?.to_le_bytes().to_vec()),
                    Argument::Bytes(stored) => self.stored(stored, variables).map(<[u8]>::to_vec),
                };
                let is_list = matches!(arguments.first(), Some(Argument::Number(_)));
                let arguments = arguments.iter().map(argument).collect::<Option<Vec<_>>>()?;
                match callee {
                    Callee::Host(id) => Some(super::host::digest(&self.spec.externs[*id].name, &arguments) as i64),
                    Callee::Find { needle, last } => super::streams::find(&arguments[0], needle, *last),
                    Callee::Append => Some(super::streams::append(&arguments[0], &arguments[1])),
                    Callee::Unpack(codec, fact) if is_list => {
                        super::streams::unpack(&super::streams::joined(&arguments[0]), *codec, *fact, &arguments[1..])
                    }
                    Callee::Unpack(codec, fact) => {
                        super::streams::unpack(&arguments[0], *codec, *fact, &arguments[1..])
                    }
                }
            }
            Expr::Crc(kind, register, Message::Number(number, len)) => {
                Some(crc(*kind, value(register)?, &value(number)?.to_le_bytes()[..usize::from(*len)]))
            }
            Expr::Crc(kind, register, Message::Bytes(bytes)) => {
                Some(crc(*kind, value(register)?, self.bytes(bytes, variables)?))
            }
        }
    }

    fn slice(&self, address: i64, len: i64) -> Option<&'a [u8]> {
        self.image.get(usize::try_from(address).ok()?..)?.get(..usize::try_from(len).ok()?)
    }

    pub fn stored(&self, stored: Stored, variables: &mut Variables) -> Option<&'a [u8]> {
        self.slice(self.value(stored.address, variables)?, self.value(stored.len, variables)?)
    }

    pub fn bytes(&self, bytes: &'a Bytes, variables: &mut Variables) -> Option<&'a [u8]> {
        match bytes {
            Bytes::Stored(stored) => self.stored(*stored, variables),
            Bytes::Literal(literal) => Some(literal),
        }
    }

    /// Gathers the value a bit at a time.
    pub fn load(&self, place: &Place, variables: &mut Variables) -> Option<i64> {
        let (mut number, mut bits) = (0_i64, 0);
        for piece in &place.pieces {
            let width = self.value(piece.width, variables)?;
            if width == 0 {
                continue;
            }
            let widest = if self.spec.exprs[piece.bit] == Expr::Int(0) { 64 } else { 57 };
            if !(0..=widest).contains(&width) {
                return None;
            }
            let (address, first) = (self.value(piece.address, variables)?, self.value(piece.bit, variables)?);
            for bit in first..first.checked_add(width)? {
                let offset = match piece.order {
                    ByteOrder::Little => bit / 8,
                    ByteOrder::Big(len) => i64::from(len) - 1 - bit / 8,
                };
                let byte = self.slice(address.checked_add(offset)?, 1)?[0];
                number |= i64::from(byte >> (bit % 8) & 1) << bits;
                bits += 1;
            }
        }
        Some(if place.signed && bits > 0 { number << (64 - bits) >> (64 - bits) } else { number })
    }

    fn aggregate(&self, aggregate: Aggregate, query: &Query, each: ExprId, variables: &mut Variables) -> Option<i64> {
        let (mut values, mut unreadable) = (Vec::new(), false);
        self.rows(query, variables, &mut |row, variables| match row.readable.then(|| self.value(each, variables)) {
            Some(Some(value)) => values.push(value),
            _ => unreadable = true,
        });
        match aggregate {
            Aggregate::Exists if values.iter().any(|&value| value != 0) => Some(1),
            _ if unreadable => None,
            Aggregate::Exists => Some(0),
            Aggregate::Sum => Some(values.into_iter().fold(0, i64::wrapping_add)),
            Aggregate::Min => values.into_iter().min(),
            Aggregate::Max => values.into_iter().max(),
        }
    }

    fn fold(&self, fold: &Fold, variables: &mut Variables) -> Option<i64> {
        let mut running = self.values(&fold.init, variables)?;
        for index in (0..self.value(fold.count, variables)?).take_while(|_| self.spend(1)) {
            fold.acc.iter().zip(running).for_each(|(var, value)| variables[var.index()] = Some(value));
            variables[fold.index.index()] = Some(index);
            running = self.values(&fold.body, variables)?;
        }
        Some(running[fold.pick])
    }

    fn steps(&self, steps: Steps, variables: &mut Variables) -> Option<Vec<Tuple>> {
        let (mut next, end) = (Some(self.value(steps.start, variables)?), self.value(steps.end, variables)?);
        let mut values = Vec::new();
        while let Some(value) = next.filter(|&value| value < end && self.spend(1)) {
            values.push(vec![value]);
            variables[steps.cursor.index()] = Some(value);
            next = self.value(steps.next, variables).filter(|&next| next > value);
        }
        Some(values)
    }

    /// Calls `visit` for each row of the query, unreadable ones included.
    pub fn rows(&self, query: &Query, variables: &mut Variables, visit: &mut Visitor) {
        self.extend(&query.clauses, &mut Vec::new(), variables, visit);
    }

    fn extend(&self, clauses: &[Clause], binding: &mut Tuple, variables: &mut Variables, visit: &mut Visitor) {
        let Some((clause, rest)) = clauses.split_first() else {
            return visit(Row { binding, readable: true }, variables);
        };
        match clause {
            Clause::Let(var, expr) => {
                variables[var.index()] = self.value(*expr, variables);
                self.extend(rest, binding, variables, visit);
            }
            Clause::Filter(condition) => match self.value(*condition, variables) {
                None => visit(Row { binding, readable: false }, variables),
                Some(0) => {}
                Some(_) => self.extend(rest, binding, variables, visit),
            },
            Clause::For(patterns, source) => {
                let Some(tuples) = self.matches(patterns, source, variables) else {
                    return visit(Row { binding, readable: false }, variables);
                };
                let outer = binding.len();
                for tuple in tuples {
                    for (pattern, value) in patterns.iter().zip(tuple) {
                        if let Pattern::Bind(var) = pattern {
                            variables[var.index()] = Some(value);
                            binding.push(value);
                        }
                    }
                    self.extend(rest, binding, variables, visit);
                    binding.truncate(outer);
                }
            }
        }
    }

    /// The tuples of a source that fit the patterns.
    fn matches(&self, patterns: &[Pattern], source: &Source, variables: &mut Variables) -> Option<Vec<Tuple>> {
        let mut wanted = Vec::new();
        for (column, pattern) in patterns.iter().enumerate() {
            if let Pattern::Match(expr) = pattern {
                wanted.push((column, self.value(*expr, variables)?));
            }
        }
        let tuples: Box<dyn Iterator<Item = Tuple>> = match source {
            Source::Range(start, end) => {
                Box::new((self.value(*start, variables)?..self.value(*end, variables)?).map(|value| vec![value]))
            }
            Source::Relation(relation) => Box::new(self.model.relations[*relation].having(wanted.first()).cloned()),
            Source::Steps(steps) => Box::new(self.steps(*steps, variables)?.into_iter()),
            Source::Walk(walk, key) => {
                let nodes = self.model.walks[*walk].nodes(self.value(*key, variables)?);
                Box::new((0..).zip(nodes).map(|(position, &node)| vec![position, node]))
            }
        };
        let fits = |tuple: &Tuple| wanted.iter().all(|&(column, value)| tuple[column] == value);
        Some(tuples.take_while(|_| self.spend(10)).filter(fits).collect())
    }
}

fn arithmetic(op: BinaryOp, a: i64, b: i64) -> Option<i64> {
    match op {
        BinaryOp::Add => a.checked_add(b),
        BinaryOp::Sub => a.checked_sub(b),
        BinaryOp::Mul => a.checked_mul(b),
        BinaryOp::Div => a.checked_div(b),
        BinaryOp::Rem => a.checked_rem(b),
        BinaryOp::WrappingAdd => Some(a.wrapping_add(b)),
        BinaryOp::WrappingSub => Some(a.wrapping_sub(b)),
        BinaryOp::WrappingMul => Some(a.wrapping_mul(b)),
        BinaryOp::BitAnd => Some(a & b),
        BinaryOp::BitOr => Some(a | b),
        BinaryOp::BitXor => Some(a ^ b),
        BinaryOp::Shl => (0..64).contains(&b).then(|| a << b),
        BinaryOp::Shr => (0..64).contains(&b).then(|| (a as u64 >> b) as i64),
        BinaryOp::Eq => Some((a == b).into()),
        BinaryOp::Ne => Some((a != b).into()),
        BinaryOp::Lt => Some((a < b).into()),
        BinaryOp::Le => Some((a <= b).into()),
        BinaryOp::And | BinaryOp::Or => unreachable!("these take undefined operands"),
    }
}
