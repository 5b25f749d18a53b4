//! Checks that constants point at entries of the right kind, and hold legal names (JVMS 25 §4.4).

use super::{Checked, Checker, fault, require};
use crate::classfile::pool::*;

impl Checker<'_> {
    pub(super) fn constants(&mut self) -> Checked {
        // Most entries are text, and leaving them out at once spares a mispredicted branch each.
        let (mut referring, mut count) = (vec![0; self.pool.count().into()], 0);
        for index in 1..self.pool.count() {
            referring[count] = index;
            count += usize::from(self.pool.tag(index) >= CLASS);
        }
        let referring = &referring[..count];
        referring.iter().try_for_each(|&index| self.references_of(index).and_then(|()| self.names_in(index))).or_else(
            |fault| {
                // HotSpot checks all references before it checks any name.
                referring.iter().try_for_each(|&index| self.references_of(index)).and(Err(fault))
            },
        )
    }

    #[inline(always)]
    fn references_of(&mut self, index: u16) -> Checked {
        let pool = self.pool;
        let [first, second] = pool.words(index);
        let points = |to: u16, tag: u8| {
            require!(pool.tag(to) == tag, "Invalid constant pool index {to} in class file <class>");
            Ok(())
        };
        match pool.tag(index) {
            CLASS | STRING | METHOD_TYPE => points(first, UTF8),
            FIELD | METHOD | INTERFACE_METHOD => points(first, CLASS).and_then(|()| points(second, NAME_AND_TYPE)),
            NAME_AND_TYPE => points(first, UTF8).and_then(|()| points(second, UTF8)),
            DYNAMIC | INVOKE_DYNAMIC => {
                self.bootstraps = self.bootstraps.max(usize::from(first) + 1);
                points(second, NAME_AND_TYPE)
            }
            METHOD_HANDLE => self.handle_target(index),
            _ => Ok(()),
        }
    }

    fn handle_target(&self, index: u16) -> Checked {
        let (kind, to) = self.pool.handle(index);
        require!((1..self.pool.count()).contains(&to), "Invalid constant pool index {to} in class file <class>");
        let what = match (kind, self.pool.tag(to)) {
            (1..=4, FIELD) | (5..=8, METHOD) | (9, INTERFACE_METHOD) => return Ok(()),
            (6 | 7, INTERFACE_METHOD) if self.major >= 52 => return Ok(()),
            (1..=4, _) => "a field",
            (5..=8, _) => "a method",
            (9, _) => "an interface method",
            _ => {
                return fault(format_args!(
                    "Bad method handle kind at constant pool index {index} in class file <class>"
                ));
            }
        };
        fault(format_args!("Invalid constant pool index {to} in class file <class> (not {what})"))
    }

    #[inline(always)]
    fn names_in(&mut self, index: u16) -> Checked {
        let pool = self.pool;
        let named_by = |reference: u16| pool.words(pool.words(reference)[1]);
        match pool.tag(index) {
            CLASS => self.class_name(pool.words(index)[0])?,
            METHOD_TYPE => drop(self.method_descriptor("type", pool.words(index)[0])?),
            NAME_AND_TYPE => {
                let [name, descriptor] = pool.words(index);
                for part in [descriptor, name] {
                    let is_empty = pool.span(part).is_empty();
                    require!(!is_empty, "Illegal zero length constant pool entry at {part} in class <class>");
                }
                if pool.text(descriptor).starts_with('(') {
                    self.method_name(name)?;
                    self.method_descriptor(pool.text(name), descriptor)?;
                } else {
                    self.field_name(name)?;
                    self.field_descriptor(name, descriptor)?;
                }
            }
            tag @ (FIELD | DYNAMIC | METHOD | INTERFACE_METHOD | INVOKE_DYNAMIC) => {
                let [name, descriptor] = named_by(index);
                match (tag, pool.text(descriptor).starts_with('(')) {
                    (FIELD, true) => return self.illegal_descriptor("Field", pool.text(name), descriptor),
                    (DYNAMIC, true) => return self.illegal_descriptor("CONSTANT_Dynamic", pool.text(name), descriptor),
                    (METHOD, true) => require!(
                        !pool.text(name).starts_with('<') || pool.text(name) == "<init>",
                        "Bad method name at constant pool index {name} in class file <class>"
                    ),
                    (FIELD | DYNAMIC, false) | (_, true) => {}
                    (_, false) => return self.illegal_descriptor("Method", pool.text(name), descriptor),
                }
            }
            METHOD_HANDLE => {
                let (kind, member) = self.pool.handle(index);
                let [name, _] = named_by(member);
                let what = if kind == HandleKind::NewInvokeSpecial as u8 { "constructor" } else { "method" };
                require!(
                    !(5..=8).contains(&kind) || (pool.text(name) == "<init>") == (what == "constructor"),
                    "Bad {what} name at constant pool index {name} in class file <class>"
                );
            }
            _ => {}
        }
        Ok(())
    }
}
