//! Writing a model, a few megabytes at a time.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytemuck::cast_slice;
use half::f16;
use half::vec::HalfFloatVecExt;
use safetensors::Dtype;
use serde_json::{Value, json};

use super::quantised::Encoded;
use super::{
    BLEND_VERSION, BUCKETS_VERSION, CLASSIFIER_VERSION, FIRST_VERSION, FORMAT, FORMAT_VERSION, MATRICES,
    QUANTISED_VERSION, STATES, STORED_BUCKETS, StoredBuckets, Training, dtype, item_counts,
};
use crate::basics::container::{self, Entry, Writer};
use crate::basics::error::{Error, Result};
use crate::basics::words::Words;
use crate::config::{Settings, Shape, Side, Storage, WindowKind, WordVectors};
use crate::reading::counts::Sparse;
use crate::reading::sequences::ItemCounts;

/// Everything in a model but its matrices.
#[derive(Clone)]
pub struct Contents<'a> {
    pub words: &'a Words,
    pub counts: &'a [u64],
    pub labels: &'a Words,
    /// Empty unless it is a classifier.
    pub label_counts: &'a [u64],
    pub settings: &'a Settings,
    pub training: Training,
    /// Where the run stands, if it has not ended.
    pub checkpoint: Option<Value>,
    /// If W lacks some.
    pub buckets: Option<StoredBuckets>,
    pub item_counts: Option<Arc<ItemCounts>>,
}

impl Contents<'_> {
    fn save_with(&self, path: &Path, tensors: &[Entry], fill: impl FnOnce(&mut Writer) -> Result<()>) -> Result<()> {
        let is_blend = self.settings.word_vectors == Some(WordVectors::Blend);
        let version = if self.training.usual_rows.is_some() || self.item_counts.is_some() {
            FORMAT_VERSION
        } else if self.buckets.is_some() {
            BUCKETS_VERSION
        } else if is_blend || self.settings.window_kind == WindowKind::Positional {
            BLEND_VERSION
        } else if self.settings.model.has_labels() {
            CLASSIFIER_VERSION
        } else if tensors.iter().any(|tensor| tensor.0 == "codes") {
            QUANTISED_VERSION
        } else {
            FIRST_VERSION
        };
        let mut metadata = BTreeMap::from([
            ("format", FORMAT.into()),
            ("format_version", version.to_string()),
            ("settings", json!(self.settings.as_stored()).to_string()),
            ("training", json!(self.training).to_string()),
        ]);
        metadata.extend(self.checkpoint.as_ref().map(|state| ("checkpoint", state.to_string())));
        let labels = self.label_counts.len();
        let first = (labels > 0).then(|| ("label_counts", Dtype::U64, vec![labels]));
        metadata.extend(self.buckets.as_ref().map(|stored| ("bucket_start", json!(stored.start).to_string())));
        let numbers = self.buckets.as_ref().map_or(&[][..], |stored| &stored.numbers);
        let buckets = self.buckets.as_ref().map(|_| (STORED_BUCKETS, Dtype::U32, vec![numbers.len()]));
        let (of_items, bytes_of_items): (Vec<_>, Vec<_>) =
            self.item_counts.iter().flat_map(|own| item_counts::tensors(own)).unzip();
        let tensors: Vec<Entry> =
            first.into_iter().chain(buckets).chain(of_items).chain(tensors.iter().cloned()).collect();
        container::save(path, metadata, [self.words, self.labels], self.counts, &tensors, |writer| {
            writer.write(cast_slice(self.label_counts)).map_err(Error::io("write", path))?;
            writer.write(cast_slice(numbers)).map_err(Error::io("write", path))?;
            bytes_of_items.iter().try_for_each(|bytes| writer.write(bytes)).map_err(Error::io("write", path))?;
            fill(writer)
        })
    }

    pub fn save_sparse(&self, path: &Path, matrix: &Sparse) -> Result<()> {
        self.save_with(path, &matrix.tensors(), |writer| matrix.write(writer).map_err(Error::io("write", path)))
    }

    /// `outputs` are a classifier's rows of C, which stay as they are.
    pub fn save_quantised(&self, path: &Path, matrix: &Encoded, outputs: &[f32]) -> Result<()> {
        let dim = self.settings.dim;
        let entry = (MATRICES[Side::Output as usize], Dtype::F32, vec![outputs.len() / dim, dim]);
        let first = (!outputs.is_empty()).then_some((entry, cast_slice(outputs)));
        let (tensors, bytes): (Vec<_>, Vec<_>) = first.into_iter().chain(matrix.tensors(dim)).unzip();
        self.save_with(path, &tensors, |writer| {
            bytes.iter().try_for_each(|bytes| writer.write(bytes)).map_err(Error::io("write", path))
        })
    }

    /// `read` gives rows as a back end does. A matrix without rows is left out, as are empty `document_counts`.
    pub fn save(
        &self,
        path: &Path,
        shape: &Shape,
        document_counts: &[u64],
        mut read: impl FnMut(Side, Range<usize>) -> Result<Vec<f32>> + Send,
    ) -> Result<()> {
        let (fail, dim) = (Error::io("write", path), self.settings.dim);
        let mut parts = Vec::new();
        for (names, columns) in [(MATRICES, 0..dim), (STATES, dim..shape.dim)] {
            let sides = Side::BOTH.into_iter().filter(|&side| shape.rows[side as usize] * columns.len() > 0);
            parts.extend(sides.map(|side| (names[side as usize], side, columns.clone())));
        }
        let first = (!document_counts.is_empty()).then(|| ("document_counts", Dtype::U64, vec![document_counts.len()]));
        let matrices = parts.iter().map(|(name, side, columns)| {
            (*name, dtype(shape.precision), vec![shape.rows[*side as usize], columns.len()])
        });
        self.save_with(path, &first.into_iter().chain(matrices).collect::<Vec<_>>(), |writer| {
            writer.write(cast_slice(document_counts)).map_err(fail)?;
            let mut write = |values: &[f32]| match shape.precision {
                Storage::F32 => writer.write(cast_slice(values)),
                Storage::F16 => writer.write(cast_slice(&Vec::<f16>::from_f32_slice(values))),
            };
            // Each piece is written while the next is read.
            let mut waiting = Vec::new();
            for (_, side, columns) in &parts {
                for rows in shape.pieces(*side) {
                    let mut next = Ok(Vec::new());
                    let written = rayon::in_place_scope(|scope| {
                        scope.spawn(|_| {
                            next = read(*side, rows)
                                .and_then(|values| self.finite(shape.columns(values, columns.clone())));
                        });
                        write(&waiting)
                    });
                    written.map_err(fail)?;
                    waiting = next?;
                }
            }
            write(&waiting).map_err(fail)
        })
    }

    fn finite(&self, values: Vec<f32>) -> Result<Vec<f32>> {
        if values.iter().fold(true, |finite, value| finite & value.is_finite()) {
            return Ok(values);
        }
        Err(Error::Diverged(format!(
            "training diverged (some values are not finite), so no model was saved; lower learning-rate from {}",
            self.settings.resolve().rate
        )))
    }
}
