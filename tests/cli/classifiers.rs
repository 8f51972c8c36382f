use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::resuming::assert_resumes;
use crate::support::{Desk, assert_close, column, numbers};

const TOPICS: [&str; 5] = ["baking", "café", "fish", "soup", "tea"];
const SMALL: &str = "--model classifier --dim 10 --buckets 3000 --epochs 10 --device cpu";

/// Labels and a text. It has cues to each of its topics among common words. Every fourth has two topics.
fn examples(count: usize, seed: u64) -> Vec<(Vec<&'static str>, String)> {
    let mut generator = Xoshiro256PlusPlus::seed_from_u64(seed);
    let example = |number: usize| {
        let first = generator.random_range(0..7) % TOPICS.len();
        let mut labels = vec![TOPICS[first]];
        labels.extend(number.is_multiple_of(4).then_some(TOPICS[(first + 1) % TOPICS.len()]));
        let mut words = Vec::new();
        for label in labels.repeat(2) {
            words.push(format!("{}{}", label.chars().rev().collect::<String>(), generator.random_range(0..9)));
            words.push(format!("w{}", generator.random_range(0..60)));
        }
        (labels, words.join(" "))
    };
    (0..count).map(example).collect()
}

pub fn lines(count: usize, seed: u64) -> String {
    let line = |(labels, text): (Vec<&str>, String)| format!("__label__{} {text}\n", labels.join(" __label__"));
    examples(count, seed).into_iter().map(line).collect()
}

pub fn desk() -> Desk {
    let desk = Desk::with_lines(0);
    desk.write("train.txt", lines(600, 1));
    desk.write("test.txt", lines(200, 2));
    desk
}

fn table(count: usize, seed: u64) -> String {
    let row = |(id, (labels, text)): (usize, (Vec<&str>, String))| format!("t{id},\"{text}\",{}\n", labels.join("|"));
    "id,text,tags\n".to_owned() + &examples(count, seed).into_iter().enumerate().map(row).collect::<String>()
}

#[track_caller]
fn score(desk: &Desk, arguments: &str) -> f64 {
    desk.json(&format!("eval {arguments}"))[0]["score"].as_f64().unwrap()
}

#[cfg(unix)]
#[test]
fn the_manual_s_commands_run() {
    let desk = desk();
    desk.write("questions.txt", "gnikab1 w2\n");
    desk.write("tickets.csv", table(300, 3));
    desk.write("new.csv", table(9, 4));
    let record = |number: usize| {
        let (quality, text) = [("good", "A careful, clear account of"), ("bad", "CLICK now!!! Buy cheap")][number % 2];
        format!("{}\n", json!({ "id": number, "text": format!("{text} thing{number}."), "quality": quality }))
    };
    desk.write("graded.jsonl", (0..200).map(record).collect::<String>());
    desk.write("docs.jsonl.zst", zstd::encode_all((200..300).map(record).collect::<String>().as_bytes(), 1).unwrap());
    desk.follow(include_str!("../../docs/classifiers.md"));
    let kept = zstd::decode_all(&desk.read("kept.jsonl.zst")[..]).unwrap();
    assert_eq!(String::from_utf8(kept).unwrap(), (200..300).step_by(2).map(record).collect::<String>());
}

#[test]
fn every_objective_learns_in_every_step_even_from_a_file_that_is_sorted_by_label() {
    let desk = desk();
    let text = desk.text("train.txt");
    let mut sorted: Vec<&str> = text.lines().collect();
    sorted.sort_unstable();
    desk.write("sorted.txt", sorted.join("\n"));
    let mut steps = vec!["--threads 3", "--reproducible"];
    steps.extend(desk.has_gpu().then_some("--device gpu --batch-size 64"));
    for objective in ["softmax", "ova", "hs", "ns"] {
        for step in &steps {
            desk.run(&format!("train sorted.txt -o m {SMALL} --objective {objective} {step}"));
            assert!(score(&desk, "m test.txt") > 0.95, "{objective} {step}");
        }
    }
    desk.run(&format!("train sorted.txt -o m {SMALL} --objective ova"));
    let both = &desk.json("eval m test.txt --threshold 0.5")[0]["labels"]["overall"];
    assert!(both["recall"].as_f64().unwrap() > 0.9 && both["precision"].as_f64().unwrap() > 0.9, "{both}");
}

