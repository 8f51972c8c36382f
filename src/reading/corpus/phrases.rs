//! Finding collocations and joining them, on token ids and in place.

use foldhash::HashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{ABSORBED, Draft, LINE_START, Vocabulary};
use crate::basics::words::Words;
use crate::config::{PhraseScore, Settings};

/// Neighbouring tokens that were joined into one.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Phrase {
    /// The joined token, as in `new_york`.
    pub phrase: String,
    /// How often they stood side by side.
    pub count: u64,
    /// By `phrase-score`.
    pub score: f64,
    /// The pass that found it, counted from 1.
    pub pass: u32,
}

/// Two ids, the first in the high half.
type Pair = u64;

/// A second token that starts a line keeps its flag, so that pair is never a phrase.
fn pair(first: u32, second: u32) -> Pair {
    u64::from(first & !LINE_START) << 32 | u64::from(second)
}

/// One pass: joins every pair that scores above the threshold or is `known`, from left to right.
pub fn join(draft: &mut Draft, settings: &Settings, known: &Words, pass: u32) -> Vec<Phrase> {
    let Vocabulary { words, mut counts } = std::mem::take(&mut draft.vocabulary);
    let joined = |pair: Pair| [words.get((pair >> 32) as usize), words.get(pair as u32 as usize)].join(&b'_');
    let mut found = find(draft.tokens_mut(), &counts, settings);
    found.par_sort_unstable_by(|a, b| b.2.total_cmp(&a.2).then(a.0.cmp(&b.0)));
    let phrases = found
        .iter()
        .map(|&(pair, count, score)| Phrase {
            phrase: String::from_utf8_lossy(&joined(pair)).into_owned(),
            count,
            score,
            pass,
        })
        .collect();

    let halves = |phrase: &[u8], at: usize| {
        Some(pair(words.find(&phrase[..at])? as u32, words.find(phrase[at..].strip_prefix(b"_")?)? as u32))
    };
    let inherited = known.iter().flat_map(|phrase| (0..phrase.len()).filter_map(move |at| halves(phrase, at)));
    let mut added = HashMap::<Vec<u8>, usize>::default();
    let mut grown = words.clone();
    let id_of = |pair: Pair| {
        // Different pairs can spell the same token, and the corpus may hold it already.
        let word = joined(pair);
        let id = words.find(&word).unwrap_or_else(|| {
            *added.entry(word).or_insert_with_key(|word| {
                grown.push(word);
                grown.len() - 1
            })
        });
        (pair, id as u32)
    };
    let ids: HashMap<Pair, u32> = found.iter().map(|&(pair, ..)| pair).chain(inherited).map(id_of).collect();

    counts.resize(grown.len(), 0);
    let tallies: Vec<_> = pieces(draft.tokens_mut(), &ids).into_par_iter().map(|piece| replace(piece, &ids)).collect();
    for (pair, times) in tallies.into_iter().flatten() {
        counts[(pair >> 32) as usize] -= times;
        counts[pair as u32 as usize] -= times;
        counts[ids[&pair] as usize] += times;
    }
    let sorted = Vocabulary::sorted(grown.iter().zip(counts.iter().copied()).filter(|&(_, count)| count > 0).collect());
    draft.vocabulary = Vocabulary { words: grown, counts };
    draft.renumber(sorted);
    phrases
}

/// From the counts of a phrase and of its first and last words, among `total` tokens.
pub(super) fn scorer(settings: &Settings, total: f64) -> impl Fn(u64, u64, u64) -> f64 {
    move |together, first, last| {
        let lift = total / (first as f64 * last as f64);
        match settings.phrase_score {
            PhraseScore::Word2phrase => (together as f64 - settings.min_count as f64) * lift,
            PhraseScore::Npmi => (together as f64 * lift).ln() / -(together as f64 / total).ln(),
        }
    }
}

pub(super) fn threshold(settings: &Settings) -> f64 {
    settings.phrase_threshold.unwrap_or(if settings.phrase_score == PhraseScore::Npmi { 0.5 } else { 100.0 })
}

/// The pairs above the threshold, with their counts and scores. Each thread counts those of some first words.
fn find(tokens: &[u32], counts: &[u64], settings: &Settings) -> Vec<(Pair, u64, f64)> {
    let total = counts.iter().sum::<u64>() as f64;
    let (score, threshold) = (scorer(settings, total), threshold(settings));
    let frequent = counts.partition_point(|&count| count >= settings.min_count) as u32;
    // By word2phrase's score, a word this common cannot pass with any partner.
    let common = if settings.phrase_score == PhraseScore::Word2phrase {
        counts.partition_point(|&count| total / count as f64 <= threshold) as u32
    } else {
        0
    };
    let parts = rayon::current_num_threads().next_power_of_two() as u32;
    let count_part = |part: u32| {
        let mut together = HashMap::<Pair, u64>::default();
        let mut first = ABSORBED;
        for &second in tokens.iter().filter(|&&token| token != ABSORBED) {
            if (first & (parts - 1) == part)
                & (common..frequent).contains(&first)
                & (common..frequent).contains(&second)
            {
                *together.entry(pair(first, second)).or_default() += 1;
            }
            first = second & !LINE_START;
        }
        let scored = |(pair, count): (Pair, u64)| {
            (pair, count, score(count, counts[(pair >> 32) as usize], counts[pair as u32 as usize]))
        };
        together
            .into_iter()
            .filter(|&(_, count)| count >= settings.min_count)
            .map(scored)
            .filter(|&(.., score)| score > threshold)
            .collect::<Vec<_>>()
    };
    (0..parts).into_par_iter().flat_map_iter(count_part).collect()
}

/// Cuts the tokens only between neighbours that are no phrase, so that the pieces can be joined apart.
fn pieces<'a>(mut tokens: &'a mut [u32], ids: &HashMap<Pair, u32>) -> Vec<&'a mut [u32]> {
    let mut pieces = Vec::new();
    while !tokens.is_empty() {
        let live = || tokens.iter().enumerate().skip(1 << 18).filter(|&(_, &token)| token != ABSORBED);
        let gap =
            live().zip(live().skip(1)).find(|&((_, &first), (_, &second))| !ids.contains_key(&pair(first, second)));
        let len = gap.map_or(tokens.len(), |(_, (at, _))| at);
        pieces.extend(tokens.split_off_mut(..len));
    }
    pieces
}

/// Returns how often each pair was joined.
fn replace(tokens: &mut [u32], ids: &HashMap<Pair, u32>) -> HashMap<Pair, u64> {
    let mut times = HashMap::default();
    let mut open: Option<&mut u32> = None;
    for second in tokens.iter_mut().filter(|token| **token != ABSORBED) {
        if let Some(first) = open.take()
            && let Some(id) = ids.get(&pair(*first, *second))
        {
            *times.entry(pair(*first, *second)).or_default() += 1;
            (*first, *second) = (id | *first & LINE_START, ABSORBED);
        } else {
            open = Some(second);
        }
    }
    times
}
