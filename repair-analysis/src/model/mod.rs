//! Shows what a spec makes of an image.

mod graph;
mod why;

use std::ops::Range;

use repair_api::{Memory, Message, Options, Spec};
use repair_engine::{Fact, Inspector};
use serde::Serialize;
use spec_lang::typed::{self, Expr, Id, LabelId, RelationId};

pub use self::why::{Explanation, Step};

/// How many bytes of a field's contents are shown.
const MOST_BYTES: u64 = 32;

/// What to find out. With nothing else asked, the answer lists every set and relation.
#[derive(Clone, Debug, Default)]
pub struct Questions {
    /// The names of sets and relations to give in full.
    pub show: Vec<String>,
    /// Expressions to evaluate.
    pub evaluate: Vec<String>,
    /// Addresses of bytes.
    pub offsets: Vec<u64>,
    /// Memberships to explain, such as `(0, 1) in next`.
    pub why: Vec<String>,
}

/// The answers, each list in the order of its questions.
#[derive(Clone, Debug, Default)]
pub struct Answers {
    /// The sets and relations.
    pub relations: Vec<Relation>,
    /// Each expression, and its value unless it is undefined.
    pub values: Vec<(String, Option<Message>)>,
    /// Each offset, and the fields that it belongs to, narrowest first.
    pub places: Vec<(u64, Vec<Place>)>,
    /// Why tuples are in the model.
    pub explanations: Vec<Explanation>,
}

/// A set or a relation. A walk is the set of the nodes that it visits.
#[derive(Clone, Debug, Serialize)]
pub struct Relation {
    /// Its name.
    pub name: String,
    /// 1 for a set.
    pub columns: usize,
    /// How many tuples it has.
    pub size: usize,
    /// The sets and relations that its rules read.
    pub sources: Vec<String>,
    /// In ascending order, if they were asked for.
    pub tuples: Option<Vec<Vec<i64>>>,
}

/// One stored instance of a field.
#[derive(Clone, Debug)]
pub struct Place {
    /// Such as `Block.next`.
    pub field: String,
    /// The bytes that it lies in.
    pub bytes: Range<u64>,
    /// How many bits it has.
    pub bits: u64,
    /// The first 32 of those bytes.
    pub contents: Vec<u8>,
}

/// Why there is no answer.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A question makes no sense for this spec or image.
    #[error("{0}")]
    Question(Message),
    /// An expression does not compile, or the image cannot be read.
    #[error(transparent)]
    Run(#[from] repair_api::Error),
}

impl From<repair_engine::Error> for Error {
    fn from(error: repair_engine::Error) -> Self {
        Self::Run(error.into())
    }
}

/// Builds the model once, and answers all questions from it.
pub fn ask(spec: &Spec, memory: &dyn Memory, options: &Options, questions: &Questions) -> Result<Answers, Error> {
    let Questions { show, evaluate, offsets, why } = questions;
    let spec = &repair_engine::Prepared::from(with_questions(spec.typed(), questions)?);
    let mut wanted = show.iter().map(|name| relation_named(spec, name)).collect::<Result<Vec<_>, _>>()?;
    if show.is_empty() && evaluate.is_empty() && offsets.is_empty() && why.is_empty() {
        wanted.extend(spec.relations.iter().map(|(id, _)| id));
    }
    let labels = (spec.labels.len() - evaluate.len()..).map(LabelId::new);
    let memberships = &spec.expectations[spec.expectations.len() - why.len()..];
    repair_engine::inspect(spec, memory, options, |model| {
        let mut answers = Answers::default();
        for &id in &wanted {
            answers.relations.push(relation(spec, model, id, !show.is_empty())?);
        }
        for (source, text) in evaluate.iter().zip(labels) {
            answers.values.push((source.clone(), model.text(text)?));
        }
        for &offset in offsets {
            answers.places.push((offset, places(spec, model, offset)?));
        }
        for (source, membership) in why.iter().zip(memberships) {
            let Expr::Contains(relation, ref tuple) = spec.exprs[membership.holds] else {
                return Err(misasked(format!("`{source}` is not of the form `x in set` or `(a, b) in relation`")));
            };
            let tuple = model.values(tuple)?.ok_or_else(|| misasked(format!("a value in `{source}` is undefined")))?;
            answers.explanations.push(why::explain(spec, model, Fact { relation, tuple })?);
        }
        Ok(answers)
    })
}

fn misasked(message: String) -> Error {
    Error::Question(message.into())
}

/// Each question stands on a line of its own, which is all that an error quotes.
fn with_questions(spec: &typed::Spec, questions: &Questions) -> Result<typed::Spec, Error> {
    if questions.evaluate.is_empty() && questions.why.is_empty() {
        return Ok(spec.clone());
    }
    let values = questions.evaluate.iter().zip(0..).map(|(it, index)| format!("label __{index}() = cat(\n{it}\n);"));
    let memberships = questions.why.iter().map(|membership| format!("expect\n{membership}\n;"));
    let text = String::from_iter(values.chain(memberships));
    let extended = spec_lang::extend(spec, "question", &text).map_err(repair_api::Error::Compile)?;
    let added = [extended.labels.len() - spec.labels.len(), extended.expectations.len() - spec.expectations.len()];
    if added != [questions.evaluate.len(), questions.why.len()] {
        return Err(misasked("each question must be one expression".into()));
    }
    Ok(extended)
}

fn relation_named(spec: &typed::Spec, name: &str) -> Result<RelationId, Error> {
    let found = spec.relations.iter().find(|(_, relation)| relation.name == name).map(|(id, _)| id);
    found.ok_or_else(|| misasked(format!("no set or relation that rules fill is called `{name}`")))
}

fn relation(spec: &typed::Spec, model: &Inspector, id: RelationId, in_full: bool) -> Result<Relation, Error> {
    let typed::Relation { name, columns, .. } = &spec.relations[id];
    let sources = model.sources(id).into_iter().map(|source| spec.relations[source].name.clone()).collect();
    let tuples = in_full.then(|| model.tuples(id)).transpose()?;
    Ok(Relation { name: name.clone(), columns: columns.len(), size: model.size(id)?, sources, tuples })
}

fn places(spec: &typed::Spec, model: &Inspector, offset: u64) -> Result<Vec<Place>, Error> {
    if !model.memory().regions().iter().any(|region| region.contains(&offset)) {
        return Err(misasked(format!("byte {offset} lies outside the image")));
    }
    let (field_map, mut places) = (model.field_map(offset..offset + 1)?, Vec::new());
    for (field, instance) in field_map.at(offset) {
        let bytes = instance.bits.hull().start / 8..instance.bits.hull().end.div_ceil(8);
        let mut contents = vec![0; (bytes.end - bytes.start).min(MOST_BYTES) as usize];
        model.memory().read(bytes.start, &mut contents).map_err(repair_engine::Error::Read)?;
        places.push(Place { field: spec.fields[field].name.clone(), bytes, bits: instance.bits.width(), contents });
    }
    Ok(places)
}

/// Such as `7` or `(0, 1)`.
pub fn tuple_in_words(tuple: &[i64]) -> String {
    let values = Vec::from_iter(tuple.iter().map(i64::to_string)).join(", ");
    if tuple.len() == 1 { values } else { format!("({values})") }
}
