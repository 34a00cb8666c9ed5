//! The arguments of `stress`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use crate::arguments::{Input, seconds};
use crate::checker;

pub const EXIT_CODES: &str = "\
Exit codes:
   0  no case shows a hole                              16  usage
   4  some case does                                    32  cancelled
   8  could not run, or had no time for every field";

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
    /// Stop after this long, and report the cases so far. The fields take turns
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub budget: Option<Duration>,
    #[command(flatten)]
    pub checker: checker::Request,
}
