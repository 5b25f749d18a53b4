//! Checks a `Code` attribute (JVMS 25 §4.7.3) and its debugging tables. Instructions are the verifier's job.

use super::attributes::Place;
use super::{Checked, Checker, require};
use crate::classfile::Code;
use crate::classfile::parse::TRUNCATED;

impl Checker<'_> {
    pub(super) fn code(&mut self, parameter_slots: u16) -> Checked {
        let (_, max_locals, length) = Code::read_sizes(&mut self.reader, self.has_narrow_code).ok_or(TRUNCATED)?;
        require!(parameter_slots <= max_locals, "Arguments can't fit into locals in class file <class>");
        require!((1..=0xffff).contains(&length), "Invalid method Code length {length} in class file <class>");
        self.take(length as usize)?;
        let (length, handlers) = (length as u16, self.u16()?);
        for [start, end, target, catch_type] in self.rows(handlers)? {
            require!(start < end && end <= length, "Illegal exception table range in class file <class>");
            require!(target < length, "Illegal exception table handler in class file <class>");
            require!(
                catch_type == 0 || self.is_class(catch_type),
                "Catch type in exception table has bad constant type in class file <class>"
            );
        }
        self.variables.iter_mut().for_each(Vec::clear);
        self.attributes(Place::Code { length, max_locals })?;
        self.match_variables()
    }

    pub(super) fn line_numbers(&mut self, size: usize, code_length: u16) -> Checked {
        let count = self.u16()?;
        require!(
            size == 2 + 4 * usize::from(count),
            "LineNumberTable attribute has wrong length in class file <class>"
        );
        let are_in_code = self.rows(count)?.all(|[pc, _]| pc < code_length);
        require!(are_in_code, "Invalid pc in LineNumberTable in class file <class>");
        Ok(())
    }

    pub(super) fn variable_table(&mut self, is_generic: bool, size: usize, length: u16, max_locals: u16) -> Checked {
        let table = if is_generic { "LocalVariableTypeTable" } else { "LocalVariableTable" };
        let count = self.u16()?;
        require!(size == 2 + 10 * usize::from(count), "{table} has wrong length in class file <class>");
        for [start, span, name, descriptor, local] in self.rows(count)? {
            require!(start < length, "Invalid start_pc {start} in {table} in class file <class>");
            require!(span <= length - start, "Invalid length {span} in {table} in class file <class>");
            require!(self.is_utf8(name), "Name index {name} in {table} has bad constant type in class file <class>");
            require!(
                self.is_utf8(descriptor),
                "Signature index {descriptor} in {table} has bad constant type in class file <class>"
            );
            self.field_name(name)?;
            if !is_generic {
                self.field_descriptor(name, descriptor)?;
            }
            let fits = match max_locals.saturating_sub(local) {
                0 => false,
                1 => is_generic || !matches!(self.pool.text(descriptor), "J" | "D"),
                _ => true,
            };
            require!(fits, "Invalid index {local} in {table} in class file <class>");
            let key = [local, start, span, name].into_iter().fold(0, |key, word| key << 16 | u64::from(word));
            self.variables[usize::from(is_generic)].push(key);
        }
        Ok(())
    }

    /// No variable is listed twice, and each one with a generic type has a plain one too.
    fn match_variables(&mut self) -> Checked {
        let [plain, generic] = &mut self.variables;
        if plain.is_empty() || self.major < 49 {
            return Ok(());
        }
        let name = |key: u64| self.pool.text(key as u16);
        for (table, keys) in [("LocalVariableTable", &mut *plain), ("LocalVariableTypeTable", &mut *generic)] {
            keys.sort_unstable();
            for pair in keys.windows(2) {
                let key = pair[0];
                require!(
                    key != pair[1],
                    "Duplicated {table} attribute entry for '{}' in class file <class>",
                    name(key)
                );
            }
        }
        for key in generic {
            let is_matched = plain.binary_search(key).is_ok();
            require!(is_matched, "LVTT entry for '{}' in class file <class> does not match any LVT entry", name(*key));
        }
        Ok(())
    }
}
