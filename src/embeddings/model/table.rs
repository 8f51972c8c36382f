//! Reading a stored matrix.

use std::ops::Range;
use std::sync::Arc;

use half::f16;
use half::slice::HalfFloatSliceExt;

use crate::basics::container::Container;
use crate::config::Storage;

/// A matrix in a mapped model file.
#[derive(Clone)]
pub struct Table {
    pub(super) file: Arc<Container>,
    pub(super) bytes: Range<usize>,
    pub(super) dim: usize,
    pub(super) precision: Storage,
}

impl Table {
    /// Without its first `rows`.
    pub fn skip(mut self, rows: usize) -> Self {
        self.bytes.start += rows * self.dim * self.precision.bytes();
        self
    }

    pub fn floats(&self) -> Option<&[f32]> {
        (self.precision == Storage::F32).then(|| bytemuck::cast_slice(&self.file.bytes()[self.bytes.clone()]))
    }

    /// Some rows, straight from the file, or widened into `spare`.
    pub fn rows<'a>(&'a self, rows: Range<usize>, spare: &'a mut Vec<f32>) -> &'a [f32] {
        let bytes = &self.file.bytes()[self.bytes.clone()];
        let values = rows.start * self.dim..rows.end * self.dim;
        match self.precision {
            Storage::F32 => &bytemuck::cast_slice(bytes)[values],
            Storage::F16 => {
                spare.resize(values.len(), 0.0);
                bytemuck::cast_slice::<_, f16>(bytes)[values].convert_to_f32_slice(spare);
                spare
            }
        }
    }
}
