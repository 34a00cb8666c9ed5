//! The bytes of a file.

use repair_store::Memory;

use crate::machine::Input;
use crate::meter::Meter;
use crate::{Error, File, Options};

const CHUNK: u64 = 1 << 20;

/// Hands `take` the bytes of a file, a chunk at a time and each with its place, until it returns false. Holes are left
/// out, and so is what lies behind a fault in a packed file. `buffer` is scratch space.
pub fn read_file(
    memory: &dyn Memory,
    file: &File,
    options: &Options,
    buffer: &mut Vec<u8>,
    take: &mut dyn FnMut(u64, &[u8]) -> bool,
) -> Result<(), Error> {
    let meter = Meter::new(memory, options);
    if let Some(codec) = file.codec {
        let (pieces, mut done) = (Vec::from_iter(file.pieces.iter().map(|piece| piece.1.clone())), 0);
        let mut has_enough = false;
        let unpacked = Input::new(memory, &pieces).unpack(&meter, codec, &mut |bytes| {
            let bytes = &bytes[..(file.size - done).min(bytes.len() as u64) as usize];
            has_enough = !take(done, bytes) || done + bytes.len() as u64 == file.size;
            done += bytes.len() as u64;
            if has_enough { Err(Error::Cancelled) } else { meter.renew() }
        });
        return if has_enough { Ok(()) } else { unpacked.map(drop) };
    }
    for (offset, bytes) in &file.pieces {
        for at in bytes.clone().step_by(CHUNK as usize) {
            let len = CHUNK.min(bytes.end - at) as usize;
            meter.renew()?;
            buffer.resize(buffer.len().max(len), 0);
            memory.read(at, &mut buffer[..len])?;
            if !take(offset + (at - bytes.start), &buffer[..len]) {
                return Ok(());
            }
        }
    }
    Ok(())
}
