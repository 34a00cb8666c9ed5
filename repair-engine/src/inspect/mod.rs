//! Questions about the model of one image.

mod derivation;

use std::collections::BTreeSet;
use std::ops::Range;

use repair_store::Memory;
use spec_lang::typed::{ExprId, LabelId, RelationId};

pub use self::derivation::{Derivation, Fact, Ground};
use crate::analysis::{Env, filled_by, read_by_rule};
use crate::model::Model;
use crate::query::{Evaluator, Writer};
use crate::{Error, FieldMap, Message};

/// The model of an image as its patches leave it. [`inspect`](crate::inspect) gives one.
pub struct Inspector<'a> {
    evaluator: Evaluator<'a>,
}

impl<'a> Inspector<'a> {
    pub(crate) fn new(model: &'a Model<'a>) -> Self {
        Self { evaluator: Evaluator::new(model) }
    }

    fn model(&self) -> &'a Model<'a> {
        self.evaluator.plain().model()
    }

    /// The bytes that the model was built from.
    pub fn memory(&self) -> &dyn Memory {
        self.model().memory
    }

    /// How many tuples a set or relation has.
    pub fn size(&self, relation: RelationId) -> Result<usize, Error> {
        Ok(self.model().store(relation)?.len())
    }

    /// Visits its tuples in ascending order.
    pub fn for_each(&self, relation: RelationId, mut visit: impl FnMut(&[i64])) -> Result<(), Error> {
        let mut tuples = Vec::from_iter(self.model().store(relation)?.iter());
        tuples.sort();
        tuples.iter().for_each(|tuple| visit(tuple));
        Ok(())
    }

    /// Its tuples, in ascending order.
    pub fn tuples(&self, relation: RelationId) -> Result<Vec<Vec<i64>>, Error> {
        let mut tuples = Vec::new();
        self.for_each(relation, |tuple| tuples.push(tuple.to_vec())).map(|()| tuples)
    }

    /// The sets and relations that its rules read.
    pub fn sources(&self, relation: RelationId) -> Vec<RelationId> {
        let spec = self.model().spec;
        let rules = spec.rules.iter().map(|(_, rule)| rule).filter(|rule| filled_by(spec, rule) == relation);
        let read = rules.flat_map(|rule| read_by_rule(spec, rule)).chain(spec.relations[relation].repeats);
        BTreeSet::from_iter(read).into_iter().collect()
    }

    /// Whether it has a tuple.
    pub fn contains(&self, fact: &Fact) -> Result<bool, Error> {
        Ok(self.model().store(fact.relation)?.contains(&fact.tuple))
    }

    /// The values of expressions without free variables, if all are defined.
    pub fn values(&self, exprs: &[ExprId]) -> Result<Option<Vec<i64>>, Error> {
        Ok(self.evaluator.plain().values(exprs, &Env::default())?.map(|values| values.to_vec()))
    }

    /// The text of a label without parameters, with `?` for what is undefined; `None` if that is all there is.
    pub fn text(&self, label: LabelId) -> Result<Option<Message>, Error> {
        let (eval, env, text) = (self.evaluator.plain(), Env::default(), &self.model().spec.labels[label].text);
        let message = Writer::default().message(eval, text, &env)?;
        Ok((message.0 != b"?" || Writer::exact(eval, text, &env)?.is_some()).then_some(message))
    }

    /// Where the fields lie that have a bit in `bytes`.
    pub fn field_map(&self, bytes: Range<u64>) -> Result<FieldMap, Error> {
        self.field_map_of(&[bytes])
    }

    /// [`Inspector::field_map`] for several ascending stretches, at the cost of one.
    pub fn field_map_of(&self, stretches: &[Range<u64>]) -> Result<FieldMap, Error> {
        FieldMap::of(self.model(), stretches)
    }
}
