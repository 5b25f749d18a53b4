//! Edits to build files and `dryload.toml`. Each is one small replacement, so formatting and comments stay.
//!
//! A function gives `None` where the file is not in a form that it can change with certainty. A fix
//! to a `dryload.toml` that does not exist is an insertion at its start: the file is to be created.

mod gradle;
mod pom;
mod settings;

use std::ops::Range;
use std::path::Path;

use super::files::has_suffix;
use super::text::Text;
use super::{Dependency, FileRange, Fix, Omission, Omitted, Packaging, PathEntry, Program};

/// The fixes for a use of `class` (a binary name), which `entry` of the compile class path holds. The best
/// is first: where the use `is_certain` to fail, no host is in sight that could supply it.
pub fn for_compile_only(program: &Program, entry: &PathEntry, class: &str, is_certain: bool) -> Vec<Fix> {
    let include = match &entry.dependency {
        // An optional dependency of a module that this one uses is this one's to add.
        Some(dependency) if dependency.optional && !is_declared_by(program, dependency) => {
            add_dependency(program, dependency)
        }
        Some(dependency) if program.build_file.is_some() => to_runtime(dependency),
        _ => settings::add_to_class_path(&program.settings_file, &entry.location.path),
    };
    let package = || class.rsplit_once('.').map_or(class.to_owned(), |(package, _)| format!("{package}.*"));
    let supply = supply(program, &entry.dependency.as_ref().map_or_else(package, Dependency::key));
    let is_for_consumer = program.packaging == Packaging::Library && !is_certain;
    let fixes = if is_for_consumer { [supply, include] } else { [include, supply] };
    fixes.into_iter().flatten().collect()
}

/// The fixes that bring back a dependency that the build left out. The best is first.
pub fn for_omitted(program: &Program, omitted: &Omitted) -> Vec<Fix> {
    let dependency = &omitted.dependency;
    let fixes = match &omitted.reason {
        Omission::Excluded(place) => {
            [place.as_ref().and_then(|place| remove_exclusion(place, dependency)), add_dependency(program, dependency)]
        }
        Omission::LostConflict(_) => [use_version(program, dependency), None],
    };
    fixes.into_iter().flatten().collect()
}

fn is_declared_by(program: &Program, dependency: &Dependency) -> bool {
    dependency.declared.as_ref().map(|place| &place.file) == program.build_file.as_ref()
}

/// Turns `provided` into `compile`, or `compileOnly` into `implementation`, where it is declared.
fn to_runtime(dependency: &Dependency) -> Option<Fix> {
    let declared = dependency.declared.as_ref()?;
    let text = Text::read(&declared.file).ok()?;
    let name = dependency.via.first().and_then(|direct| direct.split(':').nth(1)).unwrap_or(&dependency.artifact);
    let edit = if is_pom(&text.path) { pom::to_runtime } else { gradle::to_runtime };
    edit(&text, text.offset(declared.start)?, name, &dependency.scope)
}

/// Declares a dependency in the program's own build file.
fn add_dependency(program: &Program, dependency: &Dependency) -> Option<Fix> {
    let text = Text::read(program.build_file.as_ref().filter(|_| !dependency.version.is_empty())?).ok()?;
    let edit = if is_pom(&text.path) { pom::add_dependency } else { gradle::add_dependency };
    let (span, replacement) = is_plain(&dependency.coordinates()).then(|| edit(&text, dependency))??;
    Some(fix(&text, format!("add {} to the dependencies", dependency.coordinates()), span, &replacement))
}

/// Puts this version of a dependency in place of the one that the program runs with.
pub fn use_version(program: &Program, wanted: &Dependency) -> Option<Fix> {
    let entries = program.running();
    let running = entries.filter_map(|entry| entry.dependency.as_ref()).find(|it| it.key() == wanted.key())?;
    let (old, new) = (&running.version, &wanted.version);
    (old != new && is_plain(new)).then_some(())?;
    let Some(place) = running.versioned.as_ref().or(running.declared.as_ref().filter(|_| running.via.is_empty()))
    else {
        // In Maven the nearest declaration wins, and in Gradle the newest.
        return add_dependency(program, wanted).filter(|fix| is_pom(&fix.range.file));
    };
    let text = Text::read(&place.file).ok()?;
    let find = if is_pom(&text.path) { pom::version } else { gradle::version };
    let span = find(&text, text.offset(place.start)?, old)?;
    Some(fix(&text, format!("change {} from {old} to {new}", wanted.artifact), span, new))
}

/// Coordinates can come from a jar, and must not bring markup or code into a build file.
fn is_plain(coordinates: &str) -> bool {
    coordinates.chars().all(|character| character.is_ascii_alphanumeric() || ".-_:+".contains(character))
}

fn remove_exclusion(place: &FileRange, excluded: &Dependency) -> Option<Fix> {
    let text = Text::read(&place.file).ok()?;
    let find = if is_pom(&text.path) { pom::exclusion } else { gradle::exclusion };
    let span = with_its_lines(&text, find(&text, text.offset(place.start)?)?);
    Some(fix(&text, format!("remove the exclusion of {}", excluded.artifact), span, ""))
}

/// Adds `group:artifact` or a class pattern to `supplied`.
fn supply(program: &Program, pattern: &str) -> Option<Fix> {
    let title = format!("add {pattern} to `supplied` in dryload.toml, if the host supplies it");
    settings::add_to_list(&Text::read_or_new(&program.settings_file)?, "supplied", pattern, title)
}

fn is_pom(file: &Path) -> bool {
    has_suffix(file, &["xml"])
}

/// `replacement` gets the file's own line endings.
fn fix(text: &Text, title: String, span: Range<usize>, replacement: &str) -> Fix {
    Fix { title, range: text.range(span), replacement: replacement.replace('\n', text.line_end) }
}

/// Widens a span that stands alone on its lines to those lines.
fn with_its_lines(text: &Text, span: Range<usize>) -> Range<usize> {
    let (start, end) = (text.line_around(span.start).start, text.line_around(span.end).end);
    let is_alone = [start..span.start, span.end..end].into_iter().all(|side| text.content[side].trim().is_empty());
    if is_alone && end < text.content.len() { start..end + 1 } else { span }
}

#[cfg(test)]
mod tests;
