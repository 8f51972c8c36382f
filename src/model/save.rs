//! Writing a model straight from its back end, a few megabytes at a time.

use std::collections::BTreeMap;
use std::path::Path;

use bytemuck::cast_slice;
use half::f16;
use half::vec::HalfFloatVecExt;
use safetensors::Dtype;
use serde_json::json;

use super::container::Writer;
use super::{FORMAT_VERSION, MATRICES, Training, dtype};
use crate::backend::{Backend, Shape};
use crate::batch::Side;
use crate::corpus::Vocabulary;
use crate::settings::{Precision, Settings};
use crate::{Error, Result, files};

/// Everything in a model but its matrices.
pub struct Contents<'a> {
    pub vocabulary: &'a Vocabulary,
    pub settings: &'a Settings,
    pub training: &'a Training,
    pub shape: Shape,
}

pub fn save(path: &Path, contents: &Contents, backend: &mut dyn Backend) -> Result<()> {
    let Contents { vocabulary, settings, training, shape } = contents;
    let (words, ends) = vocabulary.words.parts();
    let metadata = BTreeMap::from([
        ("format_version", FORMAT_VERSION.to_string()),
        ("settings", json!(settings).to_string()),
        ("training", json!(training).to_string()),
    ]);
    let matrix = |side: usize| (MATRICES[side], dtype(shape.precision), vec![shape.rows[side], shape.dim]);
    let tensors = [
        ("counts", Dtype::U64, vec![ends.len()]),
        ("word_ends", Dtype::U64, vec![ends.len()]),
        matrix(0),
        matrix(1),
        ("words", Dtype::U8, vec![words.len()]),
    ];
    let fail = Error::io("write", path);
    files::replace(path, |out| {
        let mut writer = Writer::new(out, metadata, &tensors).map_err(fail)?;
        writer.write(cast_slice(&vocabulary.counts)).map_err(fail)?;
        writer.write(cast_slice(ends)).map_err(fail)?;
        for side in Side::BOTH {
            for rows in shape.pieces(side) {
                let values = backend.read(side, rows)?;
                if !values.iter().fold(true, |finite, value| finite & value.is_finite()) {
                    let rate = settings.learning_rate;
                    return Err(Error::Diverged(format!("training diverged (some values are not finite), so no model was saved; lower learning-rate from {rate}")));
                }
                match shape.precision {
                    Precision::F32 => writer.write(cast_slice(&values)),
                    Precision::F16 => writer.write(cast_slice(&Vec::<f16>::from_f32_slice(&values))),
                }
                .map_err(fail)?;
            }
        }
        writer.write(words).and_then(|()| writer.finish()).map_err(fail)
    })
}
