//! The presets' CBOW: position weights, the blend of both matrices, and subwords that are exchanged.

use firth::{Matrix, Model, Vectors};

use crate::resuming::assert_resumes;
use crate::support::{Desk, QUICK, assert_close};

const BEST: &str = "--preset best --buckets 3000";

fn wide(values: Vec<f32>) -> Vec<f64> {
    values.into_iter().map(f64::from).collect()
}

fn length(vector: &[f64]) -> f64 {
    vector.iter().map(|value| value * value).sum::<f64>().sqrt()
}

#[test]
fn position_weights_tell_apart_words_that_differ_only_in_their_side() {
    let desk = Desk::with_lines(0);
    let line = |at: usize| match at % 2 {
        0 => format!("before{} noun{}\n", at % 7, at % 11),
        _ => format!("noun{} after{}\n", at % 11, at % 7),
    };
    desk.write("corpus.txt", (0..6000).map(line).collect::<String>());
    let gap = |kind: &str| {
        desk.train(&format!("corpus.txt --model cbow --sample 0 --word-vectors context --window-kind {kind}"));
        let vectors = Vectors::open(desk.path("model.firth")).unwrap();
        let vector = |word| vectors.vector(word).unwrap();
        let cosine = |word| firth::Metric::Cosine.between(&vector("before0"), &vector(word));
        cosine("before1") - cosine("after0")
    };
    let (plain, positional) = (gap("fixed"), gap("positional"));
    assert!(plain.abs() < 0.02 && positional > 0.2, "{plain} and {positional}");
}

#[test]
fn a_blend_is_the_same_vector_in_queries_and_in_every_export() {
    let desk = Desk::with_lines(500);
    for (preset, share) in [("--preset fast", 1.0), (BEST, 0.6)] {
        desk.train(&format!("corpus.txt {preset}"));
        let model = Model::open(desk.path("model.firth")).unwrap();
        let [target, context] = [Matrix::Target, Matrix::Context].map(|matrix| Vectors::of(&model, matrix).unwrap());
        let mut centred = wide(context.vector("yen").unwrap());
        for word in context.words() {
            let row = wide(context.vector(word).unwrap());
            centred.iter_mut().zip(row).for_each(|(value, other)| *value -= other / context.len() as f64);
        }
        let own = wide(target.vector("yen").unwrap());
        let factor = share * length(&own) / length(&centred);
        let expected: Vec<f64> = own.iter().zip(centred).map(|(w, c)| w + factor * c).collect();
        assert_close(&desk.vector("model.firth", "yen"), &expected, 1e-4);

        for (format, tolerance) in
            [("word2vec-binary", 1e-4), ("fasttext", 1e-4), ("firth", 1e-4), ("firth-int8", 0.05)]
        {
            desk.run(&format!("export model.firth -o out --format {format}"));
            assert_close(&desk.vector("out", "yen"), &expected, tolerance * length(&expected));
            if preset == BEST && format != "word2vec-binary" {
                let unknown = desk.vector("model.firth", "tokyos");
                assert_close(&unknown, &wide(target.vector("tokyos").unwrap()), 1e-6);
                assert_eq!(desk.json("similar out warsaww")[0]["word"], "warsaw", "{format}");
            }
        }
    }
}

#[test]
fn a_run_scores_the_vectors_that_it_saves() {
    let desk = Desk::with_lines(500);
    desk.write(
        "pairs",
        "tokyo warsaw 9\ntokyo yen 5\ntokyo zloty 1\nyen zloty 8\nthe yen 0\nof tokyo 2\njapan yen 4\n",
    );
    for preset in ["--preset fast", BEST] {
        let trained = desk.json(&format!("train corpus.txt -o m {QUICK} {preset} --eval pairs"));
        assert_eq!(trained["scores"][0]["score"], desk.json("eval m pairs")[0]["score"]);
    }
}

#[test]
fn exchanged_subwords_learn_repeat_and_resume_on_every_back_end() {
    let desk = Desk::new();
    let mut paths = vec!["--threads 1", "--precision i16", "--precision f16", "--device cpu,cpu"];
    paths.extend(desk.has_gpu().then_some("--device gpu"));
    for path in paths {
        assert_resumes(&desk, &format!("{BEST} --batch-size 1000 {path}"));
        assert_eq!(desk.json("analogy m japan tokyo poland")[0]["word"], "warsaw", "{path}");
    }
    let on = |threads: u32| desk.train(&format!("corpus.txt {BEST} --threads {threads}"));
    assert!(on(1) == on(3));
}

#[test]
fn a_blend_is_continued_and_its_frozen_words_stay() {
    let desk = Desk::new();
    desk.write("frozen", "tokyo\n");
    desk.train("corpus.txt --preset fast");
    desk.run("train corpus.txt --start-from model.firth --freeze frozen -o more --device cpu");
    let kept = |word| desk.vector("more", word) == desk.vector("model.firth", word);
    assert!(kept("tokyo") && !kept("of"));
    for other in ["--preset fast --model skipgram", "--objective hs"] {
        desk.run(&format!("train corpus.txt --start-from model.firth --freeze frozen -o more --device cpu {other}"));
        assert!(kept("tokyo") && !kept("of"), "{other}");
    }
    desk.run("train corpus.txt --start-from model.firth -o more --device cpu --model pv-dbow");

    desk.run("train corpus.txt -o small --preset fast --dim 4 --device cpu");
    let lent = desk.json("train corpus.txt --start-from small --print-config");
    assert!(lent["epochs"] == 5 && lent["sample"].is_null() && lent["window-kind"] == "positional", "{lent}");

    desk.train(&format!("corpus.txt {BEST}"));
    desk.run("train corpus.txt --start-from model.firth --freeze frozen -o more --device cpu --subwords none");
    assert!(kept("tokyo") && !kept("of"));
    desk.run("train corpus.txt --start-from model.firth -o more --device cpu");
    assert_eq!(desk.json("info more")["settings"]["window-kind"], "positional");
    assert_eq!(desk.json("analogy more japan tokyo poland")[0]["word"], "warsaw");
}
