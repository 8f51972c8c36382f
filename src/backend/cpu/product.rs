//! Small matrix products between groups of four rows and stretches of columns, blocked for registers.

use std::cell::Cell;
use std::ops::Range;

use fearless_simd::prelude::*;

use super::matrix::Row;
use super::prefetch::Prefetch;
use crate::batch::TILE;
use crate::simd::LINE;

/// Inputs in a group, and columns in a block.
pub const GROUP: usize = 4;
pub const GROUPS: usize = TILE / GROUP;

/// The factors of one group against four columns, as `[input][column]`.
pub type Block = [f32; GROUP * GROUP];

/// Consecutive columns of one group, and where their blocks start.
#[derive(Clone, Default)]
pub struct Stretch {
    pub columns: Range<usize>,
    pub first_block: usize,
}

/// A matrix G of [`TILE`] rows, of which each group has two stretches that are not zero.
#[derive(Default)]
pub struct Factors {
    pub blocks: Vec<Block>,
    pub stretches: [[Stretch; 2]; GROUPS],
}

impl Factors {
    /// `TO_GROUP`: tile = G·columns. Otherwise: columns += Gᵀ·tile. Works across the panel in
    /// strips as wide as the registers allow. The rows must have passed [`check_rows`].
    #[inline(always)]
    pub fn multiply<S: Simd, const TO_GROUP: bool>(
        &self,
        simd: S,
        tile: &[Row; TILE],
        columns: &[Row],
        panel: Range<usize>,
        prefetch: &mut Prefetch,
    ) {
        let widest = if many_registers::<S>() { 5 } else { 2 };
        for (stretches, group) in self.stretches.iter().zip(tile.as_chunks::<GROUP>().0) {
            let mut at = panel.start;
            while at < panel.end {
                let width = ((panel.end - at) / S::f32s::LEN).min(widest);
                let strip = Strip { blocks: &self.blocks, stretches, group, columns, at };
                match width {
                    1 => strip.run::<S, 1, TO_GROUP>(simd, prefetch),
                    2 => strip.run::<S, 2, TO_GROUP>(simd, prefetch),
                    3 => strip.run::<S, 3, TO_GROUP>(simd, prefetch),
                    4 => strip.run::<S, 4, TO_GROUP>(simd, prefetch),
                    _ => strip.run::<S, 5, TO_GROUP>(simd, prefetch),
                }
                at += width * S::f32s::LEN;
            }
        }
    }
}

/// A tile's rows, which lie one after another.
#[inline(always)]
pub fn rows_of(values: &mut [f32]) -> [Row<'_>; TILE] {
    let (stride, cells) = (values.len() / TILE, Cell::from_mut(values).as_slice_of_cells());
    let mut rows: [Row; TILE] = [&[]; TILE];
    for (at, row) in rows.iter_mut().enumerate() {
        *row = &cells[at * stride..][..stride];
    }
    rows
}

/// What `load` and `store` rely on.
#[inline(always)]
pub fn check_rows<const N: usize>(stride: usize, lists: [&[Row]; N]) {
    let mut whole = stride.is_multiple_of(LINE);
    for rows in lists {
        whole &= rows.iter().fold(true, |whole, row| whole & (row.len() == stride));
    }
    assert!(whole);
}

/// Cuts a row into nearly equal panels of at most five cache lines.
#[inline(always)]
pub fn panels(stride: usize) -> impl Iterator<Item = Range<usize>> {
    let (total, count) = (stride / LINE, (stride / LINE).div_ceil(5));
    (0..count).map(move |panel| panel * total / count * LINE..(panel + 1) * total / count * LINE)
}

/// Whether there are 32 vector registers and not 16.
#[inline(always)]
pub fn many_registers<S: Simd>() -> bool {
    S::f32s::LEN == 16 || cfg!(target_arch = "aarch64")
}

/// Some vectors of each row, from `at` on.
struct Strip<'a, 'r> {
    blocks: &'a [Block],
    stretches: &'a [Stretch; 2],
    group: &'a [Row<'r>; GROUP],
    columns: &'a [Row<'r>],
    at: usize,
}

impl Strip<'_, '_> {
    /// The group's part of the strip stays in registers while the columns stream past.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "plain counted loops unroll into registers")]
    fn run<S: Simd, const WIDTH: usize, const TO_GROUP: bool>(&self, simd: S, prefetch: &mut Prefetch) {
        let mut pending = prefetch.pending();
        let mut held = [[S::f32s::splat(simd, 0.0); WIDTH]; GROUP];
        if !TO_GROUP {
            for input in 0..GROUP {
                for vector in 0..WIDTH {
                    held[input][vector] = load(simd, self.group[input], self.at + vector * S::f32s::LEN);
                }
            }
        }
        for stretch in self.stretches {
            let blocks = &self.blocks[stretch.first_block..];
            for (offset, &column) in self.columns[stretch.columns.clone()].iter().enumerate() {
                pending.one();
                let block = &blocks[offset / GROUP];
                let mut gradients = [S::f32s::splat(simd, 0.0); GROUP];
                for input in 0..GROUP {
                    gradients[input] = S::f32s::splat(simd, block[input * GROUP + offset % GROUP]);
                }
                for vector in 0..WIDTH {
                    let at = self.at + vector * S::f32s::LEN;
                    let mut value = load(simd, column, at);
                    for input in 0..GROUP {
                        if TO_GROUP {
                            held[input][vector] = gradients[input].mul_add(value, held[input][vector]);
                        } else {
                            value = gradients[input].mul_add(held[input][vector], value);
                        }
                    }
                    if !TO_GROUP {
                        store::<S>(value, column, at);
                    }
                }
            }
        }
        prefetch.leave(pending.len());
        if TO_GROUP {
            for input in 0..GROUP {
                for vector in 0..WIDTH {
                    store::<S>(held[input][vector], self.group[input], self.at + vector * S::f32s::LEN);
                }
            }
        }
    }
}

#[inline(always)]
pub fn load<S: Simd>(simd: S, row: Row, at: usize) -> S::f32s {
    // SAFETY: `check_rows` saw that every row is `stride` long, a whole number of vectors, and
    // `at` is the start of one of them. A bounds check here would cost as much as the arithmetic.
    S::f32s::load_array(simd, unsafe { row.as_ptr().add(at).cast::<<S::f32s as SimdBase<S>>::Array>().read() })
}

#[inline(always)]
fn store<S: Simd>(value: S::f32s, row: Row, at: usize) {
    // SAFETY: in bounds as for `load`, and cells may be written through a shared reference.
    unsafe { row.as_ptr().add(at).cast_mut().cast::<<S::f32s as SimdBase<S>>::Array>().write(value.to_array()) }
}
