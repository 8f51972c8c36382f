//! No command hurts a file, and none is hurt in silence by a file that changes.

#[cfg(unix)]
use std::io::{BufRead, BufReader, Write};
#[cfg(unix)]
use std::process::Stdio;

use crate::queries::COMPASS;
#[cfg(unix)]
use crate::support::assert_failure;
use crate::support::{Desk, QUICK};

#[test]
fn no_command_replaces_one_of_its_inputs() {
    let desk = Desk::with_lines(300);
    desk.train("corpus.txt");
    desk.write("base.toml", "dim = 8\n");
    desk.write("c.toml", "extends = 'base.toml'\ncorpus = 'corpus.txt'\n");
    desk.write("m.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1\n2 1 1\n");
    desk.write("m.mtx.rows", "a\nb\n");
    desk.write("l.svg", "tokyo\nyen\nwarsaw\n");
    desk.write("v.words", COMPASS);
    desk.write("v.vec", COMPASS);
    desk.write("x.checkpoint", desk.text("corpus.txt"));
    desk.write("t.qst", "1. north\na. west\nb. east\n");
    desk.write("t.ans", "b\n");
    let before = desk.contents();
    for line in [
        "train --config c.toml -o c.toml",
        "train --config c.toml -o base.toml",
        "train --config c.toml -o m --metrics ./c.toml",
        "train --config c.toml -o m --cache base.toml",
        "vocab --config c.toml -o c.toml",
        "phrases --config c.toml -o c.toml",
        "train --count-matrix m.mtx --model svd -o m.mtx.rows",
        "train corpus.txt --start-from v.vec --dim 2 -o v.vec",
        "train corpus.txt --start-from model.firth -o m --metrics model.firth",
        "train corpus.txt --eval t.qst -o t.ans",
        "train x.checkpoint -o x",
        "plot words model.firth l.svg -o l.svg",
        "export v.words -o v --format npy",
        "report model.firth --eval t.qst -o t.ans",
        "fasttext skipgram -input corpus.txt -output v -pretrainedVectors v.vec -dim 2",
        "train corpus.txt -o m --metrics ./m",
    ] {
        desk.fails(line, 2, "choose another name");
        assert!(desk.contents() == before, "{line}");
    }
    desk.run("train corpus.txt --start-from model.firth -o model.firth --device cpu");
}

#[test]
fn every_suffix_that_is_unpacked_is_packed() {
    let desk = Desk::with_lines(100);
    desk.write("v", COMPASS);
    let counts = desk.run("vocab corpus.txt").0;
    for (suffix, magic) in
        [("gz", &b"\x1f\x8b"[..]), ("BZ2", b"BZh"), ("xz", b"\xfd7zXZ"), ("zst", b"\x28\xb5\x2f\xfd")]
    {
        desk.run(&format!("export v -o v.txt.{suffix} --format word2vec-text"));
        desk.run(&format!("vocab corpus.txt -o counts.{suffix}"));
        assert!(desk.read(&format!("v.txt.{suffix}")).starts_with(magic));
        assert!(desk.read(&format!("counts.{suffix}")).starts_with(magic));
        assert_eq!(desk.vector(&format!("v.txt.{suffix}"), "northwest"), [-4.0, 3.0]);
        assert_eq!(desk.run(&format!("vocab corpus.txt --vocab counts.{suffix}")).0, counts);
    }
    desk.fails("export v -o v.firth.gz --format firth", 2, "cannot be compressed");
}

#[test]
fn a_longest_name_is_saved_and_a_longer_one_is_refused_at_once() {
    let desk = Desk::with_lines(100);
    let name = "n".repeat(255);
    desk.run(&format!("train corpus.txt -o {name} {QUICK} --checkpoint-every 1e-9"));
    assert!(desk.contents().keys().eq(["corpus.txt", &name]));
    desk.write("empty", "");
    desk.fails(&format!("train empty -o {name}n {QUICK}"), 1, "cannot write");
}

#[test]
fn what_a_killed_process_staged_is_removed_and_what_a_live_one_stages_is_not() {
    let desk = Desk::with_lines(100);
    let [dead, half_named, live] = [".firth-staged-0", "..firth-staged-1.XXXXXX", ".firth-staged-2"];
    for name in [dead, half_named, live, ".m.checkpoint.backup"] {
        desk.write(name, "content");
    }
    let lock = std::fs::File::open(desk.path(live)).unwrap();
    lock.lock().unwrap();
    desk.run(&format!("train corpus.txt -o m {QUICK}"));
    assert!(desk.contents().keys().eq([live, ".m.checkpoint.backup", "corpus.txt", "m"]));
}

