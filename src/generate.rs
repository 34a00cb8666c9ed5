//! The verb `generate`: shell completions and the manual page, from the definition of the arguments.

use std::io::{self, Write};

use clap::{Args, CommandFactory, ValueEnum};
use clap_complete::Shell;
use clap_mangen::Man;

use crate::arguments::Arguments;
use crate::fsck::Fsck;
use crate::outcome::Status;
use crate::run::Run;

#[derive(Args)]
pub struct Request {
    /// A shell, or `man` for the manual page
    what: Target,
}

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    Bash,
    Zsh,
    Fish,
    Man,
}

impl Run<'_> {
    pub fn generate(&mut self, request: &Request) -> Status {
        let mut out = Vec::new();
        let mut complete = |shell| clap_complete::generate(shell, &mut Arguments::command(), "repair", &mut out);
        match request.what {
            Target::Bash => complete(Shell::Bash),
            Target::Zsh => complete(Shell::Zsh),
            Target::Fish => complete(Shell::Fish),
            Target::Man => manual(&mut out).expect("a vector takes any write"),
        }
        self.answer(String::from_utf8_lossy(&out).into_owned())
    }
}

/// One page with a section for each verb, so that there is one file to install.
fn manual(out: &mut Vec<u8>) -> io::Result<()> {
    let mut command = Arguments::command().disable_help_subcommand(true);
    command.build();
    let page = Man::new(command.clone()).title("REPAIR");
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_options_section(out)?;
    exit_codes(&command, out)?;
    for verb in command.get_subcommands().cloned().chain([Fsck::command()]) {
        let verb = verb.mut_args(|it| if it.is_global_set() || it.get_id() == "help" { it.hide(true) } else { it });
        let (page, mut parts) = (Man::new(verb.clone()), Vec::new());
        page.render_synopsis_section(&mut parts)?;
        page.render_description_section(&mut parts)?;
        page.render_options_section(&mut parts)?;
        writeln!(out, ".SH {}", verb.get_name().to_uppercase())?;
        for line in String::from_utf8_lossy(&parts).lines() {
            writeln!(out, "{}", if line.starts_with(".SH ") { ".PP" } else { line })?;
        }
        if verb.get_after_help() != command.get_after_help() {
            exit_codes(&verb, out)?;
        }
    }
    Ok(())
}

/// They are laid out in columns, which must not be filled.
fn exit_codes(command: &clap::Command, out: &mut Vec<u8>) -> io::Result<()> {
    command.get_after_help().map_or(Ok(()), |codes| writeln!(out, ".PP\n.nf\n{codes}\n.fi"))
}
