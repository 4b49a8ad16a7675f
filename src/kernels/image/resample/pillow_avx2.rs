//! Pillow's filters on bytes in AVX2, with its exact arithmetic.
//!
//! Its weights have 22 fractional bits, and 16 bits would leave each pass a level off now and then. So a weight is cut
//! into a low and a high part, and each part is multiplied for two taps at once.

use std::arch::x86_64::*;
use std::num::Wrapping;
use std::ops::Range;

use bytemuck::{cast, pod_read_unaligned};

use super::convolve::Taps;
use super::linear::PIXEL_SHUFFLES;
use super::{Job, Kernel};
use crate::simd::Level;

const LOW_BITS: i32 = 11;
/// The bytes that the vertical pass takes at once. Rows are padded to whole blocks.
const BLOCK: usize = 32;

/// The low parts and the high parts of two neighbouring weights. Those past the end are 0.
fn parts(weights: &[Wrapping<i32>], pair: usize) -> [i32; 2] {
    let [first, second] = [2 * pair, 2 * pair + 1].map(|tap| weights.get(tap).map_or(0, |weight| weight.0));
    let low = |weight: i32| weight & ((1 << LOW_BITS) - 1);
    [low(first) | low(second) << 16, (first >> LOW_BITS) & 0xFFFF | (second >> LOW_BITS) << 16]
}

/// The horizontal pass, for four output pixels at a time. One vector holds pixels 0 and 2, and another 1 and 3.
#[derive(Default)]
struct Quads {
    /// Where each pixel's taps start in the source row.
    offsets: Vec<[usize; 4]>,
    /// For each quad and pair of taps: both vectors' low and high parts.
    weights: Vec<[[__m256i; 2]; 2]>,
    pairs: usize,
    channels: usize,
    /// The length that a source row must be padded to.
    source_len: usize,
}

impl Quads {
    fn fill(&mut self, taps: &Taps<Wrapping<i32>>, channels: usize) {
        let (origin, last) = (taps.at(0).0, taps.len() - 1);
        self.channels = channels;
        self.pairs = taps.sources().map(|taps| taps.len().div_ceil(2)).max().unwrap_or(1);
        self.offsets.clear();
        self.weights.clear();
        for first in (0..=last).step_by(4) {
            let pixels = [0, 1, 2, 3].map(|nth| taps.at(last.min(first + nth)));
            self.offsets.push(pixels.map(|(start, _)| (start - origin) * channels));
            self.weights.extend((0..self.pairs).map(|pair| {
                let parts = pixels.map(|(_, weights)| parts(weights, pair));
                [0, 1].map(|odd| [0, 1].map(|part| cast([[parts[odd][part]; 4], [parts[odd + 2][part]; 4]])))
            }));
        }
        let furthest = self.offsets.as_flattened().iter().max().unwrap_or(&0);
        self.source_len = furthest + 2 * self.pairs * channels + 16;
    }

    /// The length that a target row must be padded to.
    fn target_len(&self) -> usize {
        4 * self.offsets.len() * self.channels + 8
    }

