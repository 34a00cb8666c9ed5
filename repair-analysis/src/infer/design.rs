//! What `infer` finds.

use serde::Serialize;

/// The design that healthy data shows. Counts are summed over all states.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Design {
    /// How many states were looked at.
    pub states: usize,
    /// The predicates that are true of some object.
    pub predicates: Vec<Predicate>,
    /// By type, the most common first.
    pub roles: Vec<Role>,
    /// Which roles refer to which, labelled with the field.
    pub references: Vec<Arrow>,
    /// Which roles objects go between in one commit, labelled with its operations.
    pub transitions: Vec<Arrow>,
    /// The constraints that every state satisfies.
    pub drafts: Vec<Draft>,
    /// The spec, followed by the drafts.
    #[serde(skip)]
    pub spec: String,
}

/// Something that is true or false of each object of a type.
#[derive(Clone, Debug, Serialize)]
pub struct Predicate {
    /// The type.
    #[serde(rename = "type")]
    pub kind: String,
    /// What sort of thing it asks.
    pub family: Family,
    /// Such as "Slot.next refers to it".
    pub words: String,
}

/// A sort of predicate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    /// A field refers to it.
    Referred,
    /// One of its own references is not null.
    Refers,
    /// A root reaches it.
    Root,
    /// Two fields lead back to it.
    Cycle,
    /// It has been passed to an operation.
    Operation,
    /// It is in a set of the spec.
    Set,
    /// One of its flags is set.
    Flag,
}

/// The objects of one type that agree on all predicates.
#[derive(Clone, Debug, Serialize)]
pub struct Role {
    /// The type.
    #[serde(rename = "type")]
    pub kind: String,
    /// Those that are true of them, by index.
    pub predicates: Vec<usize>,
    /// How many there are.
    pub count: usize,
}

/// From one role to another, by index.
#[derive(Clone, Debug, Serialize)]
pub struct Arrow {
    /// Where it starts.
    pub from: usize,
    /// Where it ends.
    pub to: usize,
    /// A field, or operations.
    pub label: String,
    /// How often it was seen.
    pub count: usize,
}

/// An inferred constraint.
#[derive(Clone, Debug, Serialize)]
pub struct Draft {
    /// Its name in the spec.
    pub name: String,
    /// What it says, in words.
    pub claim: String,
    /// How many objects, references or states bear it out.
    pub support: usize,
    /// Its declarations.
    pub source: String,
}
