//! Imports run one way.

use crate::support::{read_tree, repository};

/// Each may import only from those before it.
const LAYERS: [&str; 10] =
    ["classfile", "classpath", "project", "vm", "analysis", "rules", "report", "workspace", "lsp", "cli"];

#[test]
fn a_module_imports_only_from_those_above_it() {
    let rank =
        |name: &str| LAYERS.iter().position(|layer| *layer == name).unwrap_or_else(|| panic!("no layer `{name}`"));
    for (path, content) in read_tree(&repository("src")) {
        let Some((layer, below)) = path.split_once('/').filter(|_| path.ends_with(".rs")) else { continue };
        let text = String::from_utf8(content).unwrap();
        let code: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        for rest in code.split("crate::").skip(1) {
            let imported = rest.split(|letter: char| !letter.is_alphanumeric()).next().unwrap();
            assert!(!imported.is_empty(), "{path}: write one `use crate::` for each layer");
            assert!(rank(imported) <= rank(layer), "{path} imports from {imported}");
        }
        let depth = below.matches('/').count() + usize::from(!below.ends_with("mod.rs"));
        let library = code.split("#[cfg(test)]").next().unwrap();
        assert!(!library.contains(&"super::".repeat(depth + 1)), "{path} leaves its layer through `super`");
        assert!(layer == "lsp" || !code.contains("tower_lsp"), "{path} knows LSP types");
    }
}