    #[target_feature(enable = "avx2")]
    fn scale_row(&self, source: &[u8], target: &mut [u8]) {
        let (source, channels) = (source[..self.source_len].as_ptr(), self.channels);
        let [pair_up, close] = PIXEL_SHUFFLES[channels].map(|shuffle| cast::<_, __m256i>([shuffle; 2]));
        for (quad, (offsets, weights)) in self.offsets.iter().zip(self.weights.chunks(self.pairs)).enumerate()
        {
            let mut sums = [[_mm256_setzero_si256(); 2]; 2];
            for (pair, weights) in weights.iter().enumerate() {
                for odd in 0..2 {
                    let [low, high] = [odd, odd + 2].map(|pixel| offsets[pixel] + 2 * pair * channels);
                    // SAFETY: `source_len` leaves 16 bytes after every offset's last pair.
                    let bytes =
                        unsafe { _mm256_loadu2_m128i(source.add(high).cast(), source.add(low).cast()) };
                    accumulate(&mut sums[odd], _mm256_shuffle_epi8(bytes, pair_up), weights[odd]);
                }
            }
            let words = _mm256_shuffle_epi8(_mm256_packs_epi32(settle(sums[0]), settle(sums[1])), close);
            let [left, _, right, _]: [[u8; 8]; 4] = cast(_mm256_packus_epi16(words, words));
            let target = &mut target[4 * quad * channels..];
            target[..8].copy_from_slice(&left);
            target[2 * channels..][..8].copy_from_slice(&right);
        }
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn accumulate([low, high]: &mut [__m256i; 2], values: __m256i, weights: [__m256i; 2]) {
    *low = _mm256_add_epi32(*low, _mm256_madd_epi16(values, weights[0]));
    *high = _mm256_add_epi32(*high, _mm256_madd_epi16(values, weights[1]));
}

/// Joins the parts' sums, and rounds them to whole levels.
#[inline]
#[target_feature(enable = "avx2")]
fn settle([low, high]: [__m256i; 2]) -> __m256i {
    let sum = _mm256_add_epi32(_mm256_slli_epi32::<LOW_BITS>(high), low);
    _mm256_srai_epi32::<22>(_mm256_add_epi32(sum, _mm256_set1_epi32(1 << 21)))
}

/// The vertical pass. Each tap has the starts of two rows in `ring`, and the parts of their weights.
#[target_feature(enable = "avx2")]
fn blend_rows(ring: &[u8], taps: &[([usize; 2], [i32; 2])], target: &mut [u8]) {
    let zero = _mm256_setzero_si256();
    for (block, target) in target.as_chunks_mut::<BLOCK>().0.iter_mut().enumerate() {
        let mut sums = [[zero; 2]; 4];
        for &([above, below], [low, high]) in taps {
            let load = |start: usize| pod_read_unaligned(&ring[start + block * BLOCK..][..BLOCK]);
            let (above, below) = (load(above), load(below));
            let weights = [_mm256_set1_epi32(low), _mm256_set1_epi32(high)];
            let (front, back) = (_mm256_unpacklo_epi8(above, below), _mm256_unpackhi_epi8(above, below));
            accumulate(&mut sums[0], _mm256_unpacklo_epi8(front, zero), weights);
            accumulate(&mut sums[1], _mm256_unpackhi_epi8(front, zero), weights);
            accumulate(&mut sums[2], _mm256_unpacklo_epi8(back, zero), weights);
            accumulate(&mut sums[3], _mm256_unpackhi_epi8(back, zero), weights);
        }
        let front = _mm256_packs_epi32(settle(sums[0]), settle(sums[1]));
        let back = _mm256_packs_epi32(settle(sums[2]), settle(sums[3]));
        *target = cast(_mm256_packus_epi16(front, back));
    }
}

#[derive(Default)]
pub(super) struct PillowAvx2 {
    columns: Taps<Wrapping<i32>>,
    rows: Taps<Wrapping<i32>>,
    exact_weights: Vec<f64>,
    quads: Quads,
    row_taps: Vec<([usize; 2], [i32; 2])>,
    /// A padded row at the source's width, and one at the output's.
    unscaled: Vec<u8>,
    scaled: Vec<u8>,
    /// The latest `depth` rows as the vertical pass takes them: unscaled if it comes first, else scaled.
    ring: Vec<u8>,
    depth: usize,
}

impl PillowAvx2 {
    /// Beyond this, the table of weights would outgrow the rows that it serves by too much.
    const MOST_COLUMNS: usize = 1 << 16;

    /// Only a job that this admits may be started.
    pub fn serves(job: &Job) -> bool {
        job.simd.level() >= Level::Avx2
            && job.filter.is_pillows()
            && job.pixel.channels <= 4
            && job.columns.from.max(job.columns.to) <= Self::MOST_COLUMNS
    }
}

impl Kernel for PillowAvx2 {
    fn start(&mut self, job: &Job, rows: &mut Vec<Range<usize>>) -> Range<usize> {
        self.columns.fill(job, &job.columns, &mut self.exact_weights);
        self.rows.fill(job, &job.rows, &mut self.exact_weights);
        self.quads.fill(&self.columns, job.pixel.channels);
        rows.extend(self.rows.sources());
        self.depth = rows.iter().map(Range::len).max().unwrap_or(1);
        self.unscaled.resize(self.quads.source_len.next_multiple_of(BLOCK), 0);
        self.scaled.resize(self.quads.target_len().next_multiple_of(BLOCK), 0);
        let held = if job.height_first() { &self.unscaled } else { &self.scaled };
        self.ring.resize(self.depth * held.len(), 0);
        self.columns.all_sources()
    }

    fn take(&mut self, job: &Job, y: usize, row: &[u8]) {
        let len = self.ring.len() / self.depth;
        let held = &mut self.ring[y % self.depth * len..][..len];
        if job.height_first() {
            return held[..row.len()].copy_from_slice(row);
        }
        self.unscaled[..row.len()].copy_from_slice(row);
        // SAFETY: `serves` has seen that the job's processor has AVX2.
        unsafe { self.quads.scale_row(&self.unscaled, held) }
    }

    fn make(&mut self, job: &Job, index: usize, rows: Range<usize>) -> &[u8] {
        let (depth, len, weights) = (self.depth, self.ring.len() / self.depth, self.rows.at(index).1);
        self.row_taps.clear();
        self.row_taps.extend(
            rows.step_by(2)
                .enumerate()
                .map(|(pair, y)| ([y % depth * len, (y + 1) % depth * len], parts(weights, pair))),
        );
        // SAFETY: `serves` has seen that the job's processor has AVX2.
        unsafe {
            if job.height_first() {
                blend_rows(&self.ring, &self.row_taps, &mut self.unscaled);
                self.quads.scale_row(&self.unscaled, &mut self.scaled);
            } else {
                blend_rows(&self.ring, &self.row_taps, &mut self.scaled);
            }
        }
        &self.scaled[..job.columns.kept.len() * job.pixel.channels]
    }
}
