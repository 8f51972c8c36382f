//! Training a caller's own matrices, on its own vocabulary, an epoch at a time.

mod learner;
mod order;
mod sentences;
mod vocabulary;

use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

use crate::basics::error::{Error, Result};
use crate::basics::ranks::Ranks;
use crate::basics::simd::largest_entry;
use crate::basics::subwords::Hashing;
use crate::config::{Config, Method, Objective, Precision, Resolved, Settings, Side, WindowKind};
use crate::engine::backend::Backend;
use crate::engine::backend::cpu::Grid;
use crate::engine::batch::{ByRow, GivenRows, Plan, RateLine, Work};
use crate::reading::sampling::Subsampler;
use crate::runs::train::devices::{self, Opened, Place};
use crate::runs::train::{check_size, fixed_point};
use learner::Learner;
use order::Order;
pub use sentences::{SentenceWriter, Sentences};
use vocabulary::Ordered;
pub use vocabulary::Vocabulary;

/// A shorter pass takes a moment anyway.
const FEWEST_TOKENS_IN_FIXED_POINT: usize = 1_000_000;

/// Trains matrices that its caller keeps, so that another program can use firth as its engine.
///
/// ```
/// use firth::given::{Matrices, Pass, Trainer, Vocabulary};
///
/// let mut config = firth::Config::default();
/// config.settings.dim = 2;
/// config.settings.sample = Some(0.0);
/// config.run.device = firth::Device::Cpu;
/// let mut trainer = Trainer::new(&config, &Vocabulary::new(vec![1, 2, 1]))?;
/// let mut writer = trainer.writer()?;
/// writer.push(&[0, 1, 2, 1], &[])?;
/// let sentences = writer.finish()?;
///
/// let (mut words, mut contexts) = ([0.1, -0.2, 0.3, 0.1, -0.1, 0.2], [0.0; 6]);
/// let trained = trainer.train(&sentences, Matrices::new(&mut words, &mut contexts), &Pass::new(0, 0.05, 0.04))?;
/// assert!(trained.kept == 4 && contexts != [0.0; 6]);
/// # Ok::<(), firth::Error>(())
/// ```
pub struct Trainer {
    config: Config,
    vocabulary: Arc<Ordered>,
    pool: Arc<rayon::ThreadPool>,
    place: Place,
    /// One for each objective.
    opened: Vec<Opened<Box<dyn Backend>>>,
    /// The rows that they were opened for.
    rows: [usize; 2],
}

/// Rows of `dim` values, one after another.
#[non_exhaustive]
pub struct Matrices<'a> {
    /// W: a row for each word.
    pub words: &'a mut [f32],
    /// C: as many.
    pub contexts: &'a mut [f32],
    /// The rows of subwords or of tags.
    pub extra: &'a mut [f32],
    /// With [both objectives](Vocabulary::has_both_objectives), the rows of hierarchical softmax: one for each word.
    pub nodes: &'a mut [f32],
    /// What the rate is multiplied by for each row of `words`. 0 freezes it.
    pub word_factors: Option<&'a [f32]>,
    /// The same for `extra`.
    pub extra_factors: Option<&'a [f32]>,
}

impl<'a> Matrices<'a> {
    /// Without extra rows or factors.
    pub fn new(words: &'a mut [f32], contexts: &'a mut [f32]) -> Self {
        Self { words, contexts, extra: &mut [], nodes: &mut [], word_factors: None, extra_factors: None }
    }
}

/// One epoch of a schedule.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pass {
    /// Counted from 0. With the seed, it decides every random choice.
    pub epoch: u32,
    /// The rate at its start.
    pub first_rate: f64,
    /// The rate at its end.
    pub last_rate: f64,
    /// The share of the pass that the rate takes to get there, above 0 and up to 1.
    pub falling_share: f64,
    /// With `pv-dbow`, train the words' rows by skip-gram too.
    pub words_too: bool,
}

