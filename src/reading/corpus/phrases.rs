//! Finding collocations and joining them, on token ids and in place. One may span connectors, as in `Bank_of_England`.

use foldhash::HashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::connectors::{Connectors, MOST_CONNECTORS, Role};
use super::{ABSORBED, Draft, LINE_START, Vocabulary};
use crate::basics::words::Words;
use crate::config::{PhraseScore, Settings};
use crate::reading::text::BREAK;

/// The tokens that a thread joins at once, at the least.
const PIECE: usize = 1 << 18;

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

/// The ids of a word, any connectors and a word, and then [`ABSORBED`].
type Span<const N: usize> = [u32; N];

fn members<const N: usize>(span: &Span<N>) -> &[u32] {
    &span[..span.iter().take_while(|&&id| id != ABSORBED).count()]
}

/// The candidate that starts at a place, and the place after it.
#[inline(always)]
fn span_at<const N: usize>(tokens: &[u32], start: usize, roles: &[Role]) -> Option<(Span<N>, usize)> {
    let mut span = [ABSORBED; N];
    span[0] = tokens[start] & !LINE_START;
    roles.get(span[0] as usize).filter(|role| role.may_start)?;
    let live = (start + 1..tokens.len()).filter(|&at| tokens[at] != ABSORBED);
    for (member, at) in (1..N).zip(live) {
        // A token that starts a line has no role.
        let role = roles.get(tokens[at] as usize)?;
        span[member] = tokens[at];
        if !role.is_connector {
            return role.may_end.then_some((span, at + 1));
        }
    }
    None
}

/// One pass: joins every span that scores above the threshold or is `known`, from left to right.
pub fn join(draft: &mut Draft, settings: &Settings, known: &Words, pass: u32) -> Vec<Phrase> {
    // Pairs are much quicker to count than longer spans.
    match settings.connectors {
        None => join_spans::<2>(draft, settings, known, pass),
        Some(_) => join_spans::<{ MOST_CONNECTORS + 2 }>(draft, settings, known, pass),
    }
}

fn join_spans<const N: usize>(draft: &mut Draft, settings: &Settings, known: &Words, pass: u32) -> Vec<Phrase> {
    let Vocabulary { words, mut counts } = std::mem::take(&mut draft.vocabulary);
    let (connectors, breaks) = (Connectors::of(settings), settings.phrase_breaks);
    let mut roles: Vec<Role> =
        (0..words.len()).into_par_iter().map(|id| connectors.role(words.get(id), breaks)).collect();
    let spelt = |span: &Span<N>| members(span).iter().map(|&id| words.get(id as usize)).collect::<Vec<_>>().join(&b'_');

    let total = counts.iter().sum::<u64>() - words.find(BREAK.as_bytes()).map_or(0, |id| counts[id]);
    let mut found = find::<N>(draft.tokens_mut(), &counts, total as f64, &roles, settings);
    found.par_sort_unstable_by(|a, b| b.2.total_cmp(&a.2).then(a.0.cmp(&b.0)));
    let phrase = |&(span, count, score): &(Span<N>, u64, f64)| Phrase {
        phrase: String::from_utf8_lossy(&spelt(&span)).into_owned(),
        count,
        score,
        pass,
    };
    let phrases = found.iter().map(phrase).collect();

    let (mut grown, mut added, mut ids) = (words.clone(), HashMap::default(), HashMap::default());
    let inherited = known.iter().flat_map(|phrase| spellings::<N>(phrase, &words));
    for span in found.iter().map(|&(span, ..)| span).chain(inherited) {
        // Different spans can spell the same token, and the corpus may hold it already.
        let word = spelt(&span);
        let id = words.find(&word).unwrap_or_else(|| {
            *added.entry(word).or_insert_with_key(|word| {
                grown.push(word);
                grown.len() - 1
            })
        });
        ids.insert(span, id as u32);
    }

    // Most words start no phrase, and need no look-up.
    let mut starts_one = vec![false; words.len()];
    ids.keys().for_each(|span| starts_one[span[0] as usize] = true);
    roles.iter_mut().zip(starts_one).for_each(|(role, starts_one)| role.may_start &= starts_one);
    let joiner = Joiner { roles: &roles, ids: &ids };
    let tallies: Vec<_> =
        joiner.pieces(draft.tokens_mut()).into_par_iter().map(|piece| joiner.replace(piece)).collect();
    counts.resize(grown.len(), 0);
    for (span, times) in tallies.into_iter().flatten() {
        members(&span).iter().for_each(|&member| counts[member as usize] -= times);
        counts[ids[&span] as usize] += times;
    }
    let sorted = Vocabulary::sorted(grown.iter().zip(counts.iter().copied()).filter(|&(_, count)| count > 0).collect());
    draft.vocabulary = Vocabulary { words: grown, counts };
    draft.renumber(sorted);
    phrases
}

