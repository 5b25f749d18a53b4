//! The one instruction decoder (JVMS 25 §6.5). Short, long and `wide` forms decode alike.

use super::{Arithmetic, Reader};

/// Branch targets are absolute offsets, and the other `u16` operands are constant pool indexes,
/// except in `Load`, `Store`, `Increment` and `Ret`, where they are local variables.
///
/// It fits in one register, which keeps the loops of the verifier and the interpreter out of memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Instruction {
    Nop,
    Null,
    Int(i32),
    Long(i32),
    Float(f32),
    Double(f32),
    Ldc(u16),
    Ldc2(u16),
    Load(Kind, u16),
    Store(Kind, u16),
    Increment(u16, i16),
    ArrayLoad(Element),
    ArrayStore(Element),
    Shuffle(Shuffle),
    Arithmetic(Arithmetic),
    /// Compares an int with zero.
    If(Condition, u16),
    /// Compares two ints.
    IfCompare(Condition, u16),
    /// Branches if "the two references are the same" has this truth value.
    IfSame(bool, u16),
    /// Branches if "the reference is null" has this truth value.
    IfNull(bool, u16),
    Goto(u16),
    Jsr(u16),
    Ret(u16),
    /// Its own offset, from which [`Switch::at`] reads the table.
    Switch(u16),
    Return(Option<Kind>),
    GetStatic(u16),
    PutStatic(u16),
    GetField(u16),
    PutField(u16),
    Invoke(Invoke, u16),
    InvokeDynamic(u16),
    New(u16),
    NewArray(Element),
    NewReferenceArray(u16),
    /// The array class, and how many dimensions to create.
    MultiNewArray(u16, u8),
    ArrayLength,
    Throw,
    CheckCast(u16),
    InstanceOf(u16),
    MonitorEnter,
    MonitorExit,
}

/// A computational type (§2.11.1).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Int,
    Long,
    Float,
    Double,
    Reference,
}

/// The component type of an array. `baload` and `bastore` say `Byte` for booleans too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Int,
    Long,
    Float,
    Double,
    Reference,
    Byte,
    Char,
    Short,
    Boolean,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Equal,
    NotEqual,
    Less,
    GreaterOrEqual,
    Greater,
    LessOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Invoke {
    Virtual,
    Special,
    Static,
    Interface,
}

/// The instructions that only rearrange stack slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shuffle {
    Pop,
    Pop2,
    Dup,
    DupX1,
    DupX2,
    Dup2,
    Dup2X1,
    Dup2X2,
    Swap,
}

/// A `tableswitch` or a `lookupswitch`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Switch<'a> {
    pub default: u16,
    pc: u16,
    /// The first key of a `tableswitch`.
    low: Option<i32>,
    table: &'a [u8],
}

/// An unknown opcode, or operands that run past the end of the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed;

const KINDS: [Kind; 5] = [Kind::Int, Kind::Long, Kind::Float, Kind::Double, Kind::Reference];

/// The length of each instruction by opcode, or 0 where only decoding can tell.
const LENGTHS: [u8; 256] = {
    let (mut lengths, mut opcode) = ([0; 256], 0);
    while opcode <= 201 {
        lengths[opcode] = match opcode {
            170 | 171 | 196 => 0,
            16 | 18 | 21..=25 | 54..=58 | 169 | 188 => 2,
            17 | 19 | 20 | 132 | 153..=168 | 178..=184 | 187 | 189 | 192 | 193 | 198 | 199 => 3,
            197 => 4,
            185 | 186 | 200 | 201 => 5,
            _ => 1,
        };
        opcode += 1;
    }
    lengths
};

const USES_POOL: [bool; 256] = {
    let (mut uses, mut opcode) = ([false; 256], 0);
    while opcode < 256 {
        uses[opcode] = matches!(opcode, 18..=20 | 178..=187 | 189 | 192 | 193 | 197);
        opcode += 1;
    }
    uses
};

impl Instruction {
    /// The instruction at `pc`, and the offset of the next one. A branch out of the range of
    /// offsets gets the target `u16::MAX`, where no instruction can start.
    #[inline(always)]
    pub(super) fn decode(code: &[u8], pc: u16) -> Result<(Instruction, u16), Malformed> {
        Instruction::dispatch(code, pc, |instruction, next| (instruction, next)).ok_or(Malformed)
    }

