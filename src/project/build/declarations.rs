//! Finds the lines that declare dependencies and exclusions. Maven knows its own; Gradle's are searched for.

use std::ops::Range;
use std::path::PathBuf;

use rustc_hash::FxHashMap;
use toml_edit::{Document, Item};

use super::inputs;
use super::model::{Model, Module};
use super::tool::{Build, Tool};
use crate::project::files::has_suffix;
use crate::project::text::Text;
use crate::project::{Dependency, FileRange};

pub(super) fn locate(build: &Build, model: &mut Model) {
    match build.tool {
        Tool::Maven => {
            let mut poms = Poms::default();
            for set in model.modules.iter_mut().flat_map(|module| &mut module.source_sets) {
                let kept = set.items.iter_mut().filter_map(|item| item.dependency.as_mut());
                for dependency in kept.chain(set.omitted.iter_mut().map(|left| &mut left.dependency)) {
                    poms.widen(&mut dependency.declared);
                    poms.widen(&mut dependency.versioned);
                }
                set.omitted.iter_mut().for_each(|left| poms.widen(&mut left.exclusion));
            }
        }
        Tool::Gradle => {
            let files = inputs::gather(build, model).into_iter().filter(|file| file.starts_with(&build.root));
            let named = |file: &PathBuf| {
                [".gradle", ".gradle.kts", ".toml"].iter().any(|end| file.to_string_lossy().ends_with(end))
            };
            let texts = files.filter(named).filter_map(|file| Text::read(&file).ok());
            let (catalogs, scripts): (Vec<Text>, _) = texts.partition(|text| has_suffix(&text.path, &["toml"]));
            let aliases: Vec<Alias> = catalogs.iter().flat_map(aliases).flatten().collect();
            let build_files: Vec<PathBuf> = model.modules.iter().map(|module| module.build_file.clone()).collect();
            for module in &mut model.modules {
                // Its own script, and then those that configure many modules.
                let is_shared = |text: &&Text| {
                    !build_files.contains(&text.path)
                        || text.path.parent().is_some_and(|it| module.folder.starts_with(it))
                };
                let own = scripts.iter().filter(|text| text.path == module.build_file);
                let scripts = own.chain(scripts.iter().filter(is_shared)).collect();
                Scripts { scripts, aliases: &aliases }.locate(module);
            }
        }
    }
}

#[derive(Default)]
struct Poms {
    texts: FxHashMap<PathBuf, Option<Text>>,
}

impl Poms {
    /// From Maven's point near an element's start tag to the element's text. A pom from a repository is not the user's to edit.
    fn widen(&mut self, place: &mut Option<FileRange>) {
        *place = place.take().filter(|place| !has_suffix(&place.file, &["pom"])).and_then(|place| {
            let text = self.texts.entry(place.file.clone()).or_insert_with(|| Text::read(&place.file).ok()).as_ref()?;
            let at = text.offset(place.start)?;
            // Maven 4 points at the tag's start, and Maven 3 at its end or just past that.
            let start = match text.content.as_bytes()[at..] {
                [b'<', next, ..] if next != b'/' => at + text.content[at..].find('>')? + 1,
                _ => text.content[..text.content.ceil_char_boundary(at + 1)].rfind('>')? + 1,
            };
            Some(text.range(start..start + text.content[start..].find('<')?))
        });
    }
}

/// A library in a version catalog.
struct Alias {
    key: String,
    /// What scripts call it after the catalog's name: `.guava.core`, `.bundles.web`.
    accessors: Vec<String>,
    entry: FileRange,
    version: FileRange,
    /// The text at `version`.
    number: String,
}

fn aliases(catalog: &Text) -> Option<Vec<Alias>> {
    let document = Document::parse(&catalog.content).ok()?;
    let accessor = |alias: &str| format!(".{}", alias.replace(['-', '_'], "."));
    let alias = |(name, item): (&str, &Item)| {
        let field = |name: &str| item.get(name).and_then(Item::as_str);
        let key = match item.as_str().or(field("module")) {
            Some(notation) => notation.split(':').take(2).collect::<Vec<_>>().join(":"),
            None => format!("{}:{}", field("group")?, field("name")?),
        };
        let bundles = document.get("bundles").and_then(Item::as_table_like).into_iter().flat_map(|table| table.iter());
        let bundles =
            bundles.filter(|(_, list)| list.as_array().is_some_and(|it| it.iter().any(|it| it.as_str() == Some(name))));
        let accessors =
            bundles.map(|(bundle, _)| format!(".bundles{}", accessor(bundle))).chain([accessor(name)]).collect();
        let shared = || document.get("versions")?.get(item.get("version")?.get("ref")?.as_str()?)?.span();
        let span = item.span()?;
        let version = shared().unwrap_or(span.clone());
        let number = catalog.content[version.clone()].to_owned();
        Some(Alias { key, accessors, number, version: catalog.range(version), entry: catalog.range(span) })
    };
    Some(document.get("libraries")?.as_table_like()?.iter().filter_map(alias).collect())
}

