//! With no flags, a command does the right thing or refuses.

use std::io::Write;
use std::process::Stdio;

use firth::{Model, Tokenizer, Vectors};
use serde_json::json;

use crate::support::{Desk, QUICK, assert_close, column, numbers};

const PROSE: &str = "After the war, they came home. The war was over; who had won the war?\n";

#[test]
fn raw_text_gets_a_tokenizer_and_tokenised_text_stays_as_it_is() {
    let desk = Desk::with_lines(0);
    for (line, tokenizer, word) in [
        (PROSE, Tokenizer::Words, "war"),
        ("<p>After <b>the</b> war, they came home.</p>\n", Tokenizer::Words, "war"),
        ("After the war, home.<br /><br />At last.\n", Tokenizer::Words, "war"),
        (
            "/* See <tt>this</tt>, then. */ template<typename T> set<int> get<int, int>(list<int> a, int b);\n",
            Tokenizer::Words,
            "typename",
        ),
        ("我们今天去北京大学参观图书馆。\n", Tokenizer::Chinese, "图书馆"),
        ("私は毎日東京の図書館へ行きます。\n", Tokenizer::Segmented, "東京"),
        ("我们\u{3000}参观\u{3000}C++\u{3000}图书馆\n", Tokenizer::Whitespace, "C++"),
        ("after the war , mr. smith did n't come to the u.s. at all .\n", Tokenizer::Whitespace, "mr."),
        ("new_york <unk> c++ 3.5 1,000 the/DT ,/, </s>\n", Tokenizer::Whitespace, ",/,"),
    ] {
        desk.write("t", line.repeat(9));
        let log = desk.run("train t -o m --dim 4 --device cpu").1;
        let (model, vectors) = (Model::open(desk.path("m")).unwrap(), Vectors::open(desk.path("m")).unwrap());
        assert_eq!(model.settings().tokens.tokenizer, tokenizer, "{line}");
        assert!(
            vectors.has_key(word) && !vectors.has_key("p") && !vectors.has_key("br") && !vectors.has_key("war,"),
            "{line}"
        );
        assert_eq!(log.contains(&format!("tokenizer is {tokenizer}")), tokenizer != Tokenizer::Whitespace);
    }
}

