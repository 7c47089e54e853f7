//! Numbers as people and spreadsheets write them.

use super::Decimal;

/// What groups thousands in every language: no-break spaces, and the Swiss apostrophe.
const GROUPING: [char; 4] = ['\u{a0}', '\u{202f}', '\'', '’'];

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
        let mut plain = String::with_capacity(text.len());
        plain.push_str(sign);
        plain.extend(groups);
        plain.extend(fraction.get(1..).into_iter().flat_map(|digits| [".", digits]));
        fast_float2::parse(plain).ok()
    }
}
