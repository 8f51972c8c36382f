//! A static vector for each piece, in the folders of model2vec and of sentence-transformers' static models.

use std::path::{Path, PathBuf};

use fearless_simd::Level;
use rayon::prelude::*;
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde::Deserialize;
use serde_json::{Value, json};

use super::folder::{Folder, within};
use super::modules::Modules;
use super::pieces::{self, Splitter, warn_of_cuts};
use super::weights::{self, Weights};
use super::word_pieces::WordPieces;
use crate::basics::error::{Error, Result};
use crate::basics::files::Staged;
use crate::basics::simd::{add_scaled, dispatch, prefetch};
use crate::basics::stop::Stop;
use crate::embeddings::encoders::EncoderOptions;
use crate::embeddings::vectors::inverse_length;

/// The pieces that model2vec keeps of a text, unless its config says otherwise.
const USUAL_LONGEST: usize = 512;
const TEXTS_PER_TASK: usize = 128;

pub struct PieceTable {
    splitter: Splitter,
    word_pieces: Option<WordPieces>,
    /// The length of a text's vector, which is that of a row unless the model truncates it.
    pub dim: usize,
    width: usize,
    values: Vec<f32>,
    /// Each piece's row and weight. Pieces may share rows.
    pieces: Vec<(usize, f32)>,
    rules: Rules,
    pool: rayon::ThreadPool,
    stop: Stop,
}

/// Where the two libraries differ. A folder follows the one that saved it.
struct Rules {
    most_characters: usize,
    most_pieces: usize,
    keeps_end: bool,
    /// The piece that is left out of the mean.
    skipped: Option<u32>,
    normalises: bool,
}

impl Rules {
    fn of_sentence_transformers(splitter: &Splitter, modules: &Modules) -> Self {
        Self {
            most_characters: usize::MAX,
            most_pieces: splitter.own_limit.unwrap_or(usize::MAX),
            keeps_end: splitter.keeps_end,
            skipped: None,
            normalises: modules.normalises,
        }
    }

    fn of_model2vec(folder: &Folder, splitter: &Splitter, modules: &Modules) -> Result<Self> {
        let file = within(&modules.model, "config.json");
        let config: Value = folder.optional_json(&file)?;
        let most_pieces = match config.get("max_length") {
            None => USUAL_LONGEST,
            Some(Value::Null) => usize::MAX,
            Some(most) => usize::deserialize(most).map_err(|why| folder.damaged(&file, why))?,
        };
        // It first cuts a text to what so many pieces of the median length would take.
        let mut lengths: Vec<usize> = splitter.tokenizer.get_vocab(false).keys().map(String::len).collect();
        lengths.sort_unstable();
        let median = lengths.get(lengths.len() / 2).copied().unwrap_or(1);
        Ok(Self {
            most_characters: most_pieces.saturating_mul(median),
            most_pieces,
            keeps_end: false,
            skipped: splitter.unknown,
            normalises: config["normalize"].as_bool().unwrap_or(modules.normalises),
        })
    }
}

impl PieceTable {
    pub fn open(folder: &Folder, modules: &Modules, options: &EncoderOptions, pool: rayon::ThreadPool) -> Result<Self> {
        let splitter = Splitter::open(folder, &modules.model)?;
        let tensors = Weights::open(folder, &modules.model)?;
        let (name, rules) = if tensors.has("embedding.weight") {
            ("embedding.weight", Rules::of_sentence_transformers(&splitter, modules))
        } else {
            ("embeddings", Rules::of_model2vec(folder, &splitter, modules)?)
        };
        let ([len, width], values) = tensors.floats(name)?;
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
        let dim = modules.config.truncate_dim.map_or(width, |most| width.min(most.get()));
        let (word_pieces, stop) = (WordPieces::of(&splitter), options.stop.clone());
        Ok(Self { splitter, word_pieces, dim, width, values, pieces, rules, pool, stop })
    }

    /// The mean of each text's pieces, row after row.
    pub fn texts(&self, texts: &[&str]) -> Result<Vec<f32>> {
        let level = Level::new();
        let encode = |(texts, rows): (&[&str], &mut [f32])| {
            self.stop.check()?;
            let (mut ids, mut spare, mut vector, mut cut) = (Vec::new(), Vec::new(), vec![0.0; self.width], 0);
            for (text, row) in texts.iter().zip(rows.chunks_mut(self.dim)) {
                cut += usize::from(self.split(text, &mut ids, &mut spare)?);
                dispatch!(level, _ => self.mean(&ids, &mut vector));
                row.copy_from_slice(&vector[..self.dim]);
            }
            Ok(cut)
        };
        let mut rows = vec![0.0; texts.len() * self.dim];
        let tasks = texts.par_chunks(TEXTS_PER_TASK).zip(rows.par_chunks_mut(TEXTS_PER_TASK * self.dim));
        let cut = self.pool.install(|| tasks.map(encode).sum::<Result<usize>>())?;
        warn_of_cuts(cut, texts.len(), self.rules.most_pieces);
        Ok(rows)
    }

    /// Replaces `ids` with the pieces that count, and returns whether the text was cut.
    fn split(&self, text: &str, ids: &mut Vec<u32>, spare: &mut Vec<u8>) -> Result<bool> {
        let Rules { most_characters, most_pieces, keeps_end, skipped, .. } = self.rules;
        let end = if text.len() > most_characters { text.char_indices().nth(most_characters) } else { None };
        let start = end.map_or(text, |(at, _)| &text[..at]);
        ids.clear();
        match &self.word_pieces {
            Some(word_pieces) => word_pieces.split(&self.splitter, start, ids, spare)?,
            None => ids.extend(self.splitter.ids(start)?),
        }
        let lost = ids.len().saturating_sub(most_pieces);
        ids.drain(if keeps_end { 0..lost } else { ids.len() - lost..ids.len() });
        ids.retain(|&id| Some(id) != skipped);
        Ok(lost > 0 || end.is_some())
    }

    #[inline(always)]
    fn mean(&self, ids: &[u32], vector: &mut [f32]) {
        let row = |id: u32| &self.values[self.pieces[id as usize].0 * self.width..][..self.width];
        for &id in ids {
            prefetch(row(id).as_ptr().cast());
        }
        vector.fill(0.0);
        for &id in ids {
            add_scaled(vector, self.pieces[id as usize].1, row(id));
        }
        let scale = if self.rules.normalises { inverse_length(vector) } else { (ids.len().max(1) as f32).recip() };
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
            // sentence-transformers reads the whole of a text.
            "max_length": null,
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
