//! Doc2Vec's inference: a new document's row is trained while all others stay as they are.

use fearless_simd::{Level, dispatch};

use crate::Result;
use crate::batch::{NEGATIVE, Noise, Side, Subsampler, tree};
use crate::lists::Lists;
use crate::model::{Model, Table};
use crate::random::{Key, Purpose, below};
use crate::settings::{Config, Method, Objective, Settings, WindowKind};
use crate::simd::{add_scaled, dot};
use crate::vectors::Vectors;

pub struct Paragraphs {
    settings: Settings,
    outputs: Table,
    subsampler: Subsampler,
    noise: Noise,
    paths: Option<Lists>,
}

impl Paragraphs {
    pub fn of(model: &Model) -> Result<Self> {
        let (settings, counts) = (model.settings().clone(), model.counts()?);
        Ok(Self {
            outputs: model.table(Side::Output)?,
            subsampler: Subsampler::new(counts, settings.sample()),
            noise: Noise::new(counts, settings.noise_exponent),
            paths: (settings.objective == Objective::HierarchicalSoftmax).then(|| tree::paths(counts)),
            settings,
        })
    }

    pub fn set(&mut self, epochs: Option<u32>, rate: Option<f64>) -> Result<()> {
        let settings = Settings {
            epochs: epochs.unwrap_or(self.settings.epochs),
            learning_rate: rate.or(self.settings.learning_rate),
            ..self.settings.clone()
        };
        Config { settings: settings.clone(), ..Config::default() }.check_ranges()?;
        self.settings = settings;
        Ok(())
    }

    /// Every draw is keyed by the tokens, so the same text always gets the same vector.
    pub fn infer(&self, words: &Vectors, lines: &[Vec<u32>]) -> Vec<f32> {
        let vector = self.train(words, lines, &self.subsampler);
        // A short text of frequent words can lose them all in every epoch. It is then taken whole.
        if vector.iter().all(|&value| value == 0.0) {
            self.train(words, lines, &self.subsampler.lenient())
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
            let rate = (settings.rate() * (1.0 - f64::from(epoch) / f64::from(settings.epochs))) as f32;
            for (number, line) in (0..).zip(lines) {
                let key = text_key.with(epoch.into()).with(number);
                let kept: Vec<u32> =
                    (0..line.len()).filter(|&at| subsampler.keeps(line, key, at)).map(|at| line[at]).collect();
                dispatch!(Level::new(), _ => self.train_on_line(words, &kept, key, rate, &mut vector));
            }
        }
        vector
    }

    /// Predicts each word from the mean of the document's `vector` and the word's contexts, and moves only `vector`.
    #[inline(always)]
    fn train_on_line(&self, words: &Vectors, line: &[u32], line_key: Key, rate: f32, vector: &mut [f32]) {
        let (mut input, mut spare, mut slopes) = (vector.to_vec(), Vec::new(), Vec::new());
        for (at, &word) in line.iter().enumerate() {
            let key = line_key.with(at as u64 + 1);
            let radius = self.radius(key, line.len());
            let window = at.saturating_sub(radius)..line.len().min(at + radius + 1);
            input.copy_from_slice(vector);
            for context in window.clone().filter(|&other| other != at).map(|other| line[other] as usize) {
                add_scaled(&mut input, 1.0, words.rows(context..context + 1, &mut spare));
            }
            input.iter_mut().for_each(|value| *value /= window.len() as f32);
            self.slopes(word, &input, key, words.len(), &mut slopes);
            for &(row, slope) in &slopes {
                add_scaled(vector, rate * slope, self.outputs.rows(row..row + 1, &mut spare));
            }
        }
    }

    fn radius(&self, key: Key, line_len: usize) -> usize {
        let settings = &self.settings;
        match settings.window_kind {
            _ if settings.model == Method::PvDbow => 0,
            WindowKind::Dynamic => 1 + below(key.at(u32::MAX), settings.window as u32) as usize,
            WindowKind::Fixed => settings.window,
            WindowKind::Line => line_len,
        }
    }

    /// The rows of C that predicting `word` touches, each with its label less its probability.
    #[inline(always)]
    fn slopes(&self, word: u32, input: &[f32], key: Key, words: usize, terms: &mut Vec<(usize, f32)>) {
        let mut spare = Vec::new();
        let mut score = |row: usize| dot(input, self.outputs.rows(row..row + 1, &mut spare));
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
                let mut noise = vec![0; self.settings.negatives];
                self.noise.draw(key, &mut noise);
                noise.iter().filter(|&&id| id != word).map(|id| id | NEGATIVE).chain([word]).collect()
            },
            |paths| paths.get(word).to_vec(),
        );
        for output in outputs {
            let row = (output & !NEGATIVE) as usize;
            terms.push((row, f32::from(output < NEGATIVE) - 1.0 / (1.0 + (-score(row)).exp())));
        }
    }
}
