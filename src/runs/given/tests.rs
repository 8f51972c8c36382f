use rand::RngExt;

use super::*;
use crate::config::{Device, Objective};
use crate::testing::{self, assert_near};

const DIM: usize = 8;
/// Sentences draw on the even words or on the odd ones, and have the tags of that parity.
const WORDS: u32 = 12;
const TAGS: usize = 5;

struct Case {
    config: Config,
    vocabulary: Vocabulary,
    words_too: bool,
    factors: Option<Vec<f32>>,
}

fn case(model: Method) -> Case {
    let settings = Settings { model, dim: DIM, sample: Some(0.0), epochs: 4, ..Settings::default() };
    let mut config = Config { settings, ..Config::default() };
    config.run.device = Device::Cpu;
    config.run.reproducible = true;
    config.run.threads = Some(1);
    // Rising, so that the engine's order is not the caller's.
    let vocabulary = Vocabulary::new((300..300 + u64::from(WORDS)).collect());
    Case { config, vocabulary, words_too: false, factors: None }
}

fn start() -> [Vec<f32>; 3] {
    let mut generator = testing::generator(1);
    let mut random = |rows: usize| (0..rows * DIM).map(|_| generator.random_range(-0.1..0.1)).collect();
    [random(WORDS as usize), random(TAGS), vec![0.0; WORDS as usize * DIM]]
}

impl Case {
    /// The words, the extra rows and the contexts after these epochs.
    fn train(&self, epochs: std::ops::Range<u32>, mut all: [Vec<f32>; 3]) -> Result<[Vec<f32>; 3]> {
        let mut trainer = Trainer::new(&self.config, &self.vocabulary)?;
        let (mut writer, mut generator) = (trainer.writer()?, testing::generator(2));
        for parity in (0..400).map(|number| number % 2) {
            let words: Vec<u32> = (0..9).map(|_| 2 * generator.random_range(0..WORDS / 2) + parity).collect();
            let tags = [parity, parity + 2];
            writer.push(&words, if self.config.settings.model.has_documents() { &tags } else { &[] })?;
        }
        let sentences = writer.finish()?;
        for epoch in epochs {
            let [words, extra, contexts] = &mut all;
            let matrices = Matrices { extra, word_factors: self.factors.as_deref(), ..Matrices::new(words, contexts) };
            let pass = Pass { words_too: self.words_too, ..Pass::new(epoch, 0.05, 0.04) };
            assert_eq!(trainer.train(&sentences, matrices, &pass)?.kept, 3600);
        }
        Ok(all)
    }
}

fn row(matrix: &[f32], row: usize) -> &[f32] {
    &matrix[row * DIM..][..DIM]
}

#[track_caller]
fn assert_parity_is_learned(matrix: &[f32]) {
    let cosine = |a, b| crate::Metric::Cosine.between(row(matrix, a), row(matrix, b));
    assert!(cosine(0, 2) > cosine(0, 1) + 0.3 && cosine(1, 3) > cosine(2, 3) + 0.3, "{matrix:?}");
}

fn all_cases() -> Vec<Case> {
    let mut with_subwords = case(Method::Skipgram);
    with_subwords.vocabulary.subwords = Some((0..WORDS).map(|word| vec![word % 4]).collect());
    let mut with_paths = case(Method::Cbow);
    with_paths.config.settings.objective = Objective::HierarchicalSoftmax;
    with_paths.vocabulary.paths =
        Some((0..WORDS).map(|word| vec![(11, word % 2 == 1), (word % 2, word < 6)]).collect());
    let with_words = Case { words_too: true, ..case(Method::PvDbow) };
    vec![case(Method::Skipgram), with_subwords, with_paths, case(Method::PvDbow), with_words, case(Method::PvDm)]
}

#[test]
fn every_model_learns_in_the_caller_s_rows_and_leaves_the_others() {
    for (mut case, reproducible) in all_cases().into_iter().zip([true, false].into_iter().cycle()) {
        case.config.run.reproducible = reproducible;
        let [words, extra, _] = case.train(0..4, start()).unwrap();
        let model = case.config.settings.model;
        if model == Method::PvDbow && !case.words_too {
            assert_eq!(words, start()[0]);
        } else if model != Method::PvDm && case.vocabulary.subwords.is_none() {
            assert_parity_is_learned(&words);
        }
        if model.has_documents() || case.vocabulary.subwords.is_some() {
            assert_parity_is_learned(&extra);
        }
        assert_eq!(row(&extra, 4), row(&start()[1], 4));
    }
}

