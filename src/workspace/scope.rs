//! Which class or static field a name in a source file stands for, going by JLS 25 §6.4 and §6.5.
//!
//! It needs no line numbers, so it holds for text that has not been compiled yet.

use std::ops::Range;

use crate::report::Source;
use crate::vm::{Class, ClassId, Vm};

/// `class` is an internal name. For a field, it is the class that declares it.
pub(super) struct Symbol {
    pub class: String,
    pub field: Option<String>,
}

pub(super) struct Scope<'a> {
    pub vm: &'a Vm<'a>,
    pub source: &'a Source,
}

impl Scope<'_> {
    /// With the bytes of its name.
    pub fn symbol_at(&self, offset: usize) -> Option<(Symbol, Range<usize>)> {
        let (names, bytes) = self.source.qualified_name_at(offset)?;
        let (enclosing, imports) = (self.enclosing(offset), self.source.imports().collect::<Vec<_>>());
        let (first, rest) = names.split_first()?;
        let simple = || {
            let member = enclosing.iter().rev().find_map(|class| member(self.vm, class, first));
            let imported =
                || imports.iter().filter(|path| path.last() == Some(first)).find_map(|path| qualified(self.vm, path));
            let in_package = || class(self.vm, self.in_package(first));
            let on_demand = || {
                imports
                    .iter()
                    .chain([&vec!["java", "lang"]])
                    .find_map(|path| qualified(self.vm, &[path, &[*first][..]].concat()))
            };
            let symbol = member.or_else(imported).or_else(in_package).or_else(on_demand);
            symbol.filter(|it| it.field.is_none() || !self.source.is_local(offset))
        };
        let symbol = simple().and_then(|start| select(self.vm, start, rest)).or_else(|| qualified(self.vm, &names))?;
        Some((symbol, bytes))
    }

    /// The classes whose declarations hold this offset, the outermost first.
    pub fn enclosing(&self, offset: usize) -> Vec<String> {
        let mut classes: Vec<String> = Vec::new();
        for (name, _) in self.source.declared_types().into_iter().filter(|(_, bytes)| bytes.contains(&offset)) {
            classes.push(classes.last().map_or_else(|| self.in_package(name), |outer| format!("{outer}${name}")));
        }
        classes
    }

    fn in_package(&self, name: &str) -> String {
        format!("{}/{name}", self.source.package()).trim_start_matches('/').to_owned()
    }
}

/// A name with its package, as an import has it.
fn qualified(vm: &Vm, names: &[&str]) -> Option<Symbol> {
    (1..=names.len()).find_map(|length| select(vm, class(vm, names[..length].join("/"))?, &names[length..]))
}

fn select(vm: &Vm, start: Symbol, names: &[&str]) -> Option<Symbol> {
    names.iter().try_fold(start, |outer, name| outer.field.is_none().then(|| member(vm, &outer.class, name))?)
}

fn class(vm: &Vm, name: String) -> Option<Symbol> {
    exists(vm, &name).then_some(Symbol { class: name, field: None })
}

/// A class that only the compiler saw counts too.
pub(super) fn exists(vm: &Vm, name: &str) -> bool {
    vm.program_loaders().any(|loader| vm.locate(loader.id, name).is_some())
        || vm.compile_class_path().find_class(name).next().is_some()
}

/// Through the last loader that can, as a child sees its parent's classes too.
pub(super) fn load(vm: &Vm, name: &str) -> Option<ClassId> {
    vm.program_loaders().filter_map(|loader| vm.load(loader.id, name).ok()).last()
}

/// A static field or a member class, declared or inherited.
fn member(vm: &Vm, of: &str, name: &str) -> Option<Symbol> {
    let in_class = |holder: &Class| {
        let field = holder.fields().find(|field| field.name() == name && field.flags().is_static());
        let field = field.map(|_| Symbol { class: holder.name.to_string(), field: Some(name.to_owned()) });
        field.or_else(|| class(vm, format!("{}${name}", holder.name)))
    };
    match load(vm, of) {
        Some(loaded) => vm.supertypes(loaded).find_map(in_class),
        None => class(vm, format!("{of}${name}")),
    }
}
