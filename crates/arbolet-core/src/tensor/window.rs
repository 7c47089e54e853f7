//! Reads up to 64 bytes of text into a vector, and nothing past its end.

use fearless_simd::{prelude::*, u8x16, u8x64, u32x4, u32x16};

/// The start of a text, in a vector.
///
/// Most strings are short, and a loop over their length would be mispredicted. So a short one is
/// read as four equal pieces, and each piece that would run past the end is moved back to end there.
///
/// A microcontroller spells a vector operation out lane by lane, so there each is compiled once.
pub(super) struct Window<S: Simd> {
    bytes: u8x64<S>,
    /// The lanes of the pieces that were not moved.
    in_place: u64,
    /// The lanes of the last piece, and how far it was moved.
    last: u64,
    moved_by: usize,
}

impl<S: Simd> Window<S> {
    /// `text` is not empty.
    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(super) fn new(simd: S, text: &[u8]) -> Self {
        if let Some(bytes) = text.first_chunk() {
            Self { bytes: u8x64::load_array_ref(simd, bytes), in_place: !0, last: 0, moved_by: 0 }
        } else if text.len() >= 16 {
            let [a, b, c, d] = pieces(text);
            let low = u8x16::load_array(simd, a).combine(b);
            Self::of_pieces(low.combine(u8x16::load_array(simd, c).combine(d)), 16, text.len())
        } else if text.len() >= 4 {
            let words = u32x4::load_array(simd, pieces(text).map(u32::from_ne_bytes));
            Self::of_pieces(u8x64::block_splat(words.to_bytes()), 4, text.len())
        } else {
            let word = u32::from_ne_bytes(pieces(text).map(|[byte]| byte));
            Self::of_pieces(u32x16::splat(simd, word).to_bytes(), 1, text.len())
        }
    }

    #[inline(always)]
    fn of_pieces(bytes: u8x64<S>, piece_len: usize, len: usize) -> Self {
        let in_place = (1 << (len - len % piece_len)) - 1;
        let last = ((1 << piece_len) - 1) << (3 * piece_len);
        Self { bytes, in_place, last, moved_by: 4 * piece_len - len }
    }

    /// Turns a bit for each lane into a bit for each byte of the text.
    #[inline(always)]
    pub(super) fn places(&self, lanes: u64) -> u64 {
        lanes & self.in_place | (lanes & self.last) >> self.moved_by
    }

    /// A bit for each lane that holds a byte from `low` to `high`.
    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(super) fn lanes_within(&self, low: u8, high: u8) -> u64 {
        if low == high { self.bytes.simd_eq(low) } else { (self.bytes - low).simd_le(high - low) }
            .to_bitmask()
    }

    /// A bit for each lane that holds `byte`.
    #[inline(always)]
    pub(super) fn lanes(&self, byte: u8) -> u64 {
        self.lanes_within(byte, byte)
    }
}

/// Four pieces of a text that has from `LEN` to `4 * LEN` bytes.
#[inline(always)]
fn pieces<const LEN: usize>(text: &[u8]) -> [[u8; LEN]; 4] {
    let Some(last) = text.last_chunk() else { return [[0; LEN]; 4] };
    let piece = |index| *text.as_chunks().0.get(index).unwrap_or(last);
    [piece(0), piece(1), piece(2), *last]
}
