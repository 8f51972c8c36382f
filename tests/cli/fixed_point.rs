//! When a run is in 16-bit fixed point, and what it saves.

use crate::resuming::{advance, assert_resumes, config};
use crate::support::{Desk, QUICK};

const IN_FIXED_POINT: &str = "in 16-bit fixed point (precision i16)";

fn log_of(desk: &Desk, arguments: &str) -> String {
    desk.run(&format!("train corpus.txt -o m {QUICK} {arguments}")).1
}

#[test]
fn it_is_the_default_in_place_where_it_pays_and_the_log_says_so() {
    let desk = Desk::with_lines(300);
    let pays = log_of(&desk, "").contains("(AVX");
    for (arguments, expected) in [
        ("", pays),
        ("--model cbow --subwords 3-4 --buckets 5000", pays),
        ("--model pv-dbow", pays),
        ("--preset fast", pays),
        ("--precision f32", false),
        ("--precision f16", false),
        ("--reproducible", false),
        ("--simd portable", false),
        ("--dim 4", false),
        ("--objective softmax", false),
        ("--precision I16 --reproducible --simd portable --dim 4", true),
    ] {
        let log = log_of(&desk, arguments);
        assert!(
            log.contains(IN_FIXED_POINT) == expected && !log.contains("precision i16, since"),
            "{arguments}: {log}"
        );
        assert_eq!(desk.json("info m")["training"]["fixed_point"] == true, expected, "{arguments}");
    }
}

#[test]
fn it_learns_and_saves_a_model_of_floats_that_repeats_from_its_settings() {
    let desk = Desk::with_lines(20_000);
    for arguments in ["--objective hs", "--model cbow --epochs 10", "--model sent2vec --epochs 10", ""] {
        desk.train(&format!("corpus.txt --precision i16 {arguments}"));
        let score = desk.planted_score("model.firth");
        assert!(score >= 0.85, "{score} with {arguments}");
    }
    let info = desk.json("info model.firth");
    assert_eq!((&info["format_version"], &info["settings"]["precision"]), (&1.into(), &"f32".into()));
    assert!(desk.vector("model.firth", "tokyo").iter().all(|&value| (value as f32 * 4096.0).fract() == 0.0));

    desk.write("stored.toml", desk.run("info model.firth --print-config").0);
    desk.run("train corpus.txt -o again --config stored.toml --threads 3");
    assert!(desk.read("again") == desk.read("model.firth"));
}

#[test]
fn what_it_cannot_do_is_refused_or_trained_in_floats_with_a_warning() {
    let desk = Desk::with_lines(300);
    desk.fails("train corpus.txt -o m --precision i16 --device gpu", 2, "precision i16 is for the CPU");
    desk.fails("train corpus.txt -o m --precision i16 --model glove", 2, "model glove cannot use precision i16");
    for (arguments, cause) in [
        ("--objective softmax", "the full softmax"),
        ("--window 50 --negatives 20", "so wide a window"),
        ("--start-width 0.01 --dim 500", "start-width is too small"),
        ("--device cpu,cpu", "replicas"),
    ] {
        let log = log_of(&desk, &format!("--precision i16 {arguments}"));
        assert!(log.contains(&format!("precision i16, since {cause}")) && !log.contains(IN_FIXED_POINT), "{log}");
    }
}

#[test]
fn supplied_rows_keep_their_exact_values() {
    let desk = Desk::with_lines(300);
    desk.write("given", "2 8\ntokyo 1e-7 0.1 -9.3 0 0 0 0 1\nabsent 0.3 1e-9 40.7 0 0 0 0 1\n");
    desk.write("frozen", "tokyo\n");
    for precision in ["auto", "i16"] {
        log_of(&desk, &format!("--dim 8 --start-from given --freeze frozen --precision {precision}"));
        for word in ["tokyo", "absent"] {
            assert_eq!(desk.vector("m", word), desk.vector("given", word), "{precision}");
        }
    }
}

#[test]
fn a_run_resumes_to_the_same_bytes_before_and_after_it_reaches_the_range() {
    let desk = Desk::with_lines(700);
    let outgrows = "--dim 2 --start-width 15.9 --learning-rate 0.3";
    for (keys, reaches_range) in [("", false), ("--model cbow --subwords 4-5 --buckets 5000", false), (outgrows, true)]
    {
        let keys = format!("--batch-size 100 --precision i16 {keys}");
        let log = log_of(&desk, &format!("--reproducible {keys}"));
        assert_eq!(log.contains("goes on in 32 bits"), reaches_range, "{log}");
        assert_resumes(&desk, &keys);
    }
}

#[test]
fn a_checkpoint_goes_on_in_the_precision_that_it_began_in() {
    let desk = Desk::new();
    for (began, other) in [("i16", "f32"), ("f32", "i16")] {
        assert!(!advance(&config(&desk, &format!("--precision {began}")), 5));
        let change = format!("precision was \"{began}\" and is now \"{other}\"");
        desk.fails(&format!("train --config run.toml --precision {other}"), 1, &change);
        let (_, log) = desk.run("train --config run.toml --precision auto --reproducible=false");
        assert!(log.contains("resuming") && log.contains(IN_FIXED_POINT) == (began == "i16"), "{log}");
    }
}
