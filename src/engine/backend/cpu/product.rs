//! The small matrix products of a tile, blocked for registers.
//!
//! Rows are read and written through the pointers of [`Sources`] and [`Destinations`]. Each product checks its
//! columns against their width once.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::lists::{Destinations, Sources};
use super::prefetch::Prefetch;
use crate::basics::simd::LINE;
use crate::engine::batch::TILE;

/// Inputs in a group, and columns in a block.
pub const GROUP: usize = 4;
/// Groups in a tile.
pub const GROUPS: usize = TILE / GROUP;

/// The factors of one group against four columns, as `[input][column]`.
pub type Block = [f32; GROUP * GROUP];

/// Consecutive columns of one group, and where their blocks start.
#[derive(Clone, Default)]
pub struct Stretch {
    pub columns: Range<usize>,
    pub first_block: usize,
}

impl Stretch {
    #[inline(always)]
    pub fn blocks(&self) -> Range<usize> {
        self.first_block..self.first_block + self.columns.len().div_ceil(GROUP)
    }
}

/// A matrix G of [`TILE`] rows. Each group of rows is zero outside two stretches of columns.
#[derive(Default)]
pub struct Factors {
    pub blocks: Vec<Block>,
    pub stretches: [[Stretch; 2]; GROUPS],
}

impl Factors {
    #[inline(always)]
    pub fn blocks_in_use(&self) -> &[Block] {
        let ends = self.stretches.as_flattened().iter().map(|stretch| stretch.blocks().end);
        &self.blocks[..ends.max().unwrap_or(0)]
    }

    /// `tile = G·columns`, in the dims of `panel`.
    #[inline(always)]
    pub fn multiply<S: Simd>(
        &self,
        simd: S,
        columns: &Sources,
        tile: &Destinations,
        panel: Range<usize>,
        prefetch: &mut Prefetch,
    ) {
        // SAFETY: only `tile` is written, and it holds cells.
        unsafe { self.in_strips::<S, true>(simd, tile.as_sources(), columns, panel, prefetch) }
    }

    /// `columns += Gᵀ·tile`, in the dims of `panel`.
    #[inline(always)]
    pub fn add_transposed<S: Simd>(
        &self,
        simd: S,
        tile: &Sources,
        columns: &Destinations,
        panel: Range<usize>,
        prefetch: &mut Prefetch,
    ) {
        // SAFETY: only `columns` are written, and they hold cells.
        unsafe { self.in_strips::<S, false>(simd, tile, columns.as_sources(), panel, prefetch) }
    }

    /// Works across the panel in strips as wide as the registers allow.
    ///
    /// # Safety
    /// The rows that are written, `tile` if `WRITES_TILE` and else `columns`, must be cells.
    #[inline(always)]
    unsafe fn in_strips<S: Simd, const WRITES_TILE: bool>(
        &self,
        simd: S,
        tile: &Sources,
        columns: &Sources,
        panel: Range<usize>,
        prefetch: &mut Prefetch,
    ) {
        assert!(panel.end <= tile.width() && panel.end <= columns.width() && panel.len().is_multiple_of(LINE));
        let most_vectors = if has_32_registers::<S>() { 5 } else { 2 };
        for (group, stretches) in tile.pointers().as_chunks::<GROUP>().0.iter().zip(&self.stretches) {
            let mut start = panel.start;
            while start < panel.end {
                let vectors = ((panel.end - start) / S::f32s::LEN).min(most_vectors);
                let strip = Strip { blocks: &self.blocks, stretches, group, columns: columns.pointers(), start };
                // SAFETY: the strip ends within the panel, and so within every row. The caller vouches for the cells.
                unsafe {
                    match vectors {
                        1 => strip.run::<S, 1, WRITES_TILE>(simd, prefetch),
                        2 => strip.run::<S, 2, WRITES_TILE>(simd, prefetch),
                        3 => strip.run::<S, 3, WRITES_TILE>(simd, prefetch),
                        4 => strip.run::<S, 4, WRITES_TILE>(simd, prefetch),
                        _ => strip.run::<S, 5, WRITES_TILE>(simd, prefetch),
                    }
                }
                start += vectors * S::f32s::LEN;
            }
        }
    }
}

/// Cuts a row into nearly equal panels of at most five cache lines.
#[inline(always)]
pub fn panels(width: usize) -> impl Iterator<Item = Range<usize>> {
    let lines = width / LINE;
    let count = lines.div_ceil(5);
    (0..count).map(move |panel| panel * lines / count * LINE..(panel + 1) * lines / count * LINE)
}

/// AVX-512 and NEON have 32 vector registers, and the others 16.
#[inline(always)]
fn has_32_registers<S: Simd>() -> bool {
    S::f32s::LEN == 16 || cfg!(target_arch = "aarch64")
}

/// A few vectors of each row, from the dim `start` on.
struct Strip<'a> {
    blocks: &'a [Block],
    stretches: &'a [Stretch; 2],
    group: &'a [*const f32; GROUP],
    columns: &'a [*const f32],
    start: usize,
}

