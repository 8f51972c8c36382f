use std::ops::ControlFlow;

use firth::{Config, Device, Error};

use crate::support::{Desk, QUICK, assert_close, numbers, with_header_changed};

/// The run that `Desk::train` makes, with these further keys.
pub fn config(desk: &Desk, keys: &str) -> Config {
    desk.write(
        "run.toml",
        desk.run(&format!("train corpus.txt -o m {QUICK} --reproducible --resume --print-config {keys}")).0,
    );
    Config::load(desk.path("run.toml")).unwrap()
}

/// Whether the run ended before it had taken `steps` more.
pub fn advance(config: &Config, mut steps: u32) -> bool {
    let count_down = move |_: &firth::Progress| {
        steps = steps.saturating_sub(1);
        if steps == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    match firth::train(config, count_down) {
        Ok(_) => true,
        Err(Error::Interrupted(_)) => false,
        Err(other) => panic!("{other}"),
    }
}

#[track_caller]
pub fn assert_resumes(desk: &Desk, keys: &str) {
    let unbroken = desk.train(&format!("corpus.txt {keys}"));
    let config = config(desk, keys);
    let stops = (0..).take_while(|_| !advance(&config, 7)).count();
    assert!(stops >= 1 && desk.read("m") == unbroken && !desk.path("m.checkpoint").exists(), "{keys}");
}

#[test]
fn an_interrupted_run_ends_in_the_bytes_of_an_unbroken_one() {
    let desk = Desk::new();
    assert_resumes(&desk, "--batch-size 1000");
    assert_resumes(&desk, "--batch-size 1000 --precision f16");
    if desk.has_gpu() {
        assert_resumes(&desk, "--batch-size 1000 --device gpu");
    }
}

#[test]
fn an_error_at_the_end_of_a_run_leaves_a_checkpoint() {
    let desk = Desk::with_lines(300);
    let unbroken = desk.train("corpus.txt");
    let config = config(&desk, "");
    let block_output = |_: &firth::Progress| {
        std::fs::create_dir_all(desk.path("m/in-the-way")).unwrap();
        ControlFlow::Continue(())
    };
    assert!(firth::train(&config, block_output).unwrap_err().to_string().contains("--resume continues from"));
    std::fs::remove_dir_all(desk.path("m")).unwrap();
    assert!(advance(&config, 1) && desk.read("m") == unbroken);
}

/// A released version wrote this checkpoint, with the defaults that a large corpus has. It is never regenerated.
#[test]
fn a_checkpoint_keeps_the_sample_and_the_rate_that_it_began_with() {
    let desk = Desk::with_lines(0);
    desk.write("corpus.txt", "the cat the café\n".repeat(200));
    desk.write("m.checkpoint", include_bytes!("../data/v1-defaults.checkpoint"));
    let (_, log) = desk.run("train corpus.txt -o m --dim 4 --epochs 3000 --device cpu --resume");
    assert!(log.contains("resuming at step"), "{log}");
    let settings = &desk.json("info m")["settings"];
    assert_eq!((&settings["sample"], &settings["learning-rate"]), (&1e-4.into(), &0.05.into()));
}

#[test]
fn a_checkpoint_moves_between_back_ends() {
    let desk = Desk::new();
    if desk.has_gpu() {
        let expected = numbers(
            &desk.json(&format!("train corpus.txt -o whole {QUICK} --reproducible --batch-size 500"))["losses"],
        );
        let mut config = config(&desk, "--batch-size 500");
        for device in [Device::Cpu, Device::Gpu].into_iter().cycle() {
            config.run.device = device;
            if advance(&config, 20) {
                break;
            }
        }
        let losses = numbers(&desk.json("info m")["training"]["losses"]);
        assert!(losses.len() == 4 && losses.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-3), "{losses:?}");
    }
}

#[test]
fn a_change_or_damage_is_refused_by_name_and_loses_nothing() {
    let desk = Desk::new();
    assert!(!advance(&config(&desk, "--threads 1"), 5));
    let (checkpoint, corpus) = (desk.read("m.checkpoint"), desk.text("corpus.txt"));
    desk.fails("train --config run.toml --window 3", 1, "window was 5 and is now 3");
    desk.write("corpus.txt", corpus.replacen('\n', " ", 1));
    desk.fails("train --config run.toml", 1, "the corpus or its vocabulary has changed");
    assert!(desk.read("m.checkpoint") == checkpoint);

    desk.write("corpus.txt", corpus);
    desk.write("m.checkpoint", [&checkpoint[..9000], &[!checkpoint[9000]], &checkpoint[9001..]].concat());
    desk.fails("train --config run.toml", 1, "or give --restart");
    desk.write("m.checkpoint", checkpoint);
    assert!(desk.run("train --config run.toml --threads 3").1.contains("resuming at step 5 "));
}

