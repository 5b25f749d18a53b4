//! The command line. Each subcommand is a file with its `Args` and a `run`.

mod check;
mod classes;
mod completions;
mod explain;
mod output;
mod progress;
mod rules;
mod show;
mod target;
mod trust;
mod watch;

use std::ffi::OsString;
use std::io::IsTerminal;

use anyhow::{Result, bail};
use clap::{CommandFactory, Parser, Subcommand};

use crate::project;

/// A dry run of JVM class loading: finds linkage errors and failing static initializers before run time.
#[derive(Parser)]
#[command(name = "dryload", version, args_conflicts_with_subcommands = true)]
#[command(override_usage = "dryload --check [OPTIONS] [PATH]\n       dryload --stdio\n       dryload <COMMAND>")]
#[command(
    after_help = "Exit status: 0 if nothing reaches --fail-on, 1 if something does, 2 if the check could not be made."
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// Check a program once, and report what would fail at run time
    #[arg(long)]
    check: bool,
    /// With --check: check again after each change
    #[arg(long, requires = "check", conflicts_with_all = ["write_baseline", "timings"])]
    watch: bool,
    /// Run the daemon for an editor: LSP on standard input and output
    #[arg(long, exclusive = true)]
    stdio: bool,
    #[command(flatten)]
    check_args: check::Args,
}

#[derive(Subcommand)]
enum Command {
    /// List every class on the class path, with what loading and linking it would throw
    Classes(classes::Args),
    /// Tell one class's life: how it is loaded, linked and initialized
    Explain(explain::Args),
    /// List the rules, or show one with an example and its fix
    Rules(rules::Args),
    /// Let the daemon run a folder's build tool
    Trust(trust::Args),
    /// Print what was found and will be checked, and where each part came from
    Show(Box<show::Args>),
    /// Print a shell's completion script
    Completions(completions::Args),
}

/// The process's exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Passed = 0,
    Findings = 1,
    CouldNotCheck = 2,
}

pub fn main() -> Status {
    let arguments = with_java_flags(std::env::args_os());
    let is_bare = arguments.len() <= 1;
    run(Cli::parse_from(arguments), is_bare).unwrap_or_else(|error| {
        output::error(&error);
        Status::CouldNotCheck
    })
}

fn run(cli: Cli, is_bare: bool) -> Result<Status> {
    match cli.command {
        Some(Command::Classes(args)) => classes::run(&args),
        Some(Command::Show(args)) => show::run(&args),
        Some(Command::Completions(args)) => completions::run(&args),
        Some(Command::Explain(args)) => explain::run(&args),
        Some(Command::Rules(args)) => rules::run(&args),
        Some(Command::Trust(args)) => trust::run(&args),
        None if cli.watch => watch::run(&cli.check_args),
        None if cli.check => check::run(&cli.check_args),
        // LSP asks for status 1 where no `shutdown` came before the end.
        None if cli.stdio || is_bare && !std::io::stdin().is_terminal() => {
            Ok(if crate::lsp::serve()? { Status::Passed } else { Status::Findings })
        }
        None if is_bare => Ok(Cli::command().print_help().map(|()| Status::Passed)?),
        None => match cli.check_args.target.path.as_deref().and_then(|word| nearest_command(word.to_str()?)) {
            Some(command) => bail!("there is no such command; did you mean `dryload {command}`?"),
            None => bail!("add --check to check a program, or see `dryload --help`"),
        },
    }
}

/// Clap takes a mistyped command for PATH.
fn nearest_command(word: &str) -> Option<String> {
    let cli = Cli::command();
    project::nearest(word, cli.get_subcommands().map(clap::Command::get_name).chain(["--check"])).map(str::to_owned)
}

/// Respells `java`'s `-cp` and `-classpath`, as clap has no long flags with one dash.
fn with_java_flags(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut all: Vec<OsString> = Vec::new();
    for argument in arguments {
        let is_value = all.last().is_some_and(|flag| flag == "--jvm-arg" || flag == "--build-arg");
        let is_java_flag = !is_value && (argument == "-cp" || argument == "-classpath");
        all.push(if is_java_flag { "--class-path".into() } else { argument });
    }
    all
}
