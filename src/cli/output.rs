//! Standard output and standard error.

use std::io::{self, BufWriter, ErrorKind, StdoutLock, Write};

use anstream::{AutoStream, ColorChoice};
use anyhow::{Context, Result};
use clap::builder::styling::{AnsiColor, Style};

use crate::report::printable;

/// Writes to standard output. A reader that has had enough, as `head` does, is no error.
pub fn print(write: impl FnOnce(&mut BufWriter<StdoutLock>) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}

/// Whether standard output takes colour, going by the terminal, `NO_COLOR` and `CLICOLOR_FORCE`.
pub fn has_color() -> bool {
    // On Windows, this is also what turns escape sequences on.
    AutoStream::auto(io::stdout()).current_choice() == ColorChoice::AlwaysAnsi
}

pub fn error(error: &anyhow::Error) {
    tell(AnsiColor::BrightRed.on_default().bold(), "error: ", &format!("{error:#}"));
}

pub fn warning(message: &str) {
    tell(AnsiColor::Yellow.on_default().bold(), "warning: ", message);
}

pub fn say(message: &str) {
    tell(Style::new(), "", message);
}

fn tell(style: Style, heading: &str, message: &str) {
    let lines: Vec<_> = message.lines().map(printable).collect();
    // With standard error gone, there is nowhere left to say so.
    let _ = writeln!(anstream::stderr(), "{style}{heading}{style:#}{}", lines.join("\n"));
}
