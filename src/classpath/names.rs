//! Service files, and the indexes that frameworks write in the same form.

/// One name a line, with `#` for comments.
pub fn lines(text: &str) -> Vec<String> {
    let names = text.split(['\n', '\r']).filter_map(|line| line.split('#').next()).map(str::trim);
    names.filter(|name| !name.is_empty()).map(str::to_owned).collect()
}
