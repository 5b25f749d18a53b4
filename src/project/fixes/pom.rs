//! Edits to `pom.xml`.

use std::ops::Range;

use roxmltree::{Document, Node};

use super::{fix, with_its_lines};
use crate::project::text::Text;
use crate::project::{Dependency, Fix};

fn enclosing<'a>(document: &'a Document, name: &str, offset: usize) -> Option<Node<'a, 'a>> {
    document.descendants().find(|node| node.has_tag_name(name) && node.range().contains(&offset))
}

fn child<'a>(node: Node<'a, 'a>, name: &str) -> Option<Node<'a, 'a>> {
    node.children().find(|child| child.has_tag_name(name))
}

/// What separates a new sibling from this element: a line like its own, or nothing if it shares one.
fn separator(text: &Text, element: Node) -> String {
    let start = element.range().start;
    let before = &text.content[text.line_around(start).start..start];
    if before.trim().is_empty() { format!("\n{before}") } else { String::new() }
}

pub(super) fn to_runtime(text: &Text, offset: usize, name: &str, scope: &str) -> Option<Fix> {
    let document = Document::parse(&text.content).ok()?;
    let dependency = enclosing(&document, "dependency", offset)?;
    if scope != "provided" {
        let span = with_its_lines(text, child(dependency, "optional")?.range());
        return Some(fix(text, format!("make {name} not optional"), span, ""));
    }
    let title = format!("change {name}'s scope from provided to compile");
    if let Some(scope) = child(dependency, "scope") {
        return Some(fix(text, title, scope.first_child().filter(Node::is_text)?.range(), "compile"));
    }
    // The scope is managed elsewhere, and one given here overrides it.
    let last = dependency.last_element_child()?;
    let end = last.range().end;
    Some(fix(text, title, end..end, &format!("{}<scope>compile</scope>", separator(text, last))))
}

pub(super) fn add_dependency(text: &Text, dependency: &Dependency) -> Option<(Range<usize>, String)> {
    let document = Document::parse(&text.content).ok()?;
    let project = document.root_element();
    let step = text.indent_at(project.first_element_child()?.range().start);
    let Dependency { group, artifact, version, .. } = dependency;
    let fields = [("groupId", group), ("artifactId", artifact), ("version", version)];
    let fields = fields.map(|(tag, value)| format!("\n{step}{step}{step}<{tag}>{value}</{tag}>")).concat();
    let element = format!("\n{step}{step}<dependency>{fields}\n{step}{step}</dependency>");
    let list = format!("<dependencies>{element}\n{step}</dependencies>");
    let after = |node: Node| node.range().end..node.range().end;
    Some(match child(project, "dependencies") {
        None => (after(project.last_element_child()?), format!("\n{step}{list}")),
        Some(dependencies) => match dependencies.last_element_child() {
            Some(last) => (after(last), element),
            None => match dependencies.children().rfind(Node::is_comment) {
                Some(comment) => (after(comment), element),
                None => (dependencies.range(), list),
            },
        },
    })
}

pub(super) fn exclusion(text: &Text, offset: usize) -> Option<Range<usize>> {
    let document = Document::parse(&text.content).ok()?;
    let exclusion = enclosing(&document, "exclusion", offset)?;
    let list = exclusion.parent()?;
    let is_alone = list.children().filter(|node| !node.is_text()).count() == 1;
    Some(if is_alone { list.range() } else { exclusion.range() })
}

/// Where the version of the dependency around an offset is spelled: in it, or in a property of this file.
pub(super) fn version(text: &Text, offset: usize, version: &str) -> Option<Range<usize>> {
    let document = Document::parse(&text.content).ok()?;
    let mut element = child(enclosing(&document, "dependency", offset)?, "version")?;
    if let Some(name) = element.text()?.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')) {
        element = child(child(document.root_element(), "properties")?, name)?;
    }
    element.first_child().filter(|it| it.text() == Some(version)).map(|it| it.range())
}
