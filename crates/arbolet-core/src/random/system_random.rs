//! .NET's seeded `System.Random`: Knuth's subtractive generator, with .NET's own lags.

use rand_core::{Infallible, SeedableRng, TryRng, utils};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::{Error, Uniform};

const MODULUS: i32 = i32::MAX;
const SLOTS: usize = 55;

/// The generator behind `new System.Random(seed)`, equal to it in every bit.
#[derive(Clone, Debug, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct SystemRandom {
    /// The last 55 draws.
    pub slots: [i32; 55],
    /// The slot that the next draw replaces.
    pub cursor: u32,
}

impl SystemRandom {
    /// As in .NET, `seed` and `-seed` give one stream.
    pub fn new(seed: i32) -> Self {
        let mut slots = [0; SLOTS];
        let (mut previous, mut current) = (161_803_398 - seed.saturating_abs(), 1);
        slots[SLOTS - 1] = previous;
        for step in 1..SLOTS {
            slots[(21 * step - 1) % SLOTS] = current;
            (previous, current) = (current, fold(previous.wrapping_sub(current)));
        }
        for step in 0..4 * SLOTS {
            slots[step % SLOTS] =
                fold(slots[step % SLOTS].wrapping_sub(slots[(step + 31) % SLOTS]));
        }
        Self { slots, cursor: 0 }
    }

    /// `Next()`: from 0 to 2³¹ - 2.
    pub fn next_int(&mut self) -> i32 {
        let cursor = self.cursor as usize % SLOTS;
        let difference = self.slots[cursor].wrapping_sub(self.slots[(cursor + 21) % SLOTS]);
        self.slots[cursor] = fold(difference.min(MODULUS - 1));
        self.cursor = ((cursor + 1) % SLOTS) as u32;
        self.slots[cursor]
    }

    /// `NextDouble()`: at least 0 and below 1.
    pub fn next_double(&mut self) -> f64 {
        f64::from(self.next_int()) * (1.0 / f64::from(MODULUS))
    }
}

fn fold(value: i32) -> i32 {
    if value < 0 { value + MODULUS } else { value }
}

impl Uniform for SystemRandom {
    fn next_unit(&mut self) -> f32 {
        self.next_double() as f32
    }

    /// Zeroed memory would draw zeros for ever.
    fn check(&self) -> Result<(), Error> {
        self.slots.iter().any(|slot| slot % MODULUS != 0).then_some(()).ok_or(Error::Unseeded)
    }
}

impl TryRng for SystemRandom {
    type Error = Infallible;

    /// A draw has under 31 bits, so a word is the top 16 bits of two, the low half first.
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        let mut half = || self.next_int().cast_unsigned() >> 15 & 0xffff;
        Ok(half() | half() << 16)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        utils::next_u64_via_u32(self)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        utils::fill_bytes_via_next_word(bytes, || self.try_next_u32())
    }
}

impl SeedableRng for SystemRandom {
    /// The seed of [`new`](Self::new), little-endian.
    type Seed = [u8; 4];

    fn from_seed(seed: [u8; 4]) -> Self {
        Self::new(i32::from_le_bytes(seed))
    }
}
