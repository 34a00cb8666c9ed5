//! The engine against a naive oracle, on generated cases and on examples.
//!
//! `REPAIR_TEST_SCALE=100` runs a hundred times as many generated cases, and `REPAIR_TEST_SEED=7` other ones.

mod appending;
mod built_in;
mod checker;
mod consent;
mod constructs;
mod field_map;
mod fixed;
mod folds;
mod generate;
mod grades;
mod grounds;
mod harness;
mod hosts;
mod incremental;
mod incremental_costs;
mod language;
mod layers;
mod limits;
mod lookahead;
mod lru;
mod mends;
mod net;
mod oracle;
mod planner;
mod reading;
mod repairs;
mod resizing;
mod streams;
mod structures;
mod timeline;
mod witnesses;
