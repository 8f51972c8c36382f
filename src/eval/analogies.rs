//! Analogy accuracy by 3CosAdd.
//!
//! A set has far fewer words than questions. So each candidate's cosine with each of those words
//! is computed once, and a question's score for a candidate is then two additions.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use rayon::prelude::*;

use super::spellings;
use crate::backend::split;
use crate::simd::{LINE, dot};
use crate::vectors::Vectors;

/// Candidates scored at once: few enough that their cosines stay in cache.
const BLOCK: usize = 128;

/// The best candidate so far and its score.
type Best = (f32, usize);

/// The accuracy, and the number of questions used.
pub fn score(vectors: &Vectors, questions: &[[String; 4]], cut_off: usize) -> (f64, usize) {
    let (words, spellings): (Vec<&str>, Vec<Vec<usize>>) =
        spellings(vectors, questions.iter().flatten(), cut_off).into_iter().unzip();
    let places: foldhash::HashMap<&str, usize> = words.into_iter().zip(0..).collect();
    let place = |word: &String| places.get(word.as_str()).copied();
    let asked: Vec<[usize; 4]> =
        questions.iter().filter_map(|[a, b, c, d]| Some([place(a)?, place(b)?, place(c)?, place(d)?])).collect();
    let units: Vec<Vec<f32>> = spellings.iter().map(|ids| vectors.unit(ids[0])).collect();

    let none = || vec![(f32::NEG_INFINITY, usize::MAX); asked.len()];
    let search = |mut best: Vec<Best>, block: &std::ops::Range<usize>| {
        let candidates: Vec<Vec<f32>> = block.clone().map(|id| vectors.unit(id)).collect();
        dispatch!(Level::new(), simd => {
            let mut cosines = vec![[0.0; BLOCK]; units.len()];
            for (cosines, unit) in cosines.iter_mut().zip(&units) {
                for (cosine, candidate) in cosines.iter_mut().zip(&candidates) {
                    *cosine = dot(unit, candidate);
                }
            }
            for (best, &[a, b, c, _]) in best.iter_mut().zip(&asked) {
                let (mut scores, mut highest) = ([0.0; BLOCK], f32x16::splat(simd, f32::NEG_INFINITY));
                for at in (0..BLOCK).step_by(LINE) {
                    let part = f32x16::from_slice(simd, &cosines[b][at..at + LINE]) - f32x16::from_slice(simd, &cosines[a][at..at + LINE]) + f32x16::from_slice(simd, &cosines[c][at..at + LINE]);
                    part.store_slice(&mut scores[at..at + LINE]);
                    highest = highest.max(part);
                }
                if highest.reduce_max() > best.0 {
                    for (id, score) in block.clone().zip(scores) {
                        if score > best.0 && ![a, b, c].iter().any(|&given| spellings[given].contains(&id)) {
                            *best = (score, id);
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
    let blocks: Vec<_> = split(0..cut_off, BLOCK).collect();
    let per_thread = blocks.len().div_ceil(rayon::current_num_threads()).max(1);
    let best = blocks.par_chunks(per_thread).map(|blocks| blocks.iter().fold(none(), search)).reduce(none, better);
    let right = best.iter().zip(&asked).filter(|((_, id), [.., answer])| spellings[*answer].contains(id)).count();
    (right as f64 / asked.len() as f64, asked.len())
}