impl Pass {
    /// The rate changes evenly between the two.
    pub fn new(epoch: u32, first_rate: f64, last_rate: f64) -> Self {
        Self { epoch, first_rate, last_rate, falling_share: 1.0, words_too: false }
    }
}

/// What a pass did.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Trained {
    /// `cpu`, or the adapter's name. It is empty if the sentences have no words.
    pub device: String,
    /// The tokens that subsampling kept.
    pub kept: u64,
    /// Positive pairs.
    pub pairs: u64,
    /// Their loss with its negative terms, summed.
    pub loss: f64,
}

impl Trainer {
    /// Of `config`, only what bears on a predictive model's steps counts. `epochs` is the length of the whole schedule.
    pub fn new(config: &Config, vocabulary: &Vocabulary) -> Result<Self> {
        let mut config = config.clone();
        // The presets' CBOW is good only with vectors that are made of both matrices, and the caller takes W.
        if config.has_model_of_preset() {
            config.set("model", Method::Skipgram)?;
        }
        let config = &config;
        config.check_ranges()?;
        config.check_combination()?;
        let Config { settings, run, .. } = config;
        let refusals = [
            (!settings.model.predicts(), "only a predictive model"),
            (settings.model.has_labels(), "no classifier"),
            (settings.hashing().is_some(), "subwords only from the vocabulary"),
            (
                settings.window_kind == WindowKind::Positional && vocabulary.subwords.is_some(),
                "no subwords with window-kind positional",
            ),
            (!matches!(settings.precision, Precision::F32 | Precision::Auto), "only 32-bit matrices"),
            (run.device.entries().len() > 1, "only one device"),
        ];
        if let Some((_, what)) = refusals.iter().find(|(is_wrong, _)| *is_wrong) {
            return Err(Error::Setting(format!("a trainer of given matrices takes {what}")));
        }
        Ok(Self {
            vocabulary: Ordered::new(vocabulary, settings)?.into(),
            pool: run.thread_pool()?.into(),
            place: devices::choose(config, Ranks::ALONE)?.remove(0),
            config: config.clone(),
            opened: Vec::new(),
            rows: [0; 2],
        })
    }

    /// For sentences that this trainer can take.
    pub fn writer(&self) -> Result<SentenceWriter> {
        let takes_tags = self.config.settings.model.has_documents();
        SentenceWriter::new(Arc::clone(&self.vocabulary), takes_tags, &self.config.run.temp_folder())
    }

    /// Takes one pass over the sentences. If it diverges, or the config's `stop` is requested, the matrices stay as they were.
    pub fn train(&mut self, sentences: &Sentences, matrices: Matrices, pass: &Pass) -> Result<Trained> {
        if !Arc::ptr_eq(&sentences.vocabulary, &self.vocabulary) {
            return Err(Error::Setting("these sentences were written for another trainer".into()));
        }
        Arc::clone(&self.pool).install(|| {
            let mut objectives = vec![self.config.settings.objective];
            objectives.extend(self.vocabulary.has_both_objectives.then_some(Objective::HierarchicalSoftmax));
            let settings = objectives.into_iter().map(|objective| self.settings(objective, pass, sentences));
            let settings = settings.collect::<Result<Vec<_>>>()?;
            check_matrices(&matrices, sentences, self.config.settings.dim)?;
            if sentences.tokens().is_empty() {
                return Ok(Trained::default());
            }
            let mut plans: Vec<Plan> =
                settings.iter().map(|settings| plan(settings, sentences, &matrices, pass)).collect();
            for plan in &mut plans {
                plan.level = self.config.run.simd.level()?;
                check_size(plan)?;
            }
            self.take_steps(&plans, sentences, matrices, pass)
        })
    }

