//! Phrases that stop at punctuation, and may span connectors, as in `Bank_of_England`.

use std::path::Path;
use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use regex::bytes::Regex;

use super::phrases::{scorer, threshold};
use super::{ABSORBED, Draft, LINE_START, Phrase, Vocabulary};
use crate::basics::error::Result;
use crate::basics::files::Spill;
use crate::basics::words::Words;
use crate::config::Settings;
use crate::reading::text::BREAK;

/// Between two words of a phrase.
pub const MOST_CONNECTORS: usize = 3;
const ENGLISH: &str = "a an the of and or for in on at to by with from without upon";
/// English words that join the parts of a clause, and belong in no name or term.
const ENGLISH_OUTSIDERS: &str = "am is are was were be been being has have had do does did can could shall should would \
    must might not no but if as than that which who whom whose this these those it its he she they we you his her their \
    our your him them there such so also";

/// The words that `connectors` names, in any letter case.
pub struct Connectors {
    inside: HashSet<String>,
    outside: HashSet<String>,
}

impl Connectors {
    pub fn of(settings: &Settings) -> Self {
        let listed = settings.connectors.as_deref().unwrap_or_default().to_lowercase();
        let mut inside: HashSet<String> = listed.split([',', ' ']).map(String::from).collect();
        let mut outside = HashSet::default();
        if inside.remove("english") {
            inside.extend(ENGLISH.split(' ').map(String::from));
            outside.extend(ENGLISH_OUTSIDERS.split(' ').map(String::from));
        }
        Self { inside, outside }
    }

    pub fn has(&self, word: &[u8]) -> bool {
        self.inside.contains(&String::from_utf8_lossy(word).to_lowercase())
    }

    fn role(&self, word: &[u8], heeds_punctuation: bool) -> Role {
        static MARKS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
            [r"^[\p{P}--[#@_]]", r"[\p{P}--[#%_]]$"].map(|pattern| Regex::new(pattern).expect("the pattern is fixed"))
        });
        let is_connector = self.has(word);
        let is_word = !is_connector
            && word != BREAK.as_bytes()
            && !self.outside.contains(&String::from_utf8_lossy(word).to_lowercase());
        let [marked_before, marked_after] = MARKS.each_ref().map(|marks| heeds_punctuation && marks.is_match(word));
        Role { is_connector, may_start: is_word && !marked_after, may_end: is_word && !marked_before }
    }
}

#[derive(Clone, Copy)]
struct Role {
    is_connector: bool,
    may_start: bool,
    may_end: bool,
}

/// The ids of a word, any connectors and a word, and then [`ABSORBED`].
type Span = [u32; MOST_CONNECTORS + 2];

fn members(span: &Span) -> &[u32] {
    &span[..span.iter().take_while(|&&id| id != ABSORBED).count()]
}

