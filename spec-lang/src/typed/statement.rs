//! Statements: the writes that a spec spells out.

use serde::{Deserialize, Serialize};

use super::{ExprId, Place, PoolId, Query, Stored, Text, VarId};

/// A way to repair that the spec spells out. It is dropped if anything that it needs is undefined.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Script {
    /// What it does or why it is right, in words.
    pub description: Text,
    /// The statements. Each reads the bytes as those before it left them.
    pub body: Vec<Statement>,
}

/// One step of a [`Script`]. Actions are inlined.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Statement {
    /// Stores a number.
    Assign(Place, ExprId),
    /// Stores text of exactly the same length.
    Write(Stored, Text),
    /// Stores one value in every byte.
    Fill(Stored, ExprId),
    /// Evaluates an expression now.
    Let(VarId, ExprId),
    /// Takes an element out of a pool; or so many consecutive numbers, and names the least.
    Take(VarId, PoolId, Option<ExprId>),
    /// Adds an element to the pool that is growing.
    Give(ExprId),
    /// Runs one of two blocks.
    If(ExprId, Vec<Statement>, Vec<Statement>),
    /// Finds the rows first, then runs the block for each, in ascending order.
    For(Query, Vec<Statement>),
}
