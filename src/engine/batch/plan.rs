//! The schedule of a run: which chunks of the corpus make up each step, and at what rate.
//!
//! A step is a function of its number alone, so any thread can build it and a run can resume from it.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use fearless_simd::Level;
use rayon::prelude::*;

use super::rows::{pack_rows, row_rates, spellings};
use super::{ByRow, Frozen, RowRates, TILE, TextRule};
use crate::basics::lists::Lists;
use crate::basics::random::{self, Key, Purpose};
use crate::basics::words::Words;
use crate::config::models::{InputKind, Prediction, WindowRule};
use crate::config::{BatchSize, Objective, Resolved, Side, WindowKind};
use crate::reading::corpus::{Documents, LINE_START, Texts};
use crate::reading::sampling::tree::Tree;
use crate::reading::sampling::{NegativeSampler, Subsampler, keep_probability, kept_counts, offsets, tree};

/// Kept tokens in a chunk: few enough to mix the corpus well, enough to hide the chunk's edges.
pub(super) const CHUNK: usize = 256;
/// Labelled texts in a chunk.
const TEXTS_IN_A_CHUNK: usize = 4 * TILE;
/// With far fewer steps than this, the synchronous step loses quality.
const STEPS_WANTED: f64 = 1000.0;
/// Enough to fill a large card.
const LARGEST_DEFAULT_BATCH: usize = 65_536;
/// As much, where each pair has a tile of its own, each tile has every word, or each input is a whole text.
const LARGEST_DEFAULT_WIDE_BATCH: usize = 1024;

pub struct Plan<'a> {
    pub settings: &'a Resolved,
    pub prediction: Prediction,
    /// A second way in which every chunk is learned from.
    pub also: Option<Prediction>,
    pub rates: RateLine,
    pub frozen: Frozen,
    pub row_rates: RowRates,
    pub offsets: Option<Arc<[f32]>>,
    /// The instructions that build its batches.
    pub level: Level,
    /// What a classifier learns from. Its chunks and its batch size count these texts, and not tokens.
    pub texts: Option<Texts<'a>>,
    pub text_rule: TextRule,
    pub(super) tokens: &'a [u32],
    pub(super) subsampler: Subsampler,
    pub(super) sampler: NegativeSampler,
    /// The rows of C, and how often the word or label of each occurs.
    pub(super) words: usize,
    pub(super) counts: Cow<'a, [u64]>,
    /// Each word's rows of W, with subwords.
    pub(super) spellings: Option<Lists>,
    /// Each word's rows of C, with hierarchical softmax.
    pub(super) paths: Option<Lists>,
    pub(super) documents: Option<&'a Documents>,
    /// Each document's rows of W.
    pub(super) tags: Lists,
    /// The rows of W.
    input_rows: usize,
    /// Kept tokens in an average step.
    pub batch_size: usize,
    /// Corpus tokens in a chunk.
    chunk_len: u64,
    chunks: u64,
    pub steps_per_epoch: u64,
    /// The best loss of a pair for a model that knows only how frequent each word is.
    pub loss_by_frequency: f64,
}

/// The rate falls evenly over some steps.
pub struct RateLine {
    pub steps: Range<u64>,
    pub first: f64,
    /// What it is from the step after them on.
    pub last: f64,
}

/// The rows that words and documents stand for, where a caller has chosen them.
pub struct GivenRows<'a> {
    pub spellings: Option<Lists>,
    /// `None` leaves hierarchical softmax the tree of the counts.
    pub paths: Option<Lists>,
    /// With each one's rows of W.
    pub documents: Option<(&'a Documents, Lists)>,
    /// The rows of W after the words'.
    pub extra_rows: usize,
}

/// A stretch of the corpus in one epoch.
pub struct Chunk {
    pub epoch: u64,
    /// Of tokens in the corpus, or of labelled texts in the epoch's order.
    pub places: Range<usize>,
}

impl<'a> Plan<'a> {
    /// `counts` are those of the ids in `tokens`.
    pub fn new(settings: &'a Resolved, tokens: &'a [u32], counts: &'a [u64]) -> Self {
        Self::thinned_by(Subsampler::new(counts, settings.sample), settings, tokens, counts)
    }

    /// `counts` are those that negatives are drawn by.
    pub fn thinned_by(subsampler: Subsampler, settings: &'a Resolved, tokens: &'a [u32], counts: &'a [u64]) -> Self {
        Self::of_counts(subsampler, settings, tokens, counts.into())
    }