struct Scripts<'a> {
    scripts: Vec<&'a Text>,
    aliases: &'a [Alias],
}

impl Scripts<'_> {
    fn locate(&self, module: &mut Module) {
        for set in &mut module.source_sets {
            // Most dependencies come through a few direct ones.
            let mut known = FxHashMap::default();
            let kept = set.items.iter_mut().filter_map(|item| item.dependency.as_mut());
            for dependency in kept.chain(set.omitted.iter_mut().map(|left| &mut left.dependency)) {
                let direct = dependency.via.first().and_then(|direct| direct.rsplit_once(':'));
                let key =
                    (direct.map_or_else(|| dependency.key(), |direct| direct.0.to_owned()), dependency.scope.clone());
                dependency.declared =
                    known.entry(key).or_insert_with_key(|key| self.declaration(&key.0, &key.1)).clone();
                dependency.versioned = self
                    .alias(&dependency.key())
                    .filter(|it| it.number.contains(&dependency.version))
                    .map(|alias| alias.version.clone());
            }
            for left in &mut set.omitted {
                left.exclusion = left.rule.as_ref().and_then(|rule| self.exclusion(rule, &left.dependency));
            }
        }
    }

    fn alias(&self, key: &str) -> Option<&Alias> {
        self.aliases.iter().find(|alias| alias.key == key)
    }

    fn declaration(&self, key: &str, scope: &str) -> Option<FileRange> {
        let artifact = key.split_once(':')?.1;
        let accessors = self.alias(key).into_iter().flat_map(|alias| alias.accessors.clone());
        // As coordinates, from a catalog, as `project(":a")`, as `projects.a`, and as `name: "a"`.
        let spellings = [key.to_owned()].into_iter().chain(accessors);
        let spellings: Vec<String> =
            spellings.chain([format!(":{artifact}"), format!(".{artifact}"), artifact.into()]).collect();
        let found = |text: &&Text| {
            let mut spans = spellings.iter().flat_map(|spelling| mentions(text, spelling));
            Some(text.range(spans.find(|span| is_argument_of(text, span.start, scope))?))
        };
        self.scripts.iter().find_map(found).or_else(|| Some(self.alias(key)?.entry.clone()))
    }

    /// The nearest after the declaration, as one build may exclude the same thing in many places.
    fn exclusion(&self, rule: &str, excluded: &Dependency) -> Option<FileRange> {
        let places = self.scripts.iter().flat_map(|text| {
            let spans = mentions(text, rule).filter(|span| is_argument_of(text, span.start, "exclude"));
            spans.map(|span| text.range(span))
        });
        let declared = excluded.declared.as_ref();
        places.min_by_key(|place| !declared.is_some_and(|it| it.file == place.file && it.start <= place.start))
    }
}

/// Where a name stands whole, outside a line comment. An accessor takes in the `libs` before it.
fn mentions<'a>(text: &'a Text, name: &'a str) -> impl Iterator<Item = Range<usize>> {
    let is_name = |character: char| character.is_alphanumeric() || "-_.".contains(character);
    text.content.match_indices(name).filter_map(move |(start, _)| {
        let (before, after) =
            (&text.content[text.line_around(start).start..start], &text.content[start + name.len()..]);
        let prefix = before.len() - before.trim_end_matches(is_name).len();
        let is_whole =
            (prefix == 0 || name.starts_with('.')) && (!after.starts_with(is_name) || after.starts_with(".get()"));
        (is_whole && !before.contains("//")).then(|| start - prefix..start + name.len())
    })
}

/// Whether a call of `function` opens on this line before the offset, or is left open on the line above.
fn is_argument_of(text: &Text, offset: usize, function: &str) -> bool {
    let line = text.line_around(offset).start;
    let above = text.content[..line].trim_end();
    let start = if above.ends_with(['(', ',']) { text.line_around(above.len()).start } else { line };
    text.content[start..offset].split(|character: char| !character.is_alphanumeric()).any(|word| word == function)
}
