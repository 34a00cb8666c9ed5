//! Files whose contents never reached the disk.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

/// A longer file would take too long to read for the sake of a message.
const LONGEST: u64 = 4 << 30;
/// A volume that has lost its start is mostly zeros too, but any that is worth a search has more than this left.
const MOST_LEFT: u64 = 1024;

pub const HINT: &str = "A crash or an unfinished copy leaves such a file. Get it again from its source or a backup, \
    or search the disk that it was on with a tool such as PhotoRec.";

/// Says so if a file is nearly all zeros.
pub fn describe(path: &Path) -> Option<String> {
    let size = fs::metadata(path).ok().filter(|it| it.is_file() && (512..=LONGEST).contains(&it.len()))?.len();
    let (mut reader, mut left) = (BufReader::with_capacity(1 << 18, File::open(path).ok()?), 0);
    while let bytes @ [_, ..] = reader.fill_buf().ok()? {
        let len = bytes.len();
        if bytes.iter().fold(0, |any, byte| any | byte) != 0 {
            left += bytes.iter().filter(|&&byte| byte != 0).count() as u64;
        }
        if left > MOST_LEFT.min(size / 100) {
            return None;
        }
        reader.consume(len);
    }
    let but = if left == 0 { String::new() } else { format!(" but {left}") };
    Some(format!("it holds no data: all{but} of its {size} bytes are zeros"))
}