#[test]
fn the_tokenizer_is_the_same_for_a_file_a_pipe_and_a_table_and_can_be_overruled() {
    let desk = Desk::with_lines(0);
    let text = PROSE.repeat(40_000);
    desk.write("t", &text);
    desk.write("table", format!("text\n{}", format!("\"{}\"\n", PROSE.trim()).repeat(40_000)));
    let words = desk.run("vocab t").0;
    assert!(words.starts_with("war\t120000\n"));
    for (file, flags) in [("t", ""), ("table", "--column text")] {
        assert_eq!(desk.run(&format!("vocab {file} {flags}")).0, words);
        let mut command = desk.command(&format!("vocab - -q {flags}"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(&desk.read(file)).unwrap();
        assert_eq!(String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap(), words);
    }

    desk.write("t", PROSE.repeat(9));
    desk.run("train t -o m --tokenizer whitespace --dim 4 --device cpu");
    desk.run("train t -o continued --start-from m --device cpu");
    desk.run("word2vec -train t -output dropped -device cpu");
    desk.write("again.toml", desk.run("info m --print-config").0);
    desk.run("train t -o repeated --config again.toml");
    for name in ["m", "continued", "dropped", "repeated"] {
        assert!(Vectors::open(desk.path(name)).unwrap().has_key("war,"), "{name}");
    }
    desk.write("given.vec", "war 1 2\n");
    desk.run("train t -o begun --start-from given.vec --dim 2 --device cpu");
    assert!(!Vectors::open(desk.path("begun")).unwrap().has_key("war,"));
    desk.write("open.toml", desk.run("train t --print-config").0);
    assert!(desk.run("vocab --config open.toml").0.starts_with("war\t27\n"));
}

#[test]
fn an_unfinished_run_is_replaced_only_on_request() {
    let desk = Desk::with_lines(100);
    desk.write("m.checkpoint", "hours of work");
    desk.fails("train corpus.txt -o m", 2, "--restart");
    assert_eq!(desk.text("m.checkpoint"), "hours of work");
    desk.run(&format!("train corpus.txt -o m --restart {QUICK}"));
    assert!(!desk.path("m.checkpoint").exists());
}

#[test]
fn vectors_neither_depend_on_another_tool_s_file_nor_replace_their_own() {
    let desk = Desk::with_lines(100);
    desk.write("labelled", "__label__a tea\n__label__b rye\n".repeat(9));
    desk.run("fasttext skipgram -input corpus.txt -output words -dim 4 -bucket 5000 -device cpu");
    desk.run("fasttext supervised -input labelled -output labels -dim 4 -maxn 3 -bucket 5000 -device cpu");
    desk.run("train corpus.txt -o m.firth --dim 4 --subwords 2-3 --device cpu");
    for name in ["words.bin", "labels.bin", "m.firth"] {
        let (vectors, bytes) = (Vectors::open(desk.path(name)).unwrap(), desk.read(name));
        for format in [firth::Format::Csv, firth::Format::Firth, firth::Format::FirthInt8] {
            assert!(vectors.export(desk.path(name), format).is_err() && desk.read(name) == bytes);
        }
        if name != "m.firth" {
            let before = vectors.vector("unknown").unwrap();
            desk.write(name, "");
            assert_eq!(vectors.vector("unknown").unwrap(), before);
        }
    }
}

#[test]
fn runs_that_read_in_different_ways_may_share_a_cache() {
    let desk = Desk::with_lines(300);
    let start = |min_count: usize| {
        let line = format!("vocab corpus.txt -q --top 1 --cache ids --phrases 1 --min-count {min_count}");
        desk.command(&line).stdout(Stdio::null()).spawn().unwrap()
    };
    for _ in 0..4 {
        let runs: Vec<_> = (1..9).map(start).collect();
        assert!(runs.into_iter().all(|mut run| run.wait().unwrap().success()));
    }
}

#[test]
fn a_search_folds_case_and_ranks_by_bm25_unless_it_is_told_otherwise() {
    let desk = Desk::with_lines(0);
    desk.write("t", "Acme makes anvils.\nAcme, Acme and ACME sell rockets too.\nCoyotes buy them.\n");
    let found = desk.json("search t --query acme");
    let bm25 =
        |count: f64, length: f64| 1.6f64.ln() * count * 2.5 / (count + 1.5 * (0.25 + 0.75 * length * 3.0 / 13.0));
    assert_eq!(column(&found, "id"), json!(["2", "1"]));
    assert_close(&numbers(&column(&found, "score")), &[bm25(3.0, 7.0), bm25(1.0, 3.0)], 1e-5);
    let cosines = [3.0 / 13f64.sqrt(), 1.0 / 3f64.sqrt(), 0.0];
    assert_close(&numbers(&column(&desk.json("search t --query acme --weighting count"), "score")), &cosines, 1e-5);
    desk.fails("search t --query acme --lowercase=false", 1, "no word that is known");
    desk.write("t", "L'économie, oui.\nDe l’économie.\nNon.\n");
    assert_eq!(column(&desk.json("search t --query économie"), "id"), json!(["1", "2"]));
}

#[test]
fn copies_of_a_text_are_duplicates_however_many_they_are() {
    let desk = Desk::with_lines(0);
    desk.write("t", "the same line\n".repeat(3));
    assert_close(&numbers(&column(&desk.json("duplicates t"), "score")), &[1.0; 3], 1e-5);
    desk.write("t", "a b c d e f g h i j\n".repeat(50_000) + "a b c d e f g h i j j\nsomething else\n");
    let pairs = desk.json("duplicates t --top 1");
    assert_eq!(pairs.as_array().unwrap().len(), 50_000);
    assert_eq!((&pairs[49_999]["first"], &pairs[49_999]["second"]), (&json!("1"), &json!("50001")));
}

#[test]
fn epochs_follow_a_small_corpus_for_documents_and_for_fast() {
    let desk = Desk::with_lines(100);
    for (flags, epochs) in [
        ("--model pv-dbow", 20),
        ("--model pv-dm --epochs 5", 5),
        ("--model pv-dm --preset fast", 20),
        ("--model skipgram --preset fast", 9),
        ("--preset fast", 20),
        ("", 5),
    ] {
        desk.run(&format!("train corpus.txt -o m --dim 4 --device cpu {flags}"));
        assert_eq!(Model::open(desk.path("m")).unwrap().settings().epochs, epochs, "{flags}");
    }
}

#[test]
fn a_file_holds_only_the_buckets_that_were_trained() {
    let desk = Desk::with_lines(100);
    let small = "--dim 8 --epochs 1 --device cpu";
    desk.run(&format!("train corpus.txt -o best --preset best {small}"));
    desk.run(&format!("train corpus.txt -o plain --subwords 3-6 {small}"));
    desk.write("more", "quagga zebra okapi\n".repeat(9));
    desk.run("train more -o continued --start-from plain --device cpu");
    desk.run("export best -o exported.firth");
    desk.run("export plain -o whole.bin");
    for name in ["best", "plain", "continued", "exported.firth"] {
        assert!(desk.read(name).len() < 1 << 20, "{name}");
    }
    for (first, second) in [("best", "exported.firth"), ("plain", "continued"), ("plain", "whole.bin")] {
        assert_eq!(desk.vector(first, "xqxqxq"), desk.vector(second, "xqxqxq"), "{second}");
    }
}

#[test]
fn an_export_can_have_length_one() {
    let desk = Desk::with_lines(0);
    desk.write("v", "a 3 4\nb 0 0\n");
    desk.run("export v -o unit.npy --normalize");
    assert_close(&[desk.vector("unit.npy", "a"), desk.vector("unit.npy", "b")].concat(), &[0.6, 0.8, 0.0, 0.0], 1e-6);
}