    fn of_counts(subsampler: Subsampler, settings: &'a Resolved, tokens: &'a [u32], counts: Cow<'a, [u64]>) -> Self {
        let kept = subsampler.expected_kept.max(1.0);
        let batch_size = match settings.batch_size {
            BatchSize::Tokens(tokens) | BatchSize::Decided(tokens) => tokens,
            BatchSize::ByLengthOfRun => Self::default_batch_size(settings, kept),
        };
        let chunks_per_step = batch_size.div_ceil(CHUNK) as u64;
        let len = tokens.len() as f64;
        let chunk_len = (batch_size as f64 / chunks_per_step as f64 * len / kept).min(len).ceil() as u64;
        let chunks = (tokens.len() as u64).div_ceil(chunk_len);
        let steps_per_epoch = chunks.div_ceil(chunks_per_step);
        let steps = 0..steps_per_epoch * u64::from(settings.epochs);
        let sampler = NegativeSampler::new(&counts, settings.noise_exponent);
        Self {
            settings,
            prediction: settings.model.prediction().expect("only a predictive model has a plan"),
            also: None,
            rates: RateLine { steps, first: settings.rate, last: settings.final_rate },
            frozen: Frozen::default(),
            row_rates: RowRates::default(),
            offsets: offsets(&counts, settings).map(Arc::from),
            level: Level::new(),
            texts: None,
            text_rule: TextRule::default(),
            tokens,
            subsampler,
            sampler,
            words: counts.len(),
            spellings: None,
            paths: (settings.objective == Objective::HierarchicalSoftmax).then(|| tree::paths(&counts)),
            documents: None,
            tags: Lists::default(),
            input_rows: counts.len() + settings.hashing.map_or(0, |hashing| hashing.buckets as usize),
            batch_size,
            chunk_len,
            chunks,
            steps_per_epoch,
            loss_by_frequency: loss_by_frequency(settings, &counts, kept),
            counts,
        }
    }

    /// For a classifier. There must be a label.
    pub fn of_texts(settings: &'a Resolved, texts: Texts<'a>) -> Self {
        let counts = &texts.label_counts;
        let mut plan = Self::of_counts(Subsampler::new(counts, 0.0), settings, texts.tokens, counts.clone().into());
        let wanted = match settings.batch_size {
            BatchSize::Tokens(size) | BatchSize::Decided(size) => size,
            BatchSize::ByLengthOfRun => Self::default_batch_size(settings, texts.len() as f64),
        };
        // In whole tiles.
        let chunk_len = (wanted / TILE * TILE).min(TEXTS_IN_A_CHUNK);
        plan.batch_size = wanted / chunk_len * chunk_len;
        plan.chunk_len = chunk_len as u64;
        plan.chunks = texts.len().div_ceil(chunk_len) as u64;
        plan.steps_per_epoch = plan.chunks.div_ceil((wanted / chunk_len) as u64);
        plan.rates.steps = 0..plan.steps();
        plan.input_rows = texts.input_rows();
        plan.paths = plan.paths.map(|_| Tree::of_labels(&texts.labels.counts).paths());
        if settings.objective == Objective::OneVsAll {
            plan.loss_by_frequency = loss_by_shares(counts, texts.len());
        }
        (plan.text_rule, plan.row_rates, plan.offsets) = TextRule::new(settings, &texts);
        Self { texts: Some(texts), ..plan }
    }

    /// For an epoch that keeps this many tokens.
    pub fn default_batch_size(settings: &Resolved, kept: f64) -> usize {
        let largest = match settings.objective {
            Objective::Textbook | Objective::Softmax => LARGEST_DEFAULT_WIDE_BATCH,
            _ if settings.model.has_labels() => LARGEST_DEFAULT_WIDE_BATCH,
            // Common n-grams are far busier than any word, and a token is many rows of work.
            _ if settings.hashing.is_some() => LARGEST_DEFAULT_BATCH / 4,
            _ => LARGEST_DEFAULT_BATCH,
        };
        ((kept * f64::from(settings.epochs) / STEPS_WANTED) as usize).clamp(TILE, largest)
    }

    /// Adds the rows of W that follow the words': n-grams or documents, where the settings have them.
    /// Then every row is known, and gets its rate. For a classifier, the documents' names are labels.
    pub fn with_rows(self, words: &Words, documents: Option<&'a Documents>) -> Self {
        if let Some(labelled) = documents
            && self.prediction.input == InputKind::Text
        {
            return Self::of_texts(
                self.settings,
                Texts::new(self.settings, self.tokens, labelled, words, words, &Default::default()),
            );
        }
        let spellings = self.settings.hashing.map(|hashing| spellings(hashing, words));
        let document_rows = documents.map_or(0, |documents| documents.ids.len());
        let tags = Lists::build(document_rows, |id, rows| rows.push((self.words + id) as u32));
        let extra_rows = self.input_rows - self.words + document_rows;
        self.with_given_rows(GivenRows {
            spellings,
            paths: None,
            documents: documents.map(|all| (all, tags)),
            extra_rows,
        })
    }

