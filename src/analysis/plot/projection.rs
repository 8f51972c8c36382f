//! From many dimensions to two. The same vectors always give the same places.

use crate::basics::error::{Error, Result};
use crate::basics::linear;
use crate::basics::simd::{add_scaled, dot};
use crate::embeddings::vectors::mean;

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
        match self {
            Self::Pca => Ok(places),
            #[cfg(feature = "tsne")]
            Self::Tsne => super::tsne::lay_out(rows, places),
            #[cfg(not(feature = "tsne"))]
            Self::Tsne => Err(Error::needs_feature("t-SNE", "tsne")),
        }
    }
}
