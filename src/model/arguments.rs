//! The arguments of `model`.

use std::num::ParseIntError;

use clap::Args;

use crate::arguments::Input;

pub const EXIT_CODES: &str = "\
Exit codes:
   0  answered        16  usage
   8  could not run   32  cancelled";

#[derive(Args)]
#[group(skip)]
pub struct Request {
    #[command(flatten)]
    pub input: Input,
    /// Print these sets and relations
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub show: Vec<String>,
    /// Evaluate an expression, such as 'size(used)'
    #[arg(long, value_name = "EXPRESSION", allow_hyphen_values = true)]
    pub eval: Vec<String>,
    /// Say which fields a byte belongs to
    #[arg(long, value_name = "OFFSET", value_parser = offset)]
    pub at: Vec<u64>,
    /// Explain a tuple by its rules and bytes, such as '(0, 1) in next'
    #[arg(long, value_name = "MEMBERSHIP", allow_hyphen_values = true)]
    pub why: Vec<String>,
    /// Print a graph for Graphviz
    #[arg(long, conflicts_with_all = ["json", "eval", "at"])]
    pub dot: bool,
}

fn offset(text: &str) -> Result<u64, ParseIntError> {
    text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16))
}
