//! A `serde` reader for Universal Binary JSON, as XGBoost writes it.

use std::fmt::Display;

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::import::json::MAX_DEPTH;

/// Reads a value that fills `bytes`.
pub fn from_slice<'de, T: Deserialize<'de>>(bytes: &'de [u8]) -> crate::Result<T> {
    let mut reader = Reader::new(bytes);
    let value = T::deserialize(&mut reader).and_then(|value| match reader.rest {
        [] => Ok(value),
        _ => Err(fault("more data follows the model")),
    });
    let offset = bytes.len() - reader.rest.len();
    value.map_err(|error| crate::Error::invalid_model(format!("{error} at byte {offset}")))
}

type Error = de::value::Error;
type Result<T> = std::result::Result<T, Error>;

#[cold]
fn fault(cause: impl Display) -> Error {
    de::Error::custom(cause)
}

#[cold]
fn cut_off() -> Error {
    fault("the file is cut off")
}

/// The size of a number with this type marker.
fn size_of_number(marker: u8) -> Option<usize> {
    match marker {
        b'i' | b'U' => Some(1),
        b'I' => Some(2),
        b'l' | b'd' => Some(4),
        b'L' | b'D' => Some(8),
        _ => None,
    }
}

pub struct Reader<'de> {
    rest: &'de [u8],
    depth: usize,
}

impl<'de> Reader<'de> {
    pub fn new(bytes: &'de [u8]) -> Self {
        Self { rest: bytes, depth: 0 }
    }

    fn take(&mut self, length: usize) -> Result<&'de [u8]> {
        self.rest.split_off(..length).ok_or_else(cut_off)
    }

    fn marker(&mut self) -> Result<u8> {
        self.rest.split_off_first().copied().ok_or_else(cut_off)
    }

    /// Takes `marker` if it comes next.
    fn skip(&mut self, marker: u8) -> bool {
        self.rest.strip_prefix(&[marker]).map(|rest| self.rest = rest).is_some()
    }

    fn length(&mut self) -> Result<usize> {
        usize::deserialize(self.number()?)
    }

    fn number(&mut self) -> Result<Number<'de>> {
        let marker = self.marker()?;
        let size = size_of_number(marker)
            .ok_or_else(|| fault(format_args!("unexpected marker {marker:#04x}")))?;
        Ok(Number { marker, bytes: self.take(size)? })
    }

    fn text(&mut self) -> Result<&'de [u8]> {
        let length = self.length()?;
        self.take(length)
    }

    /// What follows `[$`: a type, a count, and bare numbers.
    fn numbers(&mut self) -> Result<Numbers<'de>> {
        let marker = self.marker()?;
        let (Some(size), b'#') = (size_of_number(marker), self.marker()?) else {
            return Err(fault("a typed array is malformed"));
        };
        let length = self.length()?.saturating_mul(size);
        Ok(Numbers { marker, items: self.take(length)?.chunks_exact(size) })
    }

    fn container<T>(
        &mut self,
        end: u8,
        visit: impl FnOnce(&mut Items<'_, 'de>) -> Result<T>,
    ) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(fault(format_args!("values nest more than {MAX_DEPTH} deep")));
        }
        let remaining = if self.skip(b'#') { Some(self.length()?) } else { None };
        self.depth += 1;
        let mut items = Items { reader: self, remaining, end };
        let value = visit(&mut items)?;
        if items.advance() {
            return Err(fault("a list is too long"));
        }
        self.depth -= 1;
        Ok(value)
    }
}

impl<'de> Deserializer<'de> for &mut Reader<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.rest.first().copied().and_then(size_of_number).is_some() {
            return self.number()?.deserialize_any(visitor);
        }
        match self.marker()? {
            b'Z' => visitor.visit_unit(),
            b'T' => visitor.visit_bool(true),
            b'F' => visitor.visit_bool(false),
            b'S' => visitor.visit_str(&String::from_utf8_lossy(self.text()?)),
            b'[' if self.skip(b'$') => visitor.visit_seq(self.numbers()?),
            b'[' => self.container(b']', |items| visitor.visit_seq(items)),
            b'{' => self.container(b'}', |items| visitor.visit_map(items)),
            marker => Err(fault(format_args!("unexpected marker {marker:#04x}"))),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.skip(b'Z') { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let Some(rest) = self.rest.strip_prefix(b"[$") else {
            return self.deserialize_any(visitor);
        };
        self.rest = rest;
        self.numbers()?;
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map struct enum identifier
    }
}

/// The items of an array or an object, which has either a count or an end marker.
struct Items<'a, 'de> {
    reader: &'a mut Reader<'de>,
    remaining: Option<usize>,
    end: u8,
}

impl Items<'_, '_> {
    /// Whether another item follows.
    fn advance(&mut self) -> bool {
        if self.remaining.is_none() && self.reader.skip(self.end) {
            self.remaining = Some(0);
        }
        let more = self.remaining != Some(0);
        self.remaining = self.remaining.map(|count| count.saturating_sub(1));
        more
    }
}

impl<'de> SeqAccess<'de> for Items<'_, 'de> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.advance().then(|| seed.deserialize(&mut *self.reader)).transpose()
    }
}

impl<'de> MapAccess<'de> for Items<'_, 'de> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        if !self.advance() {
            return Ok(None);
        }
        let key = String::from_utf8_lossy(self.reader.text()?);
        seed.deserialize(de::value::StrDeserializer::new(&key)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        seed.deserialize(&mut *self.reader)
    }
}

/// The items of a typed array.
struct Numbers<'de> {
    marker: u8,
    items: std::slice::ChunksExact<'de, u8>,
}

impl<'de> SeqAccess<'de> for Numbers<'de> {
    type Error = Error;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let marker = self.marker;
        self.items.next().map(|bytes| seed.deserialize(Number { marker, bytes })).transpose()
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.items.len())
    }
}

/// A number's big-endian bytes, as many as its marker says.
struct Number<'de> {
    marker: u8,
    bytes: &'de [u8],
}

impl<'de> Deserializer<'de> for Number<'de> {
    type Error = Error;

    #[inline(always)]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        fn array<const N: usize>(bytes: &[u8]) -> [u8; N] {
            bytes.try_into().expect("the marker gave the size")
        }
        let bytes = self.bytes;
        let integer = match self.marker {
            b'd' => return visitor.visit_f32(f32::from_be_bytes(array(bytes))),
            b'D' => return visitor.visit_f64(f64::from_be_bytes(array(bytes))),
            b'U' => u8::from_be_bytes(array(bytes)).into(),
            b'i' => i8::from_be_bytes(array(bytes)).into(),
            b'I' => i16::from_be_bytes(array(bytes)).into(),
            b'l' => i32::from_be_bytes(array(bytes)).into(),
            _ => i64::from_be_bytes(array(bytes)),
        };
        visitor.visit_i64(integer)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}
