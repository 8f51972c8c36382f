//! Running a transformer on texts: pieces, batches by length, and what is kept of the hidden states.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use super::architectures::Architecture;
use super::folder::{Folder, within};
use super::modules::Modules;
use super::network::Network;
use super::pieces::{Pieces, Splitter, warn_of_cuts};
use super::pooling::Pooling;
use super::tensor::Fitting;
use super::weights::Weights;
use crate::basics::error::{Error, Result};
use crate::basics::ranges::split;
use crate::basics::stop::Stop;
use crate::embeddings::encoders::{Activity, EncoderOptions, Listener, Passage};
use crate::embeddings::vectors::{mean, unit};

/// Attention's memory grows with the square of this.
const MOST_PIECES: usize = 8192;
/// The texts that are held as pieces, and sorted by length, at once.
const TEXTS_AT_ONCE: usize = 4096;
/// Each thread takes its own batches, which should stay in its cache.
const PIECES_IN_A_BATCH: usize = 512;

type Rows = Vec<Vec<f32>>;

pub struct Transformer {
    pub splitter: Splitter,
    network: Network,
    pooling: Pooling,
    normalises: bool,
    /// The values that are kept of a text's vector.
    most_dims: usize,
    /// The most pieces in a text.
    longest: usize,
    pool: rayon::ThreadPool,
    listener: Option<Listener>,
    stop: Stop,
}

impl Transformer {
    pub fn open(folder: &Folder, modules: &Modules, options: &EncoderOptions, pool: rayon::ThreadPool) -> Result<Self> {
        let subfolder = &modules.model;
        let architecture = Architecture::read(folder, subfolder)?;
        let (layers, last) = (options.layer.unwrap_or(architecture.layers()), architecture.layers());
        if layers > last {
            return Err(Error::Setting(format!("layer is {layers}, but must be from 0 to this encoder's {last}")));
        }
        let config = modules.transformer_config(folder)?;
        let mut splitter = Splitter::open(folder, subfolder)?;
        let tokenizer_config: serde_json::Value = folder.optional_json(&within(subfolder, "tokenizer_config.json"))?;
        splitter.follow(folder, &tokenizer_config)?;
        if config.do_lower_case == Some(true) {
            splitter.lower_case()?;
        }
        let pooling = Pooling::open(folder, modules)?;
        let stated = config.max_seq_length.or(tokenizer_config["model_max_length"].as_u64().map(|most| most as usize));
        let longest = architecture.longest(stated).min(MOST_PIECES);
        if longest <= splitter.special_pieces() {
            return Err(folder.refusal(format!("its length of {longest} pieces leaves no room for text")));
        }

        let weights = Weights::open(folder, subfolder)?;
        let network = architecture.load(&weights, layers, longest)?;
        let (known, rows) = (splitter.len(), network.pieces.height());
        if known > rows {
            return Err(weights.refusal(format!("they have vectors for {rows} of its tokenizer's {known} pieces")));
        }
        let trial = network.run(&[&[0]]).and_then(|states| pooling.apply(&states.to_rows(), 0));
        trial.map_err(|cause| weights.refusal(cause))?;
        Ok(Self {
            splitter,
            network,
            pooling,
            normalises: modules.normalises,
            most_dims: modules.config.truncate_dim.map_or(usize::MAX, usize::from),
            longest,
            pool,
            listener: options.listener.clone(),
            stop: options.stop.clone(),
        })
    }

    pub fn texts(&self, texts: &[&str], prompt: &str) -> Result<Rows> {
        let rows = self.pooled(texts.len(), prompt, |at| self.split(&format!("{prompt}{}", texts[at])))?;
        Ok(self.truncated(if self.normalises { rows.into_iter().map(unit).collect() } else { rows }))
    }

    pub fn words(&self, words: &[&str], prompt: &str) -> Result<Rows> {
        let text =
            |word: &str| if prompt.is_empty() { self.splitter.as_within_text(word) } else { [prompt, word].concat() };
        Ok(self.truncated(self.pooled(words.len(), prompt, |at| self.split(&text(words[at])))?))
    }

    /// Each of some pieces of its vocabulary, as a text of its own.
    pub fn pieces(&self, ids: Range<usize>) -> Result<Rows> {
        Ok(self.truncated(self.pooled(ids.len(), "", |at| self.splitter.alone((ids.start + at) as u32))?))
    }

