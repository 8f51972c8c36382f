//! Analogy accuracy.
//!
//! A set has far fewer words than questions. So each candidate's cosine with each of those words
//! is computed once, and a question's score for a candidate is then two additions.

use std::ops::Range;

use faer::MatRef;
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use rayon::prelude::*;

use super::{Part, Protocol, Scored, Section, spellings, statistics};
use crate::backend::split;
use crate::counts::Sparse;
use crate::simd::LINE;
use crate::vectors::{Values, Vectors, inverse_root};

/// Candidates scored at once: few enough that their cosines stay in cache.
const BLOCK: usize = 128;

/// The best candidate so far: its score and its id.
type Best = (f32, usize);

/// A way of answering a : a* :: b : ?.
#[derive(Clone, Copy)]
struct Rule {
    name: &'static str,
    /// Of the cosines with a, a* and b. `None` multiplies them.
    weights: Option<[f32; 3]>,
    allows_given: bool,
}

const ADD: Rule = Rule { name: "", weights: Some([-1.0, 1.0, 1.0]), allows_given: false };
/// Linzen (2016): how much of a score is mere neighbourhood.
const BASELINES: [Rule; 3] = [
    Rule { name: "nearest to b", weights: Some([0.0, 0.0, 1.0]), ..ADD },
    Rule { name: "ignoring a", weights: Some([0.0, 1.0, 1.0]), ..ADD },
    Rule { name: "given words allowed", allows_given: true, ..ADD },
];

/// A question whose words are known, as places among the set's words.
struct Asked {
    item: usize,
    section: usize,
    given: [usize; 3],
    answers: Vec<usize>,
}

/// The whole set, its sections, and its baselines.
pub fn score(
    vectors: &Vectors,
    sections: &[Section],
    cut_off: usize,
    protocol: &Protocol,
) -> (Scored, Vec<Part>, Vec<Part>) {
    let mut known: Vec<_> = spellings(vectors, sections.iter().flat_map(|(_, questions)| questions).flatten(), cut_off)
        .into_iter()
        .collect();
    known.sort();
    let (words, spellings): (Vec<&str>, Vec<Vec<usize>>) = known.into_iter().unzip();
    let place = |word: &String| words.binary_search(&word.as_str()).ok();
    let ask = |(item, (section, question)): (usize, (usize, &Vec<String>))| {
        let answers =
            Some(question[3..].iter().filter_map(place).collect::<Vec<_>>()).filter(|answers| !answers.is_empty())?;
        Some(Asked {
            item,
            section,
            given: [place(&question[0])?, place(&question[1])?, place(&question[2])?],
            answers,
        })
    };
    let all = || {
        sections
            .iter()
            .enumerate()
            .flat_map(|(at, (_, questions))| questions.iter().map(move |question| (at, question)))
    };
    let asked: Vec<Asked> = all().enumerate().filter_map(ask).collect();
    let mut rules = vec![if protocol.multiply { Rule { weights: None, ..ADD } } else { ADD }];
    rules.extend(BASELINES.iter().filter(|_| protocol.baselines));

    let probes = Probes::new(vectors, &spellings);
    let none = || vec![(f32::NEG_INFINITY, usize::MAX); rules.len() * asked.len()];
    let search = |mut best: Vec<Best>, block: &Range<usize>| {
        let cosines = probes.cosines(vectors, block.clone());
        dispatch!(Level::new(), simd => {
            for (rule, best) in rules.iter().zip(best.chunks_mut(asked.len().max(1))) {
                for (best, question) in best.iter_mut().zip(&asked) {
                    let [a, b, c] = question.given;
                    let (mut scores, mut highest) = ([0.0; BLOCK], f32x16::splat(simd, f32::NEG_INFINITY));
                    for at in (0..BLOCK).step_by(LINE) {
                        let (a, b, c) = (&cosines[a][at..at + LINE], &cosines[b][at..at + LINE], &cosines[c][at..at + LINE]);
                        let (a, b, c) = (f32x16::from_slice(simd, a), f32x16::from_slice(simd, b), f32x16::from_slice(simd, c));
                        let part = match rule.weights {
                            Some(weights) => a * weights[0] + b * weights[1] + c * weights[2],
                            None => (b + 1.0) * (c + 1.0) / (a + (1.0 + 2e-6)),
                        };
                        part.store_slice(&mut scores[at..at + LINE]);
                        highest = highest.max(part);
                    }
                    if highest.reduce_max() > best.0 {
                        for (id, score) in block.clone().zip(scores) {
                            if score > best.0 && (rule.allows_given || !question.given.iter().any(|&given| spellings[given].contains(&id))) {
                                *best = (score, id);
                            }
                        }
                    }
                }
            }
        });
        best
    };
    let better = |earlier: Vec<Best>, later: Vec<Best>| {
        earlier.into_iter().zip(later).map(|(a, b)| if b.0 > a.0 { b } else { a }).collect()
    };
    let blocks: Vec<_> = split(0..if asked.is_empty() { 0 } else { cut_off }, BLOCK).collect();
    let per_task = blocks.len().div_ceil(4 * rayon::current_num_threads()).max(1);
    let best = blocks.par_chunks(per_task).map(|blocks| blocks.iter().fold(none(), search)).reduce(none, better);

    let is_right =
        |(question, (_, id)): (&Asked, &Best)| question.answers.iter().any(|&answer| spellings[answer].contains(id));
    let mut outcomes = vec![None; all().count()];
    asked.iter().zip(&best).for_each(|answered| outcomes[answered.0.item] = Some(f64::from(is_right(answered))));
    let part = |name: &str, rule: usize, within: Range<usize>| {
        let answered =
            asked.iter().zip(&best[rule * asked.len()..]).filter(|(question, _)| within.contains(&question.section));
        let right: Vec<bool> = answered.map(is_right).collect();
        statistics::accuracy(name, &right, sections[within].iter().map(|(_, questions)| questions.len()).sum())
    };
    let own = sections
        .iter()
        .enumerate()
        .filter(|(_, (name, _))| !name.is_empty())
        .map(|(at, (name, _))| part(name, 0, at..at + 1));
    let baselines = (1..rules.len()).map(|rule| part(rules[rule].name, rule, 0..sections.len()));
    ((part("", 0, 0..sections.len()), outcomes), own.collect(), baselines.collect())
}

