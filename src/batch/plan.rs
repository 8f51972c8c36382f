//! The schedule of a run: which chunks of the corpus make up each step, and at what rate.
//!
//! A step is a function of its number alone, so any thread can build it and a run can resume from it.

use std::ops::Range;

use super::noise::Noise;
use super::subsample::Subsampler;
use super::{Frozen, TILE};
use crate::corpus::LINE_START;
use crate::random::{self, Key, Purpose};
use crate::settings::{Settings, WindowKind};

/// Kept tokens in a chunk: few enough to mix the corpus well, enough to hide the chunk's edges.
const CHUNK: usize = 256;
/// With far fewer steps than this, the synchronous step loses quality.
const STEPS_WANTED: f64 = 1000.0;
/// Enough to fill a large card.
const LARGEST_DEFAULT_BATCH: usize = 65_536;

/// The most tokens in a line that is one window.
pub const LONGEST_LINE: usize = 4096;

pub struct Plan<'a> {
    pub settings: &'a Settings,
    pub frozen: Frozen,
    pub(super) tokens: &'a [u32],
    pub(super) subsampler: Subsampler,
    pub(super) noise: Noise,
    /// Kept tokens in an average step.
    pub batch_size: usize,
    /// Corpus tokens in a chunk.
    chunk_len: u64,
    chunks: u64,
    pub steps_per_epoch: u64,
}

/// A stretch of the corpus in one epoch.
pub struct Chunk {
    pub epoch: u64,
    pub tokens: Range<usize>,
}

impl<'a> Plan<'a> {
    /// `counts` are those of the ids in `tokens`.
    pub fn new(settings: &'a Settings, tokens: &'a [u32], counts: &[u64]) -> Self {
        let subsampler = Subsampler::new(counts, settings.sample);
        let kept = subsampler.expected_kept.max(1.0);
        let default = (kept * f64::from(settings.epochs) / STEPS_WANTED) as usize;
        let batch_size = settings.batch_size.unwrap_or(default.clamp(TILE, LARGEST_DEFAULT_BATCH));
        let chunks_per_step = batch_size.div_ceil(CHUNK) as u64;
        let len = tokens.len() as f64;
        let chunk_len = (batch_size as f64 / chunks_per_step as f64 * len / kept).min(len).ceil() as u64;
        let chunks = (tokens.len() as u64).div_ceil(chunk_len);
        let noise = Noise::new(counts, settings.noise_exponent);
        Self {
            settings,
            frozen: Frozen::default(),
            tokens,
            subsampler,
            noise,
            batch_size,
            chunk_len,
            chunks,
            steps_per_epoch: chunks.div_ceil(chunks_per_step),
        }
    }

    pub fn steps(&self) -> u64 {
        self.steps_per_epoch * u64::from(self.settings.epochs)
    }

    /// The share of the corpus that an epoch trains on, after subsampling.
    pub fn kept_share(&self) -> f64 {
        self.subsampler.expected_kept / self.tokens.len() as f64
    }

    /// The rate times the weight that the most frequent word has in a tile that holds it.
    pub fn tile_heat(&self) -> f64 {
        let Settings { learning_rate, window, negatives, .. } = *self.settings;
        let copies = 1.0 + TILE as f64 * self.subsampler.expected_top / self.subsampler.expected_kept;
        let contexts = match self.settings.window_kind {
            WindowKind::Dynamic => window + 1,
            WindowKind::Fixed => 2 * window,
            WindowKind::Line => self.longest_line(),
        };
        // The busiest noise word's weight, which a steep exponent can make the larger one.
        let noise = TILE as f64 * self.noise.top_share;
        learning_rate * (contexts * (negatives + 1)) as f64 * copies.max(noise)
    }

    pub fn longest_line(&self) -> usize {
        self.tokens.chunk_by(|_, &next| next < LINE_START).map(<[u32]>::len).max().unwrap_or(0)
    }

    /// The farthest that a window reaches.
    pub(super) fn reach(&self) -> usize {
        if self.settings.window_kind == WindowKind::Line { LONGEST_LINE } else { self.settings.window }
    }

    pub fn rate(&self, step: u64) -> f32 {
        (self.settings.learning_rate * (1.0 - step as f64 / self.steps() as f64)) as f32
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
        Chunk { epoch, tokens: start as usize..self.tokens.len().min((start + self.chunk_len) as usize) }
    }

    pub(super) fn key(&self, purpose: Purpose) -> Key {
        Key::new(self.settings.seed, purpose)
    }
}
