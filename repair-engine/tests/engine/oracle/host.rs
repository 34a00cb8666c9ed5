//! The host of every spec under test: each `extern fn` is a hash of its name and its arguments.

use repair_engine::{Argument, Options};
use spec_lang::Spec;

pub fn digest(name: &str, arguments: &[Vec<u8>]) -> u64 {
    let bytes = arguments.iter().flat_map(|argument| argument.iter().copied().chain([argument.len() as u8]));
    let hash =
        name.bytes().chain(bytes).fold(0_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01B3));
    // Often 0, so that a function that gives a bool has both values.
    if hash % 3 == 0 { 0 } else { hash }
}

/// Options that supply every function that a spec declares.
pub fn options(spec: &Spec) -> Options {
    let mut options = Options::default();
    for (_, function) in spec.externs.iter() {
        let name = function.name.clone();
        options.functions.add(&function.name, &function.parameters, move |arguments| {
            let bytes = |argument: &Argument| match argument {
                Argument::Number(number) => number.to_le_bytes().to_vec(),
                Argument::Bytes(bytes) => bytes.to_vec(),
            };
            digest(&name, &Vec::from_iter(arguments.iter().map(bytes)))
        });
    }
    options
}
