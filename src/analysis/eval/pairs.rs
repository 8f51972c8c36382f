//! Sets that are answered by the cosines of pairs.

use super::{Known, Subscore, statistics};
use crate::basics::simd::{add_scaled, dot};
use crate::embeddings::encoders::Passage;
use crate::embeddings::vectors::{mean, unit};

/// The words on each side that are a static vector's context.
const CONTEXT: usize = 5;

pub fn neighbours(passage: &Passage) -> Vec<String> {
    let [before, _, after] = passage.parts();
    let nearest = before.split_whitespace().rev().take(CONTEXT).chain(after.split_whitespace().take(CONTEXT));
    nearest.map(str::to_lowercase).collect()
}

/// Agreement with people's ratings. With `contexts`, a word is its direction plus that of the mean of the words around it.
pub fn score(known: &Known, pairs: &[([String; 2], f64)], contexts: &[[Vec<String>; 2]]) -> Subscore {
    let vector = |pair: usize, side: usize| {
        let mut vector = known.unit(&pairs[pair].0[side])?;
        if let Some(around) = contexts.get(pair) {
            let context = unit(mean(vector.len(), around[side].iter().filter_map(|word| known.unit(word))));
            add_scaled(&mut vector, 1.0, &context);
            vector = unit(vector);
        }
        Some(vector)
    };
    agreement("with contexts", pairs, vector)
}

/// Of ratings with cosines. `vector` gives one side of a pair at length 1, or leaves the pair out.
pub fn agreement(
    name: &str,
    pairs: &[([String; 2], f64)],
    vector: impl Fn(usize, usize) -> Option<Vec<f32>>,
) -> Subscore {
    let rated = |pair: usize| Some((f64::from(dot(&vector(pair, 0)?, &vector(pair, 1)?)), pairs[pair].1));
    let (cosines, ratings): (Vec<f64>, Vec<f64>) = (0..pairs.len()).filter_map(rated).unzip();
    statistics::spearman(name, [&cosines, &ratings], pairs.len())
}

/// A question is used if its prompt and its right choice are known. A tie is wrong.
pub fn choose(known: &Known, questions: &[Vec<String>]) -> Subscore {
    let is_right = |words: &Vec<String>| {
        let prompt = known.unit(&words[0])?;
        let cosine = |word: &String| Some(dot(&prompt, &known.unit(word)?));
        let right = cosine(&words[1])?;
        Some(words[2..].iter().filter_map(cosine).all(|wrong| wrong < right))
    };
    statistics::accuracy("", &questions.iter().filter_map(is_right).collect::<Vec<_>>(), questions.len())
}