    fn settings(&self, objective: Objective, pass: &Pass, sentences: &Sentences) -> Result<Resolved> {
        if !(pass.falling_share > 0.0 && pass.falling_share <= 1.0) {
            return Err(Error::Setting(
                "the share of a pass in which the rate falls must be above 0, and up to 1".into(),
            ));
        }
        let mut settings = Settings {
            objective,
            epochs: self.config.settings.epochs.max(pass.epoch.saturating_add(1)),
            learning_rate: Some(pass.first_rate),
            final_rate: pass.last_rate,
            ..self.config.settings.clone()
        };
        settings.check_stored_ranges()?;
        if pass.words_too {
            if settings.model != Method::PvDbow {
                return Err(Error::Setting("only pv-dbow can train the words too; the other models always do".into()));
            }
            settings.model = Method::Skipgram;
            // A document's pairs have no distance to be weighed by.
            if settings.window_kind == WindowKind::Weighted {
                settings.window_kind = WindowKind::Dynamic;
            }
        }
        if self.vocabulary.spellings.is_some() {
            // The lists are given, so no length is ever used.
            settings.set_hashing(Hashing { min: 1, max: 1, buckets: extra_order(sentences).len() as u32 })?;
        }
        Ok(settings.resolve())
    }

    fn take_steps(
        &mut self,
        plans: &[Plan],
        sentences: &Sentences,
        matrices: Matrices,
        pass: &Pass,
    ) -> Result<Trained> {
        let (run, dim, rows) = (&self.config.run, self.config.settings.dim, plans[0].rows());
        let is_on_cpu = self.place.takes_cpu_for(Work::Tiles(&plans[0]));
        let fixed_point = is_on_cpu && suits_fixed_point(plans, sentences.tokens().len(), &matrices);
        if self.rows != rows || self.opened.first().is_none_or(|opened| opened.backend.is_fixed_point() != fixed_point)
        {
            self.opened.clear();
            let open =
                |plan| devices::open_one(run, &self.place, Work::Tiles(plan), fixed_point, is_on_cpu.then_some(true));
            self.opened = plans.iter().map(open).collect::<Result<_>>()?;
            self.rows = rows;
        }
        let device = self.opened[0].device.clone();
        let vocabulary = &*self.vocabulary;
        let inputs = [(&vocabulary.words, matrices.words), (extra_order(sentences), matrices.extra)];
        let order_of = |plan: &Plan| if has_tree(plan.settings) { &vocabulary.nodes } else { &vocabulary.words };
        let outputs: Vec<_> = plans.iter().map(order_of).zip([matrices.contexts, matrices.nodes]).collect();
        let mut learners: Vec<Learner> = Vec::new();
        for (plan, opened) in plans.iter().zip(&mut self.opened) {
            learners.push(Learner::new(plan, opened.backend.as_mut()));
        }

        for (order, matrix) in &inputs {
            order.copy_in(matrix, dim, learners[0].backend, Side::Input)?;
        }
        for ((order, matrix), learner) in outputs.iter().zip(&mut learners) {
            order.copy_in(matrix, dim, learner.backend, Side::Output)?;
        }
        let [w_grid, c_grid] = Grid::of_matrices(&plans[0]).map(|grid| fixed_point.then_some(grid));
        let total = learner::take_pass(&mut learners, pass.epoch, &run.stop)?;
        for (order, matrix) in inputs {
            order.copy_out(matrix, dim, learners[0].backend, Side::Input, w_grid)?;
        }
        for ((order, matrix), learner) in outputs.into_iter().zip(&mut learners) {
            order.copy_out(matrix, dim, learner.backend, Side::Output, c_grid)?;
        }
        Ok(Trained { device, kept: plans[0].kept_in(pass.epoch.into()), pairs: total.pairs, loss: total.loss })
    }
}

/// Whether a pass is long enough to gain from fixed point, and the matrices are neither too large nor too small for it.
fn suits_fixed_point(plans: &[Plan], tokens: usize, matrices: &Matrices) -> bool {
    let [plan] = plans else { return false };
    if tokens < FEWEST_TOKENS_IN_FIXED_POINT || !fixed_point::suits_a_long_run(plan) {
        return false;
    }
    let largest = |matrix: &[f32]| matrix.par_chunks(1 << 14).map(largest_entry).reduce(|| 0.0, f32::max);
    let [w_grid, c_grid] = Grid::of_matrices(plan);
    let w_size = largest(matrices.words).max(largest(matrices.extra));
    (w_grid.unit()..w_grid.range()).contains(&w_size) && largest(matrices.contexts) < c_grid.range()
}

