use firth::{Model, Vectors};

use crate::resuming::assert_resumes;
use crate::support::{Desk, QUICK, assert_close, numbers};

const SUBWORDS: &str = "--subwords 4-5 --buckets 5000";

#[test]
fn every_model_and_objective_learns_planted_relations() {
    let desk = Desk::with_lines(20_000);
    for arguments in [
        "--model cbow --epochs 10",
        "--model cbow --epochs 10 --reproducible --precision f16",
        "--model cbow --epochs 10 --objective hs",
        "--model pv-dm --epochs 20 --documents file",
        "--model sent2vec --epochs 10",
        SUBWORDS,
        "--objective hs",
        "--objective softmax",
        "--objective textbook",
        "--objective textbook --reproducible --damping=false --batch-size 64",
        "--model svd",
        "--model ppmi",
    ] {
        desk.run(&format!("train corpus.txt -o m {QUICK} {arguments}"));
        let score = desk.planted_score("m");
        assert!(score >= 0.85, "{score} with {arguments}");
    }
}

#[test]
fn sent2vec_takes_a_higher_rate_in_a_short_run_and_stays_stable_beside_a_very_common_word() {
    let desk = Desk::with_lines(3000);
    desk.write("corpus.txt", desk.text("corpus.txt").replace(' ', " the "));
    for (flag, rate, synchronous) in [("", 0.7, true), ("--learning-rate 0.4", 0.4, false)] {
        desk.run(&format!("train corpus.txt -o m {QUICK} --model sent2vec {flag}"));
        let model = Model::open(desk.path("m")).unwrap();
        assert_eq!((model.settings().learning_rate, model.training().synchronous), (Some(rate), synchronous));
        let losses = &model.training().losses;
        assert!(losses.iter().all(|&loss| loss < 4.1) && losses[3] < losses[0], "{losses:?}");
    }
}

#[test]
fn untrained_losses_are_those_of_guessing() {
    let desk = Desk::with_lines(0);
    desk.write("corpus.txt", "a b c d e f g h\n".repeat(50));
    // In bits: one for each of the five negative samples that is not the word itself, or three for one word of eight.
    for (objective, bits) in [("textbook", 1.0 + 5.0 * 7.0 / 8.0), ("hs", 3.0), ("softmax", 3.0)] {
        let report = desk
            .json(&format!("train corpus.txt -o m {QUICK} --sample 0 --learning-rate 1e-9 --objective {objective}"));

        assert_close(&numbers(&report["losses"]), &[bits * 2f64.ln(); 4], 0.05);
    }
}

#[test]
fn every_model_resumes_to_the_same_bytes_on_both_back_ends() {
    let desk = Desk::with_lines(700);
    let has_gpu = desk.has_gpu();
    for keys in [
        "--model cbow",
        SUBWORDS,
        "--objective hs",
        "--model pv-dm",
        "--model sent2vec",
        "--model glove --epochs 6 --min-count 1",
    ] {
        assert_resumes(&desk, &format!("--batch-size 500 {keys}"));
        if has_gpu {
            assert_resumes(&desk, &format!("--batch-size 500 {keys} --device gpu"));
        }
    }
}

#[test]
fn unknown_words_get_vectors_that_survive_fasttext_s_format_and_further_training() {
    let desk = Desk::new();
    desk.train(&format!("corpus.txt {SUBWORDS}"));
    assert_eq!(desk.json("similar model.firth ulaanbaatars")[0]["word"], "ulaanbaatar");
    desk.run("export model.firth -o m.bin --format fasttext");
    desk.run("export m.bin -o again.bin.gz --format fasttext");
    desk.run("train corpus.txt -o next --start-from model.firth --learning-rate 1e-9 --device cpu");
    for word in ["tokyo", "tokyoite", "токио"] {
        for copy in ["m.bin", "again.bin.gz", "next"] {
            assert_close(&desk.vector(copy, word), &desk.vector("model.firth", word), 1e-5);
        }
    }

    let bytes = desk.read("m.bin");
    for (at, value, cause) in
        [(36, 3, "damaged"), (84, 7, "quantised"), (4, 9, "version 9"), (43, 0x7f, "damaged"), (67, 0x7f, "truncated")]
    {
        desk.write("bad", [&bytes[..at], &[value], &bytes[at + 1..]].concat());
        desk.fails("similar bad tokyo", 1, cause);
    }
    for len in [10, 100, bytes.len() / 2] {
        desk.write("bad", &bytes[..len]);
        desk.fails("similar bad tokyo", 1, "truncated");
    }
}

#[test]
fn choices_that_a_model_cannot_use_are_refused() {
    let desk = Desk::with_lines(100);
    for (arguments, cause) in [
        ("--model glove --subwords 3-6", "model glove cannot use subwords"),
        ("--model svd --objective hs", "model svd cannot use objective"),
        ("--weighting ppmi", "model skipgram cannot use weighting"),
        ("--model ppmi --weighting tfidf", "cannot use a tfidf weighting"),
        ("--subwords 6-3", "such as 3-6"),
    ] {
        desk.fails(&format!("train corpus.txt -o m {arguments}"), 2, cause);
    }
    desk.train("corpus.txt --objective hs");
    desk.fails("export model.firth -o out --format glove --matrix context", 2, "no context vectors");
    desk.write("wide.txt", (0..100_001).map(|id| format!("{id} ")).collect::<String>());
    desk.fails("train wide.txt -o m --min-count 1 --objective softmax", 1, "the full softmax allows 100000");
}

/// Files that released versions wrote. They are never regenerated.
#[test]
fn a_stored_model_of_every_layout_opens_whole() {
    for name in ["subwords", "pv-dm", "glove", "lsa", "ppmi"] {
        let stored = |extension| format!("{}/tests/data/v1-{name}.{extension}", env!("CARGO_MANIFEST_DIR"));
        Model::open(stored("firth")).unwrap().verify().unwrap();
        let [actual, expected] = ["firth", "txt"].map(|extension| Vectors::open(stored(extension)).unwrap());
        let widened = |vectors: &Vectors| vectors.to_vec().unwrap().into_iter().map(f64::from).collect::<Vec<_>>();
        assert!(actual.words().eq(expected.words()));
        assert_close(&widened(&actual), &widened(&expected), 1e-6);
        let documents = Vectors::open_part(stored("firth"), Some(firth::Matrix::Documents), None);
        assert_eq!(
            documents.is_ok_and(|documents| documents.words().eq([b"one", b"two"])),
            ["pv-dm", "lsa"].contains(&name)
        );
    }
}
