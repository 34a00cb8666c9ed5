//! Which instances are damaged, and what the cases are called.

use std::collections::BTreeMap;
use std::ops::Range;

use fastrand::Rng;
use repair_api::Patch;
use repair_engine::{Instance, Instances};

use super::damage::places;
use super::{Error, Stress, Way};

/// Which cases to make.
#[derive(Clone, Debug)]
pub struct Selection {
    /// Decides the sample and the random values.
    pub seed: u64,
    /// How many instances of each field to damage.
    pub samples: usize,
    /// Names of fields, or of structs for all their fields. None means all.
    pub fields: Vec<String>,
}

impl Default for Selection {
    fn default() -> Self {
        Self { seed: 1, samples: 4, fields: Vec::new() }
    }
}

impl Selection {
    pub(super) fn includes(&self, field: &str) -> bool {
        self.fields.is_empty() || self.fields.iter().any(|name| is_called(field, name))
    }
}

fn is_called(field: &str, name: &str) -> bool {
    field.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// One instance of a field, damaged in one way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    /// The field, the address of its first byte and the way, as in `Block.next@40:zeros`. A value that starts
    /// inside a byte has its first bit after the address: `FAT@515.4:ones`.
    pub name: String,
    /// The field.
    pub field: String,
    /// The way.
    pub way: Way,
    pub(crate) damage: Patch,
    /// The bytes of the value.
    pub(crate) places: Vec<Range<u64>>,
}

impl Stress<'_> {
    /// The fields of the spec with their instances.
    pub(super) fn fields(&self) -> impl Iterator<Item = (&str, &Instances)> {
        self.field_map.fields.iter().map(|(id, instances)| (self.spec.typed().fields[id].name.as_str(), instances))
    }

    /// The narrowest field that has a bit in this byte, and the bytes of that piece of it.
    pub(crate) fn field_at(&self, address: u64) -> Option<(&str, Range<u64>)> {
        let &(field, instance) = self.field_map.at(address).first()?;
        let place = places(&instance.bits).find(|place| place.contains(&address)).unwrap_or(0..u64::MAX);
        Some((&self.spec.typed().fields[field].name, place))
    }

    /// The cases, field by field. A way that changes nothing, or does what an earlier one did, is left out.
    pub fn cases(&self, selection: &Selection) -> Result<Vec<Case>, Error> {
        let is_present =
            |name: &&String| self.fields().any(|(field, it)| is_called(field, name) && !it.list.is_empty());
        if let Some(name) = selection.fields.iter().find(|name| !is_present(name)) {
            return Err(Error::UnknownField(name.clone()));
        }
        let mut cases = Vec::<Case>::new();
        for (field, instances) in self.fields().filter(|(field, _)| selection.includes(field)) {
            for instance in sample(instances, selection.samples, &mut seeded(selection.seed, field)) {
                self.may_go_on()?;
                let first = cases.len();
                for way in Way::ALL {
                    let case = self.damage(field, instance, way, selection.seed)?;
                    if !case.damage.is_empty() && cases[first..].iter().all(|other| other.damage != case.damage) {
                        cases.push(case);
                    }
                }
            }
        }
        Ok(cases)
    }

    /// The case of this name, whether or not a sample would have it.
    pub fn case(&self, name: &str, seed: u64) -> Result<Case, Error> {
        let find = || {
            let (place, way) = name.rsplit_once(':')?;
            let way = Way::ALL.into_iter().find(|it| it.name() == way)?;
            let fields = self.fields().filter(|(field, _)| place.starts_with(field));
            let mut all = fields.flat_map(|(field, instances)| instances.list.iter().map(move |it| (field, it)));
            let (field, instance) = all.find(|(field, instance)| place_name(field, instance) == place)?;
            Some(self.damage(field, instance, way, seed))
        };
        find().transpose()?.filter(|case| !case.damage.is_empty()).ok_or_else(|| Error::UnknownCase(name.into()))
    }

    fn damage(&self, field: &str, instance: &Instance, way: Way, seed: u64) -> Result<Case, Error> {
        let name = format!("{}:{}", place_name(field, instance), way.name());
        let damage = way.patch(&self.healthy, &instance.bits, &mut seeded(seed, &name))?;
        Ok(Case { name, field: field.into(), way, damage, places: places(&instance.bits).collect() })
    }
}

fn place_name(field: &str, instance: &Instance) -> String {
    let start = instance.bits.hull().start;
    match (start / 8, start % 8) {
        (byte, 0) => format!("{field}@{byte}"),
        (byte, bit) => format!("{field}@{byte}.{bit}"),
    }
}

/// Each field and each case draws its own numbers, so that none depends on which others are run.
pub(super) fn seeded(seed: u64, name: &str) -> Rng {
    Rng::with_seed(name.bytes().fold(seed, |seed, byte| Rng::with_seed(seed ^ u64::from(byte)).u64(..)))
}

/// Takes one instance of each role in turn. Otherwise most of a sample would be free entries.
fn sample<'a>(instances: &'a Instances, count: usize, random: &mut Rng) -> Vec<&'a Instance> {
    let mut by_role = BTreeMap::<u64, Vec<&Instance>>::new();
    instances.list.iter().for_each(|instance| by_role.entry(instance.role).or_default().push(instance));
    let mut roles: Vec<_> = by_role.into_values().collect();
    roles.sort_by_key(|role| role[0].bits.hull().start);
    random.shuffle(&mut roles);
    roles.iter_mut().for_each(|role| random.shuffle(role));
    let mut turns: Vec<_> = roles.into_iter().flat_map(|role| role.into_iter().enumerate()).collect();
    turns.sort_by_key(|&(turn, _)| turn);
    let mut chosen: Vec<_> = turns.into_iter().take(count).map(|(_, instance)| instance).collect();
    chosen.sort_by_key(|instance| instance.bits.hull().start);
    chosen
}
