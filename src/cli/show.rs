//! `dryload show`: what was found and will be checked, and where each part came from.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, bail};

use super::progress::Progress;
use super::target::Target;
use super::{Status, output};
use crate::classpath::Store;
use crate::project::{Dependency, FileRange, Omission, Packaging, PathEntry, Permission, Program, Readiness};
use crate::report::printable;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
}

pub fn run(args: &Args) -> Result<Status> {
    let progress = Progress::start();
    let project = args.target.discover(Permission::Describe, &progress)?;
    progress.stop();
    match &project.readiness {
        Readiness::Ready => {}
        Readiness::Stale(why) | Readiness::NotCompiled(why) => output::warning(why),
        Readiness::NotTrusted(why) => bail!("{why}"),
    }
    let store = Store::default();
    let releases = project.programs.iter().map(|program| Ok(store.jdk(&program.jdk)?.release));
    let releases = releases.collect::<Result<Vec<_>>>()?;
    output::print(|out| {
        let mut page = Page { out, root: &project.root };
        page.line(0, format!("project {}", project.root.display()))?;
        project.notes.iter().try_for_each(|note| page.line(1, note.clone()))?;
        project.programs.iter().zip(releases).try_for_each(|(program, release)| page.program(program, release))
    })?;
    Ok(Status::Passed)
}

struct Page<'a> {
    out: &'a mut dyn Write,
    root: &'a Path,
}

impl Page<'_> {
    fn line(&mut self, depth: usize, text: String) -> io::Result<()> {
        writeln!(self.out, "{}{}", "  ".repeat(depth), printable(&text))
    }

    fn list(&mut self, title: &str, lines: impl Iterator<Item = String>) -> io::Result<()> {
        let mut lines = lines.peekable();
        if lines.peek().is_some() {
            self.line(1, title.to_owned())?;
        }
        lines.try_for_each(|line| self.line(2, line))
    }

    fn program(&mut self, program: &Program, release: u16) -> io::Result<()> {
        let root = self.root;
        let kind = match program.packaging {
            Packaging::Application => "an application",
            Packaging::Hosted => "run by a host",
            Packaging::Library => "a library",
        };
        self.line(0, String::new())?;
        self.line(0, format!("program {} ({kind})", program.name))?;
        self.line(1, format!("JDK {release} at {}", program.jdk.display()))?;
        let roots = [&program.mains[..], &program.entries].concat().join(", ");
        self.line(1, format!("starts from {}", if program.mains.is_empty() { "all own code" } else { &roots }))?;

        for (place, loader) in program.loaders.iter().enumerate() {
            let (modules, rest) = loader.entries.split_at(if place == 0 { program.module_entries } else { 0 });
            let parent = loader.parent.map_or("platform", |parent| &program.loaders[parent].name);
            let order = if loader.child_first { "child" } else { "parent" };
            self.list("module path", entries(modules.iter(), root))?;
            self.list(&format!("loader {} (below {parent}, {order} first)", loader.name), entries(rest.iter(), root))?;
        }
        self.list("only at compile time", entries(program.compile_only(), root))?;
        let omitted = program.omitted.iter().map(|omitted| {
            let why = match &omitted.reason {
                Omission::Excluded(Some(place)) => format!("excluded at {}", line_of(place, root)),
                Omission::Excluded(None) => "excluded".to_owned(),
                Omission::LostConflict(winner) => format!("lost to {winner}"),
            };
            let asker = omitted.dependency.via.last().map(|asker| format!(", wanted by {asker}"));
            format!("{}: {why}{}", omitted.dependency.coordinates(), asker.unwrap_or_default())
        });
        self.list("left out", omitted)?;
        self.list(
            "supplied by the host",
            (!program.supplied.is_empty()).then(|| program.supplied.join(", ")).into_iter(),
        )?;
        self.list("sources", program.source_roots.iter().filter(|it| it.is_dir()).map(|it| relative(it, root)))
    }
}

fn entries<'a>(entries: impl Iterator<Item = &'a PathEntry>, root: &Path) -> impl Iterator<Item = String> {
    entries.map(move |PathEntry { location, own, dependency }| {
        // A repository's folders only repeat the coordinates.
        let is_fetched = dependency.is_some() && !location.path.starts_with(root);
        let mut name = if is_fetched { location.short_name() } else { relative(&location.path, root) };
        name.extend(location.inner.iter().map(|inner| format!("!/{inner}")));
        let marks = [(*own, "own"), (!location.path.exists(), "absent")].into_iter().filter(|mark| mark.0);
        let facts: Vec<String> =
            marks.map(|mark| mark.1.into()).chain(dependency.iter().flat_map(|it| origin(it, root))).collect();
        if facts.is_empty() { name } else { format!("{name}  ({})", facts.join(", ")) }
    })
}

fn origin(dependency: &Dependency, root: &Path) -> impl Iterator<Item = String> {
    let facts = [
        Some(dependency.coordinates()),
        Some(dependency.scope.clone()).filter(|scope| !scope.is_empty()),
        dependency.optional.then(|| "optional".to_owned()),
        dependency.via.first().map(|direct| format!("through {direct}")),
        dependency.declared.as_ref().map(|place| line_of(place, root)),
        dependency.versioned.as_ref().map(|place| format!("version from {}", line_of(place, root))),
    ];
    facts.into_iter().flatten()
}

fn line_of(place: &FileRange, root: &Path) -> String {
    format!("{}:{}", relative(&place.file, root), place.start.line)
}

fn relative(path: &Path, root: &Path) -> String {
    path.strip_prefix(root).ok().filter(|it| *it != Path::new("")).unwrap_or(path).display().to_string()
}
