//! Works an equation out for many damaged images in one batch.
//!
//! A fold is not linear, so what a bit does to it shows only by trying. In a copy of the equation, each load takes
//! the damage of its own row, and the machine runs that like any other program.

use foldhash::HashMap;
use spec_lang::Spec;
use spec_lang::typed::{
    BinaryOp, ByteOrder, Clause, Expr, ExprId, FieldId, Fold, Message, Pattern, Place, Source, Var, VarId,
};

use crate::Error;
use crate::analysis::{Env, is_heap_table, width_of};
use crate::lower::Lowerer;
use crate::machine::{Context, RowLists};
use crate::model::Model;
use crate::program::Program;
use crate::query::{Cell, input};

/// Bits to flip in the 8 bytes from an address on, the first byte lowest. At `seed_address`, those of a seed.
#[derive(Clone, Copy)]
pub struct Damage {
    pub at: i64,
    pub bits: u64,
}

/// Where the seed with this index is taken to lie, clear of all memory.
pub fn seed_address(index: usize) -> i64 {
    -16 * (index as i64 + 1)
}

pub struct Lanes {
    /// The constants and variables that go into the equation. They may be wrong too.
    pub seeds: Vec<ExprId>,
    inputs: Vec<VarId>,
    /// The loads that go into it, and the program that says where each is made.
    places: Vec<Place>,
    reads: Program,
    sides: Program,
}

impl Lanes {
    pub fn of(model: &Model, sides: [ExprId; 2], env: &Env) -> Result<Self, Error> {
        let mut spec = model.spec.clone();
        let lane = [(); 3].map(|()| spec.vars.push(Var { name: String::new() }));
        let mut copier = Copier {
            model,
            env,
            lane: lane.map(|var| spec.exprs.push(Expr::Var(var))),
            spec,
            copies: HashMap::default(),
            loops: Vec::new(),
            loads: Vec::new(),
            seeds: Vec::new(),
        };
        let sides = [copier.copy(sides[0])?, copier.copy(sides[1])?];
        let (Copier { spec, loads, seeds, .. }, inputs) = (copier, Vec::from_iter(env.0.iter().map(|it| it.0)));
        // Nothing may be deferred, since a deferred program is made from the model's own spec.
        let start = || {
            let mut lowerer = Lowerer::new(&spec, model.analysis, model);
            lowerer.is_hypothetical = true;
            for (index, &var) in inputs.iter().enumerate() {
                let value = lowerer.input(2 * index).when(lowerer.input(2 * index + 1).node);
                lowerer.env.bind(var, value);
            }
            lowerer
        };
        let (mut reads, mut both) = (start(), start());
        for (sink, (loops, place)) in loads.iter().enumerate() {
            reads.branch(|lowerer| {
                lowerer.clauses(loops, None, &mut |_, _, _| {})?;
                let values = lowerer.exprs(&operands(place))?;
                let defined = lowerer.all_defined(&values);
                lowerer.restrict(defined);
                lowerer.emit(sink, lowerer.mask, values.iter().map(|value| value.node));
                Ok(())
            })?;
        }
        let given = both.given(lane.len());
        lane.into_iter().zip(&given).for_each(|(var, &value)| both.env.bind(var, value));
        let values = both.exprs(&sides)?;
        let defined = both.all_defined(&values);
        both.emit(0, defined, given[..2].iter().chain(&values).map(|value| value.node));
        let (reads, sides) = (reads.finish()?, both.finish()?);
        Ok(Self { seeds, inputs, places: loads.into_iter().map(|it| it.1).collect(), reads, sides })
    }