#[test]
#[cfg(unix)]
fn signals_and_kills_lose_nothing() {
    use std::process::{Command, Stdio};
    let desk = Desk::with_lines(6000);
    let unbroken = desk.train("corpus.txt --epochs 40");
    config(&desk, "--epochs 40 --checkpoint-every 0.01");
    let saved = || std::fs::read(desk.path("m.checkpoint")).ok();
    for (signal, status) in [("-TERM", Some(130)), ("-KILL", None), ("-INT", Some(130))] {
        let before = saved();
        let mut child = desk.command("train --config run.toml").stderr(Stdio::null()).spawn().unwrap();
        while saved() == before {
            assert!(child.try_wait().unwrap().is_none(), "the run ended too soon");
        }
        assert!(Command::new("sh").args(["-c", &format!("kill {signal} {}", child.id())]).status().unwrap().success());
        assert_eq!(child.wait().unwrap().code(), status);
        assert_eq!(desk.json("info m.checkpoint")["checkpoint"], true);
    }
    desk.run("train --config run.toml --checkpoint-every 0");
    assert!(desk.read("m") == unbroken);
}

#[test]
#[cfg(unix)]
fn a_disk_that_takes_no_more_leaves_the_old_model_and_says_how_to_go_on() {
    let desk = Desk::with_lines(300);
    desk.write("m", "precious");
    let output = desk.shell(&format!("ulimit -f 64; exec firth train corpus.txt -o m {QUICK} --dim 500"));
    crate::support::assert_failure(&output, 1, "once that is mended");
    assert_eq!(desk.text("m"), "precious");
}

#[test]
fn metrics_have_one_line_for_each_epoch_across_resumes() {
    let desk = Desk::new();
    desk.write("pairs", "tokyo warsaw 9\ntokyo yen 5\ntokyo zloty 1\n");
    let config = config(&desk, "--batch-size 1000 --metrics log --eval pairs");
    while !advance(&config, 3) {}
    let lines: Vec<serde_json::Value> =
        desk.text("log").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        lines.iter().map(|line| line["loss"].as_f64().unwrap()).collect::<Vec<_>>(),
        numbers(&desk.json("info m")["training"]["losses"])
    );
    assert_eq!(
        (&lines[3]["epoch"], &lines[3]["scores"][0]["score"]),
        (&4.into(), &desk.json("eval m pairs")[0]["score"])
    );
}

/// A checkpoint that a released version wrote. It is never regenerated.
#[test]
fn a_stored_checkpoint_resumes() {
    let desk = Desk::with_lines(0);
    desk.write("corpus.txt", "the cat the café\n".repeat(20));
    desk.write("m.checkpoint", include_bytes!("../data/v1.checkpoint"));
    let stored = numbers(&desk.json("info m.checkpoint")["training"]["losses"]);
    let run =
        "train corpus.txt --dim 4 --window 2 --sample 0 --epochs 20000 --batch-size 80 --device cpu --reproducible";
    let (_, log) = desk.run(&format!("{run} -o m --resume"));
    assert!(!stored.is_empty() && log.contains(&format!("resuming at step {} ", stored.len())), "{log}");

    // It keeps the losses that it had, and goes on through the batches of an unbroken run.
    let resumed = numbers(&desk.json("info m")["training"]["losses"]);
    let unbroken = numbers(&desk.json(&format!("{run} -o whole"))["losses"]);
    assert_eq!(resumed[..stored.len()], stored);
    // At a high rate, another processor's rounding grows. Once the rate has fallen, a loss tells only of its batch.
    let late = 18_000;
    assert_close(&resumed[late..], &unbroken[late..], 1e-4);
    assert!(unbroken[late..].windows(2).any(|pair| (pair[0] - pair[1]).abs() > 0.05));
}

#[test]
fn a_checkpoint_of_other_steps_goes_on_from_its_share_of_the_run() {
    let desk = Desk::new();
    assert!(!advance(&config(&desk, "--batch-size 100"), 40));
    let (checkpoint, resume) = (desk.read("m.checkpoint"), "train --config run.toml");
    let first_step = |log: String| log.split("resuming at step ").nth(1).unwrap().split(' ').next().unwrap().to_owned();
    let taken: i64 = first_step(desk.run(resume).1).parse().unwrap();
    // Without this key, the number of its step means nothing.
    desk.write("m.checkpoint", with_header_changed(checkpoint, &[("steps_per_epoch", "steps_per_other")]));
    let found: i64 = first_step(desk.run(resume).1).parse().unwrap();
    assert!(taken >= 40 && (found - taken).abs() <= 3, "{found} for {taken}");
}
