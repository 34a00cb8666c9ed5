//! A spec's arithmetic as bit-vector terms for Z3. What a load, a set or a loop means is up to the caller.

mod number;
mod truth;
mod value;

pub use number::Number;
pub use truth::Truth;
pub use value::{Value, arithmetic};
pub use z3;

/// Runs `work` with a Z3 of its own, so that no answer depends on earlier questions.
pub fn session<T: Send + Sync>(work: impl FnOnce() -> T + Send + Sync) -> T {
    z3::with_z3_config(&z3::Config::new(), work)
}

/// Limits each question by Z3's count of its own steps, which is the same on every machine.
pub fn limit(steps: u32) -> z3::Params {
    let mut params = z3::Params::new();
    params.set_u32("rlimit", steps);
    params
}