    /// The offset of the next instruction, without decoding the one at `pc` if its length is fixed.
    #[inline]
    pub(super) fn skip(code: &[u8], pc: u16) -> Result<u16, Malformed> {
        match usize::from(pc) + usize::from(LENGTHS[usize::from(code[usize::from(pc)])]) {
            next if next > code.len() => Err(Malformed),
            next if next > pc.into() => Ok(next as u16),
            _ => Instruction::skip_by_decoding(code, pc),
        }
    }

    /// Whether the instruction at `pc` has a constant pool index.
    #[inline]
    pub(super) fn uses_pool(code: &[u8], pc: u16) -> bool {
        USES_POOL[usize::from(code[usize::from(pc)])]
    }

    #[cold]
    fn skip_by_decoding(code: &[u8], pc: u16) -> Result<u16, Malformed> {
        Instruction::decode(code, pc).map(|(_, next)| next)
    }

    /// Gives `run` the instruction at `pc` and the offset of the next one; `None` if it is malformed.
    ///
    /// `run` is inlined into each row, where its own `match` falls away: an instruction then takes one jump, not two.
    /// The commonest opcodes have rows of their own for that reason.
    #[inline(always)]
    #[expect(clippy::manual_range_patterns, reason = "ranges compile to a chain of tests, and lists to one jump")]
    pub(super) fn dispatch<T>(code: &[u8], pc: u16, run: impl FnOnce(Instruction, u16) -> T) -> Option<T> {
        use Instruction as I;
        let reader = &mut Reader::at(code, pc.into());
        let near = |reader: &mut Reader| Some(target(pc, (reader.u16()? as i16).into()));
        let far = |reader: &mut Reader| Some(target(pc, reader.u32()? as i32));
        let opcode = reader.u8()?;
        let nth = |first: u8| usize::from(opcode - first);
        macro_rules! rows {
            ($($opcodes:pat => $instruction:expr,)*) => {
                match opcode {
                    $($opcodes => Some(run($instruction, reader.position() as u16)),)*
                    _ => None,
                }
            };
        }
        rows! {
            0 => I::Nop,
            1 => I::Null,
            2 | 3 | 4 | 5 | 6 | 7 | 8 => I::Int(i32::from(opcode) - 3),
            9 | 10 => I::Long((opcode - 9).into()),
            11 | 12 | 13 => I::Float((opcode - 11).into()),
            14 | 15 => I::Double((opcode - 14).into()),
            16 => I::Int((reader.u8()? as i8).into()),
            17 => I::Int((reader.u16()? as i16).into()),
            18 => I::Ldc(reader.u8()?.into()),
            19 => I::Ldc(reader.u16()?),
            20 => I::Ldc2(reader.u16()?),
            21 => I::Load(Kind::Int, reader.u8()?.into()),
            22 | 23 | 24 => I::Load(KINDS[nth(21)], reader.u8()?.into()),
            25 => I::Load(Kind::Reference, reader.u8()?.into()),
            26 | 27 | 28 | 29 => I::Load(Kind::Int, nth(26) as u16),
            30 | 31 | 32 | 33 | 34 | 35 | 36 | 37 | 38 | 39 | 40 | 41 => I::Load(KINDS[nth(26) / 4], nth(26) as u16 % 4),
            42 | 43 | 44 | 45 => I::Load(Kind::Reference, nth(42) as u16),
            46 | 47 | 48 | 49 | 50 | 51 | 52 | 53 => I::ArrayLoad(Element::ACCESSED[nth(46)]),
            54 | 55 | 56 | 57 | 58 => I::Store(KINDS[nth(54)], reader.u8()?.into()),
            59 | 60 | 61 | 62 => I::Store(Kind::Int, nth(59) as u16),
            63 | 64 | 65 | 66 | 67 | 68 | 69 | 70 | 71 | 72 | 73 | 74 => I::Store(KINDS[nth(59) / 4], nth(59) as u16 % 4),
            75 | 76 | 77 | 78 => I::Store(Kind::Reference, nth(75) as u16),
            79 | 80 | 81 | 82 | 83 | 84 | 85 | 86 => I::ArrayStore(Element::ACCESSED[nth(79)]),
            89 => I::Shuffle(Shuffle::Dup),
            87 | 88 | 90 | 91 | 92 | 93 | 94 | 95 => I::Shuffle(Shuffle::ALL[nth(87)]),
            132 => I::Increment(reader.u8()?.into(), (reader.u8()? as i8).into()),
            153 | 154 | 155 | 156 | 157 | 158 => I::If(Condition::ALL[nth(153)], near(reader)?),
            159 | 160 | 161 | 162 | 163 | 164 => I::IfCompare(Condition::ALL[nth(159)], near(reader)?),
            165 | 166 => I::IfSame(opcode == 165, near(reader)?),
            167 => I::Goto(near(reader)?),
            168 => I::Jsr(near(reader)?),
            169 => I::Ret(reader.u8()?.into()),
            170 | 171 => Switch::read(reader, pc, opcode == 170).map(|_| I::Switch(pc))?,
            172 | 173 | 174 | 175 | 176 => I::Return(Some(KINDS[nth(172)])),
            177 => I::Return(None),
            178 => I::GetStatic(reader.u16()?),
            179 => I::PutStatic(reader.u16()?),
            180 => I::GetField(reader.u16()?),
            181 => I::PutField(reader.u16()?),
            182 => I::Invoke(Invoke::Virtual, reader.u16()?),
            183 => I::Invoke(Invoke::Special, reader.u16()?),
            184 => I::Invoke(Invoke::Static, reader.u16()?),
            185 => I::Invoke(Invoke::Interface, (reader.u32()? >> 16) as u16),
            186 => I::InvokeDynamic((reader.u32()? >> 16) as u16),
            187 => I::New(reader.u16()?),
            188 => I::NewArray(*Element::CREATED.get(usize::from(reader.u8()?).checked_sub(4)?)?),
            189 => I::NewReferenceArray(reader.u16()?),
            190 => I::ArrayLength,
            191 => I::Throw,
            192 => I::CheckCast(reader.u16()?),
            193 => I::InstanceOf(reader.u16()?),
            194 => I::MonitorEnter,
            195 => I::MonitorExit,
            196 => match reader.u8()? {
                load @ 21..=25 => I::Load(KINDS[usize::from(load - 21)], reader.u16()?),
                store @ 54..=58 => I::Store(KINDS[usize::from(store - 54)], reader.u16()?),
                132 => I::Increment(reader.u16()?, reader.u16()? as i16),
                169 => I::Ret(reader.u16()?),
                _ => return None,
            },
            197 => I::MultiNewArray(reader.u16()?, reader.u8()?),
            198 | 199 => I::IfNull(opcode == 198, near(reader)?),
            200 => I::Goto(far(reader)?),
            201 => I::Jsr(far(reader)?),
            96..=152 => I::Arithmetic(Arithmetic(opcode)),
        }
    }