#[test]
fn a_schedule_may_be_cut_between_any_epochs() {
    let case = case(Method::Skipgram);
    assert_eq!(case.train(1..3, case.train(0..1, start()).unwrap()).unwrap(), case.train(0..3, start()).unwrap());
    assert_ne!(case.train(1..2, start()).unwrap(), case.train(0..1, start()).unwrap());
}

#[test]
fn the_gpu_agrees_on_several_tags_and_on_words_too() {
    if testing::adapter().is_none() {
        return;
    }
    for mut case in all_cases().split_off(4) {
        case.config.settings.batch_size = Some(1000);
        case.factors = Some((0..WORDS).map(|word| (word % 3) as f32 / 2.0).collect());
        let expected = case.train(0..1, start()).unwrap().concat();
        case.config.run.device = Device::Gpu;
        for (actual, expected) in case.train(0..1, start()).unwrap().concat().into_iter().zip(expected) {
            assert_near(actual.into(), expected.into(), 1e-3);
        }
    }
}

#[test]
fn factors_scale_a_row_s_change() {
    for reproducible in [true, false] {
        let mut case = case(Method::Skipgram);
        case.config.run.reproducible = reproducible;
        case.factors = Some([0.0, 1e-4].into_iter().chain([1.0; 10]).collect());
        let (before, [after, ..]) = (&start()[0], case.train(0..1, start()).unwrap());
        let moved = |at| crate::Metric::Euclidean.between(row(before, at), row(&after, at));
        assert!(moved(0) == 0.0 && moved(1) > 0.0 && moved(1) < moved(2) / 10.0);
    }
}

#[test]
fn what_cannot_be_trained_is_refused_by_name() {
    let refusal = |change: fn(&mut Case, &mut [Vec<f32>; 3])| {
        let (mut case, mut matrices) = (case(Method::PvDm), start());
        change(&mut case, &mut matrices);
        case.train(0..1, matrices).unwrap_err().to_string()
    };
    assert!(refusal(|_, all| all[1].truncate(DIM)).contains("extra has 8 values, but needs 4 rows"));
    assert!(refusal(|_, all| all[2][5] = f32::NAN).contains("contexts has values that are not finite"));
    assert!(refusal(|case, _| case.factors = Some(vec![-1.0; 12])).contains("needs a factor"));
    assert!(refusal(|case, _| case.vocabulary.counts.truncate(3)).contains("there are 3 words"));
    assert!(refusal(|case, _| case.vocabulary.keep = Some(vec![1.0])).contains("an entry for each count"));
    assert!(refusal(|case, _| case.config.settings.model = Method::Glove).contains("only a predictive model"));
    assert!(refusal(|case, _| case.config.run.stop.request()).contains("interrupted"));
}

#[test]
fn a_long_pass_in_fixed_point_leaves_unused_rows_exact_and_takes_rows_of_any_size() {
    let case = case(Method::Cbow);
    let mut trainer = Trainer::new(&case.config, &case.vocabulary).unwrap();
    let (mut writer, mut generator) = (trainer.writer().unwrap(), testing::generator(2));
    for parity in (0..FEWEST_TOKENS_IN_FIXED_POINT as u32 / 10).map(|number| number % 2) {
        let words: Vec<u32> = (0..10).map(|_| 2 * generator.random_range(0..WORDS / 2 - 1) + parity).collect();
        writer.push(&words, &[]).unwrap();
    }
    let sentences = writer.finish().unwrap();
    let is_faster = crate::basics::simd::is_faster_in_16_bits(fearless_simd::Level::new());
    for (scale, unused, is_fixed) in [(1.0, 0.123_456, is_faster), (1e-4, 1e-6, false), (1.0, 50.123, false)] {
        let [mut words, _, mut contexts] = start();
        words.iter_mut().for_each(|value| *value *= scale);
        words[11 * DIM..].fill(unused);
        trainer.train(&sentences, Matrices::new(&mut words, &mut contexts), &Pass::new(0, 0.05, 0.0)).unwrap();
        assert_eq!((trainer.opened[0].backend.is_fixed_point(), row(&words, 11)), (is_fixed, &[unused; DIM][..]));
        assert_parity_is_learned(&words);
    }
}
