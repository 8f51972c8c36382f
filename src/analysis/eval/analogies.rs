//! Analogy accuracy: a is to a* as b is to which word?
//!
//! A set has far fewer words than questions. So each candidate's cosine with each of those words
//! is computed once, and a question's score for a candidate is then two additions.

use fearless_simd::{Level, f32x16, prelude::*};
use rayon::prelude::*;

use super::cosines::{BLOCK, Cosines, SetVectors};
use super::{Protocol, Section, Subscore, spellings, statistics};
use crate::basics::simd::{LINE, dispatch};
use crate::embeddings::vectors::Vectors;

/// A way of answering, from a candidate's cosines with a, a* and b.
#[derive(Clone, Copy)]
struct Rule {
    name: &'static str,
    formula: Formula,
    /// Whether a, a* or b may be the answer.
    allows_given: bool,
}

#[derive(Clone, Copy)]
enum Formula {
    /// The sum of the three cosines with these weights.
    Sum([f32; 3]),
    /// 3CosMul.
    Product,
}

const COS_ADD: Rule = Rule { name: "", formula: Formula::Sum([-1.0, 1.0, 1.0]), allows_given: false };
const COS_MUL: Rule = Rule { formula: Formula::Product, ..COS_ADD };
/// Linzen (2016): how much of a score is mere neighbourhood.
const BASELINES: [Rule; 3] = [
    Rule { name: "nearest to b", formula: Formula::Sum([0.0, 0.0, 1.0]), ..COS_ADD },
    Rule { name: "ignoring a", formula: Formula::Sum([0.0, 1.0, 1.0]), ..COS_ADD },
    Rule { name: "given words allowed", allows_given: true, ..COS_ADD },
];

/// A question whose words are known. Each word is its place among the set's known words.
struct Question {
    section: usize,
    given: [usize; 3],
    answers: Vec<usize>,
}

/// The best candidate so far.
#[derive(Clone, Copy)]
struct Best {
    score: f32,
    id: usize,
}

pub struct Scores {
    pub whole: Subscore,
    pub sections: Vec<Subscore>,
    pub baselines: Vec<Subscore>,
}

/// The part of a set that can be asked within some candidates.
pub struct Exam {
    /// For each known word, its ids in any letter case, most frequent first.
    spellings: Vec<Vec<usize>>,
    questions: Vec<Question>,
}

/// Asks and answers within `candidates`, which are ascending ids.
pub fn score(vectors: &Vectors, sections: &[Section], candidates: &[usize], protocol: &Protocol) -> Scores {
    let exam = Exam::new(vectors, sections, candidates);
    let mut rules = vec![if protocol.multiply { COS_MUL } else { COS_ADD }];
    if protocol.baselines {
        rules.extend(BASELINES);
    }
    let marks = exam.mark(&exam.answer(vectors, candidates, &rules));
    let (own_marks, baseline_marks) = (&marks[0], &marks[1..]);

    let total = sections.iter().map(|(_, questions)| questions.len()).sum();
    let mut marks_by_section = vec![Vec::new(); sections.len()];
    for (question, &is_right) in exam.questions.iter().zip(own_marks) {
        marks_by_section[question.section].push(is_right);
    }
    let named_sections = sections.iter().zip(&marks_by_section).filter(|((name, _), _)| !name.is_empty());
    let baselines = rules[1..].iter().zip(baseline_marks);
    Scores {
        whole: statistics::accuracy("", own_marks, total),
        sections: named_sections.map(|((name, all), marks)| statistics::accuracy(name, marks, all.len())).collect(),
        baselines: baselines.map(|(rule, marks)| statistics::accuracy(rule.name, marks, total)).collect(),
    }
}

