//! A matrix of floats, row after row.

use faer::{MatMut, MatRef};

/// The error says which shapes do not fit. An encoder is tried once as it is opened, so that none is left for later.
pub type Fitting<T> = Result<T, String>;

#[derive(Clone)]
pub struct Tensor {
    pub values: Vec<f32>,
    /// Never zero.
    pub width: usize,
}

impl Tensor {
    pub fn height(&self) -> usize {
        self.values.len() / self.width
    }

    pub fn view(&self) -> MatRef<'_, f32> {
        MatRef::from_row_major_slice(&self.values, self.height(), self.width)
    }

    pub fn view_mut(&mut self) -> MatMut<'_, f32> {
        let height = self.height();
        MatMut::from_row_major_slice_mut(&mut self.values, height, self.width)
    }

    pub fn to_rows(&self) -> Vec<Vec<f32>> {
        self.values.chunks(self.width).map(<[f32]>::to_vec).collect()
    }

    /// The rows with these numbers, in their order.
    pub fn select(&self, rows: impl Iterator<Item = usize>) -> Fitting<Self> {
        let mut values = Vec::new();
        for row in rows {
            let found = self.values.chunks(self.width).nth(row);
            values
                .extend_from_slice(found.ok_or_else(|| format!("a table of {} rows has no row {row}", self.height()))?);
        }
        Ok(Self { values, width: self.width })
    }

    /// Changes each value by the one in the same place of `other`.
    pub fn combine(mut self, other: &Self, change: impl Fn(f32, f32) -> f32) -> Fitting<Self> {
        if self.view().shape() != other.view().shape() {
            return Err(format!("tensors of {:?} and {:?} are combined", self.view().shape(), other.view().shape()));
        }
        for (value, &other) in self.values.iter_mut().zip(&other.values) {
            *value = change(*value, other);
        }
        Ok(self)
    }

    pub fn plus(self, other: &Self) -> Fitting<Self> {
        self.combine(other, |a, b| a + b)
    }
}