    pub fn with_given_rows(self, GivenRows { spellings, paths, documents, extra_rows }: GivenRows<'a>) -> Self {
        let (documents, tags) = documents.unzip();
        let (paths, tags) = (paths.or(self.paths), tags.unwrap_or_default());
        let mut plan = Self { spellings, paths, documents, tags, input_rows: self.words + extra_rows, ..self };
        let power = plan.settings.row_rates;
        if power != 0.0 {
            let kept = kept_counts(&plan.counts, plan.settings.sample);
            let [w_rows, c_rows] = plan.rows();
            let w_rates = row_rates(power, &plan.uses_as_input(), plan.spellings.as_ref(), w_rows);
            let c_rates = row_rates(power, &kept, plan.paths.as_ref(), c_rows);
            plan.row_rates = ByRow([Some(w_rates), Some(c_rates)]);
        }
        plan
    }

    /// Takes out of W the buckets that no word has, but for any among the first `kept` rows.
    /// Returns the number that each remaining row had.
    pub fn drop_unused_buckets(&mut self, kept: usize) -> Vec<u32> {
        let [w_rows, _] = self.rows();
        let spellings = self.spellings.as_mut().expect("only subwords have buckets");
        let remaining = pack_rows(spellings, self.words.max(kept), w_rows);
        if let Some(rates) = &mut self.row_rates.0[Side::Input as usize] {
            *rates = remaining.iter().map(|&row| rates[row as usize]).collect();
        }
        self.input_rows = remaining.len();
        remaining
    }

    /// The rows of W and of C.
    pub fn rows(&self) -> [usize; 2] {
        [self.input_rows, self.words]
    }

    /// The first of the rows of each matrix that give its mean direction.
    pub fn mean_starts(&self) -> [usize; 2] {
        // A model that trains only documents' rows of W leaves the words' rows before them at random.
        [if self.prediction.input == InputKind::Document { self.words } else { 0 }, 0]
    }

    /// Cuts tokens where documents start, and gives each piece its document's rows.
    pub(super) fn pieces(&self, mut tokens: Range<usize>) -> impl Iterator<Item = (Range<usize>, &[u32])> {
        std::iter::from_fn(move || {
            if tokens.is_empty() {
                return None;
            }
            let start = tokens.start;
            let (id, end) = self.documents.map(|documents| documents.at(start)).unzip();
            tokens.start = end.map_or(tokens.end, |end| end.min(tokens.end));
            Some((start..tokens.start, id.map_or(&[][..], |id| self.tags.get(id))))
        })
    }

    /// The negative rows of a tile, and their weight for each pair.
    pub(super) fn negative_rows(&self) -> (usize, f32) {
        let (negatives, shared) = (self.settings.negatives, self.settings.shared_negatives);
        match self.settings.objective {
            Objective::NegativeSampling => (shared, negatives as f32 / shared as f32),
            Objective::Textbook => (negatives, 1.0),
            Objective::HierarchicalSoftmax => (0, 0.0),
            Objective::Softmax | Objective::OneVsAll => (self.words, 1.0 / self.words as f32),
        }
    }

    /// About the loss of a pair before any training.
    pub fn untrained_loss(&self) -> f64 {
        std::f64::consts::LN_2
            * match self.settings.objective {
                Objective::NegativeSampling | Objective::Textbook => (1 + self.settings.negatives) as f64,
                Objective::HierarchicalSoftmax | Objective::Softmax => (self.words as f64).log2() + 1.0,
                Objective::OneVsAll => self.words as f64,
            }
    }

    /// The most outputs that one word stands for.
    pub fn depth(&self) -> usize {
        self.paths.as_ref().map_or(1, Lists::longest)
    }

    /// The most tokens on one side of a window.
    pub fn widest_reach(&self) -> usize {
        if self.settings.window_kind == WindowKind::Line { self.longest_line() } else { self.settings.reach }
    }

    /// A generous count of a batch's inputs or outputs for each token in it.
    pub fn places_per_token(&self) -> usize {
        let (reach, negatives) = (self.widest_reach(), self.negative_rows().0);
        let with_edges = 2 + 2 * reach / CHUNK;
        with_edges * self.depth()
            + match self.settings.objective {
                Objective::Textbook => 2 * reach.max(1) * negatives.max(TILE),
                Objective::Softmax | Objective::OneVsAll => 0,
                _ => negatives / 8,
            }
    }

