//! The map file of GNU ddrescue, which says what a copy lacks.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use crate::Error;

/// Room for about two million stretches.
const LIMIT: u64 = 64 << 20;

/// Why a map cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MapFault {
    /// It could not be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It is no ordinary file, or is larger than any map.
    #[error("it is not an ordinary file of at most {} MiB", LIMIT >> 20)]
    Unfit,
    /// The line with this number is not as ddrescue writes it.
    #[error("line {0} is not a position, a size and one of ?*/-+, in order after the line before it")]
    Line(usize),
    /// It has only comments.
    #[error("it lists no bytes")]
    Empty,
}

/// The bytes that a map does not list as rescued, in ascending order. The last stretch is all that lies past its end.
pub fn read_rescue_map(path: &Path) -> Result<Vec<Range<u64>>, Error> {
    let read = || {
        let (metadata, mut bytes) = (path.metadata()?, Vec::new());
        if !metadata.is_file() || metadata.len() > LIMIT {
            return Err(MapFault::Unfit);
        }
        File::open(path)?.take(LIMIT).read_to_end(&mut bytes)?;
        parse(String::from_utf8_lossy(&bytes).trim_start_matches('\u{FEFF}'))
    };
    read().map_err(|fault| Error::Map { path: path.into(), fault })
}

fn parse(text: &str) -> Result<Vec<Range<u64>>, MapFault> {
    let (mut missing, mut rescued, mut end) = (Vec::new(), 0, None);
    let lines = (1..).zip(text.lines().map(|line| line.split('#').next().unwrap_or_default()));
    for (index, (number, line)) in lines.filter(|(_, line)| !line.trim().is_empty()).enumerate() {
        let words = Vec::from_iter(line.split_whitespace());
        let block = match words[..] {
            // The first line says where ddrescue was at work.
            [at, "?" | "*" | "/" | "-" | "F" | "G" | "+", ..] if index == 0 && integer(at).is_some() => continue,
            [start, size, "?" | "*" | "/" | "-" | "+"] => integer(start).zip(integer(size)),
            _ => None,
        };
        let block = block.and_then(|(start, size)| Some(start..start.checked_add(size)?));
        let block = block.filter(|block| block.start >= end.unwrap_or(0)).ok_or(MapFault::Line(number))?;
        end = Some(block.end);
        if words[2] == "+" {
            missing.push(std::mem::replace(&mut rescued, block.end)..block.start);
        }
    }
    missing.push(rescued..u64::MAX);
    missing.retain(|stretch| !stretch.is_empty());
    end.map(|_| missing).ok_or(MapFault::Empty)
}

/// As C writes one.
fn integer(word: &str) -> Option<u64> {
    match word.strip_prefix("0x").or_else(|| word.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => u64::from_str_radix(word, if word.starts_with('0') { 8 } else { 10 }).ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_but_what_is_rescued_is_missing() {
        let text =
            "# Mapfile\r\n0x1000 ? 1\r\n\r\n0x200 0x200 +\r\n1024\t512 - # bad\r\n03000 0x10 *\r\n0x700 0x100 +\r\n";
        assert_eq!(parse(text).unwrap(), [0..0x200, 0x400..0x700, 0x800..u64::MAX]);
    }

    #[test]
    fn a_line_that_is_not_understood_is_named() {
        for line in ["0 5 +", "16 x +", "16 1 F", "16 0xFFFFFFFFFFFFFFFF -", "hello"] {
            assert!(matches!(parse(&format!("0 +\n0 16 +\n{line}")), Err(MapFault::Line(3))), "{line}");
        }
        assert!(matches!(parse("# nothing\n0 +\n"), Err(MapFault::Empty)));
    }
}
