//! The object that a row is about. Constraints, evidence and assets meet through it.

use spec_lang::typed::{Clause, Query, Source, VarId};

use super::{Env, Tuple};

/// What the first `for` clause of a query stands at. A query without one is about the image as a whole.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Subject<'a> {
    pub source: Option<&'a Source>,
    pub tuple: Tuple,
}

fn first_loop(query: &Query) -> Option<(&Clause, &Source, usize)> {
    query.clauses.iter().find_map(|clause| match clause {
        Clause::For(patterns, source) => Some((clause, source, patterns.len())),
        _ => None,
    })
}

impl<'a> Subject<'a> {
    pub fn new(source: &'a Source, tuple: &[i64]) -> Self {
        Self { source: Some(source), tuple: tuple.into() }
    }

    pub fn source(query: &Query) -> Option<&Source> {
        first_loop(query).map(|(_, source, _)| source)
    }

    pub fn variables(query: &Query) -> impl Iterator<Item = VarId> {
        first_loop(query).into_iter().flat_map(|(clause, ..)| clause.bound())
    }

    /// The subject of a row, unless the clause matches some columns instead of binding them.
    pub fn of(query: &'a Query, env: &Env) -> Option<Self> {
        let tuple: Tuple = Self::variables(query).map(|var| env.get(var)).collect::<Option<_>>()?;
        (first_loop(query).map_or(0, |(.., columns)| columns) == tuple.len())
            .then(|| Self { source: Self::source(query), tuple })
    }

    /// The variables that make a query speak of this subject, if it is about the same source.
    pub fn bind(&self, query: &Query) -> Option<Env> {
        (Self::source(query) == self.source && Self::variables(query).count() == self.tuple.len())
            .then(|| Env::of(Self::variables(query), &self.tuple))
    }
}
