//! Why a repair was chosen, where the spec does not say.

use crate::Confidence;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Grounds {
    Checksum,
    WeakChecksum,
    ChecksumAndLookAhead,
    Copy,
    Suggested,
    #[default]
    Derived,
    Only,
    OneBit,
    Tied,
    Searched,
    Spliced,
    Rebuilt,
    LeastLoss,
    Nearest,
    Evasion,
    Junk,
    Scripted,
    Unscripted,
    Unexplained,
}

impl Grounds {
    pub fn is_guess(self) -> bool {
        self.in_words().0 == Confidence::Guess
    }

    pub fn in_words(self) -> (Confidence, &'static str) {
        use Confidence::{Guess, Likely, Proven};
        match self {
            Self::Checksum => (Proven, "the checksum matches again"),
            Self::WeakChecksum => (Likely, "the checksum matches again, which chance would seldom bring about"),
            Self::ChecksumAndLookAhead => (Likely, "the checksum matches again, and other damage goes away too"),
            Self::Copy => (Likely, "the second copy agrees with the rest of the image"),
            Self::Suggested => (Likely, "the image holds evidence for it"),
            Self::Derived => (Likely, "it follows from the rest of the image"),
            Self::Only => (Likely, "no other repair fits as well"),
            Self::OneBit => (Likely, "one flipped bit explains it"),
            Self::Tied => (Guess, "another repair fits as well"),
            Self::Searched => (Guess, "with the other changes it makes the whole consistent, and gives nothing up"),
            Self::Rebuilt => (Guess, "the links were too far gone, and are laid out anew over all the members"),
            Self::LeastLoss => (Guess, "no other repair gives up less"),
            Self::Nearest => (Guess, "it is the nearest of the values that will do"),
            Self::Evasion => (Guess, "nothing better was found"),
            Self::Junk => (Guess, "most of the record is wrong, so it is taken for junk"),
            Self::Scripted => (Guess, "it is the spec's remedy for this"),
            Self::Spliced => (Guess, "the constraints then hold, but nothing shows whose the contents are"),
            Self::Unscripted => (Guess, "the spec's own remedies do not work here"),
            Self::Unexplained => (Guess, "nothing shows which of the bytes under the checksum have changed"),
        }
    }
}
