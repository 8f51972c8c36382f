//! Text with long runs of the same few tokens, as tables, logs and play histories have.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};

use crate::support::{Desk, QUICK, numbers};

const MODELS: [&str; 3] = ["", "--model cbow --epochs 12", "--subwords 4-5 --buckets 5000 --epochs 8"];
const PRECISIONS: [&str; 2] = ["f32", "i16"];

/// Trains in place, and returns each epoch's loss.
fn train(desk: &Desk, arguments: &str) -> Vec<f64> {
    let report = desk.json(&format!("train corpus.txt -o m {QUICK} --threads 1 {arguments}"));
    assert_eq!(desk.json("info m")["training"]["synchronous"], false, "{arguments}");
    numbers(&report["losses"])
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 9, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 0, ..ProptestConfig::default() })]

    #[test]
    fn runs_of_repeated_tokens_do_not_harm_the_rest(
        runs in prop::collection::vec((2.0..5.0f64, 1usize..5, 0usize..20_000), 1..4),
        model in 0..MODELS.len(),
    ) {
        let desk = Desk::with_lines(20_000);
        train(&desk, MODELS[model]);
        let clean = desk.planted_score("m");
        prop_assert!(clean > 0.9, "{} on the clean corpus", clean);

        let mut lines: Vec<String> = desk.text("corpus.txt").lines().map(String::from).collect();
        for (run, (digits, period, line)) in runs.into_iter().enumerate() {
            let tokens = (0..10f64.powf(digits) as usize).map(|at| format!("zz{run}{} ", at % period));
            lines.insert(line, tokens.collect());
        }
        desk.write("corpus.txt", lines.join("\n"));
        for precision in PRECISIONS {
            train(&desk, &format!("{} --precision {precision}", MODELS[model]));
            let score = desk.planted_score("m");
            prop_assert!(score >= clean - 0.05, "{} against {} in {}", score, clean, precision);
        }
    }
}

#[test]
fn rows_that_fill_their_tiles_train_in_place_without_subsampling() {
    let desk = Desk::with_lines(4000);
    let mut generator = rand::rngs::Xoshiro256PlusPlus::seed_from_u64(1);
    let mut with_one_token = String::new();
    for word in desk.text("corpus.txt").split_whitespace() {
        with_one_token += &format!("{word} {}", "zz ".repeat(generator.random_range(0..4)));
    }
    for (is_mostly_one_token, arguments) in [
        (false, "--subwords 3-6 --buckets 10"),
        (false, "--model cbow --learning-rate 0.2"),
        (false, "--window 10"),
        (false, "--shared-negatives 5"),
        (true, "--model cbow --window 50"),
        (true, ""),
    ] {
        if is_mostly_one_token {
            desk.write("corpus.txt", &with_one_token);
        }
        for precision in PRECISIONS {
            let losses = train(&desk, &format!("--sample 0 --precision {precision} {arguments}"));
            // Knowing nothing but that 1 pair in 6 is real costs 2.70, and an untrained model 4.16.
            let is_stable = losses.iter().all(|&loss| loss < 3.5) && losses[3] < 2.72;
            assert!(is_stable, "{losses:?} in {precision} with {arguments}");
        }
    }
}
