//! The runtime, used as a program would use it.

mod bank;
mod files;
mod heaps;
mod layouts;
mod lent;
mod policies;
mod recovery;
