//! A baseline without vectors: the items that most often stand near those of a history.

use foldhash::HashMap;
use rayon::prelude::*;

use crate::reading::sequences::{EventLog, REACH};

const MOST_COMPANIONS: usize = 200;
/// The latest items of a history that count, each for this share of the next later one.
const LATEST_ITEMS: usize = 10;
const DECAY: f32 = 0.7;

/// For each history, its `top` items. An item scores the chance of finding it near each of the history's.
pub fn rank(log: &EventLog, histories: &[&[u32]], repeats: bool, top: usize) -> Vec<Vec<u32>> {
    let mut is_wanted = vec![false; log.items.len()];
    for &item in histories.iter().flat_map(|history| history.iter().rev().take(LATEST_ITEMS)) {
        is_wanted[item as usize] = true;
    }
    let companions = log.companions([[1.0; REACH]; 2], MOST_COMPANIONS.max(top), |item| is_wanted[item]);
    let counts = log.counts(|_| true);

    // The log's items are in the order of their counts.
    let list = |history: &&[u32]| {
        let own: foldhash::HashSet<u32> = history.iter().copied().filter(|_| !repeats).collect();
        let popular = (0..counts.len() as u32).filter(|item| !own.contains(item)).take(top);
        let mut scores: HashMap<u32, f32> = popular.map(|item| (item, 0.0)).collect();
        for (age, &item) in (0..).zip(history.iter().rev().take(LATEST_ITEMS)) {
            for (other, times) in companions.of(item).filter(|(other, _)| !own.contains(other)) {
                *scores.entry(other).or_default() += DECAY.powi(age) * times / counts[item as usize] as f32;
            }
        }
        let mut scores: Vec<(u32, f32)> = scores.into_iter().collect();
        scores.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        scores.iter().take(top).map(|(item, _)| *item).collect()
    };
    histories.par_iter().map(list).collect()
}