impl Exam {
    pub fn new(vectors: &Vectors, sections: &[Section], candidates: &[usize]) -> Self {
        let all_words = sections.iter().flat_map(|(_, questions)| questions).flatten();
        let mut known: Vec<_> = spellings(vectors, all_words, candidates).into_iter().collect();
        known.sort();
        let (words, spellings): (Vec<&str>, Vec<Vec<usize>>) = known.into_iter().unzip();
        let place = |word: &String| words.binary_search(&word.as_str()).ok();

        let mut questions = Vec::new();
        for (section, (_, own_questions)) in sections.iter().enumerate() {
            for words in own_questions {
                let answers: Vec<usize> = words[3..].iter().filter_map(place).collect();
                if let [Some(a), Some(a_star), Some(b)] = [&words[0], &words[1], &words[2]].map(place)
                    && !answers.is_empty()
                {
                    questions.push(Question { section, given: [a, a_star, b], answers });
                }
            }
        }
        Self { spellings, questions }
    }

    pub fn len(&self) -> usize {
        self.questions.len()
    }

    /// For each rule, each question's best candidate. The earlier of equals wins.
    fn answer(&self, vectors: &Vectors, candidates: &[usize], rules: &[Rule]) -> Vec<Vec<Best>> {
        let no_answers = || vec![vec![Best { score: f32::NEG_INFINITY, id: usize::MAX }; self.len()]; rules.len()];
        if self.questions.is_empty() {
            return no_answers();
        }
        let set_vectors = SetVectors::new(vectors, self.spellings.iter().map(|ids| ids[0]).collect());
        let search = |candidates: &[usize]| {
            let mut answers = no_answers();
            for block in candidates.chunks(BLOCK) {
                let cosines = set_vectors.cosines(block);
                dispatch!(Level::new(), simd => {
                    for (rule, answers) in rules.iter().zip(&mut answers) {
                        for (question, best) in self.questions.iter().zip(answers) {
                            self.improve(simd, best, question, rule, block, &cosines);
                        }
                    }
                });
            }
            answers
        };
        let keep_better = |mut earlier: Vec<Vec<Best>>, later: Vec<Vec<Best>>| {
            for (earlier, later) in earlier.iter_mut().flatten().zip(later.into_iter().flatten()) {
                if later.score > earlier.score {
                    *earlier = later;
                }
            }
            earlier
        };
        let per_task = candidates.len().div_ceil(4 * rayon::current_num_threads()).next_multiple_of(BLOCK);
        candidates.par_chunks(per_task).map(search).reduce(no_answers, keep_better)
    }

    /// Replaces `best` with a candidate of `block`, if one is better.
    #[inline(always)]
    fn improve<S: Simd>(
        &self,
        simd: S,
        best: &mut Best,
        question: &Question,
        rule: &Rule,
        block: &[usize],
        cosines: &Cosines,
    ) {
        let [a, a_star, b] = question.given;
        let mut scores = [0.0; BLOCK];
        let mut highest = f32x16::splat(simd, f32::NEG_INFINITY);
        for at in (0..BLOCK).step_by(LINE) {
            let a = f32x16::from_slice(simd, &cosines[a][at..at + LINE]);
            let a_star = f32x16::from_slice(simd, &cosines[a_star][at..at + LINE]);
            let b = f32x16::from_slice(simd, &cosines[b][at..at + LINE]);
            let some_scores = match rule.formula {
                Formula::Sum(weights) => a * weights[0] + a_star * weights[1] + b * weights[2],
                Formula::Product => (a_star + 1.0) * (b + 1.0) / (a + (1.0 + 2e-6)),
            };
            some_scores.store_slice(&mut scores[at..at + LINE]);
            highest = highest.max(some_scores);
        }
        // Few blocks hold a new best, so few are looked at one candidate at a time.
        if highest.reduce_max() > best.score {
            for (&id, score) in block.iter().zip(scores) {
                if score > best.score && (rule.allows_given || !self.is_among(&question.given, id)) {
                    *best = Best { score, id };
                }
            }
        }
    }

    /// For each rule, whether each answer is right.
    fn mark(&self, answers: &[Vec<Best>]) -> Vec<Vec<bool>> {
        let is_right = |(question, best): (&Question, &Best)| self.is_among(&question.answers, best.id);
        answers.iter().map(|answers| self.questions.iter().zip(answers).map(is_right).collect()).collect()
    }

    /// Whether an id is a spelling of any of the set's `words`.
    fn is_among(&self, words: &[usize], id: usize) -> bool {
        words.iter().any(|&word| self.spellings[word].contains(&id))
    }
}
