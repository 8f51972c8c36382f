//! A word's uses in a corpus, grouped by what a transformer makes of each.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use unicode_segmentation::UnicodeSegmentation;

use crate::basics::error::{Error, Result, quote};
use crate::basics::random::{Key, Purpose};
use crate::basics::ranks::Ranks;
use crate::basics::simd::{add_scaled, dot};
use crate::config::{Config, Settings};
use crate::embeddings::encoders::{Encoder, Passage};
use crate::embeddings::vectors::{Vectors, mean, unit};
use crate::reading::source::Source;
use crate::reading::text;

/// Each use is compared with every other.
const MOST_USES: usize = 5000;
/// The most groups that are tried when their number is not given.
const MOST_SENSES: usize = 6;
const LABEL_WORDS: usize = 5;

/// How to look for senses.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SenseOptions {
    /// The most uses to take. They are drawn evenly from the whole corpus.
    pub uses: usize,
    /// The number of groups. The default is the one from 2 to 6 that separates the uses best.
    pub senses: Option<usize>,
}

impl Default for SenseOptions {
    fn default() -> Self {
        Self { uses: 400, senses: None }
    }
}

/// The uses of a word, in groups.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Senses {
    /// The word.
    pub word: String,
    /// How often it occurs in the corpus.
    pub occurrences: u64,
    /// The mean silhouette of the uses: near 0 if the groups are arbitrary, and 1 if they are wholly apart.
    pub separation: f32,
    /// The largest first.
    pub senses: Vec<Sense>,
}

/// Uses of a word that are alike.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Sense {
    /// The words that stand near it here, and seldom in its other uses.
    pub words: Vec<String>,
    /// The most typical first.
    pub uses: Vec<Use>,
}

/// A word where it stands.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Use {
    /// The text before it.
    pub before: String,
    /// As it is spelt here.
    pub word: String,
    /// The text after it.
    pub after: String,
    /// The direction in which its vector differs from the mean of all the uses.
    #[serde(skip)]
    pub vector: Vec<f32>,
}

impl Use {
    /// The word in brackets, with up to this many words on each side.
    pub fn excerpt(&self, words: usize) -> String {
        let start = self.before.trim_end().rmatch_indices(' ').nth(words.saturating_sub(1)).map_or(0, |(at, _)| at + 1);
        let end = self.after.match_indices(' ').nth(words).map_or(self.after.len(), |(at, _)| at);
        format!("{}[{}]{}", &self.before[start..], self.word, &self.after[..end])
    }
}

impl Senses {
    /// Groups the uses of a word in `config.corpus`, in any letter case. `config.settings.seed` draws them.
    pub fn find(encoder: &Encoder, word: &str, config: &Config, options: &SenseOptions) -> Result<Self> {
        if !encoder.is_contextual() {
            return Err(encoder.needs_transformer("telling senses apart"));
        }
        let (most, wanted) = (options.uses, options.senses.unwrap_or(2));
        if !(2..=MOST_USES).contains(&most) || !(1..=most).contains(&wanted) {
            return Err(Error::Setting(format!("uses must be from 2 to {MOST_USES}, and senses from 1 to uses")));
        }
        config.check_ranges()?;
        let (passages, occurrences) = config.run.thread_pool()?.install(|| draw(word, config, most))?;
        if passages.len() < wanted.max(2) {
            let (word, found) = (quote(word), passages.len());
            return Err(Error::Data(format!("{word} has {found} uses in the corpus, which is too few to group")));
        }

        let mut rows: Vec<Vec<f32>> = encoder.in_context(&passages)?.into_iter().map(unit).collect();
        let centre = mean(rows[0].len(), &rows);
        rows.iter_mut().for_each(|row| add_scaled(row, -1.0, &centre));
        let rows: Vec<Vec<f32>> = rows.into_iter().map(unit).collect();
        let (groups, separation) = group(&rows, options.senses)?;
        let mut senses: Vec<Sense> = groups.iter().map(|members| sense(members, &passages, &rows)).collect();
        senses.sort_by_key(|sense| std::cmp::Reverse(sense.uses.len()));
        Ok(Self { word: word.to_owned(), occurrences, separation, senses })
    }
}

/// An even sample of a word's uses, and the number of them all.
fn draw(word: &str, config: &Config, most: usize) -> Result<(Vec<Passage>, u64)> {
    let key = Key::new(config.settings.seed, Purpose::Resample);
    let as_written = Config { settings: Settings::default(), ..config.clone() };
    // Finding words by Unicode's rules is slow, so lines without the first one's letters are passed over.
    let first_word = word.unicode_words().next().unwrap_or_default().to_lowercase();
    let (mut drawn, mut occurrences) = (BTreeMap::new(), 0);
    text::read(&as_written, &Source::to_read(&as_written)?, Ranks::ALONE, |pieces| {
        for piece in pieces {
            let text = String::from_utf8_lossy(&piece.text);
            for line in text.split(['\r', '\n']).filter(|line| line.to_lowercase().contains(&first_word)) {
                for place in Passage::places(word, line) {
                    let passage = Passage::around(&line[..place.start], &line[place.clone()], &line[place.end..]);
                    drawn.insert(key.with(occurrences).bits(), passage);
                    occurrences += 1;
                    if drawn.len() > most {
                        drawn.pop_last();
                    }
                }
            }
        }
        Ok(())
    })?;
    Ok((drawn.into_values().collect(), occurrences))
}

