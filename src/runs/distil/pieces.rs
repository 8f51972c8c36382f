//! Distilling a transformer's own pieces into a model2vec folder.

use std::ops::Range;

use serde_json::json;

use super::run::{DistilJob, Run};
use crate::basics::error::{Error, Result, quote};
use crate::basics::files;
use crate::embeddings::encoders::Engine;
use crate::embeddings::encoders::pretrained::{PieceTable, Transformer};
use crate::embeddings::vectors::weights::{shares, weight, zipf_shares};
use crate::reading::corpus::{Corpus, Vocabulary};

/// A piece that makes up this share of a text counts half.
const HALVING_SHARE: f64 = 3e-4;

/// Returns the number of pieces, and the variance kept.
pub fn distil(run: &mut Run) -> Result<(usize, f64)> {
    let Engine::Transformer(transformer) = &run.encoder.engine else {
        return Err(run.encoder.needs_transformer("the mode pieces"));
    };
    let (width, output, splitter) = (run.encoder.dim(), run.output, &transformer.splitter);
    run.check_dim(width)?;
    check_folder(run)?;
    if !run.encoder.prompt().is_empty() {
        tracing::warn!("the prompt {} is not used, since each piece is encoded alone", quote(run.encoder.prompt()));
    }
    let corpus = run.read_every_word()?;
    let vocabulary = count(transformer, &corpus)?;
    let len = vocabulary.words.len();

    // model2vec leaves the unknown piece out, and sentence-transformers adds its row. At zero they agree.
    let is_text = |id: usize| Some(id as u32) != splitter.unknown && !is_placeholder(vocabulary.words.get(id));
    let encode =
        |ids: Range<usize>| Ok(ids.clone().zip(transformer.pieces(ids)?).filter(|&(id, _)| is_text(id)).collect());
    let sums = run.encode(&corpus, width, &vocabulary, DistilJob { texts: len, encode: &encode })?;
    let (dim, whiten) = (run.config.settings.dim, run.options.whitening());
    run.finish(&sums, |rows| {
        let (mut rows, variance_kept) = run.config.run.thread_pool()?.install(|| rows.reduce(dim, whiten))?;
        // A corpus may lack what most text has, such as punctuation. Tokenizers number such pieces early.
        let ids: Vec<usize> = (0..len).filter(|&id| is_text(id)).collect();
        let counted = shares(ids.iter().map(|&id| vocabulary.counts[id] as f64));
        for ((&id, counted), expected) in ids.iter().zip(counted).zip(zipf_shares(ids.len())) {
            let weight = weight(counted.midpoint(expected), HALVING_SHARE);
            rows.row_mut(id).iter_mut().for_each(|value| *value *= weight);
        }
        std::fs::create_dir_all(output).map_err(Error::io("create", output))?;
        PieceTable::save(output, splitter, dim, &rows.values, json!(run.teacher))?;
        Ok((len, variance_kept))
    })
}

/// Such as `[unused7]` and `<pad>`, which stand for no text.
fn is_placeholder(piece: &[u8]) -> bool {
    let is_bracketed = matches!(piece, [b'[', .., b']'] | [b'<', .., b'>']);
    // `<0x0A>` is a byte.
    is_bracketed && piece.iter().any(u8::is_ascii_alphabetic) && !piece.starts_with(b"<0x")
}

/// Only an earlier distillation may be replaced, since an encoder's own files have the same names.
fn check_folder(run: &Run) -> Result<()> {
    let paths = PieceTable::files(run.output);
    if paths.iter().any(|path| path.exists()) {
        let config = files::read_text(&run.output.join("config.json"), "a model's config", 1).unwrap_or_default();
        if !serde_json::from_str::<serde_json::Value>(&config).is_ok_and(|config| config["teacher"].is_object()) {
            let output = run.output.display();
            return Err(Error::Setting(format!("the output {output} holds another model; choose another name")));
        }
    }
    if run.output.is_dir() { run.config.check_outputs(paths) } else { run.config.check_output(run.output) }
}

/// How often each piece occurs in the corpus.
fn count(transformer: &Transformer, corpus: &Corpus) -> Result<Vocabulary> {
    let splitter = &transformer.splitter;
    let mut counts = vec![0; splitter.len()];
    for (word, count) in corpus.counts() {
        for id in splitter.ids(&splitter.as_within_text(&String::from_utf8_lossy(word)))? {
            counts.get_mut(id as usize).into_iter().for_each(|total| *total += count);
        }
    }
    let names = (0..counts.len() as u32).map(|id| splitter.tokenizer.id_to_token(id).unwrap_or_default());
    Ok(Vocabulary { words: names.collect(), counts })
}
