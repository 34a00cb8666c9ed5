//! The arguments of `test`.

use std::path::PathBuf;

use clap::Args;

use crate::checker;

pub const EXIT_CODES: &str = "\
Exit codes:
   0  every case passes    16  usage
   4  some case fails      32  cancelled
   8  could not run";

#[derive(Args)]
pub struct Request {
    /// A .dsl file, or with --cases the name of a built-in spec such as fat
    pub spec: PathBuf,
    /// Read the cases from this file [default: NAME.cases.toml, beside NAME.dsl]
    #[arg(long, value_name = "FILE")]
    pub cases: Option<PathBuf>,
    /// Run only the case of this name
    #[arg(long, value_name = "NAME")]
    pub case: Option<String>,
    /// Write the case's damaged image to a new file
    #[arg(short, long, value_name = "COPY", requires = "case")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub checker: checker::Request,
}
