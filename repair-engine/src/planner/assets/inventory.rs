//! Lists what the user owns in one model.

use std::ops::Range;

use repair_store::{Memory, Ranges};
use smallvec::SmallVec;
use spec_lang::typed::Asset;

use crate::Error;
use crate::analysis::Tuple;
use crate::facts::hash;
use crate::lower::{Lowerer, Value};
use crate::machine::{Batch, Collector, Context};
use crate::model::{Key, KeyLayout, Model};

/// All assets.
pub struct Holdings {
    /// One for each declaration.
    pub inventories: Vec<Inventory>,
    /// The first address of each piece of content, its inventory and its index there, in ascending order.
    pieces: Vec<(u64, u32, u32)>,
    /// The bytes that some asset holds.
    held: Ranges,
}

impl Holdings {
    pub fn of(model: &Model) -> Result<Self, Error> {
        let take = |index| Inventory::take(model, model.context(), index, false);
        let inventories: Vec<_> = (0..model.spec.assets.len()).map(take).collect::<Result<_, _>>()?;
        let mut pieces = Vec::new();
        for (inventory, it) in (0..).zip(&inventories) {
            pieces.extend((0..).zip(&it.content).map(|(index, (bytes, _))| (bytes.start, inventory, index)));
        }
        pieces.sort();
        let held = pieces
            .iter()
            .map(|&(_, inventory, index)| inventories[inventory as usize].content[index as usize].0.clone())
            .collect();
        Ok(Self { inventories, pieces, held })
    }

    /// How many bytes assets hold.
    pub fn held(&self) -> u64 {
        self.held.total()
    }

    /// How many of these bytes some asset holds.
    pub fn overlap(&self, bytes: &Range<u64>) -> u64 {
        self.held.overlap(bytes)
    }

    /// The last piece of content that starts at or before an address, with the index of its declaration.
    pub fn piece_at(&self, address: u64) -> Option<(usize, &(Range<u64>, Tuple))> {
        let &(_, inventory, index) = self.pieces[..self.pieces.partition_point(|piece| piece.0 <= address)].last()?;
        Some((inventory as usize, &self.inventories[inventory as usize].content[index as usize]))
    }
}

/// The assets of one declaration.
#[derive(Default)]
pub struct Inventory {
    /// In ascending order of binding.
    pub items: Vec<Item>,
    /// The bytes that they hold, each with the binding of its holder.
    pub content: Vec<(Range<u64>, Tuple)>,
    layout: KeyLayout,
}

pub struct Item {
    pub binding: Tuple,
    pub size: i64,
    /// A hash of its name.
    pub name: u64,
    /// Whether it has a name, and that is all zeros.
    pub is_blank: bool,
}

const ITEMS: usize = 0;
const CONTENT: usize = 1;

impl Inventory {
    /// Whether there is an asset whose binding starts with a subject's tuple.
    pub fn has(&self, subject: &[i64]) -> bool {
        let first = self.items.partition_point(|item| *item.binding < *subject);
        self.items.get(first).is_some_and(|item| item.binding.starts_with(subject))
    }

    pub fn find(&self, binding: &Tuple) -> Option<&Item> {
        self.items.binary_search_by(|item| item.binding.cmp(binding)).ok().map(|index| &self.items[index])
    }

    /// Without contents, and with the model's sets but other bytes.
    pub fn of_names(model: &Model, memory: &dyn Memory, index: usize) -> Result<Self, Error> {
        Self::take(model, Context { memory, ..model.context() }, index, true)
    }

    fn take(model: &Model, context: Context, index: usize, names_only: bool) -> Result<Self, Error> {
        let lower = |lowerer: &mut Lowerer| Self::lower(lowerer, &model.spec.assets[index], names_only);
        let (program, layout) = model.program_with(Key::Assets(index, names_only), lower)?;
        let mut inventory = Self { layout, ..Self::default() };
        context.run(&program, &[], &mut inventory)?;
        inventory.items.sort_by(|a, b| a.binding.cmp(&b.binding));
        Ok(inventory)
    }

    fn lower(lowerer: &mut Lowerer, asset: &Asset, names_only: bool) -> Result<KeyLayout, Error> {
        match names_only {
            true => lowerer.is_hypothetical = true,
            false => lowerer.allow_deferring(),
        }
        lowerer.clauses(&asset.query.clauses, None, &mut |_, _, _| {})?;
        let size = lowerer.heavy_expr(asset.size)?;
        let (layout, name, named) = KeyLayout::lower(lowerer, &asset.name)?;
        let size = lowerer.or_zero(size);
        let name: Vec<_> = name.into_iter().map(|word| lowerer.or_zero(Value::any(word).when(named))).collect();
        let binding = lowerer.nodes_of(asset.query.bound());
        lowerer.emit(ITEMS, lowerer.mask, name.into_iter().chain([size]).chain(binding.iter().copied()));
        for (query, bytes) in asset.content.iter().filter(|_| !names_only) {
            lowerer.branch(|lowerer| {
                lowerer.clauses(&query.clauses, None, &mut |_, _, _| {})?;
                let (address, len) = lowerer.stored(*bytes)?;
                lowerer.restrict(address.defined);
                lowerer.emit(CONTENT, lowerer.mask, [address.node, len.node].into_iter().chain(binding.clone()));
                Ok(())
            })?;
        }
        Ok(layout)
    }
}

impl Collector for Inventory {
    const SPLITS: bool = true;

    fn accept(&mut self, sink: usize, batch: &Batch, context: Context) -> Result<(), Error> {
        let columns: SmallVec<[_; 8]> = (0..batch.width()).map(|index| batch.column(index)).collect();
        let tuple = |columns: &[&[i64]], row: usize| columns.iter().map(|column| column[row]).collect::<Tuple>();
        if let (CONTENT, [starts, lens, holder @ ..]) = (sink, columns.as_slice()) {
            batch.for_each(|row| {
                let (start, len) = (starts[row] as u64, lens[row] as u64);
                let same = |last: &Tuple| last.iter().zip(holder).all(|(&last, column)| last == column[row]);
                match self.content.last_mut() {
                    Some((bytes, last)) if bytes.end == start && same(last) => bytes.end += len,
                    _ if len > 0 => self.content.push((start..start + len, tuple(holder, row))),
                    _ => {}
                }
            });
        } else {
            let (mut key, (name, rest)) = (Vec::new(), columns.split_at(self.layout.width()));
            batch.try_for_each(|row| {
                key.clear();
                self.layout.read(context.memory, |index| name[index][row], &mut key)?;
                self.items.push(Item {
                    binding: tuple(&rest[1..], row),
                    size: rest[0][row],
                    name: hash(key.iter().copied()),
                    is_blank: !key.is_empty() && key.iter().filter(|&&word| word != 0).count() <= self.layout.strings(),
                });
                Ok(())
            })?;
        }
        context.meter.hold(self.items.len() + self.content.len())
    }

    fn fork(&self) -> Self {
        Self { layout: self.layout.clone(), ..Self::default() }
    }

    fn merge(&mut self, later: Self, context: Context) -> Result<(), Error> {
        self.items.extend(later.items);
        self.content.extend(later.content);
        context.meter.hold(self.items.len() + self.content.len())
    }
}
