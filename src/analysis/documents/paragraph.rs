//! Doc2Vec's inference: a new document's row is trained while all others stay as they are.

use fearless_simd::Level;

use crate::basics::error::Result;
use crate::basics::lists::Lists;
use crate::basics::random::{Key, Purpose, below};
use crate::basics::simd::{add_scaled, dispatch, dot};
use crate::config::models::Prediction;
use crate::config::models::examples::Reach;
use crate::config::{Objective, Resolved, Settings, Side, WindowKind};
use crate::embeddings::model::{Model, Table};
use crate::embeddings::vectors::Vectors;
use crate::reading::sampling::{NEGATIVE, NegativeSampler, Subsampler, offsets, tree};

pub struct Paragraphs {
    settings: Resolved,
    prediction: Prediction,
    outputs: Table,
    subsampler: Subsampler,
    sampler: NegativeSampler,
    offsets: Option<Vec<f32>>,
    paths: Option<Lists>,
}

impl Paragraphs {
    pub fn of(model: &Model, prediction: Prediction) -> Result<Self> {
        let (settings, counts) = (model.settings().resolve(), model.counts()?);
        Ok(Self {
            prediction,
            outputs: model.table(Side::Output)?,
            subsampler: Subsampler::new(counts, settings.sample),
            sampler: NegativeSampler::new(counts, settings.noise_exponent),
            offsets: offsets(counts, &settings),
            paths: (settings.objective == Objective::HierarchicalSoftmax).then(|| tree::paths(counts)),
            settings,
        })
    }

    pub fn set(&mut self, epochs: Option<u32>, rate: Option<f64>) -> Result<()> {
        let epochs = epochs.unwrap_or(self.settings.epochs);
        Settings { epochs, learning_rate: rate, ..Settings::default() }.check_stored_ranges()?;
        self.settings.epochs = epochs;
        self.settings.rate = rate.unwrap_or(self.settings.rate);
        Ok(())
    }

    /// Every draw is keyed by the tokens, so the same text always gets the same vector.
    pub fn infer(&self, words: &Vectors, lines: &[Vec<u32>]) -> Vec<f32> {
        let vector = self.train(words, lines, &self.subsampler);
        // A short text of frequent words can lose them all in every epoch. It is then taken whole.
        if vector.iter().all(|&value| value == 0.0) {
            self.train(words, lines, &self.subsampler.keeping_all())
        } else {
            vector
        }
    }

    fn train(&self, words: &Vectors, lines: &[Vec<u32>], subsampler: &Subsampler) -> Vec<f32> {
        let settings = &self.settings;
        let digest = crc32fast::hash(bytemuck::cast_slice(&lines.concat()));
        let text_key = Key::new(settings.seed, Purpose::Infer).with(digest.into());
        let mut vector = vec![0.0; settings.dim];
        for epoch in 0..settings.epochs {
            let left = 1.0 - f64::from(epoch) / f64::from(settings.epochs);
            let rate = (settings.final_rate + (settings.rate - settings.final_rate) * left) as f32;
            for (number, line) in (0..).zip(lines) {
                let key = text_key.with(epoch.into()).with(number);
                let kept: Vec<u32> =
                    (0..line.len()).filter(|&at| subsampler.keeps(line, key, at)).map(|at| line[at]).collect();
                dispatch!(Level::new(), _ => self.train_on_line(words, &kept, key, rate, &mut vector));
            }
        }
        vector
    }

    /// Trains on each token's example, whose input is the mean of the document's `vector` and any words. Only `vector` moves.
    #[inline(always)]
    fn train_on_line(&self, words: &Vectors, line: &[u32], line_key: Key, rate: f32, vector: &mut [f32]) {
        let (mut input, mut spare, mut slopes) = (vector.to_vec(), Vec::new(), Vec::new());
        for at in 0..line.len() {
            let key = line_key.with(at as u64 + 1);
            let radius = self.radius(key, line.len());
            let window = Reach { before: radius.min(at), after: radius.min(line.len() - 1 - at) };
            let example = (self.prediction.example)(window);

            input.copy_from_slice(vector);
            let mut rows = 1;
            for word in example.input.places(at, window).map(|place| line[place] as usize) {
                add_scaled(&mut input, 1.0, words.rows(word..word + 1, &mut spare));
                rows += 1;
            }
            input.iter_mut().for_each(|value| *value /= rows as f32);
            for place in example.predicts.places(at, window) {
                self.slopes(line[place], &input, key, words.len(), &mut slopes);
                for &(row, slope) in &slopes {
                    add_scaled(vector, rate * slope, self.outputs.rows(row..row + 1, &mut spare));
                }
            }
        }
    }

    fn radius(&self, key: Key, line_len: usize) -> usize {
        let reach = self.settings.reach;
        match self.settings.window_kind {
            _ if reach == 0 => 0,
            WindowKind::Dynamic => 1 + below(key.at(u32::MAX), reach as u32) as usize,
            WindowKind::Fixed | WindowKind::Weighted | WindowKind::Positional => reach,
            WindowKind::Line => line_len,
        }
    }

    /// The rows of C that predicting `word` touches, each with its label less its probability.
    #[inline(always)]
    fn slopes(&self, word: u32, input: &[f32], key: Key, words: usize, terms: &mut Vec<(usize, f32)>) {
        let mut spare = Vec::new();
        let offset = |row: usize| self.offsets.as_ref().map_or(0.0, |offsets| offsets[row]);
        let mut score = |row: usize| dot(input, self.outputs.rows(row..row + 1, &mut spare)) + offset(row);
        terms.clear();
        if self.settings.objective == Objective::Softmax {
            terms.extend((0..words).map(|row| (row, score(row))));
            let top = terms.iter().fold(f32::MIN, |top, term| top.max(term.1));
            let total: f32 = terms.iter().map(|term| (term.1 - top).exp()).sum();
            return terms
                .iter_mut()
                .for_each(|(row, slope)| *slope = f32::from(*row == word as usize) - (*slope - top).exp() / total);
        }
        let outputs = self.paths.as_ref().map_or_else(
            || {
                let mut negatives = vec![0; self.settings.negatives];
                self.sampler.draw(key, &mut negatives);
                negatives.iter().filter(|&&id| id != word).map(|id| id | NEGATIVE).chain([word]).collect()
            },
            |paths| paths.get(word).to_vec(),
        );
        for output in outputs {
            let row = (output & !NEGATIVE) as usize;
            terms.push((row, f32::from(output < NEGATIVE) - 1.0 / (1.0 + (-score(row)).exp())));
        }
    }
}
