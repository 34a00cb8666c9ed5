//! The arguments of `stress`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;

use crate::arguments::Input;

pub const EXIT_CODES: &str = "\
Exit codes:
   0  no case loses data                       16  usage
   4  some lose data, or are not repairable    32  cancelled
   8  could not run, or the image is damaged";

#[derive(Args)]
pub struct Request {
    #[command(flatten)]
    pub input: Input,
    /// Draw the sample and the random values from this seed
    #[arg(long, value_name = "N", default_value = "1")]
    pub seed: u64,
    /// Damage this many instances of each field
    #[arg(long, value_name = "N", default_value = "4")]
    pub samples: NonZeroUsize,
    /// Damage only these fields, or those of these structs
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub field: Vec<String>,
    /// Run only this case, such as Block.next@40:zeros
    #[arg(long, value_name = "NAME", conflicts_with_all = ["field", "samples"])]
    pub case: Option<String>,
    /// Write the case's damaged image to a new file
    #[arg(short, long, value_name = "COPY", requires = "case")]
    pub output: Option<PathBuf>,
}
