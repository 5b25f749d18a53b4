//! What runs a war or a plugin, and what else is there at run time without being packaged.

use anyhow::{Context, Result};
use globset::{Glob, GlobSet};

use super::described::{self, APPLICATION_LOADER};
use super::{Dependency, LoaderSpec, Packaging, PathEntry, Program, Project};
use crate::classpath::{Location, Store};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Host {
    Servlets,
    Maven,
    Gradle,
}

/// What Tomcat's loader asks its parent for first, after the exceptions to that.
const DELEGATED: [(&str, bool); 18] = [
    ("jakarta/servlet/jsp/jstl/", false),
    ("javax/servlet/jsp/jstl/", false),
    ("org/apache/tomcat/jdbc/", false),
    ("jakarta/annotation/", true),
    ("jakarta/el/", true),
    ("jakarta/servlet/", true),
    ("jakarta/websocket/", true),
    ("jakarta/security/auth/message/", true),
    ("javax/el/", true),
    ("javax/servlet/", true),
    ("javax/websocket/", true),
    ("org/apache/catalina/", true),
    ("org/apache/coyote/", true),
    ("org/apache/el/", true),
    ("org/apache/jasper/", true),
    ("org/apache/juli/", true),
    ("org/apache/naming/", true),
    ("org/apache/tomcat/", true),
];

impl Host {
    /// Patterns over binary names, and over `group:artifact`.
    fn supplies(self) -> Vec<String> {
        let patterns: &[&str] = match self {
            // A war that compiles against the whole platform is for an application server.
            Host::Servlets => {
                &["jakarta.platform:*", "javax:javaee-*", "org.eclipse.microprofile*:*", "javax.annotation.*"]
            }
            Host::Maven => &[
                "org.apache.maven*:*",
                "org.eclipse.aether:*",
                "org.eclipse.sisu:*",
                "org.slf4j:slf4j-api",
                "javax.inject:*",
            ],
            Host::Gradle => &[
                "org.gradle.*",
                "groovy.*",
                "org.codehaus.groovy.*",
                "org.apache.groovy.*",
                "kotlin.*",
                "org.slf4j.*",
                "javax.inject.*",
                "org.apache.tools.ant.*",
            ],
        };
        let delegated = DELEGATED.iter().filter(|(_, first)| self == Host::Servlets && *first);
        let delegated = delegated.map(|(prefix, _)| prefix.replace('/', ".") + "*");
        patterns.iter().map(|&pattern| pattern.to_owned()).chain(delegated).collect()
    }
}

/// Gives a program its loaders. A war gets a child-first one below its container's.
pub(super) fn install(
    program: &mut Program,
    entries: Vec<PathEntry>,
    host: Option<Host>,
    project: &mut Project,
) -> Result<()> {
    let mut application = LoaderSpec { name: APPLICATION_LOADER.into(), ..LoaderSpec::default() };
    if host != Some(Host::Servlets) {
        program.loaders = vec![LoaderSpec { entries, ..application }];
        program.supplied = host.map(Host::supplies).unwrap_or_default();
        return Ok(());
    }
    application.entries = described::entries(&[], &project.settings.container, &mut project.watch)?;
    if project.settings.container.is_empty() {
        (program.packaging, program.supplied) = (Packaging::Hosted, Host::Servlets.supplies());
    } else {
        let has_files = application.entries.iter().any(|entry| entry.location.path.is_file());
        anyhow::ensure!(has_files, "`container` names no jar: give the container's jars, as in 'tomcat/lib/*'");
        program.packaging = Packaging::Application;
    }
    let delegated = DELEGATED.map(|(prefix, first)| (prefix.to_owned(), first)).into();
    let web = LoaderSpec { name: "webapp".into(), parent: Some(0), child_first: true, delegated, entries };
    program.loaders = vec![application, web];
    Ok(())
}

/// Takes the `group:artifact` patterns out of `supplied`, and puts what they match on the class path.
pub(super) fn add_supplied_dependencies(program: &mut Program) -> Result<()> {
    let glob = |pattern: String| {
        Glob::new(&pattern).with_context(|| format!("`{pattern}` in `supplied` is not a valid pattern"))
    };
    let patterns = program.supplied.extract_if(.., |pattern| pattern.contains(':')).map(glob);
    let patterns = GlobSet::new(patterns.collect::<Result<Vec<_>>>()?)?;
    if patterns.is_empty() {
        return Ok(());
    }
    let matches = |coordinates: &String| {
        patterns.is_match(coordinates) || coordinates.rsplit_once(':').is_some_and(|it| patterns.is_match(it.0))
    };
    // The host brings what its own API needs.
    let is_supplied = |entry: &&PathEntry| {
        let dependency = entry.dependency.clone().or_else(|| identify(&entry.location));
        dependency.is_some_and(|it| matches(&it.coordinates()) || it.via.iter().any(matches))
    };
    let supplied: Vec<PathEntry> = program.compile_only().filter(is_supplied).cloned().collect();
    program.loaders[0].entries.extend(supplied);
    Ok(())
}

/// The coordinates that Maven left in a jar. A shaded jar has many, and its name says which is its own.
fn identify(location: &Location) -> Option<Dependency> {
    let jar = Store::default().open(location, 8).ok()??;
    let name = location.short_name();
    let described = jar
        .files()
        .filter_map(|(_, file)| file.strip_prefix("META-INF/maven/")?.strip_suffix("/pom.properties")?.split_once('/'));
    let (group, artifact) = described.max_by_key(|(_, artifact)| (name.starts_with(artifact), artifact.len()))?;
    Some(Dependency { group: group.into(), artifact: artifact.into(), ..Dependency::default() })
}
