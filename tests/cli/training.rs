use rand::{RngExt, SeedableRng};

use crate::support::{Desk, QUICK, numbers, with_header_changed};

#[track_caller]
fn assert_learns(desk: &Desk, arguments: &str) {
    let report = desk.json(&format!("train corpus.txt -o m {QUICK} {arguments}"));
    let losses = numbers(&report["losses"]);
    assert!(losses.len() == 4 && losses[3] > 0.0 && losses[3] < losses[0], "{losses:?}");
    let score = desk.planted_score("m");
    assert!(score >= 0.95, "{score} with {arguments}");
}

#[test]
fn the_cpu_learns_planted_relations() {
    let desk = Desk::with_lines(20_000);
    for arguments in ["", "--reproducible", "--precision f16", "--precision f16 --reproducible", "--simd portable"] {
        assert_learns(&desk, arguments);
    }
}

#[test]
fn the_gpu_learns_planted_relations_and_repeats_itself() {
    let desk = Desk::with_lines(12_000);
    if desk.has_gpu() {
        assert_learns(&desk, "--device gpu --batch-size 1024");
        let first = desk.read("m");
        assert_learns(&desk, "--device 0 --batch-size 1024 --threads 3");
        assert!(first == desk.read("m"));
    }
}

#[test]
fn the_widest_settings_train_stably_on_one_line_without_subsampling() {
    let desk = Desk::with_lines(1500);
    desk.write("corpus.txt", desk.text("corpus.txt").replace('\n', " "));
    for step in ["--reproducible=false", "--reproducible"] {
        let report = desk.json(&format!("train corpus.txt -o m {QUICK} --sample 0 --window 50 --negatives 100 {step}"));
        // Knowing nothing but that 1 pair in 101 is real costs 5.6; an untrained model costs 70.
        assert!(numbers(&report["losses"])[3] < 6.5, "{report}");
    }
}

#[test]
fn the_report_has_its_fixed_keys_and_a_true_mean_loss() {
    let desk = Desk::new();
    let report = desk
        .json(&format!("train corpus.txt -o m {QUICK} --learning-rate 1e-9 --sample 0 --negatives 3 --min-count 1"));
    assert_eq!(
        (&report["device"], &report["vocabulary"], &report["corpus_words"]),
        (&"cpu".into(), &376.into(), &16_000.into())
    );
    let words = report["words_per_second"].as_f64().unwrap() * report["train_seconds"].as_f64().unwrap();
    assert!((words - 64_000.0).abs() < 1.0);
    // With nothing learned, each of the 1 + 3 terms costs ln 2.
    assert!(numbers(&report["losses"]).iter().all(|loss| (loss - 4.0 * 2f64.ln()).abs() < 1e-4), "{report}");
}

#[test]
fn a_reproducible_run_depends_on_the_seed_and_not_on_the_threads() {
    let desk = Desk::new();
    let model = desk.train("corpus.txt --threads 1");
    assert!(model == desk.train("corpus.txt --threads 5"));
    let vectors = desk.run("similar model.firth tokyo").0;
    desk.train("corpus.txt --seed 2");
    assert_ne!(vectors, desk.run("similar model.firth tokyo").0);
}

#[test]
fn auto_never_takes_a_software_adapter_and_gpu_says_when_it_does() {
    let desk = Desk::with_lines(100);
    if desk.has_gpu() {
        let best = desk.json("devices")["adapters"][0].clone();
        let software = best["kind"] == "software";
        let train = "train corpus.txt -o m --epochs 1 --sample 0 --batch-size 400";
        assert_eq!(desk.json(train)["device"], if software { "cpu" } else { best["name"].as_str().unwrap() });
        assert_eq!(desk.run(&format!("{train} --device gpu")).1.contains("is a software adapter"), software);
        desk.fails(&format!("{train} --device gpu --gpu-memory 1kB"), 1, "but gpu-memory allows 1.0 kB");
        assert_eq!(desk.json(&format!("{train} --gpu-memory 1kB"))["device"], "cpu");
    }
}

#[test]
fn the_demo_needs_no_file_and_says_that_it_is_synthetic() {
    let (shown, _) = Desk::with_lines(0).run("demo --device cpu");
    assert!(shown.contains("synthetic") && shown.contains("as poland is to:\nwarsaw"), "{shown}");
}

#[test]
fn bench_checks_the_gpu_and_times_each_stage() {
    let desk = Desk::with_lines(0);
    if desk.has_gpu() {
        let timings =
            desk.json("bench --device gpu --vocabulary 500 --tokens 20000 --dim 8 --batch-size 512 --stage-time 20");
        assert!(timings["gpu"]["difference"].as_f64().unwrap() < 1e-4);
        assert!(
            timings["gpu"]["words_per_second"].as_f64().unwrap() > 0.0
                && timings["build_words_per_second_per_core"].as_f64().unwrap() > 0.0
        );
    }
}

#[test]
fn two_hundred_items_that_repeat_in_their_baskets_find_their_groups() {
    // Item i is in group i % 10 and occurs in proportion to 1/(i + 1). A basket favours one group.
    let mut generator = rand::rngs::Xoshiro256PlusPlus::seed_from_u64(1);
    let items: Vec<usize> = (0..200).collect();
    let mut text = String::new();
    for at in 0..160_000 {
        let weight = |item: &usize| if item % 10 == at / 20 % 10 { 1.0 } else { 0.12 } / (item + 1) as f64;
        let mut left = generator.random::<f64>() * items.iter().map(weight).sum::<f64>();
        let item = items.iter().take_while(|item| {
            left -= weight(item);
            left > 0.0
        });
        text += &format!("{}{}", item.count(), if at % 20 == 19 { '\n' } else { ' ' });
    }
    let desk = Desk::with_lines(0);
    desk.write("corpus.txt", text);
    for arguments in ["--learning-rate 0.025", "--learning-rate 0.05", "--reproducible", "--model glove --epochs 50"] {
        desk.run(&format!("train corpus.txt -o m {QUICK} --sample 0 {arguments}"));
        let vectors = firth::Vectors::open(desk.path("m")).unwrap();
        let in_group = |item: &usize| {
            vectors
                .similar(item.to_string(), 19)
                .unwrap()
                .iter()
                .filter(|near| near.word.parse::<usize>().unwrap() % 10 == item % 10)
                .count()
        };
        let share = items.iter().map(in_group).sum::<usize>() as f64 / (200.0 * 19.0);
        assert!(share > 0.98, "{share} with {arguments}");
    }
}

#[test]
fn a_small_corpus_shares_more_negatives_and_every_model_repeats_with_its_own_number() {
    let desk = Desk::with_lines(0);
    desk.write("corpus.txt", (0..12_000).map(|at| format!("w{} ", at * at % 2503)).collect::<String>());
    let run = format!("train corpus.txt -o m {QUICK} --reproducible");
    assert!(desk.run(&run).1.contains("shared-negatives is 64, since the corpus is small"));
    desk.write("stored.toml", desk.run("info m --print-config").0);
    desk.run("train corpus.txt -o again --config stored.toml");
    assert!(desk.read("m") == desk.read("again"));

    // As in a model whose run knew only the usual default.
    desk.write(
        "usual",
        with_header_changed(desk.read("m"), &[(r#"shared_negatives\":64"#, r#"unknown_to_firth\":64"#)]),
    );
    assert!(desk.run("info usual --print-config").0.contains("shared-negatives = 16"));
}
