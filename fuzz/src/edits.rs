//! Damage to a file of any format.

/// Places are counted in the stretches of this many bytes that hold more than one value.
const STRETCH: usize = 16;

/// Each edit is a kind, a place in two bytes, and four bytes of operand.
pub fn edited(healthy: &[u8], edits: &[u8]) -> Vec<u8> {
    let stretches = healthy.chunks(STRETCH).enumerate().filter(|(_, it)| it.iter().any(|&byte| byte != it[0]));
    let (starts, mut file) = (Vec::from_iter(stretches.map(|(index, _)| index * STRETCH)), healthy.to_vec());
    for &[kind, low, high, ref operand @ ..] in edits.as_chunks::<7>().0 {
        let place = |bytes| {
            let place = usize::from(u16::from_le_bytes(bytes));
            (starts[place / STRETCH % starts.len()] + place % STRETCH).min(file.len())
        };
        let (at, other) = (place([low, high]), place([operand[2], operand[3]]));
        let len = usize::from(operand[0]) << (operand[1] % 4);
        let span = |start: usize| start..file.len().min(start + len);
        let (here, there) = (span(at), span(other));
        let mut write = |bytes: &[u8]| file[at..].iter_mut().zip(bytes).for_each(|(old, new)| *old = *new);
        match kind % 12 {
            0 | 1 => write(&operand[..1]),
            2 => write(&operand[..2]),
            3 => write(operand),
            4 => file.iter_mut().skip(at).take(1).for_each(|byte| *byte ^= 1 << (operand[0] % 8)),
            5 => file[here].fill(0),
            6 => file[here].fill(operand[2]),
            7 => file.copy_within(there.start..there.start + there.len().min(here.len()), at),
            8 => drop(file.drain(here)),
            9 => drop(file.splice(at..at, file[there].to_vec())),
            10 => file.extend_from_within(there),
            _ => file.truncate(at),
        }
    }
    file
}
