//! The journal of any patch, left at any point, and then damaged or forged.

#![no_main]

use std::fs;

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use repair_fuzz::Scratch;
use repair_store::{Access, Content, Edit, Error, Image, Patch};

const LONGEST: u64 = 6000;
const SEAL: usize = 4096;
const BODY: usize = 8192;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = run(&mut Unstructured::new(data));
});

fn run(input: &mut Unstructured) -> Result<()> {
    let (undoes, is_forged): (bool, bool) = input.arbitrary()?;
    let old: Vec<u8> = (0..input.int_in_range(1..=LONGEST)?).map(|at| (at / 1024 % 3 * (at % 251)) as u8).collect();
    let (patch, new) = patch(input, &old)?;
    let scratch = Scratch::new(&old);
    let open = || Image::open(&scratch.image, Access::Write, scratch.settings.clone()).unwrap();
    let Some(written) = open().apply(&patch).unwrap() else { return Ok(()) };
    assert!(scratch.holds(&new), "what is written is not the patch");

    let (mut journal, mut left) = (fs::read(&written.journal).unwrap(), new.clone());
    if input.arbitrary()? {
        journal[SEAL..BODY].fill(0);
        left = half_written(input, &old, &new)?;
        fs::write(&scratch.image, &left).unwrap();
    }
    let sound = journal.clone();
    damage(input, &mut journal)?;
    if is_forged {
        forge_checksums(&mut journal);
    }
    fs::write(&written.journal, &journal).unwrap();

    // A forged journal can say anything, so long as reading it ends.
    let is_honest = !is_forged || journal == sound;
    let passes = open().require_finished().is_ok();
    assert!(!is_honest || !passes || left == new || left == old, "a half-written image passes");
    match if undoes { open().undo().map(Some) } else { open().finish() } {
        Ok(Some(_)) => assert!(!is_honest || scratch.holds(if undoes { &old } else { &new }), "wrong bytes"),
        Ok(None) => assert!(passes && scratch.holds(&left), "an unfinished fix is passed over"),
        // The file system may refuse a forged length.
        Err(Error::Interrupted { .. }) if !is_honest => {}
        Err(error) => assert!(journal != sound && scratch.holds(&left), "{error}"),
    }
    Ok(())
}

/// A patch, and what it makes of `old`.
fn patch(input: &mut Unstructured, old: &[u8]) -> Result<(Patch, Vec<u8>)> {
    let resize = if input.arbitrary()? { Some(input.int_in_range(0..=LONGEST)?) } else { None };
    let mut new = old.to_vec();
    new.resize(resize.map_or(old.len(), |len| len as usize), 0);
    let (mut edits, mut done) = (Vec::new(), 0);
    for _ in 0..input.int_in_range(0..=4)? {
        if done == new.len() {
            break;
        }
        let start = input.int_in_range(done..=new.len() - 1)?;
        let len = input.int_in_range(1..=old.len().min(new.len() - start))?;
        let (target, from) = (&mut new[start..start + len], input.int_in_range(0..=old.len() - len)?);
        let content = if input.arbitrary()? {
            target.copy_from_slice(&old[from..from + len]);
            if input.arbitrary()? { Content::Copy(from as u64) } else { Content::Bytes(target.into()) }
        } else {
            target.fill(from as u8);
            Content::Fill(from as u8)
        };
        done = start + len;
        edits.push(Edit { range: start as u64..done as u64, content });
    }
    Ok((Patch { edits, resize }, new))
}

/// Stripes of the two, at any length between theirs.
fn half_written(input: &mut Unstructured, old: &[u8], new: &[u8]) -> Result<Vec<u8>> {
    let len = input.int_in_range(old.len().min(new.len())..=old.len().max(new.len()))?;
    let stripe = input.int_in_range(1..=LONGEST as usize)?;
    Ok((0..len).map(|at| [old, new][at / stripe % 2].get(at).copied().unwrap_or(0)).collect())
}

fn damage(input: &mut Unstructured, journal: &mut Vec<u8>) -> Result<()> {
    while !input.is_empty() {
        let at = match input.int_in_range(0..=3)? {
            0 => input.int_in_range(0..=95)?,
            1 => SEAL + input.int_in_range(0..=31)?,
            2 => BODY + input.int_in_range(0..=15)?,
            _ => input.int_in_range(BODY..=journal.len().max(BODY))?,
        };
        match input.int_in_range(0..=16)? {
            16 => journal.truncate(at),
            len => {
                journal.resize(journal.len().max(at + len), 0);
                input.fill_buffer(&mut journal[at..at + len])?;
            }
        }
    }
    Ok(())
}

/// Lets damage past the checksums, to the code behind them.
fn forge_checksums(journal: &mut [u8]) {
    let Some((head, body)) = journal.split_at_mut_checked(BODY) else { return };
    let checksum = |bytes: &[u8]| u64::from(crc_fast::crc32_iso_hdlc(bytes)).to_le_bytes();
    head[72..80].copy_from_slice(&(body.len() as u64).to_le_bytes());
    head[80..88].copy_from_slice(&checksum(body));
    let of_header = checksum(&head[..88]);
    head[88..96].copy_from_slice(&of_header);
}
