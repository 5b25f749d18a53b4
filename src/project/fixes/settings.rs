//! Edits to `dryload.toml`.

use std::path::Path;

use toml_edit::{Document, Item, Value};

use super::fix;
use crate::project::Fix;
use crate::project::text::Text;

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
