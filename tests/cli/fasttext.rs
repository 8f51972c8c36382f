//! Classifiers against fastText's own program.

use std::io::Write;

use crate::classifiers::{desk, lines};
use crate::support::{Desk, assert_close};

const FLAGS: &str =
    "-dim 10 -epoch 10 -lr 0.5 -wordNgrams 3 -minn 1 -maxn 3 -bucket 4000 -minCount 25 -thread 1 -verbose 0";

/// If it is missing, says that the test is skipped, or fails under `FIRTH_REQUIRE_FASTTEXT`.
fn has_fasttext(desk: &Desk) -> bool {
    let found = desk.shell("command -v fasttext").status.success();
    if !found {
        assert!(std::env::var_os("FIRTH_REQUIRE_FASTTEXT").is_none(), "this test needs fasttext");
        // Written directly, since the harness hides what a passing test prints.
        let _ = writeln!(std::io::stderr(), "SKIPPED {}: no fasttext", std::thread::current().name().unwrap());
    }
    found
}

#[track_caller]
fn output(desk: &Desk, script: &str) -> String {
    let done = desk.shell(script);
    assert!(done.status.success(), "{script}: {}", String::from_utf8_lossy(&done.stderr));
    String::from_utf8(done.stdout).unwrap()
}

/// Both programs print the same layout and words, and numbers that differ only by rounding.
#[track_caller]
fn assert_same(desk: &Desk, command: &str, compares_words: bool) {
    let [theirs, ours] = ["fasttext", "firth fasttext"].map(|program| output(desk, &format!("{program} {command}")));
    let [theirs, ours] = [&theirs, &ours].map(|text| text.split_inclusive([' ', '\t', '\n']).collect::<Vec<_>>());
    assert!(theirs.len() == ours.len() && theirs.len() > 3, "{command}");
    for (theirs, ours) in theirs.into_iter().zip(ours) {
        match (theirs.trim().parse(), ours.trim().parse()) {
            (Ok(theirs), Ok(ours)) => assert_close(&[ours], &[theirs], 1e-4),
            _ => assert!(theirs == ours || !compares_words, "{command}: {theirs:?} and {ours:?}"),
        }
    }
}

#[track_caller]
fn assert_same_answers(desk: &Desk, model: &str, loss: &str) {
    // The steps of fastText's sigmoid make ties, which it breaks by chance.
    let has_no_ties = ["softmax", "hs"].contains(&loss);
    assert_same(desk, &format!("predict-prob {model} asked.txt 2 0.01"), has_no_ties);
    assert_same(desk, &format!("predict {model} - < asked.txt"), has_no_ties);
    assert_same(desk, &format!("test {model} test.txt -1 0.3"), true);
    assert_same(desk, &format!("print-word-vectors {model} < words.txt"), true);
    assert_same(desk, &format!("print-sentence-vectors {model} < asked.txt"), true);
}

fn desk_with_questions() -> Desk {
    let desk = desk();
    desk.write("asked.txt", lines(30, 3) + "\nунseen\x0baet1\r w3 \n");
    desk.write("words.txt", "aet1 w3\n</s> éfac2 унseen\n");
    desk
}

#[test]
fn each_program_gives_the_other_s_answers_from_the_other_s_files() {
    let desk = desk_with_questions();
    if !has_fasttext(&desk) {
        return;
    }
    for loss in ["softmax", "hs", "ova", "ns"] {
        for program in ["fasttext", "firth fasttext"] {
            output(&desk, &format!("{program} supervised -input train.txt -output m {FLAGS} -loss {loss}"));
            assert_same_answers(&desk, "m.bin", loss);
        }
        let scores = output(&desk, "fasttext test m.bin test.txt");
        assert!(scores.split_whitespace().nth(3).unwrap().parse::<f64>().unwrap() > 0.9, "{loss}: {scores}");
    }
    // fastText 0.9.2 does not count a label's recall.
    let [theirs, ours] =
        ["fasttext", "firth fasttext"].map(|own| output(&desk, &format!("{own} test-label m.bin test.txt -1 0.5")));
    let precisions =
        |text: &str| text.lines().map(|line| line.split(' ').skip(4).take(3).collect()).collect::<Vec<String>>();
    assert_eq!(precisions(&ours), precisions(&theirs));
}

#[test]
fn quantised_and_pruned_files_give_fasttext_s_answers_and_damage_is_an_error() {
    let desk = desk_with_questions();
    if !has_fasttext(&desk) {
        return;
    }
    // Quantising the outputs needs 256 labels.
    let rare: String = (0..260).map(|number| format!("__label__rare{number} w{number}\n")).collect();
    desk.write("train.txt", desk.text("train.txt") + &rare);
    output(&desk, &format!("fasttext supervised -input train.txt -output m {FLAGS} -loss hs"));
    for flags in ["-dsub 3", "-cutoff 400 -qnorm -qout"] {
        output(&desk, &format!("fasttext quantize -input train.txt -output m -verbose 0 {flags}"));
        assert_same_answers(&desk, "m.ftz", "hs");
    }
    desk.fails("export m.ftz -o copy --format fasttext", 2, "pruned");

    let whole = desk.read("m.ftz");
    for len in (100..whole.len()).step_by(whole.len() / 20) {
        desk.write("bad", &whole[..len]);
        desk.fails("classify bad test.txt", 1, "truncated");
    }
    for at in (4..100).chain((100..whole.len()).step_by(whole.len() / 60)) {
        desk.write("bad", [&whole[..at], &[0xff], &whole[at + 1..]].concat());
        let status = desk.command("classify bad asked.txt").output().unwrap().status.code();
        assert!(matches!(status, Some(0 | 1)), "byte {at}: {status:?}");
    }
}

#[test]
fn fasttext_gives_the_labels_of_a_model_that_firth_s_own_rule_trained() {
    let desk = desk();
    if !has_fasttext(&desk) {
        return;
    }
    for flags in ["", "--balance", "--objective hs"] {
        desk.run(&format!("train train.txt -o m --model classifier --dim 10 --buckets 3000 --device cpu {flags}"));
        desk.run("export m -o m.bin");
        let theirs = output(&desk, "fasttext predict m.bin test.txt");
        assert_eq!(theirs, output(&desk, "firth fasttext predict m test.txt"), "{flags}");
    }
}

#[test]
fn verbose_0_prints_nothing_and_h_lists_the_flags() {
    let desk = desk();
    assert_eq!(desk.run(&format!("fasttext supervised -input train.txt -output m {FLAGS}")), Default::default());
    assert!(desk.run("fasttext supervised -h").0.contains("-lr 0.1\n"));
}