    pub fn steps(&self) -> u64 {
        self.steps_per_epoch * u64::from(self.settings.epochs)
    }

    /// The share of the corpus that an epoch trains on, after subsampling.
    pub fn kept_share(&self) -> f64 {
        self.subsampler.expected_kept / self.tokens.len() as f64
    }

    /// Whether the in-place step is the better one on the CPU.
    pub fn suits_in_place(&self) -> bool {
        let settings = self.settings;
        // Every tile holds the root, so threads would do little but fight over its cache lines.
        // A classifier spends its time on W, and each thread has its own copy of the tree.
        let has_tree = settings.objective == Objective::HierarchicalSoftmax && self.texts.is_none();
        // The bags of one line are nearly the same vector though no row repeats, which counting rows cannot see.
        let has_hot_bags =
            self.prediction.window == WindowRule::WholeLine && settings.rate * (1 + settings.negatives) as f64 > 3.0;
        !has_tree && !has_hot_bags
    }

    pub fn longest_line(&self) -> usize {
        self.tokens.chunk_by(|_, &next| next < LINE_START).map(<[u32]>::len).max().unwrap_or(0)
    }

    /// The learning rate. It must stay above 0, since damping divides by it.
    pub fn rate(&self, step: u64) -> f32 {
        let RateLine { steps, first, last } = &self.rates;
        let done = step.saturating_sub(steps.start) as f64 / (steps.end - steps.start) as f64;
        (last + (first - last) * (1.0 - done.min(1.0))) as f32
    }

    /// The tokens that subsampling keeps in one epoch.
    pub fn kept_in(&self, epoch: u64) -> u64 {
        let key = self.key(Purpose::Subsample).with(epoch);
        (0..self.tokens.len()).into_par_iter().filter(|&at| self.subsampler.keeps(self.tokens, key, at)).count() as u64
    }

    /// The visits that make up a step. A run's visits to chunks are numbered through all epochs.
    pub fn visits(&self, step: u64) -> Range<u64> {
        let first = |step: u64| (u128::from(step) * u128::from(self.chunks) / u128::from(self.steps_per_epoch)) as u64;
        first(step)..first(step + 1)
    }

    pub(super) fn chunk(&self, visit: u64) -> Chunk {
        let epoch = visit / self.chunks;
        let start =
            self.chunk_len * random::permute(self.key(Purpose::Order).with(epoch), self.chunks, visit % self.chunks);
        let len = self.texts.as_ref().map_or(self.tokens.len(), Texts::len);
        Chunk { epoch, places: start as usize..len.min((start + self.chunk_len) as usize) }
    }

    pub(super) fn key(&self, purpose: Purpose) -> Key {
        Key::new(self.settings.seed, purpose)
    }
}

/// With a share p of the kept tokens and a weight n as negatives, a word's best score is ln(p / n).
/// The other objectives can at best reach the entropy of p.
fn loss_by_frequency(settings: &Resolved, counts: &[u64], kept: f64) -> f64 {
    let tokens = counts.iter().sum::<u64>() as f64;
    let equal_counts = || counts.chunk_by(u64::eq).filter(|same| same[0] > 0).map(|same| (same.len() as f64, same[0]));
    let negative_mass = |count: u64| (count as f64).powf(settings.noise_exponent);
    let all_mass: f64 = equal_counts().map(|(words, count)| words * negative_mass(count)).sum();
    let word_loss = |count: u64| {
        let p = count as f64 * keep_probability(count, tokens, settings.sample) / kept;
        let n = settings.negatives as f64 * negative_mass(count) / all_mass;
        match settings.objective {
            Objective::NegativeSampling | Objective::Textbook => p * (n / p).ln_1p() + n * (p / n).ln_1p(),
            Objective::HierarchicalSoftmax | Objective::Softmax | Objective::OneVsAll => -p * p.ln(),
        }
    };
    equal_counts().map(|(words, count)| words * word_loss(count)).sum()
}

/// For one-vs-all, where a label's best probability is the share of the texts that have it.
fn loss_by_shares(counts: &[u64], texts: usize) -> f64 {
    let entropy = |share: f64| if share > 0.0 { -share * share.ln() } else { 0.0 };
    let shares = || counts.iter().map(|&count| count as f64 / texts as f64);
    shares().map(|share| entropy(share) + entropy(1.0 - share)).sum::<f64>() / shares().sum::<f64>()
}