    /// The bits that the equation loads, by address and place in the byte, in ascending order.
    pub fn bits(&self, spec: &Spec, context: Context, env: &Env) -> Result<Vec<(u64, usize, FieldId)>, Error> {
        let (mut rows, mut bits) = (RowLists(vec![Vec::new(); self.places.len()]), Vec::new());
        context.run(&self.reads, &self.inputs(env), &mut rows)?;
        for (place, rows) in self.places.iter().zip(&rows.0) {
            let operands = operands(place);
            for row in rows.chunks_exact(operands.len()) {
                let cell =
                    Cell::of(spec, place, |expr| Ok(operands.iter().position(|&it| it == expr).map(|at| row[at])))?;
                bits.extend(cell.iter().flat_map(Cell::bits).map(|(address, bit)| (address, bit, place.field)));
            }
        }
        // A bit is fixed if any field that has it is.
        bits.sort_unstable_by_key(|&(address, bit, field)| (address, bit, !spec.fields[field].is_fixed, field));
        bits.dedup_by_key(|&mut (address, bit, _)| (address, bit));
        Ok(bits)
    }

    /// Both sides after each damage that leaves them defined.
    pub fn sides(
        &self,
        context: Context,
        env: &Env,
        damages: impl IntoIterator<Item = Damage>,
    ) -> Result<Vec<(Damage, [i64; 2])>, Error> {
        let row = |Damage { at, bits }| [at, bits as i64, bits.swap_bytes() as i64];
        let (given, mut rows) = (Vec::from_iter(damages.into_iter().flat_map(row)), RowLists(vec![Vec::new()]));
        Context { given: &given, ..context }.run(&self.sides, &self.inputs(env), &mut rows)?;
        let outcome = |&[at, bits, left, right]: &[i64; 4]| (Damage { at, bits: bits as u64 }, [left, right]);
        Ok(rows.0[0].as_chunks().0.iter().map(outcome).collect())
    }

    fn inputs(&self, env: &Env) -> Vec<i64> {
        self.inputs.iter().flat_map(|&var| input(env.get(var))).collect()
    }
}

fn operands(place: &Place) -> Vec<ExprId> {
    place.pieces.iter().flat_map(|it| [it.width, it.address, it.bit]).collect()
}

/// Copies the values that go into an equation. Addresses and lengths stay as they are.
struct Copier<'c> {
    model: &'c Model<'c>,
    env: &'c Env,
    spec: Spec,
    /// A row's damage: its address, its bits, and those with the first byte highest.
    lane: [ExprId; 3],
    copies: HashMap<ExprId, ExprId>,
    /// The loops around the current expression, and those around each load.
    loops: Vec<Clause>,
    loads: Vec<(Vec<Clause>, Place)>,
    seeds: Vec<ExprId>,
}