    /// Whether the next instruction can run directly after this one.
    #[inline(always)]
    pub fn falls_through(&self) -> bool {
        use Instruction as I;
        !matches!(self, I::Goto(_) | I::Jsr(_) | I::Ret(_) | I::Switch(_) | I::Return(_) | I::Throw)
    }

    /// Where it may jump to, unless it is a switch.
    #[inline(always)]
    pub fn target(self) -> Option<u16> {
        use Instruction as I;
        match self {
            I::If(_, to) | I::IfCompare(_, to) | I::IfSame(_, to) | I::IfNull(_, to) | I::Goto(to) | I::Jsr(to) => {
                Some(to)
            }
            _ => None,
        }
    }

    pub fn is_branch(self) -> bool {
        self.target().is_some() || matches!(self, Instruction::Switch(_))
    }

    /// Every offset that this instruction of `code` names as a place to go.
    pub fn targets(self, code: &[u8]) -> impl Iterator<Item = u16> {
        let switch = if let Instruction::Switch(pc) = self { Some(Switch::at(code, pc)) } else { None };
        let first = self.target().or(switch.map(|switch| switch.default));
        first.into_iter().chain(switch.into_iter().flat_map(Switch::cases).map(|(_, to)| to))
    }
}

fn target(pc: u16, offset: i32) -> u16 {
    u16::try_from(i64::from(pc) + i64::from(offset)).unwrap_or(u16::MAX)
}

impl Kind {
    pub fn slots(self) -> usize {
        if matches!(self, Kind::Long | Kind::Double) { 2 } else { 1 }
    }
}

impl Element {
    const ACCESSED: [Element; 8] =
        [Self::Int, Self::Long, Self::Float, Self::Double, Self::Reference, Self::Byte, Self::Char, Self::Short];
    const CREATED: [Element; 8] =
        [Self::Boolean, Self::Char, Self::Float, Self::Double, Self::Byte, Self::Short, Self::Int, Self::Long];

    pub fn kind(self) -> Kind {
        KINDS.get(self as usize).copied().unwrap_or(Kind::Int)
    }

