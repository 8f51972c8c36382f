//! The product on the CPU. Scores stay in registers unless one beats the worst on its query's list.

use fearless_simd::{Level, f32x16, prelude::*};
use rayon::prelude::*;

use super::Candidates;
use crate::basics::panels::{Panels, ROWS, products};
use crate::basics::ranges::split;
use crate::basics::simd::{LINE, dispatch};

/// Queries that a thread takes at once. They stay in its second cache while the candidates stream past.
pub const QUERIES: usize = 512;
/// Candidates that stay in the first cache while those queries do.
const BLOCK: usize = 8 * ROWS;

/// For each query, the places of its `len` best candidates that `may_answer` it.
pub fn best(
    candidates: &Candidates,
    queries: &[Vec<f32>],
    len: usize,
    may_answer: impl Fn(usize, usize) -> bool + Sync,
) -> Vec<Vec<u32>> {
    let per_task = queries.len().div_ceil(rayon::current_num_threads()).next_multiple_of(LINE).min(QUERIES);
    let task = |(number, queries): (usize, &[Vec<f32>])| {
        let mut lists = Lists {
            entries: vec![Vec::new(); queries.len()],
            // The lanes that hold no query never beat theirs.
            worst: vec![[f32::INFINITY; LINE]; queries.len().div_ceil(LINE)],
            len,
            may_answer: &|query, place| may_answer(number * per_task + query, place),
        };
        lists.worst.as_flattened_mut()[..queries.len()].fill(f32::NEG_INFINITY);
        scan(candidates, &Panels::new(candidates.vectors.dim(), queries.iter()), &mut lists);
        lists.entries.into_iter().map(|list| list.iter().map(|&(_, place)| place).collect())
    };
    queries.par_chunks(per_task).enumerate().flat_map_iter(task).collect()
}

struct Lists<'a> {
    /// Scores and places, best first.
    entries: Vec<Vec<(f32, u32)>>,
    /// The score to beat.
    worst: Vec<[f32; LINE]>,
    len: usize,
    may_answer: &'a dyn Fn(usize, usize) -> bool,
}

fn scan(candidates: &Candidates, queries: &Panels, lists: &mut Lists) {
    let (dim, mut spare) = (candidates.vectors.dim(), Vec::new());
    for places in split(0..candidates.positions.len(), BLOCK) {
        let block = candidates.rows(places.clone(), &mut spare);
        let mut adjustments = [[0.0, f32::NEG_INFINITY]; BLOCK];
        adjustments[..places.len()].copy_from_slice(&candidates.scales_and_shifts[places.clone()]);
        dispatch!(Level::new(), simd => {
            for (number, panel) in queries.iter().enumerate() {
                for (step, (rows, adjustments)) in block.chunks(ROWS * dim).zip(adjustments.as_chunks::<ROWS>().0).enumerate() {
                    let mut scores = products(simd, panel, rows);
                    let mut highest = f32x16::splat(simd, f32::NEG_INFINITY);
                    for (scores, &[scale, shift]) in scores.iter_mut().zip(adjustments) {
                        *scores = scores.mul_add(f32x16::splat(simd, scale), f32x16::splat(simd, shift));
                        highest = highest.max(*scores);
                    }
                    let lanes = highest.simd_gt(f32x16::from_slice(simd, &lists.worst[number])).to_bitmask();
                    if lanes != 0 {
                        let mut stored = [[0.0; LINE]; ROWS];
                        for (scores, stored) in scores.iter().zip(&mut stored) {
                            scores.store_slice(stored);
                        }
                        lists.offer(number, lanes, places.start + step * ROWS, &stored);
                    }
                }
            }
        });
    }
}

impl Lists<'_> {
    /// The earlier of equals stays ahead.
    #[cold]
    fn offer(&mut self, panel: usize, lanes: u64, first_place: usize, scores: &[[f32; LINE]; ROWS]) {
        for lane in (0..LINE).filter(|lane| lanes >> lane & 1 == 1) {
            let (query, worst) = (panel * LINE + lane, &mut self.worst[panel][lane]);
            let list = &mut self.entries[query];
            for (place, score) in (first_place..).zip(scores.iter().map(|scores| scores[lane])) {
                if score > *worst && (self.may_answer)(query, place) {
                    list.truncate(self.len - 1);
                    list.insert(list.partition_point(|entry| entry.0 >= score), (score, place as u32));
                    *worst = list.get(self.len - 1).map_or(*worst, |last| last.0);
                }
            }
        }
    }
}
