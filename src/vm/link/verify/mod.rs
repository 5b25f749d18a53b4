//! Verification (JVMS 25 §4.10).

use crate::vm::{Class, Failure, Vm};

pub(super) fn verify(_vm: &Vm, _class: &Class) -> Result<(), Failure> {
    Ok(())
}
