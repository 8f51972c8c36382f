//! Buckets that no training has reached. They still have their starting values, which a file need not store.

use std::sync::Arc;

use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::basics::random::{Key, Purpose};
use crate::config::{Resolved, Storage};

/// What the starting values of W are drawn from.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub struct Start {
    seed: u64,
    width: f64,
    /// The key of the first row that is asked for.
    first_row: usize,
    /// Whether they were rounded to half precision.
    half: bool,
}

impl Start {
    pub const ZERO: Self = Self { seed: 0, width: 0.0, first_row: 0, half: false };

    pub fn of_rows(settings: &Resolved) -> Self {
        Self { seed: settings.seed, width: settings.start_width, first_row: 0, half: false }
    }

    /// As a back end holds the rows after those of so many words.
    pub fn of_buckets(settings: &Resolved, words: usize) -> Self {
        Self { first_row: words, half: settings.precision.storage() == Storage::F16, ..Self::of_rows(settings) }
    }

    /// Uniform values, each row from its own key.
    pub fn draw(&self, row: usize, values: &mut [f32]) {
        if self.width == 0.0 {
            return values.fill(0.0);
        }
        let mut generator =
            Key::new(self.seed, Purpose::Start).with(self.first_row.wrapping_add(row) as u64).generator();
        let unit = self.width as f32 / (values.len() as f32 * 2f32.powi(31));
        values.fill_with(|| generator.next_u32() as i32 as f32 * unit);
        if self.half {
            values.iter_mut().for_each(|value| *value = Storage::F16.round(*value));
        }
    }
}

/// Which buckets have rows of their own, and what the others hold.
#[derive(Clone)]
pub struct StoredBuckets {
    /// Ascending.
    pub numbers: Arc<[u32]>,
    pub start: Start,
}
