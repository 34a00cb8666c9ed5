//! Writes an image that exists only in memory to a new file.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use repair_api::Memory;

const BLOCK: usize = 1 << 16;

/// Blocks of zeros become holes. It never overwrites a file, and leaves none that is half written.
pub fn write(image: &dyn Memory, path: &Path) -> io::Result<()> {
    fill(&File::create_new(path)?, image).inspect_err(|_| drop(fs::remove_file(path)))
}

fn fill(file: &File, image: &dyn Memory) -> io::Result<()> {
    let size = image.regions().last().map_or(0, |last| last.end);
    file.set_len(size)?;
    let (mut buffer, zeros) = (vec![0; BLOCK], vec![0; BLOCK]);
    for start in (0..size).step_by(BLOCK) {
        let block = &mut buffer[..(size - start).min(BLOCK as u64) as usize];
        image.read(start, block).map_err(io::Error::other)?;
        if *block != zeros[..block.len()] {
            file.write_all_at(block, start)?;
        }
    }
    Ok(())
}
