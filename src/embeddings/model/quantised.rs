//! A matrix in few bytes: each row is a scale and some codes. Buckets that no word uses have no row.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::cast_slice;
use safetensors::Dtype;

use crate::basics::container::{Container, Entry};
use crate::basics::error::{Error, Result};

/// The choices for each part of a product-quantised row.
pub const CENTRES: usize = 256;

/// The dims of one of a row's parts.
pub fn part(dim: usize, parts: usize, at: usize) -> Range<usize> {
    at * dim / parts..(at + 1) * dim / parts
}

/// Without a codebook, each code is a value as a signed byte. With one, it chooses a centre for one part of the row.
pub fn decode(codes: &[u8], scale: f32, codebook: &[f32], row: &mut [f32]) {
    if codebook.is_empty() {
        return row.iter_mut().zip(codes).for_each(|(value, &code)| *value = scale * f32::from(code as i8));
    }
    let dim = row.len();
    for (at, &code) in codes.iter().enumerate() {
        let (dims, centre) = (part(dim, codes.len(), at), &codebook[usize::from(code) * dim..]);
        row[dims.clone()].iter_mut().zip(&centre[dims]).for_each(|(value, centre)| *value = scale * centre);
    }
}

/// The words' rows, and then those of the `buckets`, which ascend.
#[derive(Default)]
pub struct Encoded {
    pub buckets: Vec<u32>,
    pub scales: Vec<f32>,
    pub codebook: Vec<f32>,
    pub codes: Vec<u8>,
}

impl Encoded {
    /// With each tensor's bytes.
    pub(super) fn tensors(&self, dim: usize) -> [(Entry<'static>, &[u8]); 4] {
        let rows = self.scales.len();
        [
            (("kept_buckets", Dtype::U32, vec![self.buckets.len()]), cast_slice(&self.buckets)),
            (("scales", Dtype::F32, vec![rows]), cast_slice(&self.scales)),
            (("codebook", Dtype::F32, vec![self.codebook.len() / dim, dim]), cast_slice(&self.codebook)),
            (("codes", Dtype::U8, vec![rows, self.codes.len() / rows.max(1)]), &self.codes),
        ]
    }
}

/// The same in a mapped file.
#[derive(Clone)]
pub struct Quantised {
    file: Arc<Container>,
    /// The bytes of the buckets, the scales, the codebook and the codes.
    places: [Range<usize>; 4],
    words: usize,
    dim: usize,
    codes_in_a_row: usize,
}

impl Quantised {
    pub(super) fn is_in(file: &Container) -> bool {
        file.has("codes")
    }

    pub(super) fn open(file: &Arc<Container>, words: usize, dim: usize) -> Result<Self> {
        let (_, buckets) = file.tensor("kept_buckets", Dtype::U32)?;
        let (_, scales) = file.tensor("scales", Dtype::F32)?;
        let (centres, codebook) = file.tensor("codebook", Dtype::F32)?;
        let (shape, codes) = file.tensor("codes", Dtype::U8)?;
        let (rows, codes_in_a_row) = (words + buckets.len() / 4, shape.last().copied().unwrap_or(0));
        let is_whole = shape == [rows, codes_in_a_row]
            && scales.len() == 4 * rows
            && (1..=dim).contains(&codes_in_a_row)
            && (centres == [CENTRES, dim] || codebook.is_empty() && codes_in_a_row == dim);
        if !is_whole {
            return Err(Error::format(file.path(), "its codes do not match its words and dim"));
        }
        Ok(Self { file: Arc::clone(file), places: [buckets, scales, codebook, codes], words, dim, codes_in_a_row })
    }

    /// Rows as in a full model, where every bucket has one.
    pub fn read(&self, rows: Range<usize>, values: &mut Vec<f32>) {
        let [buckets, scales, codebook, codes] = self.places.each_ref().map(|place| &self.file.bytes()[place.clone()]);
        let (buckets, scales): (&[u32], &[f32]) = (cast_slice(buckets), cast_slice(scales));
        values.clear();
        values.resize(rows.len() * self.dim, 0.0);
        for (row, values) in rows.zip(values.chunks_mut(self.dim)) {
            let stored = match row.checked_sub(self.words) {
                None => Some(row),
                Some(bucket) => buckets.binary_search(&(bucket as u32)).ok().map(|place| self.words + place),
            };
            if let Some(at) = stored {
                decode(
                    &codes[at * self.codes_in_a_row..][..self.codes_in_a_row],
                    scales[at],
                    cast_slice(codebook),
                    values,
                );
            }
        }
    }
}
