//! A baseline without vectors: the items that most often stand near those of a history.

use foldhash::HashMap;
use rayon::prelude::*;

/// Items count as together within this many places of a sequence.
const REACH: usize = 10;
/// An item's companions are counted at up to this many of its places, and this many are kept.
const MOST_PLACES: usize = 5000;
const MOST_COMPANIONS: usize = 200;
/// The latest items of a history that count, each for this share of the next later one.
const LATEST_ITEMS: usize = 10;
const DECAY: f32 = 0.7;

/// For each history, its `top` items. An item scores the chance of finding it near each of the history's.
pub fn rank(sequences: &[Vec<u32>], items: usize, histories: &[&[u32]], repeats: bool, top: usize) -> Vec<Vec<u32>> {
    let mut counts = vec![0u32; items];
    let mut places = vec![Vec::new(); items];
    for (number, sequence) in sequences.iter().enumerate() {
        for (at, &item) in sequence.iter().enumerate() {
            counts[item as usize] += 1;
            if places[item as usize].len() < MOST_PLACES {
                places[item as usize].push((number as u32, at as u32));
            }
        }
    }
    let best = |scores: HashMap<u32, f32>, len: usize| {
        let mut scores: Vec<(u32, f32)> = scores.into_iter().collect();
        let by_count = |a: u32, b: u32| counts[b as usize].cmp(&counts[a as usize]).then(a.cmp(&b));
        scores.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(by_count(a.0, b.0)));
        scores.truncate(len);
        scores.shrink_to_fit();
        scores
    };
    let companions_at = |places: &Vec<(u32, u32)>| {
        let mut chances = HashMap::default();
        for &(number, at) in places {
            let (sequence, at) = (&sequences[number as usize], at as usize);
            let near = at.saturating_sub(REACH)..sequence.len().min(at + REACH + 1);
            for other in near.filter(|&other| other != at) {
                *chances.entry(sequence[other]).or_default() += 1.0 / places.len() as f32;
            }
        }
        best(chances, MOST_COMPANIONS.max(top))
    };
    let companions: Vec<Vec<(u32, f32)>> = places.par_iter().map(companions_at).collect();
    let mut popular: Vec<u32> = (0..items as u32).collect();
    popular.sort_by_key(|&item| std::cmp::Reverse(counts[item as usize]));

    let list = |history: &&[u32]| {
        let is_offered = |item: &u32| repeats || !history.contains(item);
        let mut scores: HashMap<u32, f32> =
            popular.iter().copied().filter(is_offered).take(top).map(|item| (item, 0.0)).collect();
        for (age, &item) in (0..).zip(history.iter().rev().take(LATEST_ITEMS)) {
            for &(other, chance) in companions[item as usize].iter().filter(|(other, _)| is_offered(other)) {
                *scores.entry(other).or_default() += DECAY.powi(age) * chance;
            }
        }
        best(scores, top).into_iter().map(|(item, _)| item).collect()
    };
    histories.par_iter().map(list).collect()
}