#[test]
fn only_word_n_grams_tell_the_order_of_words() {
    let desk = Desk::with_lines(0);
    desk.write("t", "__label__news man bites dog\n__label__dull dog bites man\n".repeat(50));
    for (longest, expected) in [(1, 0.5), (2, 1.0)] {
        desk.run(&format!("train t -o m {SMALL} --subwords none --word-ngrams {longest} --epochs 30"));
        assert_eq!(score(&desk, "m t"), expected);
    }
}

#[test]
fn a_run_repeats_on_any_threads_with_a_cache_and_after_interruptions() {
    let desk = desk();
    desk.write("corpus.txt", desk.read("train.txt"));
    let keys = "--model classifier --buckets 500 --sample 0 --min-count 20";
    let once = desk.train(&format!("corpus.txt {keys} --threads 1"));
    desk.train("corpus.txt --model pv-dm --cache ids --lines");
    for _ in 0..2 {
        assert!(desk.train(&format!("corpus.txt {keys} --threads 3 --cache ids")) == once);
    }
    assert_resumes(&desk, keys);
    desk.run("train corpus.txt -o open --model classifier --buckets 9 --dim 2 --device cpu");
    assert!(desk.run("info open --print-config").0.contains("epochs = 20"));
}

#[test]
fn tables_json_and_files_as_people_save_them_give_the_model_of_the_clean_lines() {
    let desk = desk();
    let clean = desk.text("train.txt");
    let record = |(labels, text)| format!("{}\n", json!({ "tags": labels, "body": { "text": text } }));
    let labels_last = |(labels, text): (Vec<&str>, String)| format!("{text}\t#{}\n", labels.join(" #"));
    let vector = |file: &str, flags: &str| {
        desk.run(&format!("train {file} -o m {SMALL} --reproducible {flags}"));
        desk.vector("m", "aet3")
    };
    let expected = vector("train.txt", "");
    for (text, flags) in [
        (format!("\u{feff}{}", clean.replace('\n', "\r\n\r\n")), ""),
        (clean.replace('\n', "\r"), ""),
        (examples(600, 1).into_iter().map(labels_last).collect(), "--label-prefix #"),
        (table(600, 1), "--column text --label tags --label-separator |"),
        (examples(600, 1).into_iter().map(record).collect(), "--json-field body.text --label tags"),
    ] {
        desk.write("other", text);
        assert_eq!(vector("other", flags), expected, "{flags}");
    }
}

#[test]
fn a_tokenizer_leaves_the_labels_alone_and_is_applied_to_new_texts() {
    let desk = Desk::with_lines(0);
    desk.write("t", "__label__Hot-Drink Green TEA!\n__label__Food Rye bread.\n".repeat(40));
    desk.run(&format!("train t -o m {SMALL} --tokenizer words --lowercase --subwords none"));
    let printed = String::from_utf8(desk.pipe("classify m -", "(tea)\n__label__Hot-Drink BREAD?\n").stdout).unwrap();
    let labels: Vec<_> = printed.lines().map(|line| line.split('\t').nth(1).unwrap()).collect();
    assert_eq!(labels, ["Hot-Drink", "Food"]);
}

