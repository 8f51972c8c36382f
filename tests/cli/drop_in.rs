use serde_json::json;

use crate::support::{Desk, commands_in};

#[test]
fn the_manual_s_commands_write_those_tools_files() {
    let desk = Desk::with_lines(1500);
    let commands = commands_in(include_str!("../../docs/migrating.md"));
    assert!(commands.len() >= 4);
    for command in commands {
        desk.run(&format!(
            "{command} -device cpu{}",
            if command.starts_with("fasttext") { " -bucket 999" } else { "" }
        ));
    }
    let words = desk.text("vocab.txt").lines().count();
    assert!(desk.read("vectors.bin").starts_with(format!("{words} 200\n").as_bytes()));
    let classes: Vec<usize> =
        desk.text("classes.txt").lines().map(|line| line.split_once(' ').unwrap().1.parse().unwrap()).collect();
    assert!(
        classes.len() == words && classes.iter().all(|&class| class < 50) && classes.iter().any(|&class| class > 0)
    );
    assert_eq!(desk.vector("model.bin", "tokyo"), desk.vector("model.vec", "tokyo"));
    assert_ne!(desk.json("vector model.bin unheard"), json!(vec![0.0; 100]));
    let hidden: Vec<String> = desk.contents().into_keys().filter(|name| name.starts_with('.')).collect();
    assert!(hidden.is_empty(), "{hidden:?} were left behind");
}

#[test]
fn flags_that_are_not_supported_say_so() {
    let desk = Desk::with_lines(100);
    for (line, cause) in [
        ("word2vec -train corpus.txt -output v -cow 1", "-cow is not supported"),
        ("word2vec -train corpus.txt -output v -hs 1", "add -negative 0"),
        ("word2vec -train corpus.txt -output v -size big", "-size cannot be \"big\""),
        ("word2vec -train corpus.txt -output", "-output needs a value"),
        ("fasttext dump v.bin args", "dump is not supported"),
        ("fasttext quantize -output v -qnorm", "--format firth-pq"),
        ("fasttext supervised -input corpus.txt -output v -autotune-validation corpus.txt", "firth sweep"),
        ("fasttext supervised -input corpus.txt -output v -epoch 2.5", "-epoch cannot be \"2.5\""),
        ("fasttext cbow -input corpus.txt -output v -wordNgrams 2", "-wordNgrams above 1 is not supported"),
        ("fasttext cbow -verbose 0 -input corpus.txt -output v -loss ova", "cannot use objective one-vs-all"),
    ] {
        desk.fails(line, 2, cause);
    }
}

#[test]
fn classes_are_the_clusters_and_not_the_first_assignment() {
    // Three directions. Words start in the classes 0, 1, 2, 0, 1, 2, ..., which is wrong for a third of them.
    let clusters = [0, 1, 2, 0, 1, 2, 1, 2, 0, 0, 1, 2, 0, 1, 2, 2, 0, 1];
    let vector = |(word, &cluster): (usize, &usize)| {
        (0..3).map(move |dim| if dim == cluster { 1.0 } else { 0.01 * word as f32 })
    };
    let values = clusters.iter().enumerate().flat_map(vector).collect();
    let vectors = firth::Vectors::new((0..clusters.len()).map(|word| word.to_string()), 3, values).unwrap();
    assert_eq!(vectors.classes(3).unwrap(), clusters);
}
