//! Edits to Gradle scripts, in Groovy or Kotlin.

use std::ops::Range;

use super::fix;
use crate::project::files::has_suffix;
use crate::project::text::Text;
use crate::project::{Dependency, Fix};

pub(super) fn to_runtime(text: &Text, offset: usize, name: &str, scope: &str) -> Option<Fix> {
    let runtime = match scope {
        "compileOnlyApi" => "api".to_owned(),
        "compileOnly" | "providedCompile" => "implementation".to_owned(),
        _ => format!("{}Implementation", scope.strip_suffix("CompileOnly")?),
    };
    // A call may open on the line above its argument.
    let start = text.content[..offset].rfind(scope)?;
    let is_its_call = !text.content[start + scope.len()..offset].trim_start_matches(['(', ' ', '\n']).contains('\n');
    let title = format!("change {name} from {scope} to {runtime}");
    is_its_call.then(|| fix(text, title, start..start + scope.len(), &runtime))
}

pub(super) fn add_dependency(text: &Text, dependency: &Dependency) -> Option<(Range<usize>, String)> {
    let coordinates = dependency.coordinates();
    let line = if has_suffix(&text.path, &["kts"]) {
        format!("implementation(\"{coordinates}\")")
    } else {
        format!("implementation '{coordinates}'")
    };
    // An indented block is that of `buildscript` or `subprojects`.
    let mut lines = text.content.match_indices("dependencies").map(|(start, _)| text.line_around(start));
    Some(match lines.find(|line| text.content[line.clone()].trim_end() == "dependencies {") {
        Some(opening) => {
            let next = text.content[opening.end..].find(|character: char| !character.is_whitespace())?;
            let indent = Some(text.indent_at(opening.end + next)).filter(|indent| !indent.is_empty());
            (opening.end..opening.end, format!("\n{}{line}", indent.unwrap_or("    ")))
        }
        None => (text.content.len()..text.content.len(), format!("\ndependencies {{\n    {line}\n}}\n")),
    })
}

/// The `exclude` call around an offset, if it is a statement of its own on one line.
pub(super) fn exclusion(text: &Text, offset: usize) -> Option<Range<usize>> {
    let line = text.line_around(offset);
    let start = line.start + text.content[line.start..offset].rfind("exclude")?;
    let before = text.content[line.start..start].trim_end();
    let call = text.content[start..line.end].split(['}', ';']).next()?.split("//").next()?.trim_end();
    let is_whole = call.matches('(').count() == call.matches(')').count() && !call.ends_with(',');
    (is_whole && (before.is_empty() || before.ends_with(['{', ';']))).then(|| start..start + call.len())
}

/// Where a version is spelled whole on the rest of a line, in a script or a catalog.
pub(super) fn version(text: &Text, offset: usize, version: &str) -> Option<Range<usize>> {
    let rest = &text.content[offset..text.line_around(offset).end];
    let is_whole = |at: &usize| {
        rest[..*at].ends_with([':', '"', '\'']) && rest[at + version.len()..].starts_with(['!', '"', '\''])
    };
    let start = offset + rest.match_indices(version).map(|(at, _)| at).find(is_whole)?;
    Some(start..start + version.len())
}