#[test]
#[cfg(unix)]
fn links_stay_links_and_modes_stay_as_they_were() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let desk = Desk::with_lines(0);
    desk.write("v", COMPASS);
    desk.write("store/other", "");
    symlink("store/new", desk.path("link")).unwrap();
    let mode = |name: &str| desk.path(name).metadata().unwrap().permissions().mode();
    desk.run("export v -o link --format glove");
    assert!(desk.path("link").is_symlink() && desk.text("store/new").starts_with("east 2.0 0.0\n"));
    assert_eq!(mode("store/new"), mode("store/other"));

    std::fs::set_permissions(desk.path("store/new"), PermissionsExt::from_mode(0o600)).unwrap();
    desk.run("export v -o link --format word2vec-text");
    assert!(desk.path("link").is_symlink() && desk.text("store/new").starts_with("6 2\n"));
    assert_eq!(mode("store/new") & 0o777, 0o600);
}

#[test]
#[cfg(unix)]
fn standard_output_gets_the_file_and_nothing_else() {
    let desk = Desk::with_lines(300);
    let model = desk.train("corpus.txt");
    desk.run("phrases corpus.txt -o joined");
    for (line, expected) in [
        (format!("train corpus.txt {QUICK} --reproducible --checkpoint-every 1e-9"), model.clone()),
        (format!("train corpus.txt {QUICK} --reproducible --json"), model),
        ("phrases corpus.txt".into(), desk.read("joined")),
    ] {
        let output = desk.command(&format!("{line} -o /dev/stdout")).output().unwrap();
        assert!(output.status.success() && output.stdout == expected, "{line}");
    }
    desk.fails("export model.firth -o /dev/stdout --format npy", 2, "the output must be a file");
}

#[test]
#[cfg(unix)]
fn an_array_is_not_replaced_until_its_words_are_safe() {
    let desk = Desk::with_lines(0);
    desk.write("v", (0..300).map(|row| format!("{}{row} 1\n", "w".repeat(500))).collect::<String>());
    desk.write("out", "old array");
    desk.write("out.words", "old words");
    let before = desk.contents();
    // The array fits in this limit, and its words do not.
    assert_failure(&desk.shell("ulimit -f 64; exec firth export v -o out --format npy"), 1, "cannot write out.words");
    assert!(desk.contents() == before);
}

/// Windows lets no one write to a mapped file.
#[cfg(unix)]
#[test]
fn the_prompt_and_a_batch_notice_a_model_that_is_written_to() {
    let desk = Desk::with_lines(0);
    for (name, text) in [("first", "a 1 0\nb 1 1\nc 0 1\n"), ("second", "a 1 0\nx 1 1\ny 0 1\nz 1 0.1\n")] {
        desk.write("v", text);
        desk.run(&format!("export v -o {name} --format firth"));
    }
    for command in ["prompt p --top 1", "similar p --top 1 --batch"] {
        desk.write("p", desk.read("first"));
        let piped = Stdio::piped;
        let mut child = desk.command(command).stdin(piped()).stdout(piped()).stderr(piped()).spawn().unwrap();
        let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut ask = || {
            child.stdin.as_mut().unwrap().write_all(b"a\n").unwrap();
            answers.next().map(Result::unwrap)
        };
        assert!(ask().unwrap().contains('b'));
        desk.write("p", desk.read("second"));
        let after = ask();
        let output = child.wait_with_output().unwrap();
        if command.starts_with("prompt") {
            assert!(
                after.unwrap().starts_with('z') && String::from_utf8_lossy(&output.stderr).contains("p has changed")
            );
        } else {
            assert_eq!(after, None);
            assert_failure(&output, 1, "p was written to before line 2");
        }
    }
}

#[test]
#[cfg(unix)]
fn a_mapped_file_that_is_cut_short_ends_in_a_message() {
    let desk = Desk::with_lines(3000);
    desk.run("vocab corpus.txt --cache ids");
    let line = format!("train corpus.txt -o m {QUICK} --epochs 100000 --cache ids --checkpoint-every 0");
    let mut child = desk.command(&line).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    log.find(|line| line.starts_with("training on")).unwrap();
    desk.write("ids", "");
    assert!(log.any(|line| line.starts_with("error: a file was cut short")));
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

#[test]
#[cfg(unix)]
fn a_hangup_saves_a_checkpoint_unless_it_is_ignored() {
    let desk = Desk::with_lines(3000);
    let hang_up = |prefix: &str| {
        // The second hangup is as a closing terminal sends it.
        desk.shell(&format!(
            "{prefix} firth train corpus.txt -o m {QUICK} --epochs 600 --metrics log -q --restart & \
             while [ ! -s log ]; do sleep 0.01; done; kill -HUP $!; kill -HUP $!; wait $!; status=$?; rm log; exit $status"
        ))
    };
    assert_failure(&hang_up(""), 130, "--resume continues from m.checkpoint");
    assert_eq!(desk.json("info m.checkpoint")["checkpoint"], true);
    assert!(hang_up("trap '' HUP;").status.success());
}
