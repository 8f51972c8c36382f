//! Word classes, as word2vec's `-classes` makes them.

use rayon::prelude::*;

use super::{Vectors, unit};
use crate::basics::error::{Error, Result};
use crate::basics::simd::{add_scaled, dot};

const ROUNDS: usize = 10;

impl Vectors {
    /// Each word's class, from 0 to `classes` − 1, by k-means with centres at length 1.
    pub fn classes(&self, classes: usize) -> Result<Vec<usize>> {
        if !(1..=self.len()).contains(&classes) {
            return Err(Error::Setting(format!(
                "classes is {classes}, but must be from 1 to the {} words",
                self.len()
            )));
        }
        let values = self.to_vec()?;
        let mut assigned: Vec<usize> = (0..self.len()).map(|id| id % classes).collect();
        for _ in 0..ROUNDS {
            let mut sums = vec![vec![0.0; self.dim]; classes];
            values.chunks(self.dim).zip(&assigned).for_each(|(row, &class)| add_scaled(&mut sums[class], 1.0, row));
            let centres: Vec<Vec<f32>> = sums.into_iter().map(unit).collect();
            let nearest = |row: &[f32]| {
                centres.iter().map(|centre| dot(centre, row)).enumerate().max_by(|a, b| a.1.total_cmp(&b.1))
            };
            assigned = values.par_chunks(self.dim).filter_map(nearest).map(|(class, _)| class).collect();
        }
        Ok(assigned)
    }
}
