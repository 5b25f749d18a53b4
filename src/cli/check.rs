//! `dryload --check`.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use anyhow::{Result, anyhow};
use clap::ValueEnum;

use super::progress::Progress;
use super::target::Target;
use super::{Status, output};
use crate::classpath::Store;
use crate::project::{Project, SETTINGS_FILE};
use crate::report::{self, Baseline, Report, Repository};
use crate::rules::Severity;
use crate::workspace::Pass;

#[derive(clap::Args)]
#[group(id = "checking")]
pub struct Args {
    /// The report's form [default: text]
    #[arg(long)]
    format: Option<Format>,
    /// The lowest severity that gives exit status 1 [default: error]
    #[arg(long, value_name = "SEVERITY")]
    fail_on: Option<FailOn>,
    /// Also list the info findings that lie in libraries, and every place of a repeated finding
    #[arg(long)]
    pub all: bool,
    /// Report only the findings that are not in this file
    #[arg(long, value_name = "FILE", conflicts_with = "write_baseline")]
    baseline: Option<PathBuf>,
    /// Accept today's findings, by writing them to this file
    #[arg(long, value_name = "FILE")]
    write_baseline: Option<PathBuf>,
    /// Print how long each phase took
    #[arg(long)]
    timings: bool,
    #[command(flatten)]
    pub target: Target,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Sarif,
    Github,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum FailOn {
    #[default]
    Error,
    Warning,
    Never,
}

/// What becomes of a report: the flags, or else the keys of `dryload.toml`.
pub struct Reporting {
    pub all: bool,
    format: Format,
    fail_on: FailOn,
    repository: Repository,
    baseline: Option<Baseline>,
    write_baseline: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<Status> {
    let progress = Progress::start();
    let project = args.target.compiled(&progress)?;
    let reporting = Reporting::new(args, &project)?;
    let (store, cancelled) = (Store::default(), AtomicBool::new(false));
    let mut report = Pass {
        all: reporting.all,
        progress: &|program, phase| progress.phase(program, phase),
        is_last: true,
        ..Pass::new(&project.programs, &store, &cancelled)
    }
    .run()?;
    progress.phase("", "write the report");
    progress.stop();
    let status = reporting.deliver(&mut report)?;
    if args.timings {
        progress.print_timings();
    }
    // The process is about to end, and freeing a hundred thousand classes takes a while.
    std::mem::forget((store, report));
    Ok(status)
}

impl Reporting {
    pub fn new(args: &Args, project: &Project) -> Result<Reporting> {
        let settings = &project.settings;
        let baseline = args.baseline.as_ref().or(settings.baseline.as_ref()).filter(|_| args.write_baseline.is_none());
        Ok(Reporting {
            all: args.all || settings.all,
            format: choose(args.format, "format", settings.format.as_deref())?,
            fail_on: choose(args.fail_on, "fail-on", settings.fail_on.as_deref())?,
            repository: Repository::of(project),
            baseline: baseline.map(|file| Baseline::read(file)).transpose()?,
            write_baseline: args.write_baseline.clone(),
        })
    }

    /// Prints what the baseline does not hold.
    pub fn deliver(&self, report: &mut Report) -> Result<Status> {
        if let Some(file) = &self.write_baseline {
            let baseline = Baseline::of(report);
            baseline.write(file)?;
            baseline.subtract_from(report);
            output::say(&format!("Wrote {} to {}", report::counted(report.baselined, "finding"), file.display()));
        }
        self.baseline.iter().for_each(|baseline| baseline.subtract_from(report));
        let options = report::text::Options { color: output::has_color(), every_place: self.all };
        output::print(|out| match self.format {
            Format::Text => report::text::write(report, options, out),
            Format::Json => report::json::write(report, out),
            Format::Sarif => report::sarif::write(report, &self.repository, out),
            Format::Github => report::github::write(report, &self.repository, out),
        })?;
        let gravest = report.findings.iter().map(|located| located.finding.severity).max();
        Ok(match (self.fail_on, gravest) {
            (FailOn::Error, Some(Severity::Error)) => Status::Findings,
            (FailOn::Warning, Some(Severity::Error | Severity::Warning)) => Status::Findings,
            _ => Status::Passed,
        })
    }
}

fn choose<T: ValueEnum + Default>(flag: Option<T>, key: &str, value: Option<&str>) -> Result<T> {
    let parse = |value| {
        T::from_str(value, false).map_err(|_| {
            let choices = T::value_variants().iter().filter_map(T::to_possible_value);
            let choices: Vec<String> = choices.map(|choice| choice.get_name().to_owned()).collect();
            anyhow!("{SETTINGS_FILE}: `{key}` is `{value}`, and must be one of {}", choices.join(", "))
        })
    };
    Ok(flag.or(value.map(parse).transpose()?).unwrap_or_default())
}
