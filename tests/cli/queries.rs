use firth::Vectors;
use serde_json::json;

use crate::support::{Desk, assert_close, column, numbers};

pub const COMPASS: &str = "east 2 0\nnorth 0 3\nnortheast 3 4\nwest -1 0\nnorthwest -4 3\nnowhere 0 0\n";

#[test]
fn similar_and_analogy_give_cosines_without_the_given_words() {
    let desk = Desk::with_lines(0);
    desk.write("v", COMPASS);
    assert_eq!(desk.run("similar v north --top 3").0, "northeast  0.8000\nnorthwest  0.6000\neast       0.0000\n");
    let found = desk.json("analogy v east northeast west --top 99");
    assert_eq!((found.as_array().unwrap().len(), &found[0]["word"]), (3, &json!("northwest")));
    // The query is (0.6, 0.8) − (1, 0) + (−1, 0).
    assert!((found[0]["score"].as_f64().unwrap() - 1.6 / 2.6f64.sqrt()).abs() < 1e-6);
    desk.fails("similar v Nroth", 1, "\"Nroth\" is not in the vocabulary; did you mean \"north\"?");
}

#[test]
fn every_metric_ranks_dense_and_sparse_vectors_alike() {
    let desk = Desk::with_lines(0);
    desk.write("dense", "a 3 4 0\nb 0 4 0\nc 6 8 1\n");
    desk.write("table", format!("x y z\n{}", desk.text("dense")));
    desk.run("train --count-matrix table -o sparse --model cooccurrence");
    for model in ["dense", "sparse"] {
        for (metric, words, scores) in [
            ("cosine", ["c", "b"], [10.0 / 101f64.sqrt(), 0.8]),
            ("dot", ["c", "b"], [50.0, 16.0]),
            ("euclidean", ["b", "c"], [3.0, 26f64.sqrt()]),
            ("manhattan", ["b", "c"], [3.0, 8.0]),
        ] {
            let found = desk.json(&format!("similar {model} a --metric {metric}"));
            assert_eq!(column(&found, "word"), json!(words));
            assert_close(&numbers(&column(&found, "score")), &scores, 1e-5);
            assert_close(
                &[desk.json(&format!("score {model} a {} --metric {metric}", words[1]))["score"].as_f64().unwrap()],
                &scores[1..],
                1e-5,
            );
        }
    }
}

#[test]
fn sums_products_candidates_and_the_odd_one_out() {
    let desk = Desk::with_lines(0);
    desk.write("v", COMPASS);
    assert_eq!(desk.json("similar v northeast - east + west"), desk.json("analogy v east northeast west"));
    assert_eq!(desk.json("similar v north --allow-given")[0], json!({ "word": "north", "score": 1.0 }));
    assert_eq!(
        column(&desk.json("similar v north --among west,northwest,south"), "word"),
        json!(["northwest", "west"])
    );
    assert_eq!(column(&desk.json("similar v north --limit 3"), "word"), json!(["northeast", "east"]));
    // Northwest's cosines with northeast, west and east are 0, 0.8 and −0.8.
    assert_close(
        &numbers(&column(&desk.json("analogy v east northeast west --multiply --top 1"), "score")),
        &[0.5 * 0.9 / 0.1],
        1e-3,
    );
    assert_eq!(desk.json("odd v east northeast north west")[0]["word"], "west");
    assert_eq!(desk.vector("v", "east unknown north"), [1.0, 1.5]);
    desk.fails("analogy v east west", 2, "takes three words, not 2");
}

#[test]
fn batches_and_the_prompt_go_on_past_an_unknown_word() {
    let desk = Desk::with_lines(0);
    desk.write("v", COMPASS);
    let batch = desk.pipe("similar v --batch --top 1", "\u{feff}north\r\nsouth\r\n\r\nnorth + west\r\n");
    assert_eq!(
        (batch.status.code(), &batch.stdout[..]),
        (Some(1), &b"north\tnortheast\t0.8000\nnorth + west\tnorthwest\t0.9899\n"[..])
    );
    assert!(String::from_utf8_lossy(&batch.stderr).contains("line 2: \"south\" is not in the vocabulary"));
    let prompt = desk.pipe("prompt v --top 1", "south\n:score east west\nnorth\n:quit\nwest\n");
    assert_eq!((prompt.status.code(), &prompt.stdout[..]), (Some(0), &b"-1.0000\nnortheast  0.8000\n"[..]));
}

#[test]
fn arrays_and_tables_for_other_tools_keep_odd_keys_or_refuse_them() {
    let desk = Desk::with_lines(0);
    desk.write("v", b"=1+1 1 2\nnew york 3 0.5\n\xff 5 6\n");
    desk.run("export v -o a.npy --format npy-f16");
    let array = desk.read("a.npy");
    assert!(String::from_utf8_lossy(&array[..128]).contains("'<f2', 'fortran_order': False, 'shape': (3, 2)"));
    assert_eq!((&array[127..132], array.len()), (&[b'\n', 0, 0x3c, 0, 0x40][..], 140));
    assert_eq!(desk.read("a.npy.words"), b"=1+1\nnew york\n\xff\n");
    desk.run("export v -o p.tsv --format projector --limit 2");
    assert_eq!(
        (desk.text("p.tsv"), desk.text("p.tsv.labels.tsv")),
        ("1\t2\n3\t0.5\n".into(), "'=1+1\nnew york\n".into())
    );
    for format in ["firth", "firth-f16", "fasttext"] {
        desk.run(&format!("export v -o copy --format {format}"));
        let copy = Vectors::open(desk.path("copy")).unwrap();
        assert_eq!([copy.vector("new york").unwrap(), copy.vector(b"\xff").unwrap()], [[3.0, 0.5], [5.0, 6.0]]);
    }
    desk.fails("export v -o out --format word2vec-text", 1, "the key \"new york\" holds white space");
}

#[test]
fn every_export_holds_the_model_s_vectors() {
    let desk = Desk::new();
    desk.train("corpus.txt");
    for format in ["word2vec-text", "word2vec-binary", "glove"] {
        let [target, context, sum] = ["target", "context", "sum"].map(|matrix| {
            desk.run(&format!("export model.firth -o {matrix} --format {format} --matrix {matrix}"));
            Vectors::open(desk.path(matrix)).unwrap().vector("tokyo").unwrap()
        });
        assert_ne!(target, context);
        assert_eq!(sum, target.iter().zip(&context).map(|(w, c)| w + c).collect::<Vec<_>>());
        assert_eq!(desk.json("similar target tokyo"), desk.json("similar model.firth tokyo"));
    }
    desk.fails("export model.firth -o model.firth --format glove", 2, "is also an input");
    desk.fails("export target -o out --format glove --matrix sum", 2, "no context vectors");
}
