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
    for model in ["--subwords 3-4 --buckets 80000", "--model pv-dm --vocab words.txt"] {
        let whole = desk.json(&format!("train {run} {model} -o whole"));
        let limit = desk.read("whole").len() / 4;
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
