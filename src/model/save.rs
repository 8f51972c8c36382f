//! Writing a model straight from its back end, a few megabytes at a time.

use std::collections::BTreeMap;
use std::path::Path;

use bytemuck::cast_slice;
use half::f16;
use half::vec::HalfFloatVecExt;
use serde_json::{Value, json};

use super::{FORMAT, FORMAT_VERSION, MATRICES, Training, dtype};
use crate::backend::{Backend, Shape};
use crate::batch::Side;
use crate::settings::{Precision, Settings};
use crate::words::Words;
use crate::{Error, Result, container};

/// Everything in a model but its matrices.
pub struct Contents<'a> {
    pub words: &'a Words,
    pub counts: &'a [u64],
    pub settings: &'a Settings,
    pub training: Training,
    /// Where the run stands, if it has not ended.
    pub checkpoint: Option<Value>,
    pub shape: Shape,
}

pub fn save(path: &Path, contents: &Contents, backend: &mut dyn Backend) -> Result<()> {
    let Contents { words, counts, settings, training, checkpoint, shape } = contents;
    let mut metadata = BTreeMap::from([
        ("format", FORMAT.into()),
        ("format_version", FORMAT_VERSION.to_string()),
        ("settings", json!(settings).to_string()),
        ("training", json!(training).to_string()),
    ]);
    metadata.extend(checkpoint.as_ref().map(|state| ("checkpoint", state.to_string())));
    let tensors = [0, 1].map(|side| (MATRICES[side], dtype(shape.precision), vec![shape.rows[side], shape.dim]));
    container::save(path, metadata, words, counts, &tensors, |writer| {
        for side in Side::BOTH {
            for rows in shape.pieces(side) {
                let values = backend.read(side, rows)?;
                if !values.iter().fold(true, |finite, value| finite & value.is_finite()) {
                    let rate = settings.learning_rate;
                    return Err(Error::Diverged(format!(
                        "training diverged (some values are not finite), so no model was saved; lower learning-rate from {rate}"
                    )));
                }
                match shape.precision {
                    Precision::F32 => writer.write(cast_slice(&values)),
                    Precision::F16 => writer.write(cast_slice(&Vec::<f16>::from_f32_slice(&values))),
                }
                .map_err(Error::io("write", path))?;
            }
        }
        Ok(())
    })
}
