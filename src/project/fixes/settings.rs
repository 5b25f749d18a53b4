//! Edits to `dryload.toml`.

use std::path::Path;

use toml_edit::{Document, Item, Value};

use super::fix;
use crate::project::Fix;
use crate::project::text::Text;

/// Appends an `[[ignore]]` for one rule and subject.
pub fn ignore(settings_file: &Path, rule: &str, subject: &str) -> Option<Fix> {
    let text = Text::read_or_new(settings_file)?;
    let document = Document::parse(&text.content).ok()?;
    // A table cannot be added to a list written as `ignore = [...]`.
    if document.get("ignore").is_some_and(Item::is_value) {
        return None;
    }
    let gap = match text.content.chars().last() {
        None => "",
        Some('\n') => "\n",
        Some(_) => "\n\n",
    };
    let pattern = Value::from(globset::escape(subject));
    let table = format!("{gap}[[ignore]]\nrule = {}\nsubject = {pattern}\nreason = \"\"\n", Value::from(rule));
    let end = text.content.len();
    Some(fix(&text, format!("ignore {rule} for {subject} in dryload.toml"), end..end, &table))
}

pub(super) fn add_to_class_path(settings_file: &Path, entry: &Path) -> Option<Fix> {
    let text = Text::read(settings_file).ok()?;
    Document::parse(&text.content).ok()?.get("classes")?;
    let path = entry.strip_prefix(settings_file.parent()?).unwrap_or(entry).to_str()?;
    add_to_list(&text, "class-path", path, format!("add {path} to `class-path`"))
}

pub(super) fn add_to_list(text: &Text, key: &str, item: &str, title: String) -> Option<Fix> {
    let document = Document::parse(&text.content).ok()?;
    let item = Value::from(item);
    let (span, replacement) = match document.get(key).and_then(Item::as_value) {
        Some(Value::Array(list)) => match list.iter().last() {
            Some(last) => (last.span()?.end..last.span()?.end, format!(", {item}")),
            None => (list.span()?.start + 1..list.span()?.start + 1, item.to_string()),
        },
        Some(one) => (one.span()?, format!("[{}, {item}]", &text.content[one.span()?])),
        // After the last key that is outside any table.
        None => match document.iter().filter_map(|(_, item)| item.as_value()?.span()).map(|span| span.end).max() {
            Some(end) => (text.line_around(end).end..text.line_around(end).end, format!("\n{key} = [{item}]")),
            None => (0..0, format!("{key} = [{item}]\n")),
        },
    };
    Some(fix(text, title, span, &replacement))
}
