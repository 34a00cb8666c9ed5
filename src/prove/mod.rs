//! The verb `prove`: its arguments, and what a build without a solver says.

#[cfg(feature = "smt")]
mod solving;

use std::path::PathBuf;

use clap::{Args, value_parser};

pub const EXIT_CODES: &str = "\
Exit codes:
   0  proved                            16  usage
   4  refuted                           32  cancelled
   8  undecided, or could not run";

#[derive(Args)]
pub struct Request {
    /// A .dsl file, or the name of a built-in spec such as fat
    pub spec: PathBuf,
    /// Consider the images of this size [default: what the layout takes, or 128 if that varies]
    #[arg(long, value_name = "BYTES", value_parser = value_parser!(u16).range(1..))]
    pub size: Option<u16>,
    /// Consider loops of varying length up to so many turns
    #[arg(long, value_name = "N", default_value = "8", value_parser = value_parser!(u16).range(1..=4096))]
    pub rows: u16,
    /// Give each question so many millions of the solver's steps
    #[arg(long, value_name = "N", default_value = "20", value_parser = value_parser!(u16).range(1..=4000))]
    pub effort: u16,
    /// Write an image that cannot be repaired to this new file [default: unrepairable.img]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[cfg(not(feature = "smt"))]
impl crate::run::Run<'_> {
    pub fn prove(&mut self, _: &Request) -> Result<crate::outcome::Status, repair_api::Error> {
        let message = "`prove` needs Z3, and this build is without the feature `smt`".to_owned();
        let failure = crate::failure::Failure {
            kind: "no_solver",
            message,
            hint: Some(crate::text::INSTALL_SOLVER),
            diagnostics: None,
        };
        self.outcome.failure = Some(failure);
        Ok(crate::outcome::Status::Failed)
    }
}

#[cfg(feature = "smt")]
pub use self::solving::verdict;