/// The candidate that starts at a place, and the place after it.
#[inline]
fn span_at(tokens: &[u32], start: usize, roles: &[Role]) -> Option<(Span, usize)> {
    let mut span = [ABSORBED; _];
    span[0] = tokens[start] & !LINE_START;
    roles.get(span[0] as usize).filter(|role| role.may_start)?;
    let live = (start + 1..tokens.len()).filter(|&at| tokens[at] != ABSORBED);
    for (member, at) in (1..span.len()).zip(live) {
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
    let Vocabulary { words, mut counts } = std::mem::take(&mut draft.vocabulary);
    let connectors = Connectors::of(settings);
    let role = |id: usize| connectors.role(words.get(id), settings.phrase_breaks);
    let roles: Vec<Role> = (0..words.len()).into_par_iter().map(role).collect();
    let spelt = |span: &Span| members(span).iter().map(|&id| words.get(id as usize)).collect::<Vec<_>>().join(&b'_');
    let breaks = words.find(BREAK.as_bytes()).map_or(0, |id| counts[id]);
    let (score, threshold) = (scorer(settings, (counts.iter().sum::<u64>() - breaks) as f64), threshold(settings));

    // Each thread counts the spans of some first words.
    let (tokens, parts) = (&*draft.tokens_mut(), rayon::current_num_threads() as u32);
    let ends = |span: &Span| [span[0], members(span)[members(span).len() - 1]].map(|id| counts[id as usize]);
    let find = |part: u32| {
        let mut together = HashMap::<Span, u64>::default();
        for start in (0..tokens.len()).filter(|&at| (tokens[at] & !LINE_START) % parts == part) {
            if let Some((span, _)) = span_at(tokens, start, &roles)
                && (!known.is_empty() || ends(&span).iter().all(|&count| count >= settings.min_count))
            {
                *together.entry(span).or_default() += 1;
            }
        }
        let judged = together.into_iter().filter_map(|(span, count)| {
            let [first, last] = ends(&span);
            let score =
                Some(score(count, first, last)).filter(|&score| count >= settings.min_count && score > threshold);
            (score.is_some() || !known.is_empty() && known.find(&spelt(&span)).is_some())
                .then_some((span, count, score))
        });
        judged.collect::<Vec<_>>()
    };
    let mut found: Vec<_> = (0..parts).into_par_iter().flat_map_iter(find).collect();
    found.sort_unstable_by(|a, b| b.2.unwrap_or(0.0).total_cmp(&a.2.unwrap_or(0.0)).then(a.0.cmp(&b.0)));

    let (mut grown, mut added, mut ids) = (words.clone(), HashMap::default(), HashMap::default());
    let mut phrases = Vec::new();
    for (span, count, score) in found {
        let word = spelt(&span);
        phrases.extend(score.map(|score| Phrase {
            phrase: String::from_utf8_lossy(&word).into_owned(),
            count,
            score,
            pass,
        }));
        let id = words.find(&word).unwrap_or_else(|| {
            *added.entry(word).or_insert_with_key(|word| {
                grown.push(word);
                grown.len() - 1
            })
        });
        ids.insert(span, id as u32);
    }

    counts.resize(grown.len(), 0);
    let tokens = draft.tokens_mut();
    for start in 0..tokens.len() {
        if let Some((span, end)) = span_at(tokens, start, &roles)
            && let Some(&id) = ids.get(&span)
        {
            members(&span).iter().for_each(|&member| counts[member as usize] -= 1);
            counts[id as usize] += 1;
            tokens[start] = id | tokens[start] & LINE_START;
            tokens[start + 1..end].fill(ABSORBED);
        }
    }
    let sorted = Vocabulary::sorted(grown.iter().zip(counts.iter().copied()).filter(|&(_, count)| count > 0).collect());
    draft.vocabulary = Vocabulary { words: grown, counts };
    draft.renumber(sorted);
    phrases
}

/// The corpus as if punctuation had left no token.
pub fn without_breaks(mut draft: Draft, folder: &Path) -> Result<Draft> {
    let Some(id) = draft.vocabulary.words.find(BREAK.as_bytes()) else { return Ok(draft) };
    let mut ids = Spill::new(folder)?;
    let mut starts = draft.documents.starts.iter_mut().peekable();
    let (mut len, mut line_start) = (0, 0);
    for (at, &token) in (0..).zip(bytemuck::cast_slice::<_, u32>(&draft.ids)) {
        while let Some(start) = starts.next_if(|start| **start == at) {
            *start = len;
        }
        line_start |= token & LINE_START;
        if token & !LINE_START != id as u32 {
            ids.write(&[token | std::mem::take(&mut line_start)])?;
            len += 1;
        }
    }
    starts.for_each(|start| *start = len);
    let vocabulary = Vocabulary::listed(
        &draft.vocabulary.entries().filter(|&(word, _)| word != BREAK.as_bytes()).collect::<Vec<_>>(),
    );
    draft.ids = ids.finish_mut()?;
    if len > 0 {
        draft.renumber(vocabulary);
    } else {
        draft.vocabulary = vocabulary;
    }
    Ok(draft)
}
