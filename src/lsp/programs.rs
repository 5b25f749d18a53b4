//! `dryload/programs`: each program's loaders and entries.

use serde_json::{Value, json};
use tower_lsp::lsp_types::Url;

use super::files::View;
use crate::project::{LoaderSpec, PathEntry, Program};

pub fn describe(root: &Url, program: &Program, view: &View) -> Value {
    let entry = |entry: &PathEntry| {
        let dependency = entry.dependency.as_ref();
        json!({
            "name": entry.location.short_name(),
            "path": entry.location.to_string(),
            "own": entry.own,
            "coordinates": dependency.map(|it| it.coordinates()),
            "scope": dependency.map(|it| &it.scope),
            "declared": dependency.and_then(|it| view.location(it.declared.as_ref()?)),
        })
    };
    let loader = |loader: &LoaderSpec| {
        json!({
            "name": loader.name,
            "parent": loader.parent.map_or("platform", |parent| &program.loaders[parent].name),
            "childFirst": loader.child_first,
            "entries": loader.entries.iter().map(entry).collect::<Value>(),
        })
    };
    json!({
        "root": root,
        "name": program.name,
        "jdk": program.jdk.to_string_lossy(),
        "loaders": program.loaders.iter().map(loader).collect::<Value>(),
        "compileOnly": program.compile_only().map(entry).collect::<Value>(),
    })
}
