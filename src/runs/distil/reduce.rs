//! Principal component analysis of many rows.

use std::ops::Range;
use std::path::Path;

use faer::{Mat, MatRef};

use crate::basics::error::{Error, Result};
use crate::basics::linear;
use crate::basics::memory::host_memory;
use crate::basics::simd::add_scaled;
use crate::basics::words::Words;
use crate::config::{Settings, Shape, Storage};
use crate::embeddings::model::{Contents, Training};
use crate::embeddings::vectors::{inverse_length, mean};
use crate::reading::corpus::Vocabulary;

/// Components with less than this share of the first one's variance are rounding errors.
const SMALLEST_VARIANCE: f64 = 1e-7;

/// Vectors of one width. A zero row stands for no vector, and stays zero.
#[derive(Clone)]
pub struct Rows {
    pub values: Vec<f32>,
    pub width: usize,
}

/// Vectors, each with the row that it is added to.
pub type Additions = Vec<(usize, Vec<f32>)>;

impl Rows {
    /// As a model of these words.
    pub fn save(
        &self,
        path: &Path,
        Vocabulary { words, counts }: &Vocabulary,
        settings: &Settings,
        training: Training,
        checkpoint: Option<serde_json::Value>,
    ) -> Result<()> {
        let shape = Shape { rows: [self.len(), 0], dim: self.width, precision: Storage::F32 };
        let read = |_, some: Range<usize>| Ok(self.values[some.start * self.width..some.end * self.width].to_vec());
        Contents {
            words,
            counts,
            labels: &Words::default(),
            label_counts: &[],
            settings,
            training,
            checkpoint,
            buckets: None,
            item_counts: None,
        }
        .save(path, &shape, &[], read)
    }

    pub fn zeros(len: usize, width: usize) -> Result<Self> {
        // Reducing them takes three more copies.
        let needed = bytesize::ByteSize(4 * (len * width * size_of::<f32>()) as u64);
        if needed.0 > host_memory() {
            let problem = format!("{len} vectors of {width} values need {needed}, which is more than this machine has");
            return Err(Error::TooBig(format!("{problem}; set max-vocab, or raise min-count")));
        }
        Ok(Self { values: vec![0.0; len * width], width })
    }

    pub fn len(&self) -> usize {
        self.values.len() / self.width
    }

    pub fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.width..][..self.width]
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        &mut self.values[row * self.width..][..self.width]
    }

    pub fn into_units(mut self) -> Self {
        for row in self.values.chunks_mut(self.width) {
            let scale = inverse_length(row);
            row.iter_mut().for_each(|value| *value *= scale);
        }
        self
    }

    /// The first `dim` principal components, and the share of the variance that they hold.
    ///
    /// Each is divided by its deviation to the power `whiten`, and then all by one factor, to a mean square length of 1.
    pub fn reduce(mut self, dim: usize, whiten: f64) -> Result<(Self, f64)> {
        let (len, width) = (self.len(), self.width);
        let is_vector = |row: &[f32]| row.iter().any(|&value| value != 0.0);
        let centre = mean(width, self.values.chunks(width).filter(|row| is_vector(row)));
        self.values.chunks_mut(width).filter(|row| is_vector(row)).for_each(|row| add_scaled(row, -1.0, &centre));

        let centred = MatRef::from_row_major_slice(&self.values, len, width);
        let sums = linear::inner(centred, centred);
        let covariance = Mat::from_fn(width, width, |row, column| f64::from(sums[(row, column)]) / len as f64);
        let (variances, axes) = linear::eigen(covariance.as_ref())?;
        if variances[0] <= 0.0 {
            return Err(Error::Data("all words have the same vector, so there is nothing to distil".into()));
        }
        let factor = |variance: f64| {
            if variance > SMALLEST_VARIANCE * variances[0] { variance.powf(-whiten / 2.0) } else { 0.0 }
        };
        let kept = &variances[..dim];
        let length = kept.iter().map(|&variance| variance * factor(variance).powi(2)).sum::<f64>().sqrt();
        let projection = Mat::from_fn(width, dim, |row, axis| (axes[(row, axis)] * factor(kept[axis]) / length) as f32);

        let reduced = linear::outer(centred, projection.as_ref());
        let values = reduced.row_iter().flat_map(|row| row.iter().copied()).collect();
        Ok((Self { values, width: dim }, kept.iter().sum::<f64>() / variances.iter().sum::<f64>()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn components_come_in_order_and_whitening_evens_them() {
        // About (5, 5, 5), with deviations 1, 4 and 2 along the axes.
        let corners = (0..8)
            .flat_map(|bits: usize| [0, 1, 2].map(|axis| 5.0 + [1.0, 4.0, 2.0][axis] * [-1.0, 1.0][bits >> axis & 1]));
        let rows = Rows { values: corners.collect(), width: 3 };
        for (whiten, expected) in [(0.0, [16.0 / 20.0, 4.0 / 20.0]), (0.5, [4.0 / 6.0, 2.0 / 6.0]), (1.0, [0.5, 0.5])] {
            let (reduced, kept) = rows.clone().reduce(2, whiten).unwrap();
            assert!((kept - 20.0 / 21.0).abs() < 1e-6);
            let mut squares = reduced.values.iter().map(|value| value * value).zip(expected.iter().cycle());
            assert!(squares.all(|(square, expected)| (square - expected).abs() < 1e-5));
        }
    }

    #[test]
    fn a_zero_row_stays_zero_and_equal_rows_are_refused() {
        let (reduced, _) = Rows { values: vec![1.0, 2.0, 0.0, 0.0, 3.0, 2.0], width: 2 }.reduce(2, 1.0).unwrap();
        assert_eq!(reduced.row(1), [0.0, 0.0]);
        assert!(reduced.row(0)[0] == -reduced.row(2)[0] && reduced.row(0)[0].abs() > 1.0 && reduced.row(0)[1] == 0.0);
        assert!(Rows { values: vec![1.0; 6], width: 2 }.reduce(1, 0.0).is_err());
    }
}
