//! Damage to whole sectors, which edits of a few bytes would never add up to.

const SECTOR: usize = 512;

/// The addresses of the sectors of a healthy volume that hold more than one value.
pub struct Sectors(Vec<usize>);

impl Sectors {
    pub fn of(image: &[u8]) -> Self {
        let is_varied = |&at: &usize| image[at..at + SECTOR].iter().any(|&byte| byte != image[at]);
        Self((0..image.len()).step_by(SECTOR).filter(is_varied).collect())
    }

    /// Half of all kinds do nothing, and leave the edits to themselves.
    pub fn damage(&self, mut image: Vec<u8>, [kind, first, second]: [u8; 3]) -> Vec<u8> {
        let [at, other] = [first, second].map(|index| self.0[usize::from(index) % self.0.len()]);
        let sector = &mut image[at..at + SECTOR];
        match kind % 10 {
            5 => sector.fill(0),
            6 => sector.fill(second),
            7 => sector.iter_mut().zip(0_u32..).for_each(|(byte, offset)| {
                *byte = crc_fast::crc32_iso_hdlc(&(offset * offset * (u32::from(second) + 1)).to_le_bytes()) as u8;
            }),
            8 => image.copy_within(other..other + SECTOR, at),
            9 => image.truncate(at + 4 * usize::from(second)),
            _ => {}
        }
        image
    }
}
