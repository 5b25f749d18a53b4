//! The order in which HotSpot verifies a class's methods, which decides the failure that it reports.

use crate::classfile::ClassFile;

/// HotSpot sorts methods by the address of their names, so the names that it met first tend to lead.
pub(super) fn hotspot_order(file: &ClassFile) -> Vec<u16> {
    let mut order: Vec<u16> = (0..file.methods.len() as u16).collect();
    order.sort_by_key(|&index| {
        let method = &file.methods[usize::from(index)];
        (!file.name_of(method).starts_with('<'), method.name_index())
    });
    order
}