    pub fn in_context(&self, passages: &[Passage], prompt: &str) -> Result<Rows> {
        let marked_words = |at: usize, pieces: &Pieces, states: &[Vec<f32>]| {
            let word = |mark: &Range<usize>| {
                let (start, end) = (prompt.len() + mark.start, prompt.len() + mark.end);
                let covers = |bytes: &Range<usize>| bytes.start.max(start) < bytes.end.min(end);
                let own = pieces.bytes.iter().zip(states).filter(|(bytes, _)| covers(bytes));
                mean(states[0].len(), own.map(|(_, state)| state))
            };
            Ok(passages[at].marks.iter().map(word).collect::<Rows>())
        };
        let split = |at: usize| self.split(&format!("{prompt}{}", passages[at].text()));
        Ok(self.run(passages.len(), split, marked_words)?.concat())
    }

    fn split(&self, text: &str) -> Result<Pieces> {
        self.splitter.split(text, self.longest)
    }

    fn truncated(&self, mut rows: Rows) -> Rows {
        rows.iter_mut().for_each(|row| row.truncate(self.most_dims));
        rows
    }

    fn pooled(&self, count: usize, prompt: &str, split: impl Fn(usize) -> Result<Pieces> + Sync) -> Result<Rows> {
        let is_pooled = prompt.is_empty() || self.pooling.includes_prompt;
        let first = if is_pooled { 0 } else { self.splitter.prompt_len(prompt)? };
        let pool = |_, pieces: &Pieces, states: &[Vec<f32>]| {
            let mut vector = self.pooling.apply(states, first.min(states.len() - 1))?;
            if pieces.ids.len() <= first {
                vector.fill(0.0);
            }
            Ok(vector)
        };
        self.run(count, split, pool)
    }

    /// What `keep` makes of each text, given its number, its pieces and their states.
    fn run<T: Send>(
        &self,
        count: usize,
        pieces_of: impl Fn(usize) -> Result<Pieces> + Sync,
        keep: impl Fn(usize, &Pieces, &[Vec<f32>]) -> Fitting<T> + Sync,
    ) -> Result<Vec<T>> {
        let done = AtomicU64::new(0);
        let run_batch = |batch: &[Text]| {
            if self.stop.is_requested() {
                return Ok(Vec::new());
            }
            let ids: Vec<&[u32]> = batch.iter().map(Text::ids).collect();
            let states = self.network.run(&ids)?.to_rows();
            let (mut kept, mut first) = (Vec::new(), 0);
            for text in batch {
                let len = text.ids().len();
                kept.push((text.number, keep(text.number, &text.pieces, &states[first..][..len])?));
                first += len;
            }
            let done = done.fetch_add(batch.len() as u64, Ordering::Relaxed) + batch.len() as u64;
            self.listener.iter().for_each(|listener| listener(Activity { file: None, done, total: count as u64 }));
            Ok(kept)
        };
        let text = |number: usize| -> Result<Text> {
            // Splitting thousands of long texts takes a while too.
            self.stop.check()?;
            Ok(Text { number, pieces: pieces_of(number)? })
        };

        let (mut all, mut cut) = (Vec::with_capacity(count), 0);
        for numbers in split(0..count, TEXTS_AT_ONCE) {
            let mut texts: Vec<Text> =
                self.pool.install(|| numbers.into_par_iter().map(text).collect::<Result<_>>())?;
            cut += texts.iter().filter(|text| text.pieces.is_cut).count();
            texts.sort_by_key(|text| text.ids().len());
            let kept: Fitting<Vec<Vec<(usize, T)>>> =
                self.pool.install(|| batches(&texts).into_par_iter().with_max_len(1).map(run_batch).collect());
            self.stop.check()?;
            let kept = kept.map_err(|cause| Error::Data(format!("the encoder failed: {cause}")))?;
            let mut kept: Vec<(usize, T)> = kept.into_iter().flatten().collect();
            kept.sort_by_key(|&(number, _)| number);
            all.extend(kept.into_iter().map(|(_, result)| result));
        }
        warn_of_cuts(cut, count, self.longest);
        Ok(all)
    }
}

struct Text {
    number: usize,
    pieces: Pieces,
}

impl Text {
    /// A text with no pieces is run as one, whose state is not used.
    fn ids(&self) -> &[u32] {
        if self.pieces.ids.is_empty() { &[0] } else { &self.pieces.ids }
    }
}

fn batches(mut texts: &[Text]) -> Vec<&[Text]> {
    let mut batches = Vec::new();
    while !texts.is_empty() {
        let (mut len, mut taken) = (0, 0);
        while len < texts.len() && taken < PIECES_IN_A_BATCH {
            taken += texts[len].ids().len();
            len += 1;
        }
        let (batch, rest) = texts.split_at(len);
        batches.push(batch);
        texts = rest;
    }
    batches
}
