//! Checksums that agree with damage, as a faulty writer leaves them. Otherwise few edits would get past them.

/// For formats whose structure has no checksum.
pub fn nothing(_: &mut [u8]) {}

pub fn png(file: &mut [u8]) {
    let mut at = 8;
    while let Some(len) = word(file, at).map(|len| u32::from_be_bytes(len) as usize)
        && let Some((sealed, sum)) = file.get_mut(at + 4..at + 12 + len).and_then(<[u8]>::split_last_chunk_mut)
    {
        *sum = crc_fast::crc32_iso_hdlc(sealed).to_be_bytes();
        at += 12 + len;
    }
}

pub fn gpt(disk: &mut [u8]) {
    for header in [1, (disk.len() / SECTOR).saturating_sub(1)] {
        gpt_header(disk, header * SECTOR);
    }
}

const SECTOR: usize = 512;

fn gpt_header(disk: &mut [u8], at: usize) -> Option<()> {
    let field = |offset| word(disk, at + offset).map(|bytes| u32::from_le_bytes(bytes) as usize);
    let (size, table, table_size) = (field(12)?, field(72)? * SECTOR, field(80)? * field(84)?);
    if let Some(entries) = disk.get(table..).and_then(|rest| rest.get(..table_size)) {
        let sum = crc_fast::crc32_iso_hdlc(entries);
        disk.get_mut(at + 88..at + 92)?.copy_from_slice(&sum.to_le_bytes());
    }
    disk[at + 16..at + 20].fill(0);
    let sum = crc_fast::crc32_iso_hdlc(disk.get(at..at + size)?);
    disk[at + 16..at + 20].copy_from_slice(&sum.to_le_bytes());
    Some(())
}

fn word(bytes: &[u8], at: usize) -> Option<[u8; 4]> {
    bytes.get(at..)?.first_chunk().copied()
}
