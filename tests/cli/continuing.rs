use firth::{Matrix, Model, Vectors};

use crate::support::{Desk, QUICK};

fn vector(desk: &Desk, model: &str, matrix: Matrix, word: &str) -> Vec<f32> {
    Vectors::of(&Model::open(desk.path(model)).unwrap(), matrix).unwrap().vector(word).unwrap()
}

#[test]
fn new_words_join_a_finished_model_and_old_ones_stay() {
    let desk = Desk::with_lines(20_000);
    desk.write("first", desk.text("corpus.txt").replace("warsaw", "").replace("hanoi", "saigon"));
    desk.train("first");
    desk.run("train corpus.txt --start-from model.firth -o more --device cpu");
    let info = desk.json("info more");
    assert_eq!((&info["dim"], &info["vocabulary"]), (&24.into(), &377.into()));
    assert_eq!(desk.json("analogy more japan tokyo poland")[0]["word"], "warsaw");
    assert_eq!(vector(&desk, "more", Matrix::Target, "saigon"), vector(&desk, "model.firth", Matrix::Target, "saigon"));
    desk.fails("train corpus.txt --start-from model.firth -o more --dim 25", 2, "dim is 25, but must be 24");
}

#[test]
fn frozen_words_keep_their_bytes_on_every_path() {
    let desk = Desk::new();
    desk.write("frozen", "tokyo\r\nthe\r\n");
    let mut paths = vec!["--device cpu", "--device cpu --reproducible"];
    paths.extend(desk.has_gpu().then_some("--device gpu --batch-size 2000"));
    for precision in ["f32", "f16"] {
        desk.train(&format!("corpus.txt --precision {precision}"));
        for path in &paths {
            desk.run(&format!("train corpus.txt --start-from model.firth --freeze frozen -o more {path}"));
            for matrix in [Matrix::Target, Matrix::Context] {
                let kept = |word| vector(&desk, "more", matrix, word) == vector(&desk, "model.firth", matrix, word);
                assert!(kept("tokyo") && kept("the") && !kept("of"), "{precision} {path}");
            }
        }
    }
}

#[test]
fn a_run_starts_from_another_tool_s_vectors() {
    let desk = Desk::new();
    desk.write("given", "tokyo 0.5 -1 0.25\nelsewhere 1 2 3\n");
    desk.write("frozen", "tokyo\n");
    desk.run(&format!("train corpus.txt -o m {QUICK} --dim 3 --start-from given --freeze frozen"));
    assert_eq!(
        [vector(&desk, "m", Matrix::Target, "tokyo"), vector(&desk, "m", Matrix::Target, "elsewhere")],
        [[0.5, -1.0, 0.25], [1.0, 2.0, 3.0]]
    );
    let with_sum = "train corpus.txt -o m --dim 3 --start-from given --freeze frozen --word-vectors sum";
    desk.fails(with_sum, 2, "the frozen words would change; set word-vectors to target");
    desk.fails("train corpus.txt -o m --freeze frozen", 2, "give start-from too");
}