fn has_tree(settings: &Resolved) -> bool {
    settings.objective == Objective::HierarchicalSoftmax
}

/// No model has both tags and subwords.
fn extra_order(sentences: &Sentences) -> &Order {
    if sentences.documents.is_some() { &sentences.tags } else { &sentences.vocabulary.subwords }
}

fn check_matrices(matrices: &Matrices, sentences: &Sentences, dim: usize) -> Result<()> {
    let (words, extra) = (sentences.counts.len(), extra_order(sentences).rows_needed());
    let nodes = if sentences.vocabulary.has_both_objectives { words } else { 0 };
    let parts = [
        ("nodes", &*matrices.nodes, None, nodes..=nodes),
        ("words", &*matrices.words, matrices.word_factors, words..=words),
        ("contexts", &*matrices.contexts, None, words..=words),
        ("extra", &*matrices.extra, matrices.extra_factors, extra..=usize::MAX),
    ];
    for (name, values, factors, allowed) in parts {
        let rows = values.len() / dim;
        let refuse = |problem: String| Err(Error::Data(format!("the matrix {name} {problem}")));
        if rows * dim != values.len() || !allowed.contains(&rows) {
            return refuse(format!("has {} values, but needs {} rows of {dim}", values.len(), allowed.start()));
        }
        if !values.par_chunks(1 << 14).all(|part| part.iter().fold(true, |finite, value| finite & value.is_finite())) {
            return refuse("has values that are not finite".into());
        }
        if factors.is_some_and(|all| all.len() != rows || all.iter().any(|factor| !(0.0..=1000.0).contains(factor))) {
            return refuse(format!("needs a factor from 0 to 1000 for each of its {rows} rows"));
        }
    }
    Ok(())
}

fn plan<'a>(settings: &'a Resolved, sentences: &'a Sentences, matrices: &Matrices, pass: &Pass) -> Plan<'a> {
    let (vocabulary, extra) = (&*sentences.vocabulary, extra_order(sentences));
    let subsampler = Subsampler::with_chances(&sentences.counts, |id| vocabulary.keep[id]);
    let mut plan =
        Plan::thinned_by(subsampler, settings, sentences.tokens(), &vocabulary.counts).with_given_rows(GivenRows {
            spellings: vocabulary.spellings.clone(),
            paths: if has_tree(settings) { vocabulary.paths.clone() } else { None },
            documents: sentences.documents.as_ref().map(|(documents, rows)| (documents, rows.clone())),
            extra_rows: extra.len(),
        });
    plan.also = if pass.words_too { Method::PvDbow.prediction() } else { None };
    let first_step = u64::from(pass.epoch) * plan.steps_per_epoch;
    let steps = first_step..first_step + (plan.steps_per_epoch as f64 * pass.falling_share).ceil() as u64;
    plan.rates = RateLine { steps, first: pass.first_rate, last: pass.last_rate };

    if matrices.word_factors.is_some() || matrices.extra_factors.is_some() {
        let parts = [(&vocabulary.words, matrices.word_factors), (extra, matrices.extra_factors)];
        let factors =
            parts.into_iter().flat_map(|(order, all)| order.theirs().map(move |row| all.map_or(1.0, |all| all[row])));
        let factors: Vec<f32> = factors.collect();
        plan.frozen = ByRow([Some(factors.iter().map(|&factor| factor == 0.0).collect()), None]);
        // Damping divides by a row's rate, so a frozen row keeps one.
        let rate = |(row, &factor): (u32, &f32)| {
            plan.row_rates.at(Side::Input, row) * if factor == 0.0 { 1.0 } else { factor }
        };
        let rates = (0..).zip(&factors).map(rate).collect();
        plan.row_rates.0[Side::Input as usize] = Some(rates);
    }
    plan
}

#[cfg(test)]
mod tests;
