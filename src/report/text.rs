//! `--format text`.

use std::io::{self, Write};

use super::{Report, printable};

pub fn write(report: &Report, _color: bool, out: &mut impl Write) -> io::Result<()> {
    for located in &report.findings {
        let it = &located.finding;
        writeln!(
            out,
            "{:?}[{}]: {} at {}:{:?}",
            it.severity,
            it.rule,
            printable(&it.summary),
            it.place.class,
            located.line()
        )?;
    }
    Ok(())
}