impl Strip<'_> {
    /// The group's part of the strip stays in registers while the columns stream past.
    ///
    /// # Safety
    /// Every row must have `VECTORS` vectors from `start` on, and those that are written must be cells.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "plain counted loops unroll into registers")]
    unsafe fn run<S: Simd, const VECTORS: usize, const WRITES_TILE: bool>(&self, simd: S, prefetch: &mut Prefetch) {
        let mut pending = prefetch.pending();
        let mut held = [[S::f32s::splat(simd, 0.0); VECTORS]; GROUP];
        if !WRITES_TILE {
            for input in 0..GROUP {
                for vector in 0..VECTORS {
                    // SAFETY: within the strip.
                    held[input][vector] = unsafe { load(simd, self.group[input], self.start + vector * S::f32s::LEN) };
                }
            }
        }
        for stretch in self.stretches {
            let blocks = &self.blocks[stretch.first_block..];
            for (offset, &column) in self.columns[stretch.columns.clone()].iter().enumerate() {
                pending.fetch_one();
                let block = &blocks[offset / GROUP];
                let mut factors = [S::f32s::splat(simd, 0.0); GROUP];
                for input in 0..GROUP {
                    factors[input] = S::f32s::splat(simd, block[input * GROUP + offset % GROUP]);
                }
                for vector in 0..VECTORS {
                    let dim = self.start + vector * S::f32s::LEN;
                    // SAFETY: within the strip.
                    let mut value = unsafe { load(simd, column, dim) };
                    for input in 0..GROUP {
                        if WRITES_TILE {
                            held[input][vector] = factors[input].mul_add(value, held[input][vector]);
                        } else {
                            value = factors[input].mul_add(held[input][vector], value);
                        }
                    }
                    if !WRITES_TILE {
                        // SAFETY: within the strip, of a row of cells.
                        unsafe { store::<S>(value, column, dim) };
                    }
                }
            }
        }
        let unfetched = pending.len();
        prefetch.keep(unfetched);
        if WRITES_TILE {
            for input in 0..GROUP {
                for vector in 0..VECTORS {
                    // SAFETY: within the strip, of a row of cells.
                    unsafe { store::<S>(held[input][vector], self.group[input], self.start + vector * S::f32s::LEN) };
                }
            }
        }
    }
}

/// The dot products of a group of `tile` with four columns from `first` on. Past the end, the last column repeats.
#[inline(always)]
pub fn score<S: Simd>(simd: S, tile: &Sources, group: usize, columns: &Sources, first: usize, block: &mut Block) {
    assert!(tile.width() == columns.width());
    let inputs = &tile.pointers().as_chunks::<GROUP>().0[group];
    let four = columns.four(first).pointers();
    // SAFETY: the rows of both lists have this width.
    unsafe {
        if has_32_registers::<S>() {
            dots::<S, 4>(simd, inputs, &four, tile.width(), block);
        } else {
            dots::<S, 2>(simd, &[inputs[0], inputs[1]], &four, tile.width(), &mut block[..2 * GROUP]);
            dots::<S, 2>(simd, &[inputs[2], inputs[3]], &four, tile.width(), &mut block[2 * GROUP..]);
        }
    }
}

/// # Safety
/// Every row must have `width` values.
#[inline(always)]
unsafe fn dots<S: Simd, const INPUTS: usize>(
    simd: S,
    inputs: &[*const f32; INPUTS],
    columns: &[*const f32; GROUP],
    width: usize,
    out: &mut [f32],
) {
    let mut sums = [S::f32s::splat(simd, 0.0); GROUP * GROUP];
    for vector in 0..width / S::f32s::LEN {
        let dim = vector * S::f32s::LEN;
        let [a, b, c, d] = *columns;
        // SAFETY: a whole vector within the width.
        let y = unsafe { [load(simd, a, dim), load(simd, b, dim), load(simd, c, dim), load(simd, d, dim)] };
        for input in 0..INPUTS {
            // SAFETY: as above.
            let x = unsafe { load(simd, inputs[input], dim) };
            for column in 0..GROUP {
                sums[input * GROUP + column] = x.mul_add(y[column], sums[input * GROUP + column]);
            }
        }
    }
    // Each sum still has to be added across its lanes. A round adds the neighbouring lanes of two
    // vectors into one vector, which halves their number, until each lane holds one whole sum.
    for round in 1..=4 {
        for pair in 0..GROUP * GROUP / 2 {
            if 1 << round <= S::f32s::LEN && pair < (INPUTS * GROUP) >> round {
                let (even, odd) = sums[2 * pair].deinterleave(sums[2 * pair + 1]);
                sums[pair] = even + odd;
            }
        }
    }
    for (sum, out) in sums.iter().zip(out.chunks_exact_mut(S::f32s::LEN)) {
        sum.store_slice(out);
    }
}

type Lanes<S> = <<S as Simd>::f32s as SimdBase<S>>::Array;

/// # Safety
/// The row must have a whole vector from `dim` on.
#[inline(always)]
unsafe fn load<S: Simd>(simd: S, row: *const f32, dim: usize) -> S::f32s {
    // SAFETY: as the caller promises.
    S::f32s::load_array(simd, unsafe { row.add(dim).cast::<Lanes<S>>().read() })
}

/// # Safety
/// The row must be cells, and have a whole vector from `dim` on.
#[inline(always)]
unsafe fn store<S: Simd>(value: S::f32s, row: *const f32, dim: usize) {
    // SAFETY: as the caller promises.
    unsafe { row.add(dim).cast_mut().cast::<Lanes<S>>().write(value.to_array()) }
}
