//! The two matrices of a model, and their sizes.

use std::ops::Range;

use super::Storage;
use crate::basics::ranges::split;

/// Values that pass through the host at once.
const VALUES_IN_A_PIECE: usize = 2 << 20;

/// One of the two matrices.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Side {
    /// W, the target vectors.
    Input,
    /// C, the context vectors.
    Output,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Input, Self::Output];

    pub fn other(self) -> Self {
        match self {
            Self::Input => Self::Output,
            Self::Output => Self::Input,
        }
    }
}

/// The sizes of W and C.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// Indexed by [`Side`].
    pub rows: [usize; 2],
    pub dim: usize,
    pub precision: Storage,
}

impl Shape {
    /// Some columns of whole rows.
    pub fn columns(&self, values: Vec<f32>, columns: Range<usize>) -> Vec<f32> {
        if columns.len() == self.dim {
            values
        } else {
            values.chunks(self.dim).flat_map(|row| &row[columns.clone()]).copied().collect()
        }
    }

    /// Ranges of rows small enough to pass through the host one at a time.
    pub fn pieces(&self, side: Side) -> impl Iterator<Item = Range<usize>> + use<> {
        split(0..self.rows[side as usize], (VALUES_IN_A_PIECE / self.dim).max(1))
    }
}
