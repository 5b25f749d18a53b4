//! Arithmetic, conversions and numeric comparisons (JVMS 25 §2.11.3, §2.11.4): types and values.

use super::Kind;

/// One of the opcodes from `iadd` to `dcmpg`, except `iinc`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arithmetic(pub(super) u8);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
}

/// Each operation on longs has the opcode after that on ints.
macro_rules! integer_operation {
    ($opcode:expr, $left:expr, $right:expr) => {
        match $opcode & !1 {
            96 => $left.wrapping_add($right),
            100 => $left.wrapping_sub($right),
            104 => $left.wrapping_mul($right),
            108 if $right != 0 => $left.wrapping_div($right),
            112 if $right != 0 => $left.wrapping_rem($right),
            120 => $left.wrapping_shl($right as u32),
            122 => $left.wrapping_shr($right as u32),
            124 => $left.cast_unsigned().wrapping_shr($right as u32).cast_signed(),
            126 => $left & $right,
            128 => $left | $right,
            130 => $left ^ $right,
            _ => return None,
        }
    };
}

macro_rules! float_operation {
    ($opcode:expr, $left:expr, $right:expr) => {
        match $opcode {
            96..=99 => $left + $right,
            100..=103 => $left - $right,
            104..=107 => $left * $right,
            108..=111 => $left / $right,
            _ => $left % $right,
        }
    };
}

impl Arithmetic {
    /// The type of the first operand, of the second if there is one, and of the result.
    #[inline]
    pub fn signature(self) -> (Kind, Option<Kind>, Kind) {
        use Kind::{Double, Float, Int, Long};
        const NUMERIC: [Kind; 4] = [Int, Long, Float, Double];
        const CONVERTED: [Kind; 12] = [Long, Float, Double, Int, Float, Double, Int, Long, Double, Int, Long, Float];
        let opcode = usize::from(self.0);
        match opcode {
            96..=115 => (NUMERIC[opcode % 4], Some(NUMERIC[opcode % 4]), NUMERIC[opcode % 4]),
            116..=119 => (NUMERIC[opcode % 4], None, NUMERIC[opcode % 4]),
            120..=125 => (NUMERIC[opcode % 2], Some(Int), NUMERIC[opcode % 2]),
            126..=131 => (NUMERIC[opcode % 2], Some(NUMERIC[opcode % 2]), NUMERIC[opcode % 2]),
            133..=144 => (NUMERIC[(opcode - 133) / 3], None, CONVERTED[opcode - 133]),
            145..=147 => (Int, None, Int),
            148 => (Long, Some(Long), Int),
            149..=150 => (Float, Some(Float), Int),
            _ => (Double, Some(Double), Int),
        }
    }

    /// Whether it throws when its second operand is zero.
    pub fn divides_integers(self) -> bool {
        matches!(self.0, 108 | 109 | 112 | 113)
    }

    /// `None` unless it takes two ints, and for a division by zero.
    #[inline(always)]
    pub fn on_ints(self, left: i32, right: i32) -> Option<i32> {
        if self.0 % 2 == 1 {
            return None;
        }
        Some(integer_operation!(self.0, left, right))
    }

    /// The result for operands of the types in [`Self::signature`]: `None` for a division by zero.
    #[inline]
    pub fn apply(self, left: Number, right: Option<Number>) -> Option<Number> {
        use Number::{Double, Float, Int, Long};
        let opcode = self.0;
        let Some(right) = right else { return Some(self.convert(left)) };
        let unordered = if opcode.is_multiple_of(2) { 1 } else { -1 };
        Some(match (left, right) {
            (Long(a), Long(b)) if opcode == 148 => Int(a.cmp(&b) as i32),
            (Float(a), Float(b)) if opcode > 148 => Int(a.partial_cmp(&b).map_or(unordered, |order| order as i32)),
            (Double(a), Double(b)) if opcode > 148 => Int(a.partial_cmp(&b).map_or(unordered, |order| order as i32)),
            (Int(a), Int(b)) => Int(self.on_ints(a, b)?),
            (Long(a), Long(b)) => Long(integer_operation!(opcode, a, b)),
            (Long(a), Int(b)) => Long(integer_operation!(opcode, a, i64::from(b))),
            (Float(a), Float(b)) => Float(float_operation!(opcode, a, b)),
            (Double(a), Double(b)) => Double(float_operation!(opcode, a, b)),
            _ => return None,
        })
    }

    /// Negation and conversions. Rust's casts round and saturate as the JVM's do.
    fn convert(self, operand: Number) -> Number {
        use Number::{Double, Float, Int, Long};
        macro_rules! cast {
            ($value:expr) => {
                match self.signature().2 {
                    Kind::Long => Long($value as i64),
                    Kind::Float => Float($value as f32),
                    Kind::Double => Double($value as f64),
                    _ => Int($value as i32),
                }
            };
        }
        match (self.0, operand) {
            (116, Int(value)) => Int(value.wrapping_neg()),
            (117, Long(value)) => Long(value.wrapping_neg()),
            (118, Float(value)) => Float(-value),
            (119, Double(value)) => Double(-value),
            (145, Int(value)) => Int((value as i8).into()),
            (146, Int(value)) => Int((value as u16).into()),
            (147, Int(value)) => Int((value as i16).into()),
            (_, Int(value)) => cast!(value),
            (_, Long(value)) => cast!(value),
            (_, Float(value)) => cast!(value),
            (_, Double(value)) => cast!(value),
        }
    }
}
