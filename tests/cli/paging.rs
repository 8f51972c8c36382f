use crate::support::Desk;

#[test]
fn a_model_four_times_the_gpu_memory_has_the_bytes_of_one_that_fits() {
    let desk = Desk::with_lines(0);
    if !desk.has_gpu() {
        return;
    }
    // Most of the model is buckets, documents, or listed words that never occur.
    let line = |line: usize| (0..4).map(|at| format!("w{} ", (line * 4 + at).pow(2) % 5003)).collect::<String>() + "\n";
    desk.write("corpus.txt", (0..1500).map(line).collect::<String>());
    desk.write("words.txt", (0..40_000).map(|id| format!("w{id}\n")).collect::<String>());
    desk.write("pairs.txt", "w1 w4 9\nw1 w9 5\nw4 unseen 1\nw16 w25 2\n");
    let run = "corpus.txt --device gpu --dim 128 --epochs 1 --sample 0 --min-count 1 --batch-size 64 --eval pairs.txt";
    for (model, rows) in [("--subwords 3-4 --buckets 80000", 85_000), ("--model pv-dm --vocab words.txt", 81_500)] {
        let whole = desk.json(&format!("train {run} {model} -o whole"));
        let limit = rows * 128 * size_of::<f32>() / 4;
        let (paged, log) = desk.run(&format!("train {run} {model} -o paged --gpu-memory {limit}B --json"));
        assert!(log.contains("rare rows paged from the host"), "{log}");
        assert!(desk.read("paged") == desk.read("whole"), "{model}");
        let paged: serde_json::Value = serde_json::from_str(&paged).unwrap();
        assert_eq!(paged["scores"], whole["scores"]);
    }
}

#[test]
fn a_model_that_the_host_cannot_hold_is_refused_with_what_would_fit() {
    let desk = Desk::with_lines(50);
    if desk.has_gpu() {
        let huge = "--subwords 3-4 --buckets 500000000 --dim 2048";
        desk.fails(&format!("train corpus.txt -o m --device gpu --gpu-memory 1GB {huge}"), 1, "but this machine has");
    }
}

#[test]
fn a_budget_is_refused_before_training_or_lasts_to_the_end() {
    let desk = Desk::with_lines(0);
    if !desk.has_gpu() {
        return;
    }
    // A step on the few short documents touches far more rows than one on the long ones.
    let line = |line: usize, len: usize| (0..len).map(|at| format!("w{} ", (line * 31 + at) % 900)).collect::<String>();
    let lines = (0..8).map(|at| line(at, 2000)).chain((0..12_000).map(|at| line(at, 1)));
    desk.write("corpus.txt", lines.collect::<Vec<_>>().join("\n"));
    let run = "train corpus.txt -o m --device gpu --model pv-dbow --dim 256 --epochs 1 --sample 0 --batch-size 256";
    let mut outcomes = Vec::new();
    for megabytes in [4, 7, 8] {
        let output = desk.command(&format!("{run} --gpu-memory {megabytes}MB")).output().unwrap();
        let log = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success() == log.contains("training on"), "{log}");
        outcomes.push((output.status.success(), log.contains("paged")));
    }
    assert!(outcomes.contains(&(false, false)) && outcomes.contains(&(true, true)), "{outcomes:?}");
}
