//! Edits to build files and `dryload.toml`. Each is one small replacement, so formatting and comments stay.
//!
//! A function gives `None` where the file is not in a form that it can change with certainty. A fix
//! to a `dryload.toml` that does not exist is an insertion at its start: the file is to be created.

mod gradle;
mod pom;
mod settings;

use std::ops::Range;
use std::path::Path;

pub use settings::ignore;

use super::text::Text;
use super::{Dependency, FileRange, Fix, Omission, Omitted, Packaging, PathEntry, Program};

/// The fixes for a use of `class` (a binary name), which `entry` of the compile class path holds. The best is first.
pub fn for_compile_only(program: &Program, entry: &PathEntry, class: &str) -> Vec<Fix> {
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
    let fixes = if program.packaging == Packaging::Library { [supply, include] } else { [include, supply] };
    fixes.into_iter().flatten().collect()
}

/// The fixes that bring back a dependency that the build left out. The best is first.
pub fn for_omitted(program: &Program, omitted: &Omitted) -> Vec<Fix> {
    let dependency = &omitted.dependency;
    let fixes = match &omitted.reason {
        Omission::Excluded(place) => {
            [place.as_ref().and_then(|place| remove_exclusion(place, dependency)), add_dependency(program, dependency)]
        }
        // Which version suits every user of it is not ours to say.
        Omission::LostConflict(_) => [None, None],
    };
    fixes.into_iter().flatten().collect()
}

fn is_declared_by(program: &Program, dependency: &Dependency) -> bool {
    dependency.declared.as_ref().map(|place| &place.file) == program.build_file.as_ref()
}

/// Turns `provided` into `compile`, or `compileOnly` into `implementation`, where it is declared.
pub fn to_runtime(dependency: &Dependency) -> Option<Fix> {
    let declared = dependency.declared.as_ref()?;
    let text = Text::read(&declared.file).ok()?;
    let name = dependency.via.first().and_then(|direct| direct.split(':').nth(1)).unwrap_or(&dependency.artifact);
    let edit = if is_pom(&text.file) { pom::to_runtime } else { gradle::to_runtime };
    edit(&text, text.offset(declared.start)?, name, &dependency.scope)
}

/// Declares a dependency in the program's own build file.
pub fn add_dependency(program: &Program, dependency: &Dependency) -> Option<Fix> {
    let text = Text::read(program.build_file.as_ref().filter(|_| !dependency.version.is_empty())?).ok()?;
    // Coordinates can come from a jar, and must not bring markup or code into a build file.
    let is_plain = |character: char| character.is_ascii_alphanumeric() || ".-_:+".contains(character);
    let edit = if is_pom(&text.file) { pom::add_dependency } else { gradle::add_dependency };
    let (span, replacement) = dependency.coordinates().chars().all(is_plain).then(|| edit(&text, dependency))??;
    Some(fix(&text, format!("add {} to the dependencies", dependency.coordinates()), span, &replacement))
}

pub fn remove_exclusion(place: &FileRange, excluded: &Dependency) -> Option<Fix> {
    let text = Text::read(&place.file).ok()?;
    let find = if is_pom(&text.file) { pom::exclusion } else { gradle::exclusion };
    let span = with_its_lines(&text, find(&text, text.offset(place.start)?)?);
    Some(fix(&text, format!("remove the exclusion of {}", excluded.artifact), span, ""))
}

/// Adds `group:artifact` or a class pattern to `supplied`.
pub fn supply(program: &Program, pattern: &str) -> Option<Fix> {
    let title = format!("add {pattern} to `supplied` in dryload.toml, if the host supplies it");
    settings::add_to_list(&Text::read_or_new(&program.settings_file)?, "supplied", pattern, title)
}

fn is_pom(file: &Path) -> bool {
    file.extension().is_some_and(|suffix| suffix == "xml")
}

/// `replacement` gets the file's own line endings.
fn fix(text: &Text, title: String, span: Range<usize>, replacement: &str) -> Fix {
    let ending = if text.content.contains("\r\n") { "\r\n" } else { "\n" };
    Fix { title, range: text.range(span), replacement: replacement.replace('\n', ending) }
}

/// Widens a span that stands alone on its lines to those lines.
fn with_its_lines(text: &Text, span: Range<usize>) -> Range<usize> {
    let (start, end) = (text.line_around(span.start).start, text.line_around(span.end).end);
    let is_alone = [start..span.start, span.end..end].into_iter().all(|side| text.content[side].trim().is_empty());
    match text.content[end..].find('\n') {
        Some(ending) if is_alone => start..end + ending + 1,
        _ => span,
    }
}

#[cfg(test)]
mod tests;
