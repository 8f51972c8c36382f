use std::ops::ControlFlow;

use firth::{Config, DistilMode, Distillation, Encoder, EncoderOptions, Error};
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::json;

use super::tiny::{self, WIDTH};
use super::{cosine, desk_with, infer};
use crate::support::{Desk, assert_close};

fn minus(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

/// The angle at the first of three points, which shifting, turning and scaling them all leaves as it is.
fn angle([a, b, c]: [Vec<f64>; 3]) -> f64 {
    cosine(&minus(&b, &a), &minus(&c, &a))
}

#[test]
fn a_distilled_model_keeps_its_teachers_geometry_and_is_an_ordinary_one() {
    let desk = desk_with("bert");
    let made = desk.json(&format!("distil bert corpus.txt -o m.firth --dim {WIDTH} --whiten 0 --min-count 2"));
    assert_eq!(made["vocabulary"], desk.json("vocab corpus.txt --min-count 2")["vocabulary"]);
    let words = ["tokyo", "the", "zloty"];
    let [distilled, taught] = ["m.firth", "bert"].map(|model| angle(words.map(|word| desk.vector(model, word))));
    assert_close(&[distilled], &[taught], 1e-4);

    let facts = desk.json("info m.firth");
    assert_eq!(facts["training"]["teacher"]["encoder"], "bert");
    assert!(facts["settings"]["window"].is_null() && !desk.path("m.firth.checkpoint").exists());
    let [usual, weighted, plain] =
        ["", "--mean weighted", "--mean plain"].map(|flag| infer(&desk, &format!("m.firth {flag}"), "the tokyo"));
    assert!(usual == weighted && usual != plain);

    desk.run("train corpus.txt --start-from m.firth -o adapted.firth --device cpu --sample 1e-3");
    let facts = desk.json("info adapted.firth");
    assert!(facts["dim"] == WIDTH && facts["training"]["teacher"].is_null());
    desk.fails("distil bert corpus.txt -o m.firth", 2, "dim is 256, but must be at most the 12");
    desk.fails("distil bert corpus.txt -o corpus.txt --dim 4", 2, "is the corpus itself");
}

#[test]
fn a_corpus_is_read_as_training_would_read_it() {
    let desk = desk_with("bert");
    desk.write("t.txt", format!("id<>text\n{}", "1<><b>bank of cat</b> 42\n2<>river money\n".repeat(9)));
    let reading = "t.txt --column text --separator <> --token-pattern [a-z]+ --strip-markup --phrases 1 \
                   --phrase-threshold 0.1 --connectors english";
    assert_eq!(desk.json(&format!("distil bert {reading} -o m.firth --dim 1"))["vocabulary"], 2);
    assert_eq!(desk.vector("m.firth", "bank_of_cat").len(), 1);
    assert_eq!(desk.json("info m.firth")["settings"]["token-pattern"], "[a-z]+");
}

#[test]
fn joined_vectors_bring_what_the_corpus_taught() {
    let desk = Desk::new();
    tiny::write(&desk, "bert");
    desk.train("corpus.txt");
    desk.run("distil bert corpus.txt -o alone.firth --dim 12");
    desk.run("distil bert corpus.txt -o both.firth --dim 30 --join model.firth --join-share 0.9");
    assert!(desk.planted_score("alone.firth") < 0.2 && desk.planted_score("both.firth") > 0.8);
    desk.write("other.vec", "1 2\nunheard 1 2\n");
    desk.fails("distil bert corpus.txt -o both.firth --dim 4 --join other.vec", 1, "cannot be joined");
}

#[test]
fn a_word_is_averaged_over_its_contexts() {
    let desk = desk_with("bert");
    desk.write("few.txt", "river bank\nbank money\ncat\n");
    desk.run(&format!("distil bert few.txt -o m.firth --mode contexts --min-count 1 --dim {WIDTH} --whiten 0"));
    let encoder = Encoder::open(desk.path("bert"), &EncoderOptions::default()).unwrap();
    let unit = |row: Vec<f64>| {
        row.iter().map(|value| value / row.iter().map(|own| own * own).sum::<f64>().sqrt()).collect::<Vec<_>>()
    };
    let used = |word: &str, text: &str| {
        let rows = encoder.in_context(&[firth::Passage::marking(word, text).unwrap()]).unwrap();
        unit(rows[0].iter().map(|&value| value.into()).collect())
    };
    let bank = used("bank", "river bank").iter().zip(used("bank", "bank money")).map(|(a, b)| a + b).collect();
    let expected = angle([unit(bank), used("river", "river bank"), used("cat", "cat")]);
    assert_close(&[angle(["bank", "river", "cat"].map(|word| desk.vector("m.firth", word)))], &[expected], 1e-4);
}

#[test]
fn a_stopped_run_resumes_to_the_same_bytes_and_only_with_the_same_teacher() {
    let desk = desk_with("bert");
    tiny::write(&desk, "mpnet");
    desk.write("many.txt", (0..1100).map(|word| format!("{word} cat\n")).collect::<String>());
    let open = |name: &str| Encoder::open(desk.path(name), &EncoderOptions::default()).unwrap();
    let mut config = Config::default();
    config.corpus = vec![desk.path("many.txt")];
    config.output = Some(desk.path("m.firth"));
    config.settings.dim = 4;
    config.settings.min_count = 1;
    config.run.resume = true;
    for mode in [DistilMode::Words, DistilMode::Contexts] {
        let mut distillation = Distillation::default();
        distillation.mode = mode;
        let run = |encoder: &str, config: &Config, stops: bool| {
            let mut first = None;
            let made = distillation.run(&open(encoder), config, |now| {
                first.get_or_insert(now.done);
                if stops && now.done > 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
            made.map(|_| (first, desk.read("m.firth")))
        };
        let (_, expected) = run("bert", &config, false).unwrap();
        assert!(matches!(run("bert", &config, true), Err(Error::Interrupted(_))));
        assert!(run("mpnet", &config, false).unwrap_err().to_string().contains("the encoder changed"));
        let mut other = config.clone();
        other.corpus.push(desk.path("corpus.txt"));
        assert!(run("bert", &other, false).unwrap_err().to_string().contains("the corpus changed"));
        assert!(run("bert", &config, false).unwrap() == (Some(1024), expected));
    }
}

#[test]
fn pieces_spell_any_text_and_never_replace_another_model() {
    let desk = desk_with("bert");
    assert_eq!(desk.json("distil bert corpus.txt -o table --mode pieces --dim 8")["vocabulary"], tiny::pieces().len());
    let bytes = desk.read("table/model.safetensors");
    let table: Vec<f32> = bytemuck::pod_collect_to_vec(
        safetensors::SafeTensors::deserialize(&bytes).unwrap().tensor("embeddings").unwrap().data(),
    );
    let row = |piece: &str| &table[8 * tiny::pieces().iter().position(|own| own == piece).unwrap()..][..8];
    let sum: Vec<f64> =
        (0..8).map(|at| ["cat", "##s", ",", "cat"].iter().map(|piece| f64::from(row(piece)[at])).sum()).collect();
    let vector = infer(&desk, "table", "Cats, 字 cat").remove(0);
    assert_close(&[cosine(&vector, &sum), vector.iter().map(|value| value * value).sum()], &[1.0, 1.0], 1e-5);
    assert_eq!(row("[UNK]"), [0.0; 8]);

    desk.run("distil bert corpus.txt -o table --mode pieces --dim 4");
    desk.fails("distil bert corpus.txt -o bert --mode pieces --dim 4", 2, "holds another model");
    desk.fails("distil table corpus.txt -o m --mode contexts --dim 4", 2, "takes a transformer");
}

#[test]
fn a_model2vec_folder_may_share_rows_and_weigh_them() {
    let desk = desk_with("bert");
    let len = tiny::pieces().len();
    let rows: Vec<i64> = (0..len as i64).map(|piece| piece % 2).collect();
    let weights: Vec<f32> = (0..len).map(|piece| piece as f32).collect();
    let tensors = [
        ("embeddings", TensorView::new(Dtype::I8, vec![2, 2], &[1, 0, 0, 255]).unwrap()),
        ("mapping", TensorView::new(Dtype::I64, vec![len], bytemuck::cast_slice(&rows)).unwrap()),
        ("weights", TensorView::new(Dtype::F32, vec![len], bytemuck::cast_slice(&weights)).unwrap()),
    ];
    desk.write("bert/model.safetensors", safetensors::serialize(tensors, None).unwrap());
    desk.write("bert/config.json", json!({ "model_type": "model2vec", "normalize": false }).to_string());
    // They are pieces 13 and 14.
    assert_eq!(infer(&desk, "bert", "cat dog"), [[7.0, -6.5]]);
}

#[test]
fn an_error_after_the_encoding_leaves_a_checkpoint_even_without_a_log() {
    let desk = desk_with("bert");
    desk.write("other.txt", "unrelated 1 2\nwords 3 4\n");
    let mut command = desk.command("distil bert corpus.txt -o m --dim 4 --join other.txt");
    let output = command.env("RUST_LOG", "error").output().unwrap();
    crate::support::assert_failure(&output, 1, "--resume continues from m.checkpoint");
    assert!(desk.run("distil bert corpus.txt -o m --dim 4 --resume").1.contains("encoding 0 texts"));
}

#[test]
fn a_narrow_vocabulary_s_frequent_words_keep_more_weight() {
    let desk = desk_with("bert");
    let rare: String = (0..199).map(|word| format!("w{word} ")).collect();
    desk.write("narrow.txt", format!("{rare}{}", "cat ".repeat(199)));
    desk.run("distil bert narrow.txt -o m --dim 4 --min-count 1");
    // Of 200 words, one counts half at a share of 50 / 200. This one has twice that.
    let expected: Vec<f64> = desk.vector("m", "cat").iter().map(|value| value / 3.0).collect();
    assert_close(&infer(&desk, "m", "cat")[0], &expected, 1e-5);
}