#[test]
fn scores_have_their_known_values() {
    let desk = Desk::with_lines(0);
    desk.write("t", "__label__a x\n__label__a x\n__label__b y\n__label__c z\n".repeat(40));
    desk.run(&format!("train t -o m {SMALL} --subwords none"));
    desk.write("q", "__label__a x\n__label__a __label__c y\n__label__b y\n__label__a y\n__label__new x\nx\n\n");
    let (printed, log) = desk.run("eval m q --json");
    let scored = &serde_json::from_str::<Value>(&printed).unwrap()[0];
    assert_eq!([&scored["score"], &scored["used"], &scored["total"]], [&json!(0.5), &json!(4), &json!(5)]);
    assert_close(&numbers(&column(&scored["alternatives"], "score"))[..2], &[0.4, (0.5 + 0.5) / 3.0], 1e-9);
    assert_eq!(column(&scored["labels"]["labels"], "precision"), json!([1.0, 1.0 / 3.0, null]));
    assert_eq!(scored["labels"]["confusions"][0], json!({ "label": "a", "predicted": "b", "texts": 2 }));
    assert!(log.contains("such as \"new\"") && log.contains("skipped 1 of the lines, which lack a label"), "{log}");
}

#[test]
fn held_out_texts_are_not_trained_on_and_rank_a_sweep() {
    let desk = desk();
    let report = desk.json(&format!("train train.txt -o m {SMALL} --hold-out 0.25 --eval test.txt --metrics log"));
    let held_out = &report["scores"][1];
    let trained = desk.run("vocab train.txt --model classifier --hold-out 0.25 -o words.tsv");
    let ends = desk.text("words.tsv").lines().find_map(|line| line.strip_prefix("</s>\t")?.parse::<u64>().ok());
    assert_eq!(ends.unwrap() + held_out["total"].as_u64().unwrap(), 600, "{trained:?}");
    assert!((100..200).contains(&held_out["total"].as_u64().unwrap()));
    assert_eq!(score(&desk, "m train.txt --hold-out 0.25"), held_out["score"]);
    assert_eq!(desk.text("log").lines().count(), 10);
    assert!(desk.run("eval m train.txt").1.contains("give --hold-out 0.25"));
    assert!(!desk.run("eval m test.txt").1.contains("too high"));

    let keys = "model = 'classifier'\nhold-out = 0.25\ndim = 8\nbuckets = 500";
    desk.write("s.toml", format!("corpus = 'train.txt'\n{keys}\n[sweep]\nlearning-rate = [1e-6, 1]"));
    assert_eq!(desk.json("sweep s.toml --device cpu")["groups"][0]["values"][0], "1");
}

#[test]
fn classify_answers_every_line_or_row_in_order() {
    let desk = desk();
    desk.write("t.csv", table(600, 1));
    desk.run(&format!("train t.csv -o m {SMALL} --column text --label tags --label-separator |"));
    desk.write("many.txt", "aet1 aet2\n\npuos1 puos2\n".repeat(3000));
    let (printed, log) = desk.run("classify m many.txt --threads 3 --lines");
    assert!(log.contains("3000 of the texts are empty") && printed.lines().count() == 9000);
    for (number, line) in (1..).zip(printed.lines()) {
        assert!(line.starts_with(&format!("{number}{}", ["\tsoup\t", "\ttea\t", ""][number % 3])), "{line}");
    }
    desk.write("new.csv", "text,id\n\"hsif1\nhsif2\",=x\n");
    let all = &desk.json("classify m new.csv --id-field id --top 9")[0];
    assert_eq!((&all["id"], &all["labels"][0]["label"]), (&json!("=x"), &json!("fish")));
    assert_close(&[numbers(&column(&all["labels"], "probability")).iter().sum()], &[1.0], 1e-5);
    desk.run("classify m new.csv --id-field id --threshold 0.5 -o out.csv");
    assert!(
        desk.text("out.csv").starts_with("id,rank,label,probability\n'=x,1,fish,")
            && desk.text("out.csv").lines().count() == 2
    );
}

