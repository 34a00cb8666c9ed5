//! One healthy state as plain columns. The engine reads them, through rules that are added to the spec.

use std::fmt::Write;

use repair_api::{Memory, Options};
use repair_engine::{Error, Inspector};
use spec_lang::typed::{Column, Id, RelationId};
use spec_lang::{Diagnostics, Spec};

use super::population::Population;
use super::states::Moment;

pub struct Sample {
    /// One for each population.
    pub tables: Vec<Table>,
    /// One for each relation of the spec.
    pub relations: Vec<Tuples>,
    pub moment: Moment,
}

#[derive(Default)]
pub struct Table {
    /// In ascending order.
    pub keys: Vec<i64>,
    /// Of records only.
    pub addresses: Vec<i64>,
    /// For each field, the value in each object.
    pub columns: Vec<Vec<i64>>,
    /// For each field, its `null`.
    pub nulls: Vec<Option<i64>>,
}

#[derive(Default)]
pub struct Tuples {
    /// The first and the last value of each.
    pub ends: Vec<[i64; 2]>,
    /// Where the range ends that its first column is declared to lie in.
    pub limit: Option<i64>,
}

impl Table {
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    /// The position of the object with a key.
    pub fn find(&self, key: i64) -> Option<usize> {
        let is_index = usize::try_from(key).ok().filter(|&index| self.keys.get(index) == Some(&key));
        is_index.or_else(|| self.keys.binary_search(&key).ok())
    }
}

pub struct Sampler<'a> {
    spec: repair_engine::Prepared,
    /// How many relations the spec had before.
    own: usize,
    populations: &'a [Population],
}

impl<'a> Sampler<'a> {
    pub fn new(spec: &Spec, populations: &'a [Population]) -> Result<Self, Diagnostics> {
        let (mut text, mut count) = (String::new(), 0);
        for population in populations {
            let address =
                if population.is_records { format!("address({})", population.object("__k")) } else { "0".into() };
            let values = (0..population.fields.len()).map(|field| population.field(field, "__k"));
            // In halves, since a column holds no `u64`.
            for value in [address].into_iter().chain(values) {
                let (each, halves) = (population.each("__k"), format!("int({value} >> 32), int({value} & 0xFFFFFFFF)"));
                _ = writeln!(
                    text,
                    "relation __{count}(int, int, int); rule for {each} => (__k, {halves}) in __{count};"
                );
                count += 1;
            }
        }
        Ok(Self { spec: spec_lang::extend(spec, "objects", &text)?.into(), own: spec.relations.len(), populations })
    }

    pub fn take(&self, memory: &dyn Memory, options: &Options, moment: &Moment) -> Result<Sample, Error> {
        repair_engine::inspect(&self.spec, memory, options, |model| {
            let mut added = (self.own..).map(RelationId::new);
            let tables = self.populations.iter().map(|it| table(model, it, &mut added)).collect::<Result<_, _>>()?;
            let relations = (0..self.own).map(|index| self.tuples(model, RelationId::new(index)));
            Ok(Sample { tables, relations: relations.collect::<Result<_, _>>()?, moment: moment.clone() })
        })
    }

    fn tuples(&self, model: &Inspector, relation: RelationId) -> Result<Tuples, Error> {
        let mut tuples = Tuples::default();
        model.for_each(relation, |tuple| tuples.ends.push([tuple[0], tuple[tuple.len() - 1]]))?;
        if let Column::Range(_, end) = self.spec.relations[relation].columns[0] {
            tuples.limit = model.values(&[end])?.map(|values| values[0]);
        }
        Ok(tuples)
    }
}

fn table(
    model: &Inspector,
    population: &Population,
    added: &mut impl Iterator<Item = RelationId>,
) -> Result<Table, Error> {
    let mut table = Table::default();
    for (index, relation) in added.take(1 + population.fields.len()).enumerate() {
        let mut values = Vec::new();
        model.for_each(relation, |row| {
            table.keys.extend((index == 0).then_some(row[0]));
            values.push(row[1] << 32 | row[2]);
        })?;
        // A field can be unreadable only in a record that is cut off by the end of the image.
        values.resize(table.len(), 0);
        table.columns.push(values);
    }
    table.addresses = table.columns.remove(0);
    for field in &population.fields {
        table.nulls.push(model.values(field.declared.null.as_slice())?.and_then(|values| values.first().copied()));
    }
    Ok(table)
}
