//! Small jobs for the back ends' tests.

use clap::ValueEnum;
use fearless_simd::Level;
use rand::RngExt;

use super::cpu::{Cpu, StepKind};
use super::gpu::{Gpu, Options};
use super::reference::{self, Matrices};
use super::{Backend, rounds};
use crate::basics::simd;
use crate::config::{InstructionSet, Method, Objective, Resolved, Settings, Shape, Side, Weighting, WindowKind};
use crate::engine::batch::{Batch, Filler, Plan, Work};
use crate::reading::corpus::Documents;
use crate::testing::{self, assert_near};

pub struct Case {
    pub settings: Resolved,
    pub tokens: Vec<u32>,
    pub counts: Vec<u64>,
    pub documents: Documents,
    /// Forces small shards and pages.
    pub binding: Option<usize>,
    /// Entries start within ± this.
    pub spread: f32,
}

impl Case {
    pub fn new(words: usize, len: usize, change: impl FnOnce(&mut Settings)) -> Self {
        let mut settings = Settings { sample: Some(0.0), epochs: 1, batch_size: Some(len), ..Settings::default() };
        change(&mut settings);
        let (tokens, counts) = testing::tokens(words, len, 40, settings.seed);
        Self {
            spread: 1.0 / (settings.dim as f32).powf(0.25),
            documents: testing::documents(&tokens),
            settings: settings.resolve(),
            tokens,
            counts,
            binding: None,
        }
    }

    pub fn plan(&self) -> Plan<'_> {
        let words = (0..self.counts.len()).map(|id| format!("w{id}")).collect();
        let documents =
            (self.settings.model.has_documents() || self.settings.model.has_labels()).then_some(&self.documents);
        Plan::new(&self.settings, &self.tokens, &self.counts).with_rows(&words, documents)
    }

    pub fn shape(&self) -> Shape {
        Work::Tiles(&self.plan()).shape()
    }

    /// Random, with a mean that is not zero, and exact in 16 bits.
    pub fn start(&self) -> Matrices {
        let mut generator = testing::generator(7);
        let mut value = || f64::from(half::f16::from_f32(self.spread * generator.random_range(-0.8..1.0)));
        self.shape().rows.map(|rows| (0..rows).map(|_| (0..self.settings.dim).map(|_| value()).collect()).collect())
    }

    pub fn batch(&self, step: u64) -> Batch {
        let mut batch = Batch::default();
        Filler::default().step(&self.plan(), step, &mut batch).unwrap();
        batch
    }

    pub fn cpu(&self, level: Level) -> Cpu {
        Cpu::new(self.shape(), level, StepKind::Synchronous).unwrap()
    }

    pub fn gpu(&self, adapter: &wgpu::Adapter) -> Gpu {
        self.gpu_with(adapter, Options { binding: self.binding, ..Options::default() })
    }

    pub fn gpu_with(&self, adapter: &wgpu::Adapter, options: Options) -> Gpu {
        Gpu::new(adapter, self.shape(), Work::Tiles(&self.plan()), options).unwrap()
    }

    /// The matrices after some steps, and each step's loss.
    pub fn run(&self, backend: &mut dyn Backend, steps: u64) -> (Matrices, Vec<f64>) {
        load(backend, &self.start());
        let outcomes = rounds::run_all(backend, Work::Tiles(&self.plan()), 0..steps).unwrap();
        (unload(backend, &self.shape()), outcomes.iter().map(|outcome| outcome.loss).collect())
    }

    /// Checks the CPU at every level, and the GPU, against the reference.
    #[track_caller]
    pub fn check(&self, steps: u64, tolerance: f64) {
        let (start, mut expected) = (self.start(), self.start());
        let losses: Vec<f64> =
            (0..steps).map(|step| reference::synchronous_step(&mut expected, &self.batch(step))).collect();
        let mut backends: Vec<(&str, Box<dyn Backend>)> =
            levels().map(|level| (simd::name(level), Box::new(self.cpu(level)) as _)).collect();
        backends.extend(testing::adapter().map(|adapter| ("GPU", Box::new(self.gpu(&adapter)) as _)));
        for (name, mut backend) in backends {
            let (actual, actual_losses) = self.run(backend.as_mut(), steps);
            assert_same_change(&format!("{name}, {:?}", self.settings), &start, &actual, &expected, tolerance);
            assert_eq!(actual_losses.len(), losses.len());
            actual_losses
                .iter()
                .zip(&losses)
                .for_each(|(actual, expected)| assert_near(*actual, *expected, tolerance * expected));
        }
    }
}