#[test]
fn copies_in_other_formats_and_continued_models_still_classify() {
    let desk = desk();
    desk.run(&format!("train train.txt -o m {SMALL}"));
    for format in ["firth", "firth-f16", "int8", "pq", "fasttext"] {
        desk.run(&format!("export m -o {format} --format {format}"));
        assert!(score(&desk, &format!("{format} test.txt")) > 0.95, "{format}");
    }
    desk.write("one.txt", "aet1 w7 unseen\n");
    let vector = |model: &str| numbers(&desk.json(&format!("infer {model} one.txt"))[0]["vector"]);
    let unit = |vector: Vec<f64>| {
        let length = vector.iter().map(|value| value * value).sum::<f64>().sqrt();
        vector.iter().map(|value| value / length).collect::<Vec<_>>()
    };
    assert_close(&unit(vector("fasttext")), &unit(vector("m")), 1e-5);
    assert_eq!(vector("firth"), vector("m"));
    assert!(desk.json("similar m aet1")[0]["word"].as_str().unwrap().starts_with("aet"));

    // At this rate, all that the new model knows is what it began with, also of the labels that it does not see.
    desk.write("more.txt", "__label__tea aet1 w1\n");
    for objective in ["softmax", "hs"] {
        desk.run(&format!("train train.txt -o m {SMALL} --objective {objective}"));
        desk.fails("train more.txt -o next --start-from m", 1, "4 of the model's labels");
        desk.run("train more.txt -o next --start-from m --forget --learning-rate 1e-9 --epochs 1 --device cpu");
        assert_eq!(desk.json("eval next test.txt")[0]["labels"], desk.json("eval m test.txt")[0]["labels"]);
    }
    desk.write("given.vec", "2 2\nsencha 9 0\naet1 9 0\n");
    desk.run(&format!("train train.txt -o begun {SMALL} --dim 2 --subwords none --start-from given.vec"));
    assert_eq!(desk.vector("begun", "sencha"), [9.0, 0.0]);
}

#[test]
fn what_cannot_be_learned_or_used_is_refused_by_name() {
    let desk = desk();
    desk.write("plain.txt", "no labels here\n");
    desk.write("one.txt", "__label__a x\n__label__a y\n__label__b\n");
    for (line, status, cause) in [
        ("plain.txt", 1, "no word starts with __label__"),
        ("one.txt", 1, "every text has the label \"a\""),
        ("train.txt --min-label-count 9999", 1, "lower min-label-count"),
        ("train.txt --hold-out 1", 1, "lower hold-out"),
        ("train.txt --label tags", 2, "give column or json-field too"),
        ("train.txt --balance --objective hs", 2, "cannot use balance"),
        ("train.txt --weighting ppmi", 2, "any weighting but tfidf and count"),
        ("train.txt --phrases 1", 2, "cannot use phrases"),
        ("train.txt --device cpu,cpu", 2, "one device"),
        ("train.txt --learning-rate 1000 --damping=false", 1, "diverged"),
    ] {
        desk.fails(&format!("train -o m {SMALL} {line}"), status, cause);
        assert!(!desk.path("m").exists());
    }
    desk.fails("train train.txt -o m --word-ngrams 2", 2, "model skipgram cannot use word-ngrams");
    desk.fails("train train.txt -o words", 1, "--model classifier");
    desk.run("train train.txt -o words --dim 4 --device cpu --lines");
    desk.fails("classify words test.txt", 2, "is a skipgram model");
    desk.fails("classify test.txt test.txt", 1, "this is no classifier");
}

#[test]
fn a_few_long_texts_are_learned_with_the_defaults() {
    let desk = Desk::with_lines(0);
    let long = |seed: u64| {
        let all = examples(1600, seed);
        let of_topic = |topic: &str| {
            let texts: Vec<&str> =
                all.iter().filter(|(labels, _)| labels == &[topic]).map(|(_, text)| &text[..]).collect();
            texts.chunks(40).map(|some| format!("__label__{topic} {}\n", some.join(" "))).collect::<String>()
        };
        TOPICS.map(of_topic).concat()
    };
    desk.write("t", long(1));
    desk.write("q", long(2));
    desk.run("train t -o m --model classifier --buckets 3000 --device cpu");
    assert!(score(&desk, "m q") > 0.95);
}

