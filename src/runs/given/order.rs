//! The engine's order of rows. It wants the busiest first, and has no need of those that are never used.

use std::cmp::Reverse;

use fearless_simd::Level;
use rayon::prelude::*;

use crate::basics::error::Result;
use crate::basics::ranges::split;
use crate::basics::simd::dispatch;
use crate::config::Side;
use crate::engine::backend::Backend;
use crate::engine::backend::cpu::Grid;

const ROWS_IN_A_PIECE: usize = 8192;
const UNUSED: u32 = u32::MAX;

/// Which row of a caller's matrix each of a stretch of the engine's rows is.
#[derive(Default)]
pub struct Order {
    /// The engine's row where the stretch starts.
    first: usize,
    theirs: Vec<u32>,
    /// The place in the stretch of each of the caller's rows, up to the last that is used.
    places: Vec<u32>,
}

impl Order {
    /// Of all rows.
    pub fn by_uses(uses: &[u64]) -> Self {
        Self::of(0, uses, |_| true)
    }

    /// Of the rows with any use.
    pub fn of_used(first: usize, uses: &[u64]) -> Self {
        Self::of(first, uses, |uses| uses > 0)
    }

    fn of(first: usize, uses: &[u64], is_wanted: impl Fn(u64) -> bool) -> Self {
        let mut theirs: Vec<u32> = (0..uses.len() as u32).filter(|&row| is_wanted(uses[row as usize])).collect();
        theirs.sort_by_key(|&row| Reverse(uses[row as usize]));
        let mut places = vec![UNUSED; uses.len()];
        for (place, &row) in (0..).zip(&theirs) {
            places[row as usize] = place;
        }
        Self { first, theirs, places }
    }

    pub fn len(&self) -> usize {
        self.theirs.len()
    }

    /// The rows that the caller's matrix must have.
    pub fn rows_needed(&self) -> usize {
        self.places.len()
    }

    /// The engine's row for a used one of the caller's.
    #[inline]
    pub fn ours(&self, row: u32) -> u32 {
        self.first as u32 + self.places[row as usize]
    }

    /// The caller's rows, in the engine's order.
    pub fn theirs(&self) -> impl ExactSizeIterator<Item = usize> {
        self.theirs.iter().map(|&row| row as usize)
    }

    pub fn copy_in(&self, matrix: &[f32], dim: usize, backend: &mut dyn Backend, side: Side) -> Result<()> {
        let mut values = Vec::new();
        for places in split(0..self.len(), ROWS_IN_A_PIECE) {
            values.resize(places.len() * dim, 0.0);
            let rows = values.par_chunks_mut(dim).zip(&self.theirs[places.clone()]);
            rows.for_each(|(values, &row)| values.copy_from_slice(&matrix[row as usize * dim..][..dim]));
            backend.write(side, self.first + places.start, &values)?;
        }
        Ok(())
    }

    /// Rows that were rounded to a `grid` on their way in keep what that left out, so an unused one stays as it was.
    pub fn copy_out(
        &self,
        matrix: &mut [f32],
        dim: usize,
        backend: &mut dyn Backend,
        side: Side,
        grid: Option<Grid>,
    ) -> Result<()> {
        for places in split(0..self.len(), ROWS_IN_A_PIECE) {
            let values = backend.read(side, self.first + places.start..self.first + places.end)?;
            for (values, &row) in values.chunks(dim).zip(&self.theirs[places]) {
                let given = &mut matrix[row as usize * dim..][..dim];
                match grid {
                    Some(Grid { one }) => dispatch!(Level::new(), _ => {
                        for (given, trained) in given.iter_mut().zip(values) {
                            *given += trained - (*given * one).round_ties_even() / one;
                        }
                    }),
                    None => given.copy_from_slice(values),
                }
            }
        }
        Ok(())
    }
}

/// How often each row is used, given rows with their uses.
pub fn tally(uses: impl Iterator<Item = (u32, u64)>) -> Vec<u64> {
    let mut totals = Vec::new();
    for (row, times) in uses {
        if totals.len() <= row as usize {
            totals.resize(row as usize + 1, 0u64);
        }
        totals[row as usize] = totals[row as usize].saturating_add(times);
    }
    totals
}
