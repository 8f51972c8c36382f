//! A static vector for each piece, in the folders of model2vec and of sentence-transformers' static models.

use std::path::{Path, PathBuf};

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};

use super::folder::{Folder, within};
use super::pieces::{self, Splitter, start_of, warn_of_cuts};
use super::pooling::Modules;
use super::weights::{self, Weights};
use super::word_pieces::WordPieces;
use crate::basics::error::{Error, Result};
use crate::basics::files::Staged;
use crate::basics::simd::{add_scaled, prefetch};
use crate::embeddings::vectors::inverse_length;

/// Where model2vec cuts a text.
const LONGEST: usize = 512;
const TEXTS_PER_TASK: usize = 128;

pub struct PieceTable {
    splitter: Splitter,
    word_pieces: Option<WordPieces>,
    pub dim: usize,
    values: Vec<f32>,
    /// Each piece's row and weight. Pieces may share rows.
    pieces: Vec<(usize, f32)>,
    normalises: bool,
    pool: rayon::ThreadPool,
}

impl PieceTable {
    pub fn open(folder: &Folder, modules: &Modules, pool: rayon::ThreadPool) -> Result<Self> {
        let splitter = Splitter::open(folder, &modules.model)?;
        let config = folder.optional_json(&within(&modules.model, "config.json"))?;
        let tensors = Weights::open(folder, &modules.model)?;
        let name = if tensors.has("embedding.weight") { "embedding.weight" } else { "embeddings" };
        let ([len, dim], values) = tensors.floats(name)?;
        let optional = |name: &str| tensors.has(name).then(|| tensors.floats::<1>(name)).transpose();
        let rows: Vec<usize> = match optional("mapping")? {
            Some((_, rows)) => rows.into_iter().map(|row| row as usize).collect(),
            None => (0..len).collect(),
        };
        let weights = optional("weights")?.map_or_else(|| vec![1.0; rows.len()], |(_, weights)| weights);
        let pieces: Vec<(usize, f32)> = rows.into_iter().zip(weights).collect();
        let last_id = splitter.tokenizer.get_vocab(true).into_values().max().unwrap_or(0) as usize;
        if pieces.len() <= last_id || pieces.iter().any(|&(row, _)| row >= len) {
            return Err(tensors.refusal(format!("they lack some of its tokenizer's {} pieces", splitter.len())));
        }
        if !values.iter().chain(pieces.iter().map(|(_, weight)| weight)).all(|value| value.is_finite()) {
            return Err(folder.refusal("some of its values are not finite"));
        }
        let normalises = modules.normalises || config["normalize"] == true;
        Ok(Self { word_pieces: WordPieces::of(&splitter), splitter, dim, values, pieces, normalises, pool })
    }

    /// The mean of each text's pieces, without the unknown ones, row after row.
    pub fn texts(&self, texts: &[&str]) -> Result<Vec<f32>> {
        let level = Level::new();
        let encode = |(texts, rows): (&[&str], &mut [f32])| {
            let (mut ids, mut spare, mut cut) = (Vec::new(), Vec::new(), 0);
            for (text, row) in texts.iter().zip(rows.chunks_mut(self.dim)) {
                let start = start_of(text, LONGEST);
                ids.clear();
                match &self.word_pieces {
                    Some(word_pieces) => word_pieces.split(&self.splitter, start, &mut ids, &mut spare)?,
                    None => ids.extend(self.splitter.ids(start)?),
                }
                ids.retain(|&id| Some(id) != self.splitter.unknown);
                cut += usize::from(ids.len() > LONGEST || start.len() < text.len());
                ids.truncate(LONGEST);
                dispatch!(level, _ => self.mean(&ids, row));
            }
            Ok(cut)
        };
        let mut rows = vec![0.0; texts.len() * self.dim];
        let tasks = texts.par_chunks(TEXTS_PER_TASK).zip(rows.par_chunks_mut(TEXTS_PER_TASK * self.dim));
        let cut = self.pool.install(|| tasks.map(encode).sum::<Result<usize>>())?;
        warn_of_cuts(cut, texts.len(), LONGEST);
        Ok(rows)
    }

    #[inline(always)]
    fn mean(&self, ids: &[u32], vector: &mut [f32]) {
        let row = |id: u32| &self.values[self.pieces[id as usize].0 * self.dim..][..self.dim];
        for &id in ids {
            prefetch(row(id).as_ptr().cast());
        }
        // A fresh page that is read before it is written faults twice.
        vector.fill(0.0);
        for &id in ids {
            add_scaled(vector, self.pieces[id as usize].1, row(id));
        }
        let scale = if self.normalises { inverse_length(vector) } else { (ids.len().max(1) as f32).recip() };
        vector.iter_mut().for_each(|value| *value *= scale);
    }

    /// The files that [`save`](Self::save) writes.
    pub fn files(folder: &Path) -> [PathBuf; 4] {
        [weights::FILE, pieces::FILE, "modules.json", "config.json"].map(|name| folder.join(name))
    }

    /// Writes a folder that model2vec and sentence-transformers load. `values` has a row of `dim` for each piece.
    pub fn save(folder: &Path, splitter: &Splitter, dim: usize, values: &[f32], teacher: Value) -> Result<()> {
        let fail = |cause: safetensors::SafeTensorError| Error::Data(format!("cannot write the vectors: {cause}"));
        let shape = vec![values.len() / dim, dim];
        let tensor = TensorView::new(Dtype::F32, shape, bytemuck::cast_slice(values)).map_err(fail)?;
        let modules = json!([
            { "idx": 0, "name": "0", "path": ".", "type": "sentence_transformers.models.StaticEmbedding" },
            { "idx": 1, "name": "1", "path": "1_Normalize", "type": "sentence_transformers.models.Normalize" },
        ]);
        let config = json!({
            "model_type": "model2vec",
            "architectures": ["StaticModel"],
            "hidden_dim": dim,
            "normalize": true,
            "teacher": teacher,
        });
        let contents = [
            safetensors::serialize([("embeddings", tensor)], None).map_err(fail)?,
            splitter.tokenizer.to_string(false).map_err(pieces::failed)?.into_bytes(),
            format!("{modules:#}\n").into_bytes(),
            format!("{config:#}\n").into_bytes(),
        ];
        // All are safely written before any replaces an old one.
        let mut staged = Vec::new();
        for (path, bytes) in Self::files(folder).iter().zip(contents) {
            staged.push(Staged::write(path, |out| out.write_all(&bytes).map_err(Error::io("write", path)))?);
        }
        staged.into_iter().try_for_each(Staged::publish)
    }
}
