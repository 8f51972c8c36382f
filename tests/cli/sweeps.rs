use crate::support::Desk;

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
    assert!(csv.starts_with("rank,window,finished,planned,mean,mean sd,'=pairs,") && csv.lines().count() == 4, "{csv}");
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
