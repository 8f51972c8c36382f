use serde_json::json;

use crate::support::{Desk, column};

fn desk(sweep: &str) -> Desk {
    let desk = Desk::new();
    desk.write("=pairs", "tokyo warsaw 9\ntokyo yen 5\ntokyo zloty 1\njapan poland 8\nyen seoul 2\n");
    desk.write("base.toml", "corpus = 'corpus.txt'\ndim = 8\nsample = 1e-3\ndevice = 'cpu'\neval = '=pairs'\n");
    desk.write("grid/s.toml", format!("extends = '../base.toml'\noutput = 'runs'\n[sweep]\n{sweep}\n"));
    desk
}

#[test]
fn shards_and_restarts_train_each_run_once_on_one_tokenised_corpus() {
    let desk = desk("window = [1, 2, 4]\nseed = [1, 2]");
    let logs = ["--shard 1/3", "--shard 2/3", ""].map(|shard| desk.run(&format!("sweep grid/s.toml {shard}")).1);
    assert_eq!(logs.each_ref().map(|log| log.matches("training on").count()), [2, 2, 2]);
    assert_eq!(logs.concat().matches("using the tokenised corpus").count(), 5);

    let ranking = desk.json("sweep grid/s.toml");
    let groups = ranking["groups"].as_array().unwrap();
    let means: Vec<f64> = groups.iter().map(|group| group["results"][0]["mean"].as_f64().unwrap()).collect();
    assert!(means.len() == 3 && means.is_sorted_by(|a, b| a >= b));
    let [a, b] = [0, 1].map(|at| {
        desk.json(&format!("eval {} =pairs", groups[0]["models"][at].as_str().unwrap()))[0]["score"].as_f64().unwrap()
    });
    assert!((means[0] - (a + b) / 2.0).abs() < 1e-12);
    assert!((groups[0]["results"][0]["deviation"].as_f64().unwrap() - (a - b).abs() / 2f64.sqrt()).abs() < 1e-12);
    let csv = desk.text("grid/runs/results.csv");
    assert!(
        csv.starts_with("rank,window,finished,planned,mean,mean sd,'=pairs Spearman,") && csv.lines().count() == 4,
        "{csv}"
    );
}

#[test]
fn a_failed_run_does_not_stop_the_others() {
    let desk = desk("learning-rate = [900, 0.05]\ndamping = [false]");
    let output = desk.command("sweep grid/s.toml").output().unwrap();
    let table = String::from_utf8(output.stdout).unwrap();
    assert!(
        output.status.code() == Some(1)
            && table.contains("1     0.05           false    1/1")
            && table.contains("900            false    0/1"),
        "{table}"
    );
}

#[test]
fn a_wrong_grid_is_refused_before_any_run() {
    for (sweep, cause) in
        [("window = [2, 99]", "line 4: window is 99"), ("window = 2", "must be a list"), ("", "no [sweep] table")]
    {
        desk(sweep).fails("sweep grid/s.toml", 2, cause);
    }
    desk("seed = [1]").fails("train --config grid/s.toml", 2, "firth sweep");
}

#[test]
fn a_finished_run_is_found_by_its_stored_settings_and_corpus_whatever_digest_its_name_has() {
    let desk = desk("window = [1, 2]");
    let trained = || desk.run("sweep grid/s.toml").1.matches("training on").count();
    assert_eq!(trained(), 2);
    for model in std::fs::read_dir(desk.path("grid/runs")).unwrap().map(|entry| entry.unwrap().path()) {
        if let Some((start, _)) = model.to_str().unwrap().strip_suffix(".firth").and_then(|name| name.rsplit_once('-'))
        {
            std::fs::rename(&model, format!("{start}-0123abcd.firth")).unwrap();
        }
    }
    desk.write("corpus.txt", desk.read("corpus.txt"));
    assert_eq!(trained(), 0);
    desk.write("base.toml", desk.text("base.toml") + "negatives = 3\n");
    assert_eq!(trained(), 2);
    desk.write("corpus.txt", desk.text("corpus.txt") + "one more line\n");
    assert_eq!(trained(), 2);
}

#[test]
fn the_best_config_repeats_the_best_model_and_refuses_a_changed_corpus() {
    let desk = desk("window = [1, 4]\nreproducible = [true]");
    let ranking = desk.json("sweep grid/s.toml --epochs 2 --rank-by Spearman");
    assert_eq!(ranking["ranked_by"], "=pairs Spearman");
    let best = desk.read("grid/runs/best.firth");
    assert!(best == desk.read(ranking["groups"][0]["models"][0].as_str().unwrap()));
    assert_eq!(desk.json("info grid/runs/best.firth")["settings"]["epochs"], 2);
    desk.run("train --config grid/runs/best.toml --device cpu");
    assert!(desk.read("grid/runs/repeated.firth") == best);
    desk.write("again.toml", desk.run("info grid/runs/best.firth --print-config corpus.txt").0);
    desk.run("train --config again.toml --device cpu -o again.firth");
    assert!(desk.read("again.firth") == best);

    desk.write("corpus.txt", desk.text("corpus.txt") + "one more line\n");
    for config in ["grid/runs/best.toml", "again.toml"] {
        desk.fails(&format!("train --config {config} -o changed.firth"), 1, "corpus-digest");
    }
}

#[test]
fn a_dry_run_lists_the_runs_that_the_flags_leave_and_writes_nothing() {
    let desk = desk("window = [1, 4]\nseed = [1, 2]");
    let runs = desk.json("sweep grid/s.toml --dry-run --window 3");
    assert_eq!(column(&runs, "settings"), json!(["seed=1", "seed=2"]));
    assert!(!desk.path("grid/runs").exists());
    desk.run("sweep grid/s.toml");
    assert_eq!(column(&desk.json("sweep grid/s.toml --dry-run --window 4"), "finished"), json!([true, true]));
}

#[cfg(unix)]
#[test]
fn a_program_scores_the_runs_and_only_a_flag_can_name_it() {
    let desk = desk("dim = [4, 16, 8]");
    desk.write("size.sh", "echo working; echo \"{\\\"bytes\\\": $(wc -c <\"$1\")}\"");
    let order = |ranking: serde_json::Value| column(&ranking["groups"], "values");
    let scored = desk.run("sweep grid/s.toml --json --rank-by bytes --score-with sh size.sh").0;
    assert_eq!(order(serde_json::from_str(&scored).unwrap()), json!([["16"], ["8"], ["4"]]));
    desk.write("base.toml", desk.text("base.toml") + "rank-by = 'lowest bytes'\n");
    assert_eq!(order(desk.json("sweep grid/s.toml")), json!([["4"], ["8"], ["16"]]));
    desk.fails("sweep grid/s.toml --rank-by bites", 2, "\"bytes\"");
    desk.fails("sweep grid/s.toml --score-with false", 2, "rank-by is");
    desk.write("base.toml", desk.text("base.toml") + "score-with = 'sh size.sh'\n");
    desk.fails("sweep grid/s.toml", 2, "unknown key \"score-with\"");
}

#[test]
fn a_report_draws_each_score_by_epoch_and_by_each_setting() {
    let desk = desk("window = [1, 4]\nnegatives = [2, 5]\nseed = [1, 2]");
    desk.run("sweep grid/s.toml --epochs 2");
    desk.run("report grid/runs -o report.html --words 50");
    let page = desk.text("report.html");
    for axis in ["window", "negatives", "epoch"] {
        assert!(page.contains(&format!("=pairs Spearman by {axis}")), "{axis}");
    }
}
