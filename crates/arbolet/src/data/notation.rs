//! Numbers as people and spreadsheets write them.

use lexical_core::{ParseFloatOptions, format, parse_partial_with_options};

use super::Decimal;

/// What groups thousands in every language: no-break spaces, and the Swiss apostrophe.
const GROUPING: [char; 4] = ['\u{a0}', '\u{202f}', '\'', '’'];

impl Decimal {
    pub(super) const fn mark(self) -> u8 {
        match self {
            Self::Point => b'.',
            Self::Comma => b',',
        }
    }

    /// The number at the start of `text`, as a program would write it, and its length.
    #[inline(always)]
    pub(super) fn parse_start(self, text: &[u8]) -> Option<(f64, usize)> {
        const fn options(decimal: Decimal) -> ParseFloatOptions {
            ParseFloatOptions::builder().decimal_point(decimal.mark()).build_strict()
        }
        let options = match self {
            Self::Point => const { &options(Self::Point) },
            Self::Comma => const { &options(Self::Comma) },
        };
        // A processor cannot predict signs, so taking them without a branch saves a fifth.
        let is_negative = text.first() == Some(&b'-');
        let unsigned = &text[usize::from(is_negative)..];
        if matches!(unsigned.first(), Some(b'-' | b'+')) && is_negative {
            return None;
        }
        let (value, length) =
            parse_partial_with_options::<f64, { format::STANDARD }>(unsigned, options).ok()?;
        let bits = value.to_bits() | u64::from(is_negative) << 63;
        (length > 0).then_some((f64::from_bits(bits), length + usize::from(is_negative)))
    }

    /// The same, if the number is all of `text`.
    #[inline]
    pub(super) fn parse(self, text: &[u8]) -> Option<f64> {
        self.parse_start(text).filter(|&(_, length)| length == text.len()).map(|(value, _)| value)
    }
}

/// How a file writes its numbers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Notation {
    pub decimal: Decimal,
    /// Whether the user gave the decimal mark. Only then is `1,234` surely a whole number.
    pub is_given: bool,
}

impl Notation {
    pub const PLAIN: Self = Self { decimal: Decimal::Point, is_given: false };

    /// What `text` is with a decimal point, and with a decimal comma.
    pub fn readings(text: &str) -> [Option<f64>; 2] {
        [Decimal::Point, Decimal::Comma].map(|decimal| Self { decimal, is_given: true }.parse(text))
    }

    /// The number that `text` spells, if it is beyond doubt.
    pub fn parse(self, text: &str) -> Option<f64> {
        let (mark, other) = match self.decimal {
            Decimal::Point => ('.', ','),
            Decimal::Comma => (',', '.'),
        };
        let (sign, unsigned) = match text.strip_prefix(['-', '−']) {
            Some(rest) => ("-", rest),
            None => ("", text),
        };
        let (whole, fraction) = unsigned.split_at(unsigned.find(mark).unwrap_or(unsigned.len()));
        let groups = whole.split(|c| c == other || GROUPING.contains(&c));
        let n_groups = groups.clone().count();
        if n_groups > 1 {
            let is_thousands = |(position, group): (usize, &str)| match position {
                0 => (1..=3).contains(&group.len()) && !group.starts_with('0'),
                _ => group.len() == 3,
            } && group.bytes().all(|byte| byte.is_ascii_digit());
            let may_be_fraction = n_groups == 2 && fraction.is_empty() && whole.contains(other);
            if !groups.clone().enumerate().all(is_thousands) || may_be_fraction && !self.is_given {
                return None;
            }
        }
        let plain: String = [sign].into_iter().chain(groups).chain([fraction]).collect();
        self.decimal.parse(plain.as_bytes())
    }
}
