//! Exact arithmetic on JSON numbers. Floats would make 0.07 no multiple of 0.01, and two long ids equal.

use crate::{
    json::Node,
    schema::{Allowance, resolve::types::Type},
};
use std::cmp::Ordering;

/// A number as its significant digits times a power of ten.
pub struct Decimal<'a> {
    is_negative: bool,
    /// From the first digit that is not 0 to the last, maybe with the decimal point among them. Zero has none.
    written: &'a str,
    /// The power of ten of the last digit.
    exponent: i64,
}

impl<'a> Decimal<'a> {
    /// `None` if the value is no number.
    pub fn of(value: Node<'a>) -> Option<Self> {
        if Type::of(value) != Type::Number {
            return None;
        }
        let unsigned = value.raw().trim_start_matches('-');
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let beyond_any_use = if exponent.starts_with('-') { i32::MIN } else { i32::MAX };
        let exponent = i64::from(exponent.parse().unwrap_or(beyond_any_use));
        let decimals = mantissa.split_once('.').map_or(0, |(_, decimals)| decimals.len());
        let trimmed = mantissa.trim_end_matches(['0', '.']);
        let zeros = mantissa.bytes().skip(trimmed.len()).filter(|digit| *digit == b'0').count();
        let written = trimmed.trim_start_matches(['0', '.']);
        if written.is_empty() {
            return Some(Self { is_negative: false, written, exponent: 0 });
        }
        let is_negative = value.raw().starts_with('-');
        Some(Self { is_negative, written, exponent: exponent - decimals as i64 + zeros as i64 })
    }

    pub fn is_integer(&self) -> bool {
        self.exponent >= 0
    }

    /// Only its sign and digits. `None` if it is no integer, or longer than any that fits in 64 bits.
    pub fn as_plain_integer(&self) -> Option<String> {
        const MOST_DIGITS: i64 = 20;
        let zeros = usize::try_from(self.exponent).ok().filter(|_| self.magnitude() <= MOST_DIGITS)?;
        let sign = if self.is_negative { "-" } else { "" };
        let digits = if self.written.is_empty() { "0".into() } else { self.written.replace('.', "") };
        Some(format!("{sign}{digits}{}", "0".repeat(zeros)))
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let by_size = self.magnitude().cmp(&other.magnitude()).then_with(|| self.digits().cmp(other.digits()));
        self.sign().cmp(&other.sign()).then(if self.is_negative { by_size.reverse() } else { by_size })
    }

    /// `None` if the divisor is zero, or has more than 37 significant digits.
    pub fn is_multiple_of(&self, divisor: &Self, allowance: &mut Allowance) -> Option<bool> {
        const MOST_DIGITS: usize = 37;
        // Further zeros only add factors of 2 and 5, and a divisor of 128 bits has no more than this of either.
        const MOST_ZEROS: i64 = 128;
        if !(1..=MOST_DIGITS).contains(&divisor.digits().count()) {
            return None;
        }
        let zeros = self.exponent - divisor.exponent;
        if self.sign() == 0 || zeros < 0 {
            return Some(self.sign() == 0);
        }
        let divisor = divisor.digits().fold(0, |number, digit| number * 10 + u128::from(digit));
        let digits = self.digits().chain((0..zeros.min(MOST_ZEROS)).map(|_| 0)).inspect(|_| allowance.spend(2));
        Some(digits.fold(0, |remainder, digit| (remainder * 10 + u128::from(digit)) % divisor) == 0)
    }

    /// The same for equal numbers, however they are written.
    pub fn fingerprint(&self) -> u64 {
        let seed = (self.exponent * 2 + i64::from(self.is_negative)).cast_unsigned();
        xxhash_rust::xxh3::xxh3_64_with_seed(&self.digits().collect::<Vec<_>>(), seed)
    }

    fn digits(&self) -> impl Iterator<Item = u8> {
        self.written.bytes().filter(u8::is_ascii_digit).map(|digit| digit - b'0')
    }

    fn sign(&self) -> i8 {
        if self.is_negative { -1 } else { i8::from(!self.written.is_empty()) }
    }

    /// The power of ten just above the number.
    fn magnitude(&self) -> i64 {
        self.exponent + self.digits().count() as i64
    }
}
