//! From many dimensions to two. The same vectors always give the same places.

use rayon::prelude::*;

use crate::basics::error::{Error, Result};
use crate::basics::linear;
use crate::basics::simd::{add_scaled, dot};
use crate::embeddings::vectors::{Best, best, mean};

/// A way of laying vectors out on a plane.
#[derive(Clone, Copy, Debug, Eq, PartialEq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Projection {
    /// The two directions of most variance; keeps straight lines and large distances
    Pca,
    /// Keeps neighbours together; distances between groups mean little
    #[value(alias = "t-sne")]
    Tsne,
}

impl Projection {
    pub(super) fn name(self) -> &'static str {
        if self == Self::Pca { "PCA" } else { "t-SNE" }
    }

    /// For unit vectors.
    pub(super) fn apply(self, rows: &[Vec<f32>]) -> Result<Vec<[f32; 2]>> {
        let least = if self == Self::Tsne { 7 } else { 1 };
        if rows.len() < least {
            return Err(Error::Data(format!(
                "{} words are known, but {} takes at least {least}",
                rows.len(),
                self.name()
            )));
        }
        let (centre, mut centred) = (mean(rows[0].len(), rows), rows.to_vec());
        centred.iter_mut().for_each(|row| add_scaled(row, -1.0, &centre));
        let axes = linear::principal(&centred, 2)?;
        let places: Vec<[f32; 2]> = centred.iter().map(|row| [dot(row, &axes[0]), dot(row, &axes[1])]).collect();
        if self == Self::Pca {
            return Ok(places);
        }

        // Left to itself the library would start at random, and search for neighbours at random.
        let perplexity = ((rows.len() - 1) / 5).clamp(2, 30);
        let nearest = |own: usize| {
            let cosines: Vec<f32> = rows.iter().map(|row| dot(row, &rows[own])).collect();
            let others =
                best(&cosines, 3 * perplexity + 1, Best::Highest).filter(|&index| index != own).take(3 * perplexity);
            others
                .map(|index| bhtsne::Neighbor { index, distance: (2.0 - 2.0 * cosines[index]).max(0.0).sqrt() })
                .collect()
        };
        let neighbours: Vec<Vec<_>> = (0..rows.len()).into_par_iter().map(nearest).collect();
        let start: Vec<f32> = places.as_flattened().iter().map(|place| place * 1e-3).collect();
        // One thread, so that sums have one order.
        let single = crate::config::RunOptions { threads: Some(1), ..Default::default() }.thread_pool()?;
        let laid_out = single.install(|| {
            let mut tsne = bhtsne::tSNE::<f32, Vec<f32>, 2>::new(rows);
            tsne.perplexity(perplexity as f32)
                .initial_embedding(start)
                .barnes_hut_with_neighbors(0.5, &neighbours)
                .embedding()
        });
        Ok(if laid_out.iter().all(|place| place.is_finite()) { laid_out.as_chunks().0.to_vec() } else { places })
    }
}