/// The members of each group by k-means, and how well the groups are separated.
fn group(rows: &[Vec<f32>], senses: Option<usize>) -> Result<(Vec<Vec<usize>>, f32)> {
    let vectors = Vectors::new((0..rows.len()).map(|row| row.to_string()), rows[0].len(), rows.concat())?;
    let counts = senses.map_or(2..=MOST_SENSES.min(rows.len()), |senses| senses..=senses);
    let mut best = (Vec::new(), f32::MIN);
    for count in counts {
        let mut groups = vec![Vec::new(); count];
        for (row, class) in vectors.classes(count)?.into_iter().enumerate() {
            groups[class].push(row);
        }
        groups.retain(|members| !members.is_empty());
        let separation = silhouette(rows, &groups);
        if separation > best.1 {
            best = (groups, separation);
        }
    }
    Ok(best)
}

/// The mean of (b − a) / max(a, b), where a is a row's mean cosine distance from the rest of its group,
/// and b that from the nearest other group. A row that is alone counts zero.
fn silhouette(rows: &[Vec<f32>], groups: &[Vec<usize>]) -> f32 {
    let centres: Vec<Vec<f32>> = groups.iter().map(|members| centre_of(members, rows)).collect();
    let mut sum = 0.0;
    for (own, members) in groups.iter().enumerate().filter(|(_, members)| members.len() > 1) {
        for &member in members {
            let distance = |group: usize| 1.0 - dot(&rows[member], &centres[group]);
            let within = distance(own) * members.len() as f32 / (members.len() - 1) as f32;
            let outside = (0..groups.len()).filter(|&other| other != own).map(distance).reduce(f32::min);
            sum += outside.map_or(0.0, |outside| (outside - within) / within.max(outside).max(f32::MIN_POSITIVE));
        }
    }
    sum / rows.len() as f32
}

fn centre_of(members: &[usize], rows: &[Vec<f32>]) -> Vec<f32> {
    mean(rows[0].len(), members.iter().map(|&member| &rows[member]))
}

fn sense(members: &[usize], passages: &[Passage], rows: &[Vec<f32>]) -> Sense {
    let centre = centre_of(members, rows);
    let mut members = members.to_vec();
    members.sort_by(|&a, &b| dot(&rows[b], &centre).total_cmp(&dot(&rows[a], &centre)));
    let as_use = |&member: &usize| {
        let [before, word, after] = passages[member].parts().map(String::from);
        Use { before, word, after, vector: rows[member].clone() }
    };
    Sense { words: typical_words(&members, passages), uses: members.iter().map(as_use).collect() }
}

/// By how far the share of these passages that hold a word exceeds the share of all that do.
fn typical_words(members: &[usize], passages: &[Passage]) -> Vec<String> {
    let holding = |passages: &mut dyn Iterator<Item = &Passage>| {
        let mut counts = BTreeMap::<String, f64>::new();
        for [before, own, after] in passages.map(Passage::parts) {
            let words: BTreeSet<String> =
                before.unicode_words().chain(after.unicode_words()).map(str::to_lowercase).collect();
            words
                .into_iter()
                .filter(|word| *word != own.to_lowercase())
                .for_each(|word| *counts.entry(word).or_default() += 1.0);
        }
        counts
    };
    let everywhere = holding(&mut passages.iter());
    let mut scored: Vec<(f64, String)> = Vec::new();
    for (word, count) in holding(&mut members.iter().map(|&member| &passages[member])) {
        // A few imagined uses elsewhere keep a word that was seen once from leading.
        let precision = count / (everywhere[&word] + 2.0);
        let by_chance = members.len() as f64 / passages.len() as f64;
        scored.push((count.ln() * (precision - by_chance), word));
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().filter(|(score, _)| *score > 0.0).take(LABEL_WORDS).map(|(_, word)| word).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_number_of_planted_groups_is_found() {
        for planted in [2, 3, 5] {
            let key = Key::new(planted as u64, Purpose::Synthetic);
            let row = |at: usize| {
                let noise = (0..16).map(|column| key.with(at as u64).at(column) as i32 as f32 / 2f32.powi(33));
                unit(noise.enumerate().map(|(column, noise)| noise + f32::from(column == at / 30)).collect())
            };
            let (mut groups, separation) = group(&(0..30 * planted).map(row).collect::<Vec<_>>(), None).unwrap();
            groups.sort();
            assert_eq!(
                groups,
                (0..planted).map(|group| (30 * group..30 * group + 30).collect()).collect::<Vec<Vec<_>>>()
            );
            assert!(separation > 0.5);
        }
    }

    #[test]
    fn the_silhouette_is_the_textbook_one() {
        // Distances are 0.2 within the first group, and 1 and 0.4 from its rows to the third.
        let rows = [vec![1.0, 0.0], vec![0.8, 0.6], vec![0.0, 1.0]];
        assert!((silhouette(&rows, &[vec![0, 1], vec![2]]) - (0.8 + 0.5) / 3.0).abs() < 1e-6);
    }
}
