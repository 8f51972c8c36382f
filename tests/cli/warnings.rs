//! Results that would be wrong in silence.

use serde_json::json;

use crate::queries::COMPASS;
use crate::support::{Desk, QUICK, column, numbers};

#[test]
fn a_run_that_learned_nothing_says_so_with_the_likely_cause() {
    let desk = Desk::with_lines(6000);
    let log = |arguments: &str| {
        let output = desk.command(&format!("train corpus.txt -o m {QUICK} --threads 1 {arguments}")).output().unwrap();
        String::from_utf8(output.stderr).unwrap()
    };
    for arguments in ["", "--reproducible", "--model cbow --epochs 12", "--objective hs", "--model glove"] {
        assert!(!log(arguments).contains("warning"), "{}", log(arguments));
    }
    for (arguments, cause) in [
        ("--learning-rate 3", "lower learning-rate from 3"),
        ("--learning-rate 0.0001", "raise learning-rate from 0.0001"),
        ("--negatives 100 --shared-negatives 1", "shared-negatives 1 is too few for 100 negatives"),
        ("--batch-size 1048576 --reproducible", "batch-size 1048576 leaves only 4 steps"),
    ] {
        assert!(log(arguments).contains(cause), "{}", log(arguments));
    }
}

#[test]
fn words_that_are_only_ever_alone_are_named() {
    let desk = Desk::with_lines(300);
    let lonely = "Heading\nFooter rare1\ntokyo\n".repeat(4) + "Heading\nHeading\nFooter\n";
    desk.write("corpus.txt", desk.text("corpus.txt") + &lonely);
    for model in ["skipgram", "cbow", "pv-dm", "glove", "svd"] {
        let log = desk.run(&format!("train corpus.txt -o m {QUICK} --sample 0 --model {model}")).1;
        assert!(log.contains("warning: 2 of the") && log.contains("nothing: \"Heading\", \"Footer\"\n"), "{log}");
    }
    assert!(!desk.run(&format!("train corpus.txt -o m {QUICK} --model pv-dbow")).1.contains("never beside"));
}

#[test]
fn a_text_of_one_frequent_word_has_a_vector() {
    let desk = Desk::with_lines(1000);
    desk.write("one", "the\n");
    for model in ["pv-dbow", "pv-dm"] {
        desk.train(&format!("corpus.txt --model {model} --sample 1e-5"));
        let vector = numbers(&desk.json("infer model.firth one")[0]["vector"]);
        assert!(vector.iter().any(|&value| value != 0.0), "{model}");
        assert_eq!(desk.json("search --model model.firth --query the").as_array().unwrap().len(), 10);
    }
}

#[test]
fn models_are_compared_on_the_words_and_the_answers_that_all_have() {
    let desk = Desk::with_lines(0);
    // `large` has the same vectors, and two more: a question that it gets wrong, and a better wrong answer.
    desk.write("small", COMPASS);
    desk.write("large", format!("{COMPASS}decoy -1.4 0.8\nsouth 1 1\n").replace("east 2", "EAST 2"));
    desk.write("set", "east northeast west northwest\neast west north south\n");
    let summary = |flags: &str| {
        let scored = desk.json(&format!("eval small set --compare large {flags}"));
        json!([column(&scored, "score"), column(&scored, "used")])
    };
    assert_eq!(summary(""), json!([[1.0, 1.0], [1, 1]]));
    assert_eq!(summary("--own-words"), json!([[1.0, 0.0], [1, 2]]));
}

#[test]
fn a_sweep_scores_all_runs_on_common_words_and_shows_the_coverage() {
    let desk = Desk::new();
    desk.write("pairs", "the of 9\nthe and 5\nof in 1\na to 4\ntokyo yen 5\ntokyo zloty 1\nno such 3\n");
    desk.write(
        "s.toml",
        "corpus = 'corpus.txt'\ndim = 8\nsample = 0\ndevice = 'cpu'\neval = 'pairs'\n[sweep]\nmin-count = [5, 300]\n",
    );
    let ranking = desk.json("sweep s.toml");
    assert_eq!(ranking["coverage"], json!([{ "set": "pairs", "used": 4, "total": 7 }]));
    let groups = ranking["groups"].as_array().unwrap();
    let all_words = groups.iter().find(|group| group["values"][0] == "5").unwrap();
    assert_eq!(all_words["known"], json!([6]));
    desk.write("common", "the of 9\nthe and 5\nof in 1\na to 4\n");
    let on_common = desk.json(&format!("eval {} common", all_words["models"][0].as_str().unwrap()));
    assert_eq!(all_words["results"][1]["mean"], on_common[0]["score"]);

    let csv = desk.text("s.runs/results.csv");
    assert!(
        csv.contains("pairs used,pairs known,pairs total,") && csv.contains(",4,6,7,cpu") && csv.contains(",4,4,7,cpu")
    );
    desk.run("report s.toml -o page.html --words 5");
    for shown in [desk.run("sweep s.toml").0, desk.text("page.html")] {
        assert!(shown.contains("4 of 7 (57%)") && shown.contains("6 of 7 (86%)"), "{shown}");
    }
}