impl Copier<'_> {
    fn copy(&mut self, id: ExprId) -> Result<ExprId, Error> {
        if let Some(&copy) = self.copies.get(&id) {
            return Ok(copy);
        }
        let (spec, depth) = (self.model.spec, self.loops.len());
        let copy = match spec.exprs[id] {
            Expr::Var(var) if let Some(named) = self.model.analysis.clauses(spec).definitions[var] => {
                return self.copy(named);
            }
            Expr::Var(var) if !self.env.has(var) => return Ok(id),
            Expr::Var(_) | Expr::Const(_) => {
                let is_hit = self.with(BinaryOp::Eq, self.lane[0], seed_address(self.seeds.len()));
                self.seeds.push(id);
                Expr::Binary(BinaryOp::BitXor, id, self.or_zero(is_hit, self.lane[1]))
            }
            Expr::Load(ref place) if !is_heap_table(spec, place.field) => {
                self.loads.push((self.loops.clone(), place.clone()));
                Expr::Binary(BinaryOp::BitXor, id, self.flips(place)?)
            }
            Expr::Not(a) => Expr::Not(self.copy(a)?),
            Expr::Binary(op, a, b) => Expr::Binary(op, self.copy(a)?, self.copy(b)?),
            Expr::If(a, b, c) => Expr::If(self.copy(a)?, self.copy(b)?, self.copy(c)?),
            Expr::Bounded { index, count } => Expr::Bounded { index: self.copy(index)?, count },
            Expr::LiteralByte(ref table, index) => Expr::LiteralByte(table.clone(), self.copy(index)?),
            Expr::Crc(crc, first, Message::Number(number, len)) => {
                Expr::Crc(crc, self.copy(first)?, Message::Number(self.copy(number)?, len))
            }
            Expr::Crc(crc, first, ref message) => Expr::Crc(crc, self.copy(first)?, message.clone()),
            Expr::Aggregate(kind, ref query, value) => {
                self.loops.extend(query.clauses.iter().cloned());
                Expr::Aggregate(kind, query.clone(), self.copy(value)?)
            }
            Expr::Fold(ref fold) => {
                let (init, zero) = (self.copy_all(&fold.init)?, self.int(0));
                self.loops.push(Clause::For(vec![Pattern::Bind(fold.index)], Source::Range(zero, fold.count)));
                Expr::Fold(Box::new(Fold { init, body: self.copy_all(&fold.body)?, ..(**fold).clone() }))
            }
            _ => return Ok(id),
        };
        self.loops.truncate(depth);
        let copy = self.spec.exprs.push(copy);
        self.copies.insert(id, copy);
        Ok(copy)
    }

    fn copy_all(&mut self, ids: &[ExprId]) -> Result<Vec<ExprId>, Error> {
        ids.iter().map(|&id| self.copy(id)).collect()
    }

    /// The bits of a place's value that a row's damage flips.
    fn flips(&mut self, place: &Place) -> Result<ExprId, Error> {
        use BinaryOp::{BitAnd, BitOr, BitXor, Eq, Lt, Shl, Shr, WrappingAdd, WrappingMul, WrappingSub};
        let (mut all, mut total) = (self.int(0), 0);
        for piece in &place.pieces {
            let width = width_of(self.model.spec, piece, self.model.constant(piece.width)?);
            let Some(width) = width.filter(|&width| width > 0 && total + width <= 64) else { continue };
            // By how many bytes the damage lies above the number's lowest.
            let (bits, above) = match piece.order {
                ByteOrder::Little => (self.lane[1], self.binary(WrappingSub, self.lane[0], piece.address)),
                ByteOrder::Big(len) => {
                    let apart = self.binary(WrappingSub, piece.address, self.lane[0]);
                    (self.lane[2], self.with(WrappingAdd, apart, i64::from(len) - 8))
                }
            };
            let above = self.with(WrappingMul, above, 8);
            let (up, down) = (self.binary(WrappingSub, above, piece.bit), self.binary(WrappingSub, piece.bit, above));
            let [raised, lowered] = [(Shl, up), (Shr, down)].map(|(op, by)| {
                let (beyond, by) = (self.with(BitAnd, by, !63), self.with(BitAnd, by, 63));
                let (is_near, moved) = (self.with(Eq, beyond, 0), self.binary(op, bits, by));
                self.or_zero(is_near, moved)
            });
            let is_below = self.with(Lt, up, 0);
            let moved = self.spec.exprs.push(Expr::If(is_below, lowered, raised));
            let own = self.with(BitAnd, moved, (u64::MAX >> (64 - width)) as i64);
            let placed = self.with(Shl, own, total.into());
            (all, total) = (self.binary(BitOr, all, placed), total + width);
        }
        if place.signed && total > 0 {
            // A sign changes all the bits above it too.
            let turned = self.with(BitXor, all, 1 << (total - 1));
            all = self.with(WrappingSub, turned, 1 << (total - 1));
        }
        Ok(all)
    }

    fn int(&mut self, value: i64) -> ExprId {
        self.spec.exprs.push(Expr::Int(value))
    }

    fn binary(&mut self, op: BinaryOp, a: ExprId, b: ExprId) -> ExprId {
        self.spec.exprs.push(Expr::Binary(op, a, b))
    }

    fn with(&mut self, op: BinaryOp, a: ExprId, b: i64) -> ExprId {
        let b = self.int(b);
        self.binary(op, a, b)
    }

    fn or_zero(&mut self, condition: ExprId, value: ExprId) -> ExprId {
        let zero = self.int(0);
        self.spec.exprs.push(Expr::If(condition, value, zero))
    }
}
