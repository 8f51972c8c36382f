use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::support::{Desk, QUICK, assert_close, column, numbers};

/// Sixty tagged documents, each drawn from twelve words of its own choosing.
fn library() -> Desk {
    let (desk, mut generator) = (Desk::with_lines(0), rand::rngs::Xoshiro256PlusPlus::seed_from_u64(1));
    let mut document = |id| {
        let own: Vec<u32> = (0..12).map(|_| generator.random_range(0..150)).collect();
        format!(
            "doc {id}\t{}\n",
            (0..50).map(|_| format!("w{} ", own[generator.random_range(0..12)])).collect::<String>()
        )
    };
    desk.write("corpus.txt", (0..60).map(&mut document).collect::<String>());
    desk
}

#[test]
fn inferred_vectors_find_their_documents_whatever_the_batch() {
    let desk = library();
    for model in ["pv-dbow", "pv-dm", "pv-dbow --objective hs", "pv-dbow --objective softmax", "lsa"] {
        desk.run(&format!(
            "train corpus.txt -o m {QUICK} --documents tagged --sample 0 --min-count 1 --epochs 40 --model {model}"
        ));
        let stored = firth::Vectors::open_part(desk.path("m"), Some(firth::Matrix::Documents), None).unwrap();
        let inferred = desk.json("infer m corpus.txt --documents tagged --threads 3");
        let finds_itself = |one: &&serde_json::Value| {
            let vector = numbers(&one["vector"]).iter().map(|&value| value as f32).collect();
            stored.nearest(&[(vector, 1.0)], &[], &firth::Search::top(1)).unwrap()[0].word == one["id"]
        };
        assert!(inferred.as_array().unwrap().iter().filter(finds_itself).count() >= 57, "{model}");
        desk.write("last.txt", desk.text("corpus.txt").lines().last().unwrap());
        assert_eq!(desk.json("infer m last.txt --documents tagged")[0], inferred[59]);
        if model == "lsa" {
            let own: Vec<f64> = stored.vector("doc 59").unwrap().into_iter().map(f64::from).collect();
            assert_close(&numbers(&inferred[59]["vector"]), &own, 0.01);
        }
    }
}

#[test]
fn documents_are_named_by_their_kind_with_or_without_a_cache() {
    let desk = Desk::with_lines(0);
    desk.write("books/a.txt", "\u{feff}x y\r\nx z\r\n\r\n  \r\ny y");
    desk.write("books/old/b.txt", "z\n");
    desk.write("books/zero.txt", "");
    desk.write("tagged", "p\tx y\nq\t\np\tx\n");
    desk.write("records", "{\"t\": \"x\\ny\", \"n\": 7}\n\n{\"t\": [\"x\"], \"n\": \"é\"}\n");
    for (arguments, ids, of_x) in [
        ("books/a.txt", "1 2 5", &[1.0, 1.0, 0.0][..]),
        ("books --documents paragraph", "a.txt:1 a.txt:2 old/b.txt:1", &[2.0, 0.0, 0.0]),
        ("books --documents file", "a.txt old/b.txt zero.txt", &[2.0, 0.0, 0.0]),
        ("tagged --documents tagged", "p q", &[2.0, 0.0]),
        ("records --json-field t --id-field n", "7 é", &[1.0, 1.0]),
    ] {
        for cache in ["", "--cache cache", "--cache cache"] {
            desk.run(&format!("train {arguments} -o m --model term-document --weighting count --min-count 1 {cache}"));
            desk.run("export m -o m.mtx --format matrix-market");
            assert_eq!(desk.text("m.mtx.columns").trim().replace('\n', " "), ids);
            assert_eq!(desk.vector("m", "x"), of_x);
        }
    }
    desk.fails(
        "train books -o m --model pv-dm --documents tagged",
        1,
        "a.txt, line 1: expected an id, a tab and the text",
    );
}

#[test]
fn search_ranks_by_tf_idf_and_by_centroids() {
    let desk = Desk::with_lines(0);
    desk.write("texts", "the cat\nthe cat dog\nthe car\n...\n");
    desk.write("v", "cat 1 0\ndog 0.6 0.8\ncar 0 -2\n");
    // The idf of the is log(4/3), that of cat log 2, and that of dog log 4.
    let [the, cat, dog] = [4.0 / 3.0, 2.0, 4.0].map(f64::log10);
    let found = desk.json("search texts --query CAT --weighting tfidf --top 2");
    assert_eq!(column(&found, "id"), json!(["1", "2"]));
    assert_close(&numbers(&column(&found, "score")), &[cat / cat.hypot(the), cat / cat.hypot(the).hypot(dog)], 1e-6);
    assert_eq!(column(&desk.json("search texts --like 2"), "id"), json!(["1", "3"]));
    // The second centroid is (0.8, 0.4), and the last document has none.
    let found = desk.json("search texts --like 1 --model v");
    assert_close(&numbers(&column(&found, "score")), &[0.8 / 0.8f64.sqrt(), 0.0, 0.0], 1e-6);
    desk.fails("search texts --query zebra", 1, "no word that is known");
    desk.fails("search texts --like 9", 1, "no document has the id \"9\"");
}

#[test]
fn continuing_keeps_named_documents_and_never_confuses_numbered_ones() {
    let desk = library();
    desk.write("new.txt", "fresh\tw1 w2 w3 w1 w2\n");
    for (kind, id, stays) in [("tagged", "doc 0", true), ("line --lines", "1", false)] {
        desk.run(&format!("train corpus.txt -o a {QUICK} --model pv-dm --documents {kind} --sample 0"));
        desk.run("train new.txt -o b --start-from a --learning-rate 1e-9 --device cpu");
        let [before, after] = ["a", "b"].map(|model| desk.vector(&format!("{model} --matrix documents"), id));
        assert_eq!(before.iter().zip(after).all(|(a, b)| (a - b).abs() < 1e-6), stays);
    }
}
