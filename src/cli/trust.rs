//! `dryload trust`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::{Status, output};
use crate::report::printable;
use crate::workspace::trust;

#[derive(clap::Args)]
pub struct Args {
    /// The folder. Everything below it is trusted too
    #[arg(default_value = ".")]
    path: PathBuf,
    /// Take the folder's trust back
    #[arg(long)]
    revoke: bool,
    /// Print the trusted folders
    #[arg(long, conflicts_with_all = ["revoke", "path"])]
    list: bool,
}

pub fn run(args: &Args) -> Result<Status> {
    let shown = args.path.display();
    if args.list {
        let folders = trust::folders()?;
        output::print(|out| folders.iter().try_for_each(|it| writeln!(out, "{}", printable(&it.to_string_lossy()))))?;
    } else if args.revoke {
        let was_listed = trust::revoke(&args.path)?;
        if let Ok(Some(above)) = trust::covering(&args.path) {
            bail!("{shown} is still trusted, as it lies in {}", above.display());
        }
        output::say(&format!("{shown} {}", if was_listed { "is no longer trusted" } else { "was not trusted" }));
    } else {
        output::say(&format!("The daemon may now run build tools in {}", trust::grant(&args.path)?.display()));
    }
    Ok(Status::Passed)
}
