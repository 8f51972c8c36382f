use crate::support::{Desk, QUICK};

#[test]
fn a_failed_run_names_its_cause_and_leaves_the_output_alone() {
    let desk = Desk::new();
    desk.write("m", "precious");
    desk.write("empty.txt", " \n\n");
    desk.write("list.txt", "one\ntwo\n".repeat(10));
    desk.write("solid.txt", "x".repeat(3 << 20));
    for (arguments, status, cause) in [
        ("", 2, "there is no corpus"),
        ("missing.txt", 1, "cannot read missing.txt"),
        ("empty.txt", 1, "the corpus is empty"),
        ("list.txt", 1, "no line has two words"),
        ("solid.txt", 1, "without white space"),
        ("m", 2, "is the corpus itself"),
        ("corpus.txt --min-count 99999", 1, "min-count is 99999"),
        ("corpus.txt --sample 1e-30", 1, "dropped them all"),
        ("corpus.txt --dim 2049", 2, "dim is 2049, but must be from 1 to 2048"),
        ("corpus.txt --window 0", 2, "window is 0"),
        ("corpus.txt --sample -1", 2, "sample is -1"),
        ("corpus.txt --learning-rate nan", 2, "learning-rate is NaN"),
        ("corpus.txt --gpu-memory 8", 2, "such as 8GB"),
        ("corpus.txt --temp-dir nowhere", 1, "nowhere"),
        ("corpus.txt --device no-such-card", 1, "no-such-card"),
        ("corpus.txt --learning-rate 900 --damping=false", 1, "lower learning-rate from 900"),
        ("corpus.txt --model glove --learning-rate 900", 1, "lower learning-rate from 900"),
    ] {
        desk.fails(&format!("train -o m {QUICK} {arguments}"), status, cause);
        assert_eq!(desk.text("m"), "precious");
    }
    assert_eq!(std::fs::read_dir(desk.path("")).unwrap().count(), 5, "a temporary file was left");
}

#[test]
fn an_unwritable_output_is_found_before_the_corpus_is_read() {
    let desk = Desk::with_lines(0);
    for output in ["nowhere/m", ".", "corpus.txt/m", "new/"] {
        desk.fails(&format!("train corpus.txt -o {output} {QUICK}"), 1, &format!("cannot write {output}"));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn without_an_adapter_gpu_says_what_to_install_and_auto_takes_the_cpu() {
    let desk = Desk::new();
    let run = |device| {
        desk.command(&format!("train corpus.txt -o m --device {device}"))
            .env("VK_ICD_FILENAMES", "none")
            .env("VK_DRIVER_FILES", "none")
            .output()
            .unwrap()
    };
    crate::support::assert_failure(&run("gpu"), 1, "install the card's driver");
    assert!(run("auto").status.success());
}

#[test]
fn a_closed_pipe_is_no_error() {
    let desk = Desk::new();
    desk.train("corpus.txt");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = desk.command("similar model.firth tokyo").stdout(writer).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}
