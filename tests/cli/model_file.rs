use firth::{Matrix, Model, Vectors};

use crate::support::{Desk, assert_close};

/// Files that released versions wrote. They are never regenerated: each must open for ever.
#[test]
fn stored_files_of_every_format_version_open_whole() {
    for name in ["v1-f32", "v1-f16"] {
        let stored = |extension| format!("{}/tests/data/{name}.{extension}", env!("CARGO_MANIFEST_DIR"));
        let model = Model::open(stored("firth")).unwrap();
        model.verify().unwrap();
        assert_eq!(
            (model.format_version(), model.counts().unwrap(), model.settings().window),
            (1, &[40, 20, 20][..], 2)
        );
        let (sums, expected) = (Vectors::of(&model, Matrix::Sum).unwrap(), Vectors::open(stored("sum.txt")).unwrap());
        assert!(sums.words().eq(["the", "café", "cat"].map(str::as_bytes)));
        assert!(sums.words().all(|word| sums.vector(word).unwrap() == expected.vector(word).unwrap()));
    }
}

/// A file lacks the keys that came after it, so their defaults must go on meaning what it did.
#[test]
fn a_setting_that_a_stored_file_lacks_has_the_value_that_it_had_then() {
    let model = Model::open(format!("{}/tests/data/v1-f32.firth", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let settings = serde_json::json!(model.settings());
    let expected = serde_json::json!({
        "offsets": 0.0, "row-rates": 0.0, "start-width": 1.0, "word-vectors": null, "final-rate": 0.0,
        "token-pattern": null, "strip-markup": false, "phrase-breaks": false, "connectors": null, "session-gap": null,
        "hold-out": 0.0, "graph": false, "directed": false, "weighted": false, "walks": 10, "walk-length": 80, "p": 1.0,
        "q": 1.0, "word-ngrams": 1, "min-label-count": 1, "label-smoothing": 0.0, "balance": false, "hold-out-by": "last-item", "weighting": null,
        "model": "skipgram", "objective": "negative-sampling", "subwords": "none", "documents": "line",
        "window-kind": "dynamic", "noise-exponent": 0.75, "tokenizer": "whitespace", "lowercase": false, "phrases": 0,
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(settings[key], *value, "{key}");
    }
}

#[test]
fn stored_quantised_models_give_the_same_vectors() {
    for name in ["v2-int8", "v2-pq"] {
        let stored = |extension| format!("{}/tests/data/{name}.{extension}", env!("CARGO_MANIFEST_DIR"));
        let model = Model::open(stored("firth")).unwrap();
        model.verify().unwrap();
        assert_eq!(model.format_version(), 2);
        let (vectors, expected) = (Vectors::open(stored("firth")).unwrap(), Vectors::open(stored("txt")).unwrap());
        assert!(vectors.has_subwords() && vectors.len() == 7);
        assert_eq!(vectors.to_vec().unwrap(), expected.to_vec().unwrap());
    }
}

#[test]
fn a_stored_blend_gives_the_same_vectors() {
    let stored = |extension| format!("{}/tests/data/v4-blend.{extension}", env!("CARGO_MANIFEST_DIR"));
    let model = Model::open(stored("firth")).unwrap();
    model.verify().unwrap();
    assert_eq!(model.format_version(), 4);
    let [found, expected] =
        ["firth", "txt"].map(|extension| Vectors::open(stored(extension)).unwrap().to_vec().unwrap());
    assert!(found.len() == 12 && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5));
}

#[test]
fn buckets_that_were_left_out_give_the_same_vectors() {
    let stored = |extension| format!("{}/tests/data/v5-buckets.{extension}", env!("CARGO_MANIFEST_DIR"));
    assert_eq!(Model::open(stored("firth")).unwrap().format_version(), 5);
    let [found, expected] = ["firth", "txt"].map(|extension| Vectors::open(stored(extension)).unwrap());
    assert_eq!(expected.len(), 3);
    for word in expected.words() {
        assert_eq!(found.vector(word).unwrap(), expected.vector(word).unwrap());
    }
}

#[test]
fn stored_classifiers_give_the_same_labels() {
    for name in ["v3-classifier", "v3-classifier-int8"] {
        let path = format!("{}/tests/data/{name}.firth", env!("CARGO_MANIFEST_DIR"));
        let model = Model::open(&path).unwrap();
        model.verify().unwrap();
        assert_eq!(model.format_version(), 3);
        let classifier = firth::Classifier::open(&path).unwrap();
        for (text, label) in [("Green tea", "drink"), ("ripe pears", "fruit"), ("rye bread", "grain")] {
            let first = classifier.predict(text, &Default::default())[0];
            assert!(classifier.label(first.position) == label.as_bytes() && first.probability > 0.8, "{name}: {text}");
        }
    }
}

#[test]
fn a_stored_classifier_that_scales_by_length_gives_the_same_probabilities() {
    let path = format!("{}/tests/data/v6-classifier.firth", env!("CARGO_MANIFEST_DIR"));
    let model = Model::open(&path).unwrap();
    model.verify().unwrap();
    assert_eq!(model.format_version(), 6);
    let found = firth::Classifier::of(&model).unwrap().probabilities(&["Tea!", "Green pears, rye bread and more tea"]);
    assert_close(&found.into_iter().map(f64::from).collect::<Vec<_>>(), &[0.20384, 0.79616, 0.55240, 0.44760], 1e-5);
}

#[test]
fn stored_models_of_items_recommend_by_their_own_rules() {
    for (name, items, scores) in [
        ("v1-items", ["d", "c", "e"], [0.88680, -0.78894, -0.82609]),
        ("v6-items", ["d", "c", "e"], [2.02373, 1.75023, -0.38397]),
    ] {
        let vectors = Vectors::open(format!("{}/tests/data/{name}.firth", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let recommender = firth::Recommender::new(&vectors, &vectors.rule(), 3, &firth::Device::Cpu).unwrap();
        let found = recommender.after(&["a", "b"]).unwrap();
        assert!(found.iter().map(|own| &own.word).eq(items), "{name}");
        assert_close(&found.iter().map(|own| own.score.into()).collect::<Vec<_>>(), &scores, 1e-5);
    }
}

#[test]
fn a_stored_distilled_model_keeps_its_teacher_and_its_weighted_mean() {
    let stored = |extension| format!("{}/tests/data/v1-distilled.{extension}", env!("CARGO_MANIFEST_DIR"));
    let model = Model::open(stored("firth")).unwrap();
    model.verify().unwrap();
    let teacher = model.training().teacher.as_ref().unwrap();
    assert_eq!((&teacher.encoder[..], &teacher.mode[..], teacher.layer), ("bert", "words", Some(1)));
    let (vectors, expected) = (Vectors::open(stored("firth")).unwrap(), Vectors::open(stored("txt")).unwrap());
    assert_eq!((vectors.len(), vectors.usual_mean()), (3, firth::Mean::Weighted));
    assert_eq!(vectors.to_vec().unwrap(), expected.to_vec().unwrap());
}

#[test]
fn a_model_is_plain_safetensors() {
    let desk = Desk::new();
    let bytes = desk.train("corpus.txt");
    let file = safetensors::SafeTensors::deserialize(&bytes).unwrap();
    let first: Vec<f32> = bytemuck::pod_collect_to_vec(&file.tensor("target").unwrap().data()[..24 * 4]);
    let vectors = Vectors::open(desk.path("model.firth")).unwrap();
    assert_eq!(first, vectors.vector(vectors.words().next().unwrap()).unwrap());
    assert_eq!(file.tensor("context").unwrap().shape(), [vectors.len(), 24]);
}

#[test]
fn damage_anywhere_is_found() {
    let desk = Desk::new();
    // Several checksum blocks.
    let bytes = desk.train("corpus.txt --dim 1500 --epochs 1");
    for at in (0..bytes.len()).step_by(bytes.len() / 23).chain((0..800).step_by(53)).chain([bytes.len() - 1]) {
        let mut damaged = bytes.clone();
        damaged[at] ^= 1;
        desk.write("bad", damaged);
        desk.fails("info bad", 1, "bad");
        desk.fails("export bad -o out --format glove --matrix sum", 1, "bad");
    }
    for len in [9, 300, 5000, bytes.len() - 1] {
        desk.write("cut", &bytes[..len]);
        desk.fails("similar cut tokyo", 1, "truncated");
    }
}

#[test]
fn a_newer_format_asks_for_an_upgrade() {
    let desk = Desk::new();
    let mut bytes = desk.train("corpus.txt");
    let marker = br#""format_version":""#;
    let at = bytes.windows(marker.len()).position(|found| found == marker).unwrap();
    bytes[at + marker.len()] = b'9';
    desk.write("new", bytes);
    desk.fails("info new", 1, "upgrade firth");
}

/// These figures may change, but only on purpose.
#[test]
fn every_model_still_trains_the_same_vectors() {
    let desk = Desk::with_lines(0);
    let line =
        |line: usize| (0..9).map(|at| format!("w{} ", (line * 7 + at * at * (1 + line % 5)) % 41)).collect::<String>();
    desk.write("corpus.txt", (0..400).map(line).collect::<Vec<_>>().join("\n"));
    let digests = [
        ("skipgram", 6.17793),
        ("skipgram --subwords 2-3 --buckets 50", 8.71929),
        ("skipgram --objective hs", 4.00608),
        ("skipgram --objective textbook", 6.73888),
        ("skipgram --objective softmax", 2.07528),
        ("cbow", 7.00035),
        ("pv-dbow", 0.86324),
        ("pv-dm", 7.64923),
        ("sent2vec", 11.2522),
        ("glove", 3.83454),
        ("svd", 4.18573),
        ("lsa", 4.52004),
        ("ppmi", 24.0094),
        ("cooccurrence", 2242.0),
        ("term-document", 67.1193),
    ];
    for model in <firth::Method as clap::ValueEnum>::value_variants().iter().map(ToString::to_string) {
        // A classifier needs labels.
        assert!(model == "classifier" || digests.iter().any(|(listed, _)| *listed == model), "{model} has no digest");
        assert!(include_str!("../../docs/settings.md").contains(&format!("`{model}`")), "{model} is not in the manual");
    }
    for (model, expected) in digests {
        desk.train(&format!("corpus.txt --dim 6 --epochs 2 --sample 0.01 --batch-size 200 --model {model}"));
        // Sizes, since the sign of a singular vector is arbitrary. Instruction sets agree only to rounding.
        let vector = desk.vector("model.firth", "w7");
        let digest: f64 = vector.iter().enumerate().map(|(at, value)| value.abs() * (1 + at % 7) as f64).sum();
        assert!((digest / expected - 1.0).abs() < 2e-4, "{model}: {digest}");
    }
}
