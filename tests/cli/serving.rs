use firth::Vectors;
use serde_json::Value;

use crate::support::{Desk, assert_close, column, numbers};

#[cfg(unix)]
#[test]
fn the_manual_s_commands_run() {
    let desk = Desk::with_lines(600);
    desk.train("corpus.txt");
    desk.write("words.txt", "tokyo\nyen\n");
    desk.follow(include_str!("../../docs/serving.md"));
}

#[test]
fn a_table_of_neighbours_and_a_batch_have_the_answers_of_single_queries() {
    let desk = Desk::with_lines(600);
    desk.train("corpus.txt");
    let words = ["tokyo", "yen", "japan", "poland", "warsaw"];
    let expected: Vec<Value> =
        words.iter().map(|word| desk.json(&format!("similar model.firth {word} --top 3"))).collect();
    let batch = desk.pipe("similar model.firth --batch --top 3 --json", &words.join("\n"));
    let answers = column(&serde_json::from_slice(&batch.stdout).unwrap(), "answer");
    for (at, expected) in expected.iter().enumerate() {
        assert_eq!(column(&answers[at], "word"), column(expected, "word"));
        assert_close(&numbers(&column(&answers[at], "score")), &numbers(&column(expected, "score")), 1e-7);
    }

    desk.run("neighbours model.firth -o n.tsv --top 3 --device cpu");
    let table = desk.text("n.tsv");
    let second = &expected[0][1];
    assert!(table.starts_with("word\trank\tneighbour\tscore\n"));
    assert!(table.contains(&format!("\ntokyo\t2\t{}\t{}\n", second["word"].as_str().unwrap(), second["score"])));
    if desk.has_gpu() {
        desk.run("neighbours model.firth -o gpu.tsv --top 3 --device gpu");
        assert_eq!(desk.text("gpu.tsv"), table);
    }
    desk.run("neighbours model.firth -o n.parquet --top 3");
    let counted = |file: &str| desk.run(&format!("vocab {file} --column neighbour --top 99")).0;
    assert_eq!(counted("n.parquet"), counted("n.tsv"));

    desk.write("odd.txt", "=1+1 1 0\n\"a 1 1\n");
    desk.run("neighbours odd.txt -o odd.tsv");
    assert!(desk.text("odd.tsv").contains("\n'=1+1\t1\t\"\"\"a\"\t0.707"));
}

#[test]
fn quantised_models_are_small_keep_their_ngrams_and_say_what_was_lost() {
    let desk = Desk::with_lines(600);
    let full = desk.train("corpus.txt --subwords 3-5 --buckets 50000").len() as u64;
    // So half of it is below a twentieth of all buckets as floats.
    assert!(full < 50_000 * 24 * 4 / 10, "{full}");
    for (format, lowest_recall, lowest_cosine) in [("firth-int8", 0.95, 0.999), ("firth-pq --bytes 8", 0.5, 0.9)] {
        let report = desk.json(&format!("export model.firth -o small --format {format}"));
        assert!(
            report["recall_at_10"].as_f64().unwrap() > lowest_recall && report["bytes"].as_u64().unwrap() < full / 2,
            "{report}"
        );
        assert_eq!(desk.json("info small")["format_version"], 2);
        let both = ["model.firth", "small"].map(|model| Vectors::open(desk.path(model)).unwrap());
        for word in ["tokyo", "tokyoite"] {
            let [a, b] = both.each_ref().map(|vectors| vectors.vector(word).unwrap());
            assert!(firth::Metric::Cosine.between(&a, &b) > lowest_cosine, "{word} in {format}");
        }
    }
    desk.fails("export model.firth -o small --format firth-pq --bytes 25", 2, "from 1 to the 24 dims");
    desk.write("zero.txt", "a 0 0\nb 254 -100\n");
    for format in ["int8", "pq"] {
        desk.run(&format!("export zero.txt -o small --format {format}"));
        assert_close(
            &[desk.vector("small", "a"), desk.vector("small", "b")].concat(),
            &[0.0, 0.0, 254.0, -100.0],
            1e-3,
        );
    }
}

#[test]
fn sentences_are_scored_and_sparse_entries_are_named() {
    let desk = Desk::with_lines(0);
    desk.write("v.txt", "a 1 0\nb 0 1\n");
    let scored = desk.pipe("score v.txt --batch", "a b\ta unknown\na b\n");
    assert_eq!(String::from_utf8_lossy(&scored.stdout), "a b a unknown\t0.7071\na b\t0.0000\n");

    desk.write("text", "first\ttea tea tea milk\nsecond\tmilk milk tea sugar sugar sugar\n");
    desk.run("train text -o m --model term-document --documents tagged --weighting count --min-count 1");
    let (terms, documents) = (desk.json("terms m second --top 2"), desk.json("contexts m tea"));
    assert_eq!(
        (column(&terms, "word"), numbers(&column(&terms, "score"))),
        (vec!["sugar", "milk"].into(), vec![3.0, 2.0])
    );
    assert_eq!(column(&documents, "word"), Value::from(vec!["first", "second"]));
    desk.fails("terms m third", 1, "there is no document or context \"third\"");
    desk.fails("contexts v.txt a", 2, "only the sparse models");
}
