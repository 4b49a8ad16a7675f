//! Both passes. The horizontal one serves up to four channels at any scale: each pixel has a load of its own.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::Quad;

/// For each channel count, two shuffles. With three channels:
///
/// ```text
/// pair   R G B r g b . . . .  (bytes)  ->  R r G g B b 0 0  (words)
/// close  R G B 0 R G B 0      (words)  ->  R G B R G B 0 0  (words)
/// ```
pub const PIXEL_SHUFFLES: [[[u8; 16]; 2]; 5] = {
    let mut shuffles = [[[0x80; 16]; 2]; 5];
    let mut channels = 1;
    while channels <= 4 {
        let [pair, close] = &mut shuffles[channels];
        let mut value = 0;
        while value < 2 * channels {
            let (pixel, channel) = (value / channels, value % channels);
            pair[4 * channel + 2 * pixel] = value as u8;
            close[2 * value] = (8 * pixel + 2 * channel) as u8;
            close[2 * value + 1] = close[2 * value] + 1;
            value += 1;
        }
        channels += 1;
    }
    shuffles
};

/// # Safety
///
/// `source` must have 16 bytes from every offset, and `scaled` 8 values more than the quads make.
#[target_feature(enable = "avx2")]
pub unsafe fn scale_row(source: &[u8], quads: &[Quad], channels: usize, scaled: &mut [i16]) {
    let [pair, close] = PIXEL_SHUFFLES[channels].map(|shuffle| cast::<_, __m256i>([shuffle; 2]));
    for (index, quad) in quads.iter().enumerate() {
        let [even, odd] = [0, 1].map(|parity| {
            let (low, high) = (quad.offsets[parity], quad.offsets[parity + 2]);
            // SAFETY: the caller vouches for 16 bytes from each offset.
            let bytes = unsafe {
                _mm256_loadu2_m128i(source.as_ptr().add(high).cast(), source.as_ptr().add(low).cast())
            };
            let sums = _mm256_madd_epi16(_mm256_shuffle_epi8(bytes, pair), cast(quad.weights[parity]));
            _mm256_srai_epi32::<4>(sums)
        });
        let values = _mm256_shuffle_epi8(_mm256_packs_epi32(even, odd), close);
        // SAFETY: both stores start within this quad's values, and 8 more follow the last quad's.
        unsafe {
            let target = scaled.as_mut_ptr().add(index * 4 * channels);
            _mm_storeu_si128(target.cast(), _mm256_castsi256_si128(values));
            _mm_storeu_si128(target.add(2 * channels).cast(), _mm256_extracti128_si256::<1>(values));
        }
    }
}

/// Returns how many values are done.
#[target_feature(enable = "avx2")]
pub fn blend_rows(above: &[i16], below: &[i16], weights: [i16; 2], target: &mut [u8]) -> usize {
    let rows = above.as_chunks::<32>().0.iter().zip(below.as_chunks::<32>().0);
    for (target, (&above, &below)) in target.as_chunks_mut::<32>().0.iter_mut().zip(rows) {
        let (above, below): ([__m256i; 2], [__m256i; 2]) = (cast(above), cast(below));
        let [first, second] = [0, 1].map(|half| {
            let above = _mm256_mulhi_epi16(above[half], _mm256_set1_epi16(weights[0]));
            let below = _mm256_mulhi_epi16(below[half], _mm256_set1_epi16(weights[1]));
            // This multiplication is `(sum + 2) >> 2`.
            _mm256_mulhrs_epi16(_mm256_add_epi16(above, below), _mm256_set1_epi16(1 << 13))
        });
        *target = cast(_mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_packus_epi16(first, second)));
    }
    target.len() / 32 * 32
}
