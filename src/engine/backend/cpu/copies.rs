//! Each thread's own copy of the most frequent rows, so that threads do not fight over their cache lines.

use std::cell::Cell;

use fearless_simd::Level;
use rayon::prelude::*;

use super::format::Format;
use super::matrix::{CellRows, Matrix, ReadRows, Slab};
use crate::basics::ranges::split;
use crate::basics::simd::{Aligned, dispatch};
use crate::engine::backend::merge::Merger;

/// Rows that a thread merges at once.
const ROWS_PER_TASK: usize = 64;

/// The first rows of one matrix, in its own format.
#[derive(Default)]
pub struct OwnRows {
    bytes: Aligned,
    rows: usize,
}

impl OwnRows {
    /// Replaces the copy with up to this many rows of `matrix`, and returns a view in which it stands in for them.
    pub fn renew<'a>(&'a mut self, matrix: CellRows<'a>, rows: usize) -> CellRows<'a> {
        // A merge rounds to the nearest, which is too coarse for half precision.
        self.rows = if matrix.format() == Format::F16 { 0 } else { rows.min(matrix.rows()) };
        let first_rows = matrix.first_bytes(self.rows);
        let bytes = self.bytes.take::<u8>(first_rows.len());
        bytes.iter_mut().zip(first_rows).for_each(|(byte, cell)| *byte = cell.get());
        matrix.with_copied(Cell::from_mut(bytes).as_slice_of_cells())
    }
}

/// Adds what the copies have learned to the rows that they were made from.
pub fn merge(level: Level, matrix: &mut Matrix, copies: &[&OwnRows], gain: f32) {
    let (stride, format, row_bytes) = (matrix.stride(), matrix.format(), matrix.bytes_per_row());
    let copied_rows = copies.first().map_or(0, |copy| copy.rows);
    let mut rest = matrix.slab();
    let tasks: Vec<(_, Slab)> =
        split(0..copied_rows, ROWS_PER_TASK).map(|rows| (rows.clone(), rest.take_until(rows.end))).collect();
    tasks.into_par_iter().for_each(|(rows, slab)| {
        let cells = slab.into_cells();
        let mut merger = Merger::new(stride).with_gain(gain);
        let mut merged = vec![0.0; stride];
        let mut versions = vec![0.0; stride * copies.len()];
        dispatch!(level, simd => {
            for row in rows {
                for (copy, version) in copies.iter().zip(versions.chunks_exact_mut(stride)) {
                    format.decode(simd, &copy.bytes.values()[row * row_bytes..][..row_bytes], version);
                }
                cells.read(simd, row, &mut merged);
                merger.merge(simd, &mut merged, versions.chunks_exact(stride));
                cells.write(simd, row, &merged);
            }
        });
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::backend::cpu::fixed::Grid;

    #[test]
    fn changes_that_agree_are_averaged_and_the_others_summed() {
        // For a row: the two threads' changes, and what they make together.
        let cases = [
            (0, [[2.0, 0.0], [2.0, 0.0]], [2.0, 0.0]),
            (1, [[2.0, 0.0], [0.0, 3.0]], [2.0, 3.0]),
            (2, [[2.0, 0.0], [-1.0, 0.0]], [1.0, 0.0]),
            (3, [[0.0, 0.0], [0.0, 0.0]], [0.0, 0.0]),
            (129, [[3.0, 0.0], [1.0, 0.0]], [2.5, 0.0]),
        ];
        for format in [Format::F32, Format::Fixed(Grid::FINE)] {
            let mut matrix = Matrix::new(200, 2, format).unwrap();
            let mut copies = [OwnRows::default(), OwnRows::default()];
            dispatch!(Level::new(), simd => {
                let rows = matrix.slab().into_cells();
                (0..200).for_each(|row| rows.write(simd, row, &[1.0; 2]));
                for (thread, copy) in copies.iter_mut().enumerate() {
                    let renewed = copy.renew(rows, 130);
                    for (row, changes, _) in cases {
                        renewed.write(simd, row, &changes[thread].map(|change| 1.0 + change));
                    }
                }
                merge(Level::new(), &mut matrix, &copies.each_ref(), 1.0);
                for (row, _, expected) in cases {
                    let mut merged = [0.0; 2];
                    matrix.read(simd, row, &mut merged);
                    assert_eq!(merged, expected.map(|change| 1.0 + change));
                }
            });
        }
    }
}
