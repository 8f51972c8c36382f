//! Giving the matrices their first values.

use rayon::prelude::*;

use crate::basics::error::Result;
use crate::config::{Resolved, Shape, Side};
use crate::embeddings::model::Start;
use crate::engine::backend::Backend;

/// Draws W uniformly, each row from its own key. C stays zero.
pub fn randomise(backend: &mut dyn Backend, shape: &Shape, settings: &Resolved) -> Result<()> {
    fill(backend, shape, Side::Input, |row, values| random_row(settings, row, values))
}

/// Draws C, and leaves W at zero, so that a classifier's n-grams count for nothing until they are learned.
pub fn randomise_labels(backend: &mut dyn Backend, shape: &Shape, settings: &Resolved) -> Result<()> {
    /// That of a row at the usual start-width. Shorter rows learn too slowly from a few texts.
    const LENGTH: f32 = 2.0;
    let factor = LENGTH * (3.0 * shape.dim as f32).sqrt();
    fill(backend, shape, Side::Output, |row, values| {
        random_row(settings, row, values);
        values.iter_mut().for_each(|value| *value *= factor);
    })
}

pub fn random_row(settings: &Resolved, row: usize, values: &mut [f32]) {
    Start::of_rows(settings).draw(row, values);
}

/// Sets every row of a matrix, a piece at a time.
pub fn fill(
    backend: &mut dyn Backend,
    shape: &Shape,
    side: Side,
    row: impl Fn(usize, &mut [f32]) + Sync,
) -> Result<()> {
    let mut values = Vec::new();
    for rows in shape.pieces(side) {
        values.resize(rows.len() * shape.dim, 0.0);
        values.par_chunks_mut(shape.dim).zip(rows.clone()).for_each(|(values, id)| row(id, values));
        backend.write(side, rows.start, &values)?;
    }
    Ok(())
}
