//! Disjunctive normal form, enumerated lazily.
