//! Verification by type checking (JVMS 25 §4.10.1): one pass over the code, against its stack map.

use super::stack_map::MapFrame;
use super::types::Type;
use super::{Checked, Stop, Verifier, refuse};
use crate::classfile::{Code, Handler, Instruction, Reader};

impl<'a> Verifier<'a> {
    pub(super) fn check_types(&mut self, code: Code<'a>) -> Checked {
        self.read_handlers(code)?;
        let mut stack_map = None;
        for (name, body) in code.attributes {
            match name {
                "LocalVariableTable" => self.check_variable_ranges(body)?,
                "StackMapTable" => stack_map = Some(Reader::new(body)),
                _ => {}
            }
        }
        self.site.pc = 0;
        self.read_stack_map(stack_map)?;

        let (mut pc, mut next_frame, mut reachable) = (0, 0, true);
        let pc_of = |frame: Option<&MapFrame>| frame.map_or(u16::MAX, |frame| frame.pc);
        let mut frame_pc = pc_of(self.stack_map.first());
        while usize::from(pc) < code.bytes.len() {
            self.site.pc = pc;
            if pc == frame_pc {
                let frame = self.stack_map[next_frame].clone();
                if reachable && !self.matches(&frame, None)? {
                    return refuse("Instruction type does not match stack map");
                }
                self.adopt(frame)?;
                next_frame += 1;
                frame_pc = pc_of(self.stack_map.get(next_frame));
            } else if !reachable {
                return refuse("Expecting a stack map frame");
            }
            let checked = code.dispatch(
                pc,
                #[inline(always)]
                |instruction, next| {
                    (pc, reachable) = (next, instruction.falls_through());
                    self.check_instruction(instruction)
                },
            );
            checked.unwrap_or_else(|| refuse("Bad instruction"))?;
        }
        if reachable { refuse("Control flow falls through code end") } else { Ok(()) }
    }

    #[inline(always)]
    fn check_instruction(&mut self, instruction: Instruction) -> Checked {
        // A handler sees the locals as they were before a store.
        if let Instruction::Store(..) = instruction {
            self.check_handlers()?;
            return self.apply(instruction);
        }
        self.apply(instruction)?;
        self.check_jumps(instruction)?;
        self.check_handlers()
    }

    fn read_handlers(&mut self, code: Code) -> Checked {
        for handler in code.handlers() {
            let Handler { start, end, target, .. } = handler;
            for (what, pc, may_be_end) in [("start", start, false), ("end", end, true), ("handler", target, false)] {
                if !self.is_boundary(pc.into(), may_be_end) {
                    return Err(Stop::Malformed(format!("Illegal exception table {what}_pc {pc}")).into());
                }
            }
            self.add_handler(handler)?;
        }
        Ok(())
    }

    pub(super) fn add_handler(&mut self, handler: Handler) -> Checked {
        self.site.pc = handler.target;
        let caught = if handler.catch_type == 0 { Type::THROWABLE } else { self.class_at(handler.catch_type)? };
        if !self.is_assignable(caught, Type::THROWABLE)? {
            return refuse(format!(
                "Catch type is not a subclass of Throwable in exception handler {}",
                handler.target
            ));
        }
        self.handlers.push((handler, caught));
        Ok(())
    }

    pub(super) fn is_boundary(&self, pc: usize, may_be_end: bool) -> bool {
        self.starts_instruction(pc) || may_be_end && pc == self.code.len()
    }

    fn check_variable_ranges(&self, table: &[u8]) -> Checked {
        for row in table.get(2..).unwrap_or_default().chunks_exact(10) {
            let (start, length) = (u16::from_be_bytes([row[0], row[1]]), u16::from_be_bytes([row[2], row[3]]));
            if !self.starts_instruction(start.into()) {
                return Err(Stop::Malformed(format!("Illegal local variable table start_pc {start}")).into());
            }
            if !self.is_boundary(usize::from(start) + usize::from(length), true) {
                return Err(Stop::Malformed(format!("Illegal local variable table length {length}")).into());
            }
        }
        Ok(())
    }

    /// Checks the frame against each place that the instruction may jump to.
    #[inline(always)]
    fn check_jumps(&mut self, instruction: Instruction) -> Checked {
        match instruction {
            Instruction::Switch(_) => instruction.targets(self.code).try_for_each(|to| self.jump(to)),
            _ => instruction.target().map_or(Ok(()), |to| self.jump(to)),
        }
    }

    fn jump(&mut self, target: u16) -> Checked {
        if !self.matches(&self.frame_at(target)?, None)? {
            return refuse(format!("Inconsistent stackmap frames at branch target {target}"));
        }
        Ok(())
    }

    /// Checks the locals against each handler of this instruction, unless the last check still holds.
    #[inline(always)]
    pub(super) fn check_handlers(&mut self) -> Checked {
        if self.handlers.is_empty() || !self.locals_changed && self.site.pc < self.next_try {
            return Ok(());
        }
        self.check_each_handler()
    }

    #[inline(never)]
    fn check_each_handler(&mut self) -> Checked {
        self.charge(self.handlers.len())?;
        (self.locals_changed, self.next_try) = (false, u16::MAX);
        for index in 0..self.handlers.len() {
            let (handler, caught) = self.handlers[index];
            if handler.start > self.site.pc {
                self.next_try = self.next_try.min(handler.start);
            } else if handler.covers(self.site.pc) && !self.matches(&self.frame_at(handler.target)?, Some(caught))? {
                return refuse(format!("Stack map does not match the one at exception handler {}", handler.target));
            }
        }
        Ok(())
    }

    fn frame_at(&self, pc: u16) -> Checked<MapFrame> {
        match self.stack_map.binary_search_by_key(&pc, |frame| frame.pc) {
            Ok(index) => Ok(self.stack_map[index].clone()),
            Err(_) => refuse(format!("Expecting a stackmap frame at branch target {pc}")),
        }
    }

    /// Whether the current frame is assignable to `target`. In a handler, the stack is just `caught`.
    fn matches(&mut self, target: &MapFrame, caught: Option<Type>) -> Checked<bool> {
        if target.stack.len() != caught.map_or(self.frame.stack.len(), |_| 1) {
            return Ok(false);
        }
        self.charge(self.frame.locals.len() + target.locals.len() + target.stack.len())?;
        if !self.frame.locals.starts_with(&self.slots[target.locals.clone()]) {
            for (local, slot) in target.locals.clone().enumerate() {
                if !self.is_assignable(self.frame.local(local), self.slots[slot])? {
                    return Ok(false);
                }
            }
        }
        for (depth, slot) in target.stack.clone().enumerate() {
            if !self.is_assignable(caught.unwrap_or_else(|| self.frame.stack[depth]), self.slots[slot])? {
                return Ok(false);
            }
        }
        Ok(target.this_uninitialized || !self.frame.this_uninitialized)
    }

    fn adopt(&mut self, frame: MapFrame) -> Checked {
        self.charge(frame.locals.len() + frame.stack.len())?;
        self.slots[frame.locals].clone_into(&mut self.frame.locals);
        self.slots[frame.stack].clone_into(&mut self.frame.stack);
        self.frame.this_uninitialized = frame.this_uninitialized;
        self.locals_changed = true;
        Ok(())
    }
}