/// The unit vectors of a set's words.
enum Probes<'a> {
    Dense(Vec<f32>),
    /// The number of words, and for each column those that have a value there.
    Sparse(&'a Sparse, usize, Vec<Vec<(u32, f32)>>),
}

fn sparse_unit(matrix: &Sparse, id: usize) -> impl Iterator<Item = (usize, f32)> {
    let scale = inverse_root(matrix.row(id).map(|(_, value)| value * value).sum());
    matrix.row(id).map(move |(column, value)| (column, value * scale))
}

impl<'a> Probes<'a> {
    fn new(vectors: &'a Vectors, spellings: &[Vec<usize>]) -> Self {
        let Values::Sparse(matrix) = &vectors.values else {
            return Self::Dense(spellings.iter().flat_map(|ids| vectors.unit(ids[0])).collect());
        };
        let mut columns = vec![Vec::new(); matrix.width()];
        for (word, ids) in (0..).zip(spellings) {
            sparse_unit(matrix, ids[0]).for_each(|(column, value)| columns[column].push((word, value)));
        }
        Self::Sparse(matrix, spellings.len(), columns)
    }

    /// For each word, its cosine with each candidate.
    fn cosines(&self, vectors: &Vectors, block: Range<usize>) -> Vec<[f32; BLOCK]> {
        match self {
            Self::Dense(units) => {
                let (dim, mut candidates) = (vectors.dim(), block.flat_map(|id| vectors.unit(id)).collect::<Vec<_>>());
                candidates.resize(BLOCK * dim, 0.0);
                let products = MatRef::from_row_major_slice(&candidates, BLOCK, dim)
                    * MatRef::from_column_major_slice(units, dim, units.len() / dim);
                (0..products.ncols()).filter_map(|word| products.col_as_slice(word).try_into().ok()).collect()
            }
            Self::Sparse(matrix, words, columns) => {
                let mut cosines = vec![[0.0; BLOCK]; *words];
                for (candidate, id) in block.enumerate() {
                    let mut sums = vec![0.0; *words];
                    for (column, value) in sparse_unit(matrix, id) {
                        columns[column].iter().for_each(|&(word, own)| sums[word as usize] += own * value);
                    }
                    cosines.iter_mut().zip(sums).for_each(|(cosines, sum)| cosines[candidate] = sum);
                }
                cosines
            }
        }
    }
}
