//! What a jar says of its own dependencies: its embedded `pom.xml`, `Import-Package` and `module-info`.

use super::Entry;
use crate::classfile::Trust;
use crate::classfile::descriptor::dotted;

/// Words that say nothing about which library a name belongs to.
const COMMON_WORDS: [&str; 16] = [
    "org", "com", "net", "io", "apache", "java", "javax", "jakarta", "api", "core", "github", "google", "eclipse",
    "codehaus", "util", "impl",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Need {
    /// With who says so: "its pom.xml requires com.acme:codec".
    Required(String),
    /// Only `Import-Package` lists it, which a tool computes from every name in the code.
    Imported,
    Optional,
}

#[derive(Default)]
pub struct Declared {
    /// Each package of `Import-Package`, with dots, and whether it is optional.
    imports: Vec<(String, bool)>,
    libraries: Vec<Library>,
}

/// A dependency or a required module. Neither lists its packages, so they are matched by name.
struct Library {
    name: String,
    source: &'static str,
    /// The words of its own name, and those of its group.
    words: [Vec<String>; 2],
    optional: bool,
}

impl Declared {
    /// A part that cannot be read says nothing.
    pub fn read(entry: &Entry) -> Declared {
        let imports = entry.manifest.get("Import-Package").map(imports).unwrap_or_default();
        let mut libraries = required_modules(entry).unwrap_or_default();
        let poms = entry.folders().filter(|folder| folder.starts_with("META-INF/maven/"));
        // A jar with several poms is shaded, and none of them describes it.
        if let [pom] = poms.filter_map(|folder| entry.find(&format!("{folder}/pom.xml"))).collect::<Vec<_>>()[..] {
            libraries.extend(dependencies(entry, pom).unwrap_or_default());
        }
        Declared { imports, libraries }
    }

    /// Whether the jar needs a package, if it says. Tools mark imports as required unless told
    /// otherwise, so any word that it is optional outweighs them.
    pub fn need(&self, package: &str) -> Option<Need> {
        let (name, wanted) = (dotted(package), words(package));
        let imported = self.imports.iter().find(|import| import.0 == name).map(|import| import.1);
        let best =
            self.libraries.iter().map(|library| (library.likeness(&wanted), library)).filter(|match_| match_.0 > 0);
        let library = best.max_by_key(|(likeness, library)| (*likeness, library.optional)).map(|match_| match_.1);
        // Where even the JDK is marked optional, a wildcard did the marking.
        let is_wildcard = self.imports.iter().any(|(package, optional)| package == "java.lang" && *optional);
        match (library, imported.filter(|_| !is_wildcard || library.is_none())) {
            (Some(Library { optional: true, .. }), _) | (_, Some(true)) => Some(Need::Optional),
            (Some(Library { name, source, .. }), _) => Some(Need::Required(format!("its {source} requires {name}"))),
            (None, Some(false)) => Some(Need::Imported),
            (None, None) => None,
        }
    }
}

impl Library {
    /// Grows with each word that the package shares, and shrinks with each of its own that it lacks.
    fn likeness(&self, package: &[String]) -> i32 {
        let is_shared = |word: &&String| {
            let overlaps =
                |other: &String| word.len().min(other.len()) > 3 && (word.contains(other) || other.contains(*word));
            package.iter().any(|other| other == *word || overlaps(other))
        };
        let [own, group] = self.words.each_ref().map(|words| words.iter().filter(is_shared).count() as i32);
        8 * own + 4 * group - (self.words[0].len() as i32 - own).min(3)
    }
}

fn words(name: &str) -> Vec<String> {
    let parts = name.split(['.', '/', '-', '_']).map(str::to_lowercase);
    parts.filter(|word| word.chars().any(char::is_alphabetic) && !COMMON_WORDS.contains(&word.as_str())).collect()
}

fn imports(header: &str) -> Vec<(String, bool)> {
    let mut quoted = false;
    let clauses = header.split(|character| {
        quoted ^= character == '"';
        character == ',' && !quoted
    });
    let packages = |clause: &str| {
        let optional = clause.replace(['"', ' '], "").contains("resolution:=optional");
        clause
            .split(';')
            .filter(|part| !part.contains('='))
            .map(|name| (name.trim().to_owned(), optional))
            .collect::<Vec<_>>()
    };
    clauses.flat_map(packages).collect()
}

fn required_modules(entry: &Entry) -> Option<Vec<Library>> {
    let module = entry.class(entry.find_class("module-info")?, Trust::Checked).ok()?.module()?;
    let foreign =
        module.requires.into_iter().filter(|it| !it.module.starts_with("java.") && !it.module.starts_with("jdk."));
    let library = |it: crate::classfile::Requires| Library {
        words: [words(&it.module), Vec::new()],
        name: it.module,
        source: "module-info",
        optional: it.optional,
    };
    Some(foreign.map(library).collect())
}

fn dependencies(entry: &Entry, pom: u32) -> Option<Vec<Library>> {
    let bytes = entry.read(pom).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let document = roxmltree::Document::parse(&text).ok()?;
    let list = document.root_element().children().find(|node| node.has_tag_name("dependencies"))?;
    let library = |node: roxmltree::Node| {
        let field = |name: &str| node.children().find(|child| child.has_tag_name(name))?.text().map(str::trim);
        let (group, artifact, scope) = (field("groupId")?, field("artifactId")?, field("scope").unwrap_or("compile"));
        (scope != "test").then(|| Library {
            name: if group.contains('$') { artifact.to_owned() } else { format!("{group}:{artifact}") },
            source: "pom.xml",
            words: [words(artifact), words(group)],
            optional: field("optional").is_some_and(|it| it != "false") || !matches!(scope, "compile" | "runtime"),
        })
    };
    Some(list.children().filter_map(library).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn library(group: &str, artifact: &str, optional: bool) -> Library {
        Library { name: artifact.into(), source: "pom.xml", words: [words(artifact), words(group)], optional }
    }

    #[test]
    fn a_comma_in_a_version_range_ends_no_clause() {
        let parsed = imports(r#"a.b;version="[1,2)";resolution:="optional",c.d;e.f"#);
        assert_eq!(parsed, [("a.b".into(), true), ("c.d".into(), false), ("e.f".into(), false)]);
    }

    #[test]
    fn a_package_belongs_to_the_dependency_with_the_nearest_name() {
        let libraries = vec![library("org.acme", "acme-codec", false), library("org.acme", "acme-codec-zstd", true)];
        let declared = Declared { imports: Vec::new(), libraries };
        assert_eq!(declared.need("org/acme/codec"), Some(Need::Required("its pom.xml requires acme-codec".into())));
        assert_eq!(declared.need("org/acme/codec/zstd"), Some(Need::Optional));
        assert_eq!(declared.need("org/other"), None);
    }
}
