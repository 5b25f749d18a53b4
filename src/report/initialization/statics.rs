//! Each static field of a class, from the value that preparation gives it to its last.

use rustc_hash::FxHashMap;

use super::{first_run, usual_path};
use crate::classfile::Constant;
use crate::classfile::descriptor::java_type;
use crate::rules::Place;
use crate::rules::names::{class_label, default_of};
use crate::vm::init::{EventKind, Initializers};
use crate::vm::{ClassId, Field};

#[derive(Clone, Debug, PartialEq)]
pub struct Static {
    pub name: String,
    /// Without its package: `List`, `int[]`.
    pub type_name: String,
    /// What it holds before the initializer runs: its default, or its constant (JVMS 25 §5.4.2, §4.7.2).
    pub prepared: String,
    /// Compilers copy a constant into its users, so reading it initializes nothing.
    pub is_constant: bool,
    /// The first few, where a loop makes many.
    pub writes: Vec<Write>,
    /// Once the class is initialized. `None` if that is unknown, or never comes about.
    pub value: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Write {
    pub value: String,
    pub place: Option<Place>,
}

/// In the order of their declarations, without those that the compiler added.
pub fn statics(initializers: &Initializers, class: ClassId) -> Vec<Static> {
    let (vm, run) = (initializers.vm, first_run(initializers, class));
    let fields = vm.class(class).file.fields.len();
    let mut writes = vec![Vec::new(); fields];
    for event in &usual_path(&run).events {
        if let EventKind::Wrote { field, value } = &event.kind
            && field.class == class
        {
            let place = event.stack.first().map(|&site| Place::at(vm, site));
            writes[usize::from(field.index)].push(Write { value: value.text.clone(), place });
        }
    }
    let values: FxHashMap<_, _> = initializers.statics(class).into_iter().collect();

    let describe = |(field, writes): (Field, Vec<Write>)| {
        let constant = constant(field);
        let prepared = constant.clone().unwrap_or_else(|| default_of(field).to_owned());
        let is_untouched = constant.is_some() && field.flags().is_final() || field.class.initializer().is_none();
        Static {
            name: field.name().to_owned(),
            type_name: class_label(&java_type(field.descriptor())),
            is_constant: constant.is_some() && field.flags().is_final(),
            value: if is_untouched { Some(prepared.clone()) } else { values.get(&field.id).map(|it| it.text.clone()) },
            prepared,
            writes,
        }
    };
    let is_declared = |(field, _): &(Field, _)| field.flags().is_static() && !field.flags().is_synthetic();
    vm.class(class).fields().zip(writes).filter(is_declared).map(describe).collect()
}

fn constant(field: Field) -> Option<String> {
    Some(match (field.class.file.constant_value(field.member)?, field.descriptor()) {
        (Constant::Integer(value), "Z") => (value != 0).to_string(),
        (Constant::Integer(value), "C") => {
            char::from_u32(value as u32).map_or(value.to_string(), |it| format!("{it:?}"))
        }
        (Constant::Integer(value), _) => value.to_string(),
        (Constant::Long(value), _) => value.to_string(),
        (Constant::Float(value), _) => format!("{value:?}"),
        (Constant::Double(value), _) => format!("{value:?}"),
        (Constant::String(index), _) => format!("{:?}", field.class.file.pool.text(index)),
        _ => return None,
    })
}
