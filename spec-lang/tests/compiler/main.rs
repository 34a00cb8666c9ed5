//! Tests of the compiler. The specs that they read are in the folders beside this one.

mod contract;
mod files;
mod limits;
mod numbers;
mod sources;
mod support;
