//! Real ranks, under Open MPI's `mpirun`.

use std::process::{Child, Command, Output, Stdio};

use crate::support::{Desk, QUICK};

/// One rank for each of the lines. A job that hangs is ended, with the status 110.
fn mpirun(desk: &Desk, lines: &[&str]) -> Command {
    let mut command = Command::new("mpirun");
    command.args(["--oversubscribe", "--allow-run-as-root", "--timeout", "300", "--mca", "mpi_yield_when_idle", "1"]);
    for (rank, line) in lines.iter().enumerate() {
        command.args((rank > 0).then_some(":"));
        // Each rank leaves its process's number in a file.
        command.args(["-n", "1", "sh", "-c", &format!("echo $$ >pid{rank}; exec \"$0\" {line}")]);
        command.arg(env!("CARGO_BIN_EXE_firth"));
    }
    command.current_dir(desk.path("")).env_remove("RUST_LOG").stdin(Stdio::null());
    command
}

fn training(arguments: &str) -> String {
    format!("train {QUICK} --reproducible -o ranks.firth {arguments}")
}

/// Returns standard output and the log.
#[track_caller]
fn train(desk: &Desk, ranks: usize, arguments: &str) -> (String, String) {
    let Output { status, stdout, stderr } = mpirun(desk, &vec![&*training(arguments); ranks]).output().unwrap();
    let log = String::from_utf8_lossy(&stderr).into_owned();
    assert!(status.success(), "{log}");
    (String::from_utf8(stdout).unwrap(), log)
}

#[test]
fn ranks_give_the_bytes_of_replicas_in_one_process() {
    let desk = Desk::with_lines(300);
    // Shares begin within a file and within a line, at an empty file, and at a packed one.
    let words = desk.text("corpus.txt").replace('\n', " ");
    desk.write("text/a.txt", words.repeat(2_500_000 / words.len()));
    desk.write("text/b.txt", "");
    desk.write("text/c.txt", desk.text("corpus.txt").repeat(1_200_000 / words.len()));
    desk.write("text/d.txt", [desk.read("corpus.txt"), b"\xff\n".to_vec()].concat());
    assert!(desk.shell("gzip text/d.txt").status.success());
    let brief = "--epochs 1 --sample 1e-5 --dim 5";
    for arguments in [
        format!("text {brief} --precision f16"),
        format!("text/c.txt text/d.txt.gz {brief} --model pv-dm --phrases 1 --min-count 1"),
        "corpus.txt --subwords 3-4 --buckets 1000 --objective hs".into(),
    ] {
        let (printed, log) = train(&desk, 3, &format!("{arguments} --json"));
        assert!(desk.read("ranks.firth") == desk.train(&format!("{arguments} --device cpu,cpu,cpu")), "{arguments}");
        assert_eq!(serde_json::from_str::<serde_json::Value>(&printed).unwrap()["replicas"], 3);
        assert_eq!(log.matches("words get vectors").count(), 1, "{log}");
        assert_eq!(log.contains("1 byte sequences are not valid"), arguments.starts_with("text"), "{log}");
    }

    let expected = desk.train("corpus.txt --device cpu,cpu");
    for is_cached in [false, true] {
        assert_eq!(train(&desk, 2, "corpus.txt --cache ids").1.contains("using the tokenised corpus"), is_cached);
        assert!(desk.read("ranks.firth") == expected);
    }
    if desk.has_gpu() {
        train(&desk, 2, "corpus.txt --device gpu --batch-size 500");
        assert!(desk.read("ranks.firth") == desk.train("corpus.txt --device 0,0 --batch-size 500"));
    }
}

#[test]
fn so_do_they_on_tables_and_graphs() {
    let desk = Desk::with_lines(300);
    desk.write("edges.txt", crate::graphs::edges());
    let corpus = desk.text("corpus.txt");
    let texts = corpus.lines().enumerate().map(|(id, line)| format!("d{id},\"{line}\nend\"\n"));
    desk.write("texts.csv", format!("id,text\n{}", texts.collect::<String>()));
    // Each user's events are spread over the whole file.
    let events = corpus.split_whitespace().enumerate().map(|(at, item)| format!("u{},{item}\n", at % 97));
    desk.write("events.csv", format!("user,item\n{}", events.collect::<String>()));
    for arguments in [
        "texts.csv --column text --model pv-dbow",
        "events.csv --column item --group-by user --hold-out 0.3",
        "edges.txt --graph --q 2 --hold-out 0.2",
    ] {
        let (printed, _) = train(&desk, 3, &format!("{arguments} --json"));
        assert!(desk.read("ranks.firth") == desk.train(&format!("{arguments} --device cpu,cpu,cpu")), "{arguments}");
        let scores = &serde_json::from_str::<serde_json::Value>(&printed).unwrap()["scores"];
        assert_eq!(scores[0]["score"].is_number(), arguments.contains("hold-out"));
    }
}

