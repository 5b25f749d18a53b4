//! Lists of paths as the `java` launcher reads them: separators, `@argfile` and `dir/*`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Watch;
use super::files::has_suffix;
use super::text::Text;

const CLASS_PATH_FLAGS: [&str; 3] = ["-cp", "-classpath", "--class-path"];

/// Splits each value into absolute paths. Wildcards stay as they are.
pub(super) fn anchor_list(values: &[PathBuf], base: &Path, watch: &mut Watch) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for value in values {
        let lists = match value.to_str().and_then(|value| value.strip_prefix('@')) {
            Some(name) => {
                watch.build_files.insert(base.join(name));
                class_path_in(words(&Text::read(&base.join(name))?.content))
            }
            None => vec![value.clone()],
        };
        for list in lists.into_iter().filter(|list| !list.as_os_str().is_empty()) {
            // A name may have the separator in it.
            let parts = if base.join(&list).exists() { vec![list] } else { std::env::split_paths(&list).collect() };
            paths.extend(parts.iter().map(|part| base.join(part).components().collect::<PathBuf>()));
        }
    }
    Ok(paths)
}

/// An argument file holds either a whole command line or only the paths.
fn class_path_in(words: Vec<String>) -> Vec<PathBuf> {
    let named = words.iter().enumerate().rev().find_map(|(place, word)| match word.strip_prefix("--class-path=") {
        Some(value) => Some(value),
        None => words.get(place + 1).filter(|_| CLASS_PATH_FLAGS.contains(&word.as_str())).map(String::as_str),
    });
    named.map_or_else(|| words.iter().map(PathBuf::from).collect(), |value| vec![value.into()])
}

/// The arguments in a `java` argument file: `#` starts a comment, and a backslash escapes only in quotes.
pub(super) fn words(text: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), String::new(), None);
    let mut characters = text.chars().chain(['\n']).peekable();
    while let Some(character) = characters.next() {
        match (character, quote) {
            ('\n' | '\r', _) | (' ' | '\t' | '\x0c', None) => {
                quote = None;
                words.extend((!word.is_empty()).then(|| std::mem::take(&mut word)));
            }
            ('#', None) => while characters.next_if(|next| !matches!(next, '\n' | '\r')).is_some() {},
            ('"' | '\'', None) => quote = Some(character),
            (_, Some(open)) if character == open => quote = None,
            ('\\', Some(_)) => match characters.next() {
                Some('\n' | '\r') => while characters.next_if(|next| next.is_ascii_whitespace()).is_some() {},
                Some('n') => word.push('\n'),
                Some('t') => word.push('\t'),
                other => word.extend(other),
            },
            _ => word.push(character),
        }
    }
    words.extend((!word.is_empty()).then_some(word));
    words
}

/// Replaces each `dir/*` with that folder's jars.
pub(super) fn expand(paths: &[PathBuf], watch: &mut Watch) -> Result<Vec<PathBuf>> {
    let mut expanded = Vec::new();
    for path in paths {
        match path.parent().filter(|_| path.ends_with("*")) {
            Some(folder) => expanded.extend(jars_in(folder, watch)?),
            None => expanded.push(path.clone()),
        }
    }
    Ok(expanded)
}

/// By name: `java` promises no order, and a report must not depend on the file system.
pub(super) fn jars_in(folder: &Path, watch: &mut Watch) -> Result<Vec<PathBuf>> {
    Ok(listed(folder, watch)?.into_iter().filter(|path| has_suffix(path, &["jar", "JAR"])).collect())
}

/// Each module that the paths name: a jar, an exploded module, or those directly in a folder.
pub(super) fn modules(paths: &[PathBuf], watch: &mut Watch) -> Result<Vec<PathBuf>> {
    let is_module = |path: &PathBuf| has_suffix(path, &["jar"]) || path.join("module-info.class").is_file();
    let mut modules = Vec::new();
    for path in expand(paths, watch)? {
        if is_module(&path) {
            modules.push(path);
        } else {
            modules.extend(listed(&path, watch)?.into_iter().filter(is_module));
        }
    }
    Ok(modules)
}

fn listed(folder: &Path, watch: &mut Watch) -> Result<Vec<PathBuf>> {
    watch.wildcards.insert(folder.to_owned());
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let items = folder.read_dir().with_context(|| format!("cannot list {}", folder.display()))?;
    let mut paths: Vec<PathBuf> = items.flatten().map(|item| item.path()).collect();
    paths.sort();
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_an_argument_file_as_java_does() {
        let text = "# a comment\r\n-Xmx1g -cp \"my lib/a.jar:\\\r\n    b.jar\" # another\r\nMain";
        assert_eq!(words(text), ["-Xmx1g", "-cp", "my lib/a.jar:b.jar", "Main"]);
        assert_eq!(class_path_in(words(text)), [PathBuf::from("my lib/a.jar:b.jar")]);
        assert_eq!(class_path_in(words("a.jar\nb.jar")).len(), 2);
    }
}
