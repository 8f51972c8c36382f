use firth::Vectors;
use serde_json::json;

use crate::support::Desk;

const COMPASS: &str = "east 2 0\nnorth 0 3\nnortheast 3 4\nwest -1 0\nnorthwest -4 3\nnowhere 0 0\n";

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
fn eval_reports_kind_score_and_coverage() {
    let desk = Desk::with_lines(0);
    desk.write("v", COMPASS);
    desk.write("a", "North,NorthEast,9\neast,west,1\neast,north,10\neast,south,3\n");
    desk.write("b", ": turns\neast northeast west northwest\neast northeast west north\n");
    assert_eq!(
        desk.json("eval v a b"),
        json!([
            { "file": "a", "kind": "similarity", "score": 0.5, "used": 3, "total": 4, "cut_off": 6 },
            { "file": "b", "kind": "analogy", "score": 0.5, "used": 2, "total": 2, "cut_off": 6 },
        ])
    );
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
