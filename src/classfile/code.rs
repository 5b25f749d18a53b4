//! A method's `Code` attribute (JVMS 25 §4.7.3).

use super::{Attributes, Instruction, Malformed, Pool, Reader};

#[derive(Clone, Copy)]
pub struct Code<'a> {
    pub max_stack: u16,
    pub max_locals: u16,
    pub bytes: &'a [u8],
    pub attributes: Attributes<'a>,
    handlers: &'a [u8],
}

/// One row of the exception table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handler {
    pub start: u16,
    /// The first offset that is not covered.
    pub end: u16,
    pub target: u16,
    /// The index of the Class entry, or 0 to catch everything.
    pub catch_type: u16,
}

impl Handler {
    pub fn covers(&self, pc: u16) -> bool {
        (self.start..self.end).contains(&pc)
    }
}

impl<'a> Code<'a> {
    #[inline(always)]
    pub(super) fn read(pool: &'a Pool, offset: usize, is_narrow: bool) -> Option<Code<'a>> {
        let mut reader = Reader::at(pool.bytes(), offset);
        let (max_stack, max_locals, length) = Code::read_sizes(&mut reader, is_narrow)?;
        let bytes = reader.take(u16::try_from(length).ok()?.into())?;
        let rows = reader.u16()?;
        let handlers = reader.take(8 * usize::from(rows))?;
        Some(Code { max_stack, max_locals, bytes, handlers, attributes: Attributes::at(pool, reader.position()) })
    }

    /// The sizes of the stack, the locals and the code.
    #[inline(always)]
    pub(super) fn read_sizes(reader: &mut Reader, is_narrow: bool) -> Option<(u16, u16, u32)> {
        Some(match is_narrow {
            true => (reader.u8()?.into(), reader.u8()?.into(), reader.u16()?.into()),
            false => (reader.u16()?, reader.u16()?, reader.u32()?),
        })
    }

    /// The instruction at `pc`, and the offset of the next one.
    #[inline(always)]
    pub fn decode(&self, pc: u16) -> Result<(Instruction, u16), Malformed> {
        Instruction::decode(self.bytes, pc)
    }

    /// The same for a hot loop, whose body `run` should be `#[inline(always)]`.
    #[inline(always)]
    pub fn dispatch<T>(&self, pc: u16, run: impl FnOnce(Instruction, u16) -> T) -> Option<T> {
        Instruction::dispatch(self.bytes, pc, run)
    }

    /// Each instruction with its offset, up to the first malformed one.
    pub fn instructions(self) -> impl Iterator<Item = (u16, Instruction)> {
        let mut pc = 0;
        std::iter::from_fn(move || {
            let (instruction, next) = self.decode(pc).ok()?;
            Some((std::mem::replace(&mut pc, next), instruction))
        })
    }

    /// Those that have a constant pool index. The rest are passed without decoding them.
    pub fn references(self) -> impl Iterator<Item = (u16, Instruction)> {
        let mut pc = 0;
        std::iter::from_fn(move || {
            while usize::from(pc) < self.bytes.len() && !Instruction::uses_pool(self.bytes, pc) {
                pc = Instruction::skip(self.bytes, pc).ok()?;
            }
            let (instruction, next) = self.decode(pc).ok()?;
            Some((std::mem::replace(&mut pc, next), instruction))
        })
    }

    /// Sets `starts[pc]` where an instruction starts. `Err` has the offset of a malformed one.
    pub fn mark_instructions(&self, starts: &mut Vec<bool>) -> Result<(), u16> {
        starts.clear();
        starts.resize(self.bytes.len(), false);
        let mut pc = 0;
        while let Some(start) = starts.get_mut(usize::from(pc)) {
            *start = true;
            pc = Instruction::skip(self.bytes, pc).map_err(|Malformed| pc)?;
        }
        Ok(())
    }

    pub fn handlers(&self) -> impl ExactSizeIterator<Item = Handler> + DoubleEndedIterator + Clone + use<'a> {
        self.handlers.chunks_exact(8).map(|row| {
            let word = |at: usize| u16::from_be_bytes([row[at], row[at + 1]]);
            Handler { start: word(0), end: word(2), target: word(4), catch_type: word(6) }
        })
    }

    /// The rows of every `LineNumberTable` (§4.7.12): where a line starts, and its number.
    pub fn lines(&self) -> impl Iterator<Item = (u16, u16)> + use<'a> {
        let tables = self.attributes.filter(|attribute| attribute.0 == "LineNumberTable");
        tables.flat_map(|(_, table)| {
            let mut rows = Reader::at(table, 2);
            std::iter::from_fn(move || Some((rows.u16()?, rows.u16()?)))
        })
    }

    /// The line that a stack trace shows for `pc`.
    pub fn line_at(&self, pc: u16) -> Option<u16> {
        self.lines().filter(|&(start, _)| start <= pc).max_by_key(|&(start, _)| start).map(|(_, line)| line)
    }
}
