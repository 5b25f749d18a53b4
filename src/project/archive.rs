//! The thing that ships: a jar, a Spring Boot jar or a war, packed or unpacked.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::hosts::{self, Host};
use super::{JvmOptions, Packaging, PathEntry, Program, Project, described};
use crate::classfile::descriptor::internal;
use crate::classpath::{Entry, Location, Manifest, Store};

struct Archive {
    entry: Arc<Entry>,
    manifest: Manifest,
}

/// Whether it keeps its classes and libraries in folders of their own, as a war or a Boot jar does.
pub(super) fn is_nested(path: &Path) -> bool {
    if path.is_dir() {
        return ["WEB-INF/classes", "WEB-INF/lib", "BOOT-INF"].iter().any(|name| path.join(name).is_dir());
    }
    Archive::open(path).is_ok_and(|archive| archive.base().is_some())
}

pub(super) fn read(project: &mut Project, path: &Path) -> Result<()> {
    let archive = Archive::open(path)?;
    let name = described::name_of(path);
    if archive.has_below("classes.dex") || archive.entry.find("AndroidManifest.xml").is_some() {
        bail!("{name} is an Android archive, whose classes run on ART and not on a JVM");
    }
    let mut program = Program { name: name.clone(), jvm: archive.grants(), ..Program::default() };
    let launcher = archive.manifest.get("Main-Class").map(|main| main.trim().replace('/', "."));
    let is_boot = archive.manifest.get("Start-Class").is_some();

    let (mut entries, own) = match archive.base() {
        Some(base) => archive.nested_entries(base, is_boot),
        None => {
            program.packaging = if launcher.is_some() { Packaging::Application } else { Packaging::Library };
            let own = match project.settings.main.first().or(launcher.as_ref()).filter(|main| archive.is_shaded(main)) {
                Some(main) => {
                    program.mains.push(main.clone());
                    // A class with no package says nothing of which others are its kin.
                    let tells_kin = main.contains('.') || archive.count_projects() > 1;
                    program.shaded_around = tells_kin.then(|| internal(main));
                    let kin = if tells_kin { " in its own packages" } else { "" };
                    format!("what {main} reaches{kin}, as the jar is shaded")
                }
                None => "every class".to_owned(),
            };
            (vec![PathEntry::new(path, true)], own)
        }
    };
    project.notes.push(format!("own code in {name} is {own}"));
    let store = Store::default();
    let has_classes = |entry: &PathEntry| {
        store.open(&entry.location, 8).ok().flatten().is_some_and(|it| it.classes().next().is_some())
    };
    if !entries.iter().filter(|entry| entry.own).any(has_classes) {
        bail!("{} holds no classes of its own", path.display());
    }

    let in_container = archive.base() == Some("WEB-INF/") && !(is_boot && project.settings.container.is_empty());
    if in_container {
        entries.retain(|entry| !entry.location.to_string().contains("WEB-INF/lib-provided"));
    } else if archive.base().is_some() && path.is_file() {
        // The launcher's own classes, and the application's META-INF.
        entries.insert(0, PathEntry::new(path, false));
    }
    entries.extend(described::entries(&[], &project.settings.class_path, &mut project.watch)?);
    hosts::install(&mut program, entries, in_container.then_some(Host::Servlets), project)?;
    project.programs.push(program);
    Ok(())
}

impl Archive {
    fn open(path: &Path) -> Result<Archive> {
        let entry =
            Store::default().open(&path.into(), 8)?.with_context(|| format!("{} does not exist", path.display()))?;
        let manifest = entry.find(Manifest::PATH).map(|file| entry.read(file)).transpose()?;
        Ok(Archive { manifest: Manifest::parse(&manifest.unwrap_or_default()), entry })
    }

    fn has_below(&self, prefix: &str) -> bool {
        self.entry.files().any(|(_, name)| name.starts_with(prefix))
    }

    fn base(&self) -> Option<&'static str> {
        let has_code =
            |base: &&str| ["classes/", "lib/"].iter().any(|folder| self.has_below(&format!("{base}{folder}")));
        ["BOOT-INF/", "WEB-INF/"].into_iter().find(has_code)
    }

    fn text(&self, name: &str) -> String {
        let bytes = self.entry.find(name).and_then(|file| self.entry.read(file).ok());
        String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
    }

    fn inside(&self, name: &str) -> Location {
        let path = &self.entry.location.path;
        if self.entry.is_folder() {
            path.join(name).into()
        } else {
            Location { path: path.clone(), inner: Some(name.into()) }
        }
    }

    /// The classes and then the jars in the launcher's order, and what of them is own code.
    fn nested_entries(&self, base: &str, is_boot: bool) -> (Vec<PathEntry>, String) {
        let is_library = |name: &&str| {
            let file =
                ["lib/", "lib-provided/"].iter().find_map(|folder| name.strip_prefix(base)?.strip_prefix(folder));
            file.is_some_and(|file| file.ends_with(".jar") && !file.contains('/'))
        };
        let mut jars: Vec<&str> = self.entry.files().map(|(_, name)| name).filter(is_library).collect();
        if self.entry.is_folder() {
            let index = self.text(&format!("{base}classpath.idx"));
            jars.sort_by_key(|jar| index.find(&format!("\"{jar}\"")).unwrap_or(usize::MAX));
        }
        // Boot puts the jars of the build's other modules in its `application` layer.
        let layers = if is_boot { self.text(&format!("{base}layers.idx")) } else { String::new() };
        let layer =
            layers.split_once("- \"application\":").and_then(|(_, rest)| rest.split("\n- ").next()).unwrap_or_default();
        let is_own = |jar: &str| layer.contains(&format!("\"{jar}\""));

        let classes = format!("{base}classes/");
        let own: Vec<&str> =
            [classes.as_str()].into_iter().chain(jars.iter().copied().filter(|jar| is_own(jar))).collect();
        let libraries = jars.iter().map(|jar| PathEntry::new(self.inside(jar), is_own(jar)));
        ([PathEntry::new(self.inside(&classes), true)].into_iter().chain(libraries).collect(), own.join(", "))
    }

    /// Whether it holds more than one project's code.
    fn is_shaded(&self, main: &str) -> bool {
        self.count_projects() > 1 || self.entry.classes().any(|(_, class)| !same_domain(class, &internal(main)))
    }

    /// Those that Maven built leave their coordinates.
    fn count_projects(&self) -> usize {
        let is_pom = |name: &str| name.starts_with("META-INF/maven/") && name.ends_with("/pom.properties");
        self.entry.files().filter(|(_, name)| is_pom(name)).count()
    }

    /// `java -jar` reads these from the manifest.
    fn grants(&self) -> JvmOptions {
        let flags =
            [("Add-Opens", "--add-opens"), ("Add-Exports", "--add-exports")].into_iter().flat_map(|(name, flag)| {
                let packages = self.manifest.get(name).unwrap_or_default().split_whitespace();
                packages.map(move |package| format!("{flag}={package}=ALL-UNNAMED"))
            });
        JvmOptions::parse(&flags.collect::<Vec<_>>())
    }
}

/// Whether two internal names start alike: `com/acme/`, or `org/apache/maven/` where many projects share a domain.
pub(super) fn same_domain(class: &str, main: &str) -> bool {
    let depth = match main.split('/').collect::<Vec<_>>()[..] {
        [_, "apache" | "github" | "eclipse" | "codehaus" | "google", _, _, ..] => 3,
        [top, _, _, ..] if top.len() <= 3 => 2,
        [_, _, ..] => 1,
        _ => return !class.contains('/'),
    };
    class.split('/').take(depth).eq(main.split('/').take(depth))
}
