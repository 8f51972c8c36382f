//! Each thread's own copy of the most frequent rows, so that threads do not fight over their cache lines.

use std::cell::Cell;

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::matrix::{Matrix, ReadRows};
use crate::basics::simd::Aligned;
use crate::engine::backend::merge::Merger;

/// Rows that a thread merges at once.
const ROWS_PER_TASK: usize = 64;

/// The first rows of one 32-bit matrix.
#[derive(Default)]
pub struct OwnRows {
    values: Aligned,
    len: usize,
}

impl OwnRows {
    /// Replaces the copy with `first_rows`, and returns it.
    pub fn renew(&mut self, first_rows: &[Cell<f32>]) -> &[Cell<f32>] {
        self.len = first_rows.len();
        let values = self.values.take::<f32>(self.len);
        values.iter_mut().zip(first_rows).for_each(|(value, cell)| *value = cell.get());
        Cell::from_mut(values).as_slice_of_cells()
    }

    fn values(&self) -> &[f32] {
        &self.values.values()[..self.len]
    }
}

/// Adds what the copies have learned to the rows that they were made from.
pub fn merge(level: Level, matrix: &mut Matrix, copies: &[&OwnRows]) {
    let stride = matrix.stride();
    let len = copies.first().map_or(0, |copy| copy.len);
    let tasks = matrix.first_floats(len).par_chunks_mut(ROWS_PER_TASK * stride).enumerate();
    tasks.for_each(|(task, rows)| {
        let mut merger = Merger::new(stride);
        dispatch!(level, simd => {
            for (number, row) in (task * ROWS_PER_TASK..).zip(rows.chunks_exact_mut(stride)) {
                let versions = copies.iter().map(|copy| &copy.values()[number * stride..][..stride]);
                merger.merge(simd, row, versions);
            }
        });
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Precision;

    #[test]
    fn changes_that_agree_are_averaged_and_the_others_summed() {
        let mut matrix = Matrix::new(200, 2, Precision::F32).unwrap();
        matrix.first_floats(200 * 16).fill(1.0);
        // For a row: the two threads' changes, and what they make together.
        let cases = [
            (0, [[2.0, 0.0], [2.0, 0.0]], [2.0, 0.0]),
            (1, [[2.0, 0.0], [0.0, 3.0]], [2.0, 3.0]),
            (2, [[2.0, 0.0], [-1.0, 0.0]], [1.0, 0.0]),
            (3, [[0.0, 0.0], [0.0, 0.0]], [0.0, 0.0]),
            (129, [[3.0, 0.0], [1.0, 0.0]], [2.5, 0.0]),
        ];
        let mut copies = [OwnRows::default(), OwnRows::default()];
        for (thread, copy) in copies.iter_mut().enumerate() {
            let cells = copy.renew(Cell::from_mut(matrix.first_floats(130 * 16)).as_slice_of_cells());
            for (row, changes, _) in cases {
                cells[16 * row].set(1.0 + changes[thread][0]);
                cells[16 * row + 1].set(1.0 + changes[thread][1]);
            }
        }
        merge(Level::new(), &mut matrix, &copies.each_ref());
        for (row, _, expected) in cases {
            assert_eq!(matrix.first_floats(200 * 16)[16 * row..][..2], expected.map(|change| 1.0 + change));
        }
    }
}
