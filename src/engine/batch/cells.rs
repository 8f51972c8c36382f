//! GloVe's schedule: stratified SGD (Gemulla et al., 2011).
//!
//! Word i is in block i mod B, which cuts the count matrix into B × B cells. A step takes one
//! diagonal of cells. No two of them share a row of W or of C, so they run at once without races,
//! and the result depends on neither threads nor scheduling.

use std::path::Path;

use bytemuck::{Pod, Zeroable};
use memmap2::Mmap;
use rayon::prelude::*;

use crate::basics::error::Result;
use crate::basics::files::Spill;
use crate::basics::random::{self, Key, Purpose};
use crate::basics::ranges::split;
use crate::config::Resolved;
use crate::reading::counts::Sparse;

/// Values after a row's vector: its bias, then AdaGrad's sums for the vector and for the bias.
pub const STATE: usize = 3;
/// A pair below x-max has the weight (x / x-max) to this power.
pub const POWER: f32 = 0.75;
/// Entries wanted in a cell, and enough cells on a diagonal to fill a large card.
const CELL: usize = 64;
const MAX_BLOCKS: usize = 1024;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Pair {
    pub row: u32,
    pub column: u32,
    pub log_count: f32,
}

pub struct Cells<'a> {
    pub settings: &'a Resolved,
    pub words: usize,
    pub blocks: usize,
    /// By block of rows, then by diagonal.
    pairs: Mmap,
    starts: Vec<usize>,
    corpus_words: u64,
    pub untrained_loss: f64,
}

impl<'a> Cells<'a> {
    pub fn new(settings: &'a Resolved, counts: &Sparse, corpus_words: u64, folder: &Path) -> Result<Self> {
        let blocks = (counts.len() / CELL).isqrt().clamp(1, MAX_BLOCKS.min(counts.height()));
        let sort = |block: usize| {
            let mut diagonals = vec![Vec::new(); blocks];
            let mut highest = 0.0f32;
            for row in (block..counts.height()).step_by(blocks) {
                for (column, count) in counts.row(row) {
                    let pair = Pair { row: row as u32, column: column as u32, log_count: count.ln() };
                    highest = highest.max(pair.log_count.abs());
                    diagonals[(pair.column + (blocks - block) as u32) as usize % blocks].push(pair);
                }
            }
            (diagonals, highest)
        };
        let (mut spill, mut starts, mut highest) = (Spill::new(folder)?, vec![0], 1.0f32);
        for round in split(0..blocks, 4 * rayon::current_num_threads()) {
            for (diagonals, high) in round.into_par_iter().map(sort).collect::<Vec<_>>() {
                highest = highest.max(high);
                for cell in diagonals {
                    starts.push(starts[starts.len() - 1] + cell.len());
                    spill.write(&cell)?;
                }
            }
            counts.release(0..counts.height());
        }
        // That of the worst pair, since one diagonal can hold all the large counts.
        let untrained_loss = f64::from(highest * highest) / 2.0;
        Ok(Self {
            settings,
            words: counts.height(),
            blocks,
            pairs: spill.finish()?,
            starts,
            corpus_words,
            untrained_loss,
        })
    }

    pub fn len(&self) -> usize {
        self.pairs.len() / size_of::<Pair>()
    }

    /// The cells of a step. Each epoch takes the diagonals in an order of its own.
    pub fn step(&self, step: u64) -> Vec<&[Pair]> {
        let (blocks, pairs) = (self.blocks as u64, bytemuck::cast_slice::<_, Pair>(&self.pairs));
        let diagonal =
            random::permute(Key::new(self.settings.seed, Purpose::Order).with(step / blocks), blocks, step % blocks);
        self.starts[diagonal as usize..].windows(2).step_by(self.blocks).map(|cell| &pairs[cell[0]..cell[1]]).collect()
    }

    /// A step's share of the corpus, by which progress is told.
    pub fn corpus_words(&self, step: u64) -> u64 {
        let (blocks, within) = (self.blocks as u64, step % self.blocks as u64);
        self.corpus_words * (within + 1) / blocks - self.corpus_words * within / blocks
    }

    pub fn log_x_max(&self) -> f32 {
        self.settings.x_max.ln() as f32
    }
}