pub fn levels() -> impl Iterator<Item = Level> {
    InstructionSet::value_variants()[1..].iter().filter_map(|&set| set.level().ok())
}

pub fn load(backend: &mut dyn Backend, matrices: &Matrices) {
    for (side, rows) in Side::BOTH.into_iter().zip(matrices) {
        backend.write(side, 0, &rows.iter().flatten().map(|&value| value as f32).collect::<Vec<_>>()).unwrap();
    }
}

pub fn unload(backend: &mut dyn Backend, shape: &Shape) -> Matrices {
    Side::BOTH.map(|side| {
        let values = backend.read(side, 0..shape.rows[side as usize]).unwrap();
        values.chunks(shape.dim).map(|row| row.iter().map(|&value| value.into()).collect()).collect()
    })
}

pub fn distance(a: &[Vec<f64>], b: &[Vec<f64>]) -> f64 {
    a.iter().flatten().zip(b.iter().flatten()).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}

#[track_caller]
pub fn assert_same_change(name: &str, start: &Matrices, actual: &Matrices, expected: &Matrices, tolerance: f64) {
    for side in 0..2 {
        let error = distance(&actual[side], &expected[side]) / distance(&expected[side], &start[side]);
        assert!(error <= tolerance, "matrix {side} is off by {error} of its change on {name}");
    }
}

/// Every model that predicts words, with and without subwords or position weights, under every objective.
pub fn family(words: usize, len: usize, dim: usize) -> impl Iterator<Item = Case> {
    family_with(words, len, dim, |_| ())
}

/// The same, with row rates, offsets and weighted windows.
pub fn tuned_family(words: usize, len: usize, dim: usize) -> impl Iterator<Item = Case> {
    family_with(words, len, dim, |settings| {
        // A low power keeps the rates of these rare words apart, below their upper limit.
        (settings.row_rates, settings.offsets, settings.window_kind) = (0.2, 0.7, WindowKind::Weighted);
        settings.learning_rate = Some(0.0203);
    })
}

fn family_with(words: usize, len: usize, dim: usize, change: fn(&mut Settings)) -> impl Iterator<Item = Case> {
    let of_words = Method::value_variants().iter().filter(|model| model.predicts() && !model.has_labels());
    let plain = of_words.map(|&model| (model, "none", false));
    let others = [(Method::Skipgram, "2-3", false), (Method::Cbow, "2-3", false), (Method::Cbow, "none", true)];
    plain.chain(others).flat_map(move |(model, subwords, is_positional)| {
        Objective::value_variants().iter().filter(|&&objective| objective != Objective::OneVsAll).map(
            move |&objective| {
                Case::new(words, len, |settings| {
                    (settings.model, settings.objective, settings.dim) = (model, objective, dim);
                    (settings.subwords, settings.buckets) = (subwords.parse().unwrap(), 23);
                    change(settings);
                    if is_positional {
                        settings.window_kind = WindowKind::Positional;
                    }
                })
            },
        )
    })
}

/// Classifiers under every objective, by fastText's rule, and by firth's with n-grams.
/// A text has up to seven tokens, and one or two labels.
pub fn classifiers(labels: usize, texts: usize, dim: usize) -> impl Iterator<Item = Case> {
    use Objective::{HierarchicalSoftmax, NegativeSampling, OneVsAll, Softmax};
    let both = |objective| [(objective, "none", 1), (objective, "2-3", 3)];
    [Softmax, OneVsAll, HierarchicalSoftmax, NegativeSampling].into_iter().flat_map(both).map(
        move |(objective, subwords, word_ngrams)| {
            let case = Case::new(50, 4 * texts, |settings| {
                (settings.model, settings.objective, settings.dim) = (Method::Classifier, objective, dim);
                (settings.subwords, settings.buckets) = (subwords.parse().unwrap(), 23);
                (settings.word_ngrams, settings.learning_rate) = (word_ngrams, Some(0.503));
                if word_ngrams > 1 {
                    (settings.weighting, settings.label_smoothing) = (Some(Weighting::Tfidf), 0.2);
                    settings.balance = objective == Softmax;
                }
            });
            let name = |text: usize| match text % 3 {
                0 => format!("{}\n{}", text % labels, (text + 1) % labels),
                _ => (text % labels).to_string(),
            };
            let starts = (0..texts as u64).map(|text| 4 * text + text % 4).collect();
            Case { documents: Documents::new(&(0..texts).map(name).collect(), starts), ..case }
        },
    )
}