/// The spans above the threshold, with their counts and scores. Each thread counts those of some first words.
fn find<const N: usize>(
    tokens: &[u32],
    counts: &[u64],
    total: f64,
    roles: &[Role],
    settings: &Settings,
) -> Vec<(Span<N>, u64, f64)> {
    let by_npmi = settings.phrase_score == PhraseScore::Npmi;
    let threshold = settings.phrase_threshold.unwrap_or(if by_npmi { 0.5 } else { 100.0 });
    let score = |span: &Span<N>, together: f64| {
        let [first, last] = [span[0], members(span)[members(span).len() - 1]].map(|id| counts[id as usize] as f64);
        let lift = total / (first * last);
        if by_npmi {
            (together * lift).ln() / -(together / total).ln()
        } else {
            (together - settings.min_count as f64) * lift
        }
    };
    // By word2phrase's score, a very common word cannot pass with any partner.
    let may_pass = |id: usize| counts[id] >= settings.min_count && (by_npmi || total / counts[id] as f64 > threshold);
    let parts = rayon::current_num_threads();
    let count_part = |part: usize| {
        let narrowed = |(id, role): (usize, &Role)| Role {
            may_start: role.may_start && may_pass(id) && id % parts == part,
            may_end: role.may_end && may_pass(id),
            ..*role
        };
        let roles: Vec<Role> = roles.iter().enumerate().map(narrowed).collect();
        let mut together = HashMap::<Span<N>, u64>::default();
        for (span, _) in (0..tokens.len()).filter_map(|start| span_at(tokens, start, &roles)) {
            *together.entry(span).or_default() += 1;
        }
        let frequent = together.into_iter().filter(|&(_, count)| count >= settings.min_count);
        let scored = frequent.map(|(span, count)| (span, count, score(&span, count as f64)));
        scored.filter(|&(.., score)| score > threshold).collect::<Vec<_>>()
    };
    (0..parts).into_par_iter().flat_map_iter(count_part).collect()
}

/// The spans of `words` that spell a phrase. Its first and last words may be phrases themselves.
fn spellings<const N: usize>(phrase: &[u8], words: &Words) -> Vec<Span<N>> {
    let joints: Vec<usize> = memchr::memchr_iter(b'_', phrase).collect();
    let cut_at = |joints: &[usize]| {
        let (mut span, mut start) = ([ABSORBED; N], 0);
        for (id, &end) in span.iter_mut().zip(joints.iter().chain([&phrase.len()])) {
            *id = words.find(&phrase[start..end])? as u32;
            start = end + 1;
        }
        Some(span)
    };
    (1..N).flat_map(|len| joints.windows(len)).filter_map(cut_at).collect()
}

struct Joiner<'a, const N: usize> {
    roles: &'a [Role],
    /// The token that each phrase becomes.
    ids: &'a HashMap<Span<N>, u32>,
}

impl<const N: usize> Joiner<'_, N> {
    #[inline(always)]
    fn phrase_at(&self, tokens: &[u32], start: usize) -> Option<(Span<N>, usize, u32)> {
        let (span, end) = span_at(tokens, start, self.roles)?;
        Some((span, end, *self.ids.get(&span)?))
    }

    /// Cuts the tokens only where no phrase can reach across, so that the pieces can be joined apart.
    fn pieces<'a>(&self, mut tokens: &'a mut [u32]) -> Vec<&'a mut [u32]> {
        let mut pieces = Vec::new();
        while !tokens.is_empty() {
            let is_crossed = |at: usize| {
                let mut earlier = (0..at).rev().filter(|&start| tokens[start] != ABSORBED).take(N - 1);
                earlier.any(|start| self.phrase_at(tokens, start).is_some_and(|(_, end, _)| end > at))
            };
            let len = (PIECE..tokens.len()).find(|&at| !is_crossed(at)).unwrap_or(tokens.len());
            pieces.extend(tokens.split_off_mut(..len));
        }
        pieces
    }

    /// Returns how often each span was joined.
    fn replace(&self, tokens: &mut [u32]) -> HashMap<Span<N>, u64> {
        let mut times = HashMap::default();
        for start in 0..tokens.len() {
            if let Some((span, end, id)) = self.phrase_at(tokens, start) {
                *times.entry(span).or_default() += 1;
                tokens[start] = id | tokens[start] & LINE_START;
                tokens[start + 1..end].fill(ABSORBED);
            }
        }
        times
    }
}