    /// The name of the array class; `Object[]` for references.
    pub fn array_class(self) -> &'static str {
        ["[I", "[J", "[F", "[D", "[Ljava/lang/Object;", "[B", "[C", "[S", "[Z"][self as usize]
    }
}

impl Condition {
    const ALL: [Condition; 6] =
        [Self::Equal, Self::NotEqual, Self::Less, Self::GreaterOrEqual, Self::Greater, Self::LessOrEqual];

    pub fn holds(self, left: i32, right: i32) -> bool {
        match self {
            Condition::Equal => left == right,
            Condition::NotEqual => left != right,
            Condition::Less => left < right,
            Condition::GreaterOrEqual => left >= right,
            Condition::Greater => left > right,
            Condition::LessOrEqual => left <= right,
        }
    }
}

impl Shuffle {
    const ALL: [Shuffle; 9] = [
        Self::Pop,
        Self::Pop2,
        Self::Dup,
        Self::DupX1,
        Self::DupX2,
        Self::Dup2,
        Self::Dup2X1,
        Self::Dup2X2,
        Self::Swap,
    ];

    /// How many slots it takes off the stack, and which of them it puts back, 0 being the deepest.
    pub fn effect(self) -> (usize, &'static [usize]) {
        match self {
            Shuffle::Pop => (1, &[]),
            Shuffle::Pop2 => (2, &[]),
            Shuffle::Dup => (1, &[0, 0]),
            Shuffle::DupX1 => (2, &[1, 0, 1]),
            Shuffle::DupX2 => (3, &[2, 0, 1, 2]),
            Shuffle::Dup2 => (2, &[0, 1, 0, 1]),
            Shuffle::Dup2X1 => (3, &[1, 2, 0, 1, 2]),
            Shuffle::Dup2X2 => (4, &[2, 3, 0, 1, 2, 3]),
            Shuffle::Swap => (2, &[1, 0]),
        }
    }

    /// Rearranges a stack on which a long or a double takes two slots. `None` if it is too short.
    #[inline]
    pub fn apply<T: Copy>(self, stack: &mut Vec<T>) -> Option<()> {
        let (taken, order) = self.effect();
        let base = stack.len().checked_sub(taken)?;
        let slots: [T; 4] = std::array::from_fn(|slot| stack[base + slot.min(taken - 1)]);
        stack.truncate(base);
        stack.extend(order.iter().map(|&slot| slots[slot]));
        Some(())
    }
}

impl<'a> Switch<'a> {
    /// The table of a switch that has been decoded from `code`.
    pub fn at(code: &'a [u8], pc: u16) -> Switch<'a> {
        let mut reader = Reader::at(code, pc.into());
        reader.u8().and_then(|opcode| Switch::read(&mut reader, pc, opcode == 170)).unwrap_or_default()
    }

    fn read(reader: &mut Reader<'a>, pc: u16, is_table: bool) -> Option<Switch<'a>> {
        reader.take(3 - usize::from(pc) % 4)?;
        let default = target(pc, reader.u32()? as i32);
        let first = reader.u32()? as i32;
        let (low, size) = if is_table {
            let span = i64::from(reader.u32()? as i32) - i64::from(first);
            (Some(first), (usize::try_from(span).ok()? + 1).checked_mul(4)?)
        } else {
            (None, usize::try_from(first).ok()?.checked_mul(8)?)
        };
        Some(Switch { default, pc, low, table: reader.take(size)? })
    }

    pub fn is_table(&self) -> bool {
        self.low.is_some()
    }

    /// Each key with its target, in file order.
    pub fn cases(self) -> impl Iterator<Item = (i32, u16)> + use<'a> {
        let mut reader = Reader::new(self.table);
        (0..).map_while(move |row: i32| {
            let key = match self.low {
                Some(low) => low.wrapping_add(row),
                None => reader.u32()? as i32,
            };
            Some((key, target(self.pc, reader.u32()? as i32)))
        })
    }

    pub fn target(self, key: i32) -> u16 {
        let Some(low) = self.low else {
            return self.cases().find(|case| case.0 == key).map_or(self.default, |case| case.1);
        };
        let row = usize::try_from(i64::from(key) - i64::from(low)).ok();
        let offset = row.and_then(|row| Reader::at(self.table, row.checked_mul(4)?).u32());
        offset.map_or(self.default, |offset| target(self.pc, offset as i32))
    }
}
