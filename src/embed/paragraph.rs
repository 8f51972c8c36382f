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
        let settings = &self.settings;
        let text =
            Key::new(settings.seed, Purpose::Infer).with(crc32fast::hash(bytemuck::cast_slice(&lines.concat())).into());
        let [mut vector, mut input, mut spare] = [(); 3].map(|()| vec![0.0; settings.dim]);
        let mut terms = Vec::new();
        dispatch!(Level::new(), _ => {
            for epoch in 0..settings.epochs {
                let rate = (settings.rate() * (1.0 - f64::from(epoch) / f64::from(settings.epochs))) as f32;
                for (number, line) in (0..).zip(lines) {
                    let key = text.with(epoch.into()).with(number);
                    let kept: Vec<u32> = (0..line.len()).filter(|&at| self.subsampler.keeps(line, key, at)).map(|at| line[at]).collect();
                    for (at, &word) in kept.iter().enumerate() {
                        let key = key.with(at as u64 + 1);
                        let radius = match settings.window_kind {
                            _ if settings.model == Method::PvDbow => 0,
                            WindowKind::Dynamic => 1 + below(key.at(u32::MAX), settings.window as u32) as usize,
                            WindowKind::Fixed => settings.window,
                            WindowKind::Line => kept.len(),
                        };
                        let near = at.saturating_sub(radius)..kept.len().min(at + radius + 1);
                        input.copy_from_slice(&vector);
                        for other in near.clone().filter(|&other| other != at).map(|other| kept[other] as usize) {
                            add_scaled(&mut input, 1.0, words.rows(other..other + 1, &mut spare));
                        }
                        input.iter_mut().for_each(|value| *value /= near.len() as f32);
                        self.slopes(word, &input, key, words.len(), &mut terms);
                        for &(row, slope) in &terms {
                            add_scaled(&mut vector, rate * slope, self.outputs.rows(row..row + 1, &mut spare));
                        }
                    }
                }
            }
        });
        vector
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