/// A text's one cue speaks for its label four times out of five, and its other words are noise that can be learned by heart.
fn noisy_lines(count: usize, rare_share: f64, seed: u64) -> String {
    let mut generator = Xoshiro256PlusPlus::seed_from_u64(seed);
    let line = |_| {
        let is_rare = generator.random_bool(rare_share);
        let cue = if is_rare == generator.random_bool(0.8) { "north" } else { "south" };
        let noise: Vec<String> = (0..8).map(|_| format!("w{}", generator.random_range(0..5000))).collect();
        format!("__label__{} {cue} {}\n", if is_rare { "rare" } else { "usual" }, noise.join(" "))
    };
    (0..count).map(line).collect()
}

#[test]
fn probabilities_are_better_than_a_coin_s_and_balance_finds_the_rare_label() {
    let desk = Desk::with_lines(0);
    let scores = |flags: &str| {
        desk.run(&format!("train t -o m --model classifier --dim 8 --device cpu --threads 1 {flags}"));
        desk.json("eval m q")[0].clone()
    };
    desk.write("t", noisy_lines(1000, 0.5, 1));
    desk.write("q", noisy_lines(1000, 0.5, 2));
    let log_loss = |flags: &str| scores(flags)["alternatives"][2]["score"].as_f64().unwrap();
    assert!(log_loss("") < 0.66 && log_loss("--weighting count --label-smoothing 0") > 1.0);
    desk.write("t", noisy_lines(1000, 0.1, 1));
    let recall = |flags: &str| scores(flags)["labels"]["labels"][1]["recall"].as_f64().unwrap();
    assert!(recall("--epochs 2 --balance") > recall("--epochs 2") + 0.3);
}

#[test]
fn raw_prose_is_folded_and_cut_at_its_signs_and_fasttext_gets_it_only_on_request() {
    let desk = Desk::with_lines(0);
    desk.write("t", "__label__asks Tea, anyone?\n__label__shouts Tea, anyone!\n".repeat(40));
    assert!(desk.run(&format!("train t -o m {SMALL} --subwords none")).1.contains("tokenizer is punctuation"));
    desk.write("q", "__label__asks TEA?\n__label__shouts (tea!)\n");
    assert_eq!(score(&desk, "m q"), 1.0);
    desk.fails("export m -o m.bin", 2, "--format fasttext-tokenised");
    desk.run("export m -o m.bin --format fasttext-tokenised");
    desk.write("q", "__label__asks tea ?\n__label__shouts tea !\n");
    assert_eq!(score(&desk, "m.bin q"), 1.0);
    assert_eq!(desk.json("info m")["label_names"], json!(["asks", "shouts"]));
}

#[test]
fn what_training_skips_or_never_met_gives_no_label() {
    let desk = desk();
    desk.run(&format!("train train.txt -o m {SMALL}"));
    let blob = "hsif1".repeat(300);
    desk.write("q", format!("aet1 w2\naet1 {blob} w2\n你好 жук\n{blob}\naetx\n"));
    let (printed, log) = desk.run("classify m q");
    let answers: Vec<&str> = printed.lines().map(|line| &line[1..]).collect();
    assert_eq!(answers[1..4], [answers[0], "", ""]);
    assert!(answers[4].starts_with("\ttea") && log.contains("2 of the texts"), "{printed}{log}");
}

#[test]
fn the_printed_config_of_either_rule_repeats_its_run() {
    let desk = desk();
    for flags in ["", "--weighting count --label-smoothing 0"] {
        desk.run(&format!("train train.txt -o m {SMALL} --reproducible {flags}"));
        desk.write("c.toml", desk.run("info m --print-config").0);
        desk.run("train train.txt -o again --config c.toml");
        assert!(desk.read("m") == desk.read("again"), "{flags}");
    }
}