#[test]
fn a_difference_or_an_error_on_any_rank_ends_all() {
    let desk = Desk::with_lines(300);
    desk.write("other/corpus.txt", desk.text("corpus.txt").replacen('a', "b", 1));
    desk.write("blank.txt", "\n");
    for (first, second, cause) in [
        ("corpus.txt", "corpus.txt --window 3", "window is 5 on rank 0, but 3 on rank 1"),
        ("corpus.txt", "other/corpus.txt", "the corpus's file 1 is corpus.txt ("),
        ("corpus.txt", "missing.txt", "on rank 1: cannot read missing.txt"),
        ("corpus.txt", "corpus.txt --temp-dir missing", "on rank 1: cannot make a temporary file"),
        ("corpus.txt -o missing/m", "corpus.txt", "missing/m"),
        ("blank.txt", "blank.txt", "the corpus is empty"),
        ("-", "-", "ranks cannot share it"),
        ("corpus.txt --model glove", "corpus.txt --model glove", "only the predictive models"),
    ] {
        let output = mpirun(&desk, &[&training(first), &training(second)]).output().unwrap();
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(matches!(output.status.code(), Some(1 | 2)) && log.contains(cause), "no {cause:?} in: {log}");
        assert!(!desk.path("ranks.firth").exists());
    }
}

/// Starts three ranks, and signals the last once they have saved a new checkpoint.
fn signal_a_rank(desk: &Desk, arguments: &str, signal: &str) -> Child {
    let saved = || std::fs::read(desk.path("ranks.firth.checkpoint")).ok();
    let before = saved();
    let line = training(&format!("{arguments} --checkpoint-every 0.01"));
    let mut job = mpirun(desk, &[&*line; 3]).stderr(Stdio::null()).stdout(Stdio::null()).spawn().unwrap();
    while saved() == before {
        assert!(job.try_wait().unwrap().is_none(), "the run ended too soon");
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    assert!(desk.shell(&format!("kill {signal} $(cat pid2)")).status.success());
    job
}

#[test]
fn a_signalled_or_killed_rank_loses_nothing() {
    let desk = Desk::with_lines(6000);
    let run = "corpus.txt --epochs 40 --resume";
    let unbroken = desk.train(&format!("{run} --device cpu,cpu,cpu"));
    assert_eq!(signal_a_rank(&desk, run, "-TERM").wait().unwrap().code(), Some(130));
    assert_eq!(signal_a_rank(&desk, run, "-USR1").wait().unwrap().code(), Some(130));
    assert_eq!(signal_a_rank(&desk, run, "-KILL").wait().unwrap().code(), Some(137));
    let checkpoint = desk.read("ranks.firth.checkpoint");
    assert!(train(&desk, 3, run).1.contains("resuming at step"));
    assert!(desk.read("ranks.firth") == unbroken && !desk.path("ranks.firth.checkpoint").exists());

    desk.write("ranks.firth.checkpoint", &checkpoint);
    desk.write("model.firth.checkpoint", &checkpoint);
    assert!(train(&desk, 2, run).1.contains("resuming at step"));
    assert!(desk.read("ranks.firth") == desk.train(&format!("{run} --device cpu,cpu")));
    assert!(desk.planted_score("ranks.firth") > 0.9);
}

#[test]
fn a_rank_that_is_bound_to_one_core_says_so() {
    let desk = Desk::with_lines(300);
    let log = |start: &str| {
        let output = desk.shell(&format!("OMPI_COMM_WORLD_SIZE=1 {start} firth {}", training("corpus.txt")));
        String::from_utf8(output.stderr).unwrap()
    };
    let has_several_cores = std::thread::available_parallelism().unwrap().get() > 1;
    assert_eq!(log("taskset 1").contains("mpirun --bind-to none"), has_several_cores);
    assert!(!log("").contains("--bind-to") && log("").contains("kill -USR1"));
}

#[test]
fn a_shell_that_slurm_opened_is_not_one_of_several_ranks() {
    let desk = Desk::with_lines(300);
    for (variables, is_alone) in [
        ("SLURM_STEP_ID=4294967290", true),
        ("SLURM_STEP_ID=0 SLURM_PTY_PORT=4000", true),
        ("SLURM_STEP_ID=0", false),
        // A task that such a shell started, by way of a script.
        ("SLURM_STEP_ID=1 SLURM_PTY_PORT=4000 SLURM_TASK_PID=$$", false),
    ] {
        let start = format!("SLURM_STEP_NUM_TASKS=4 {variables} firth");
        let output = desk.shell(&format!("{start} word2vec -train corpus.txt -output v -size 4; exit $?"));
        assert_eq!(output.status.success(), is_alone, "{}", String::from_utf8_lossy(&output.stderr));
    }
}