#[test]
fn eval_reads_a_rating_in_front_and_fails_when_it_cannot_score() {
    let desk = Desk::with_lines(0);
    desk.write("v", COMPASS);
    for set in [
        "3.9 north -- northeast\n0.5 east -- west\n2 east -- north\n",
        "score\tw1\tw2\n3,9\tnorth\tnortheast\n0,5\teast\twest\n2\teast\tnorth\n",
        "north - northeast 3.9\neast - west 0.5\neast - north 2\n",
    ] {
        desk.write("set", set);
        let scored = &desk.json("eval v set")[0];
        assert_eq!(json!([scored["kind"], scored["score"], scored["used"]]), json!(["similarity", 1.0, 3]), "{set}");
    }
    for (set, cause) in [
        ("a b c d\ne f g h\n", "it was read as 2 analogies, and none has all its words"),
        ("east west 1\nx y 2\n", "only one has both its words"),
        ("east west 1\neast north 1\n", "all have the same rating"),
        ("1 east west\n2 east north\n3 west north\n4 north northeast\n", "count the rows"),
    ] {
        desk.write("set", set);
        desk.fails("eval v set", 1, cause);
    }
    desk.write("bats/turns.txt", "east\tnortheast\nwest\tnorthwest\n");
    desk.write("bats/about the set.json", "{\n \"name\": \"turns\",\n \"size\": 2\n}\n");
    assert_eq!(desk.json("eval v bats")[0]["total"], 2);
}

#[test]
fn the_printed_config_repeats_a_run_on_encoded_records() {
    let desk = Desk::with_lines(200);
    let record = |(id, line): (usize, &str)| format!("{}\n", json!({ "key": id, "body": format!("{line} café") }));
    let records: String = desk.text("corpus.txt").lines().enumerate().map(record).collect();
    desk.write("records", records.chars().map(|character| character as u8).collect::<Vec<_>>());
    let model = desk.train("records --model pv-dm --json-field body --id-field key --encoding windows-1252");
    desk.write("again.toml", desk.run("info model.firth --print-config").0);
    desk.run("train records --config again.toml -o again");
    assert!(desk.read("again") == model);
}

#[test]
fn n_grams_survive_an_export_and_a_start_from_fasttext() {
    let desk = Desk::with_lines(500);
    desk.train("corpus.txt --subwords 2-4 --buckets 300");
    let unknown = desk.vector("model.firth", "tokyoite");
    desk.run("export model.firth -o m.bin --format fasttext");
    for source in ["model.firth", "m.bin", "m.bin --limit 20"] {
        desk.run(&format!("export {source} -o out --format firth"));
        assert_eq!(desk.vector("out", "tokyoite"), unknown, "{source}");
        assert_eq!(desk.vector("out", "the"), desk.vector("model.firth", "the"));
        desk.run(&format!("export {source} -o out --format firth-f16"));
        crate::support::assert_close(&desk.vector("out", "tokyoite"), &unknown, 1e-3);
    }

    let barely = "train corpus.txt -o next --start-from m.bin --device cpu --learning-rate 1e-9";
    desk.run(barely);
    crate::support::assert_close(&desk.vector("next", "tokyoite"), &unknown, 1e-5);
    assert!(
        desk.run(&format!("{barely} --subwords none")).1.contains("only subwords 2-4 with buckets 300 can keep them")
    );
}

#[test]
fn a_small_corpus_gets_defaults_that_learn_it_and_they_are_logged_and_stored() {
    let desk = Desk::new();
    for arguments in ["", "--model svd", "--preset fast --epochs 6"] {
        let run = format!("train corpus.txt -o m --dim 24 --device cpu --reproducible {arguments}");
        let log = desk.run(&run).1;
        assert!(log.contains("since the corpus is small; set sample") && !log.contains("warning"), "{log}");
        assert!(desk.planted_score("m") > 0.9, "{arguments}");
        for printing in [format!("{run} --print-config"), "info m --print-config".into()] {
            desk.write("again.toml", desk.run(&printing).0);
            desk.run("train corpus.txt -o again --config again.toml");
            assert!(desk.read("again") == desk.read("m"), "{printing}");
        }
    }
    desk.run("train corpus.txt -o m --dim 4 --device cpu");
    assert!(desk.json("train corpus.txt --start-from m --print-config")["sample"].is_null());
    desk.run("train corpus.txt -o m --dim 24 --device cpu --reproducible --sample 1e-4 --learning-rate 0.05");
    assert!(desk.planted_score("m") < 0.5);
}

#[test]
fn a_run_on_few_of_its_tokens_names_the_cause() {
    let desk = Desk::with_lines(300);
    for (arguments, cause) in [
        ("--sample 1e-5", "sample 0.00001 keeps only"),
        ("--sample 0 --max-vocab 3", "raise max-vocab from 3"),
        ("--sample 0 --min-count 110", "lower min-count from 110"),
    ] {
        let log = desk.run(&format!("train corpus.txt -o m --dim 4 --device cpu {arguments}")).1;
        assert!(log.contains(cause), "{log}");
    }
}
