//! Reads a method's `StackMapTable` (JVMS 25 §4.7.4).

use std::ops::Range;

use super::frame::push_slots;
use super::types::Type;
use super::{Checked, Stop, Verifier, refuse};
use crate::classfile::Reader;

const NEW: u8 = 187;

/// Its types lie in `Verifier::slots`. Frames with the same locals share them.
#[derive(Clone)]
pub(super) struct MapFrame {
    pub pc: u16,
    pub locals: Range<usize>,
    pub stack: Range<usize>,
    pub this_uninitialized: bool,
}

impl Verifier<'_> {
    /// The table's first frame is relative to the current one.
    pub(super) fn read_stack_map(&mut self, table: Option<Reader>) -> Checked {
        self.stack_map.clear();
        self.slots.clear();
        let Some(mut reader) = table.filter(|table| table.remaining() > 0) else { return Ok(()) };
        self.slots.extend(&self.frame.locals);
        let (locals, this_uninitialized) = (0..self.slots.len(), self.frame.this_uninitialized);
        let mut frame = MapFrame { pc: 0, locals, stack: 0..0, this_uninitialized };
        let mut earliest = 0;
        for _ in 0..need(reader.u16())? {
            let pc = earliest + usize::from(self.read_frame(&mut reader, &mut frame)?);
            if !self.starts_instruction(pc) {
                return refuse("StackMapTable error: bad offset");
            }
            (frame.pc, earliest) = (pc as u16, pc + 1);
            self.stack_map.push(frame.clone());
        }
        let is_ignored = self.stack_map.is_empty() && self.vm.jdk.release >= 25;
        if reader.remaining() > 0 && !is_ignored { malformed("wrong attribute size") } else { Ok(()) }
    }

    /// Turns `frame` into the next one, and gives its offset delta.
    fn read_frame(&mut self, reader: &mut Reader, frame: &mut MapFrame) -> Checked<u16> {
        let tag = need(reader.u8())?;
        let delta = if tag < 128 { u16::from(tag % 64) } else { need(reader.u16())? };
        frame.stack = 0..0;
        match tag {
            0..=63 | 251 => {}
            64..=127 | 247 => frame.stack = self.read_types(reader, 1, self.max_stack, frame)?,
            128..=246 => return malformed("reserved frame type"),
            248..=250 => {
                for _ in tag..251 {
                    let Some(last) = self.slots[frame.locals.clone()].last() else { return too_many() };
                    frame.locals.end -= if *last == Type::HIGH { 2 } else { 1 };
                }
                frame.this_uninitialized = self.slots[frame.locals.clone()].contains(&Type::UNINITIALIZED_THIS);
            }
            252..=254 => {
                let start = self.slots.len();
                self.slots.extend_from_within(frame.locals.clone());
                let room = self.max_locals.saturating_sub(frame.locals.len());
                frame.locals = start..self.read_types(reader, u16::from(tag - 251), room, frame)?.end;
            }
            255 => {
                frame.this_uninitialized = false;
                let count = need(reader.u16())?;
                frame.locals = self.read_types(reader, count, self.max_locals, frame)?;
                let count = need(reader.u16())?;
                frame.stack = self.read_types(reader, count, self.max_stack, frame)?;
            }
        }
        self.check_size(self.slots.len())?;
        Ok(delta)
    }

    fn read_types(
        &mut self,
        reader: &mut Reader,
        count: u16,
        room: usize,
        frame: &mut MapFrame,
    ) -> Checked<Range<usize>> {
        const PLAIN: [Type; 7] =
            [Type::TOP, Type::INT, Type::FLOAT, Type::DOUBLE, Type::LONG, Type::NULL, Type::UNINITIALIZED_THIS];
        let start = self.slots.len();
        for _ in 0..count {
            let value = match need(reader.u8())? {
                tag @ 0..=6 => PLAIN[usize::from(tag)],
                7 => self.types.class(need(reader.u16())?).map_or_else(|| malformed("bad class index"), Ok)?,
                8 => match need(reader.u16())? {
                    pc if self.starts_instruction(pc.into()) && self.code[usize::from(pc)] == NEW => {
                        Type::uninitialized(pc)
                    }
                    _ => {
                        let message = "StackMapTable format error: bad offset for Uninitialized";
                        return Err(Stop::Malformed(message.into()).into());
                    }
                },
                _ => return malformed("bad verification type"),
            };
            frame.this_uninitialized |= value == Type::UNINITIALIZED_THIS;
            push_slots(&mut self.slots, value);
        }
        if self.slots.len() - start > room { too_many() } else { Ok(start..self.slots.len()) }
    }
}

fn too_many<T>() -> Checked<T> {
    Err(Stop::Malformed("StackMapTable format error: bad type array size".into()).into())
}

fn need<T>(read: Option<T>) -> Checked<T> {
    read.map_or_else(|| malformed("access beyond the end of attribute"), Ok)
}

#[cold]
fn malformed<T>(why: &'static str) -> Checked<T> {
    Err(Stop::UnreadableStackMap(why).into())
}
