//! Reads up to 64 bytes of text into a vector, and nothing past its end.

use fearless_simd::{mask8x64, prelude::*, u8x16, u8x64, u32x4, u32x16};

/// The start of a text, in a vector.
///
/// Most strings are short, and a loop over their length would be mispredicted. So a short one is
/// read as four equal pieces, and each piece that would run past the end is moved back to end there.
#[derive(Clone, Copy)]
pub(super) struct Window<S: Simd> {
    pub bytes: u8x64<S>,
    /// The lanes of the pieces that were not moved.
    in_place: u64,
    /// The lanes of the last piece, and how far it was moved.
    last: u64,
    moved_by: usize,
}

impl<S: Simd> Window<S> {
    /// `text` is not empty.
    #[inline(always)]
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

    /// Turns a mask of lanes into a bit for each byte of the text.
    #[inline(always)]
    pub(super) fn bits(self, lanes: mask8x64<S>) -> u64 {
        let lanes = lanes.to_bitmask();
        lanes & self.in_place | (lanes & self.last) >> self.moved_by
    }

    /// A bit for each place where the text has `byte`.
    #[inline(always)]
    pub(super) fn find(self, byte: u8) -> u64 {
        self.bits(self.bytes.simd_eq(byte))
    }

    /// The lanes that hold a byte from `low` to `high`.
    #[inline(always)]
    pub(super) fn within(self, low: u8, high: u8) -> mask8x64<S> {
        (self.bytes - low).simd_le(high - low)
    }
}

/// Four pieces of a text that has from `LEN` to `4 * LEN` bytes.
#[inline(always)]
fn pieces<const LEN: usize>(text: &[u8]) -> [[u8; LEN]; 4] {
    let Some(last) = text.last_chunk() else { return [[0; LEN]; 4] };
    let piece = |index| *text.as_chunks().0.get(index).unwrap_or(last);
    [piece(0), piece(1), piece(2), *last]
}
