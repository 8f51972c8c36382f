//! t-SNE that repeats.

use rayon::prelude::*;

use crate::basics::error::Result;
use crate::basics::simd::dot;
use crate::embeddings::vectors::{Best, best};

/// For unit vectors, starting from the `places` that PCA gives them.
pub fn lay_out(rows: &[Vec<f32>], places: Vec<[f32; 2]>) -> Result<Vec<[f32; 2]>> {
    // Left to itself the library would start at random, and search for neighbours at random.
    let perplexity = ((rows.len() - 1) / 5).clamp(2, 30);
    let nearest = |own: usize| {
        let cosines: Vec<f32> = rows.iter().map(|row| dot(row, &rows[own])).collect();
        let others =
            best(&cosines, 3 * perplexity + 1, Best::Highest).filter(|&index| index != own).take(3 * perplexity);
        others.map(|index| bhtsne::Neighbor { index, distance: (2.0 - 2.0 * cosines[index]).max(0.0).sqrt() }).collect()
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
