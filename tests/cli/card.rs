//! What only a discrete card reaches, on the mock in `card.c`.

use std::io::Write;
use std::process::Command;

use crate::support::Desk;

struct Card {
    desk: Desk,
    loader: String,
}

impl Card {
    /// `None` without an adapter or Vulkan's headers.
    fn new() -> Option<Self> {
        let desk = Desk::new();
        desk.write("card/card.c", include_str!("card.c"));
        let built = desk.shell("cc -shared -fPIC card/card.c -o card/libvulkan.so.1 -ldl");
        if !desk.has_gpu() || !built.status.success() {
            assert!(std::env::var_os("FIRTH_REQUIRE_GPU").is_none(), "{}", String::from_utf8_lossy(&built.stderr));
            let _ = writeln!(std::io::stderr(), "SKIPPED: the mock card needs an adapter and libvulkan-dev");
            return None;
        }
        let loader = Command::new("cc").arg("-print-file-name=libvulkan.so.1").output().unwrap().stdout;
        Some(Self { desk, loader: String::from_utf8(loader).unwrap().trim().into() })
    }

    /// Whether it succeeded, and all that it printed.
    fn run(&self, line: &str, variables: &[(&str, &str)]) -> (bool, String) {
        let mut command = self.desk.command(line);
        command.env("LD_LIBRARY_PATH", self.desk.path("card")).env("LOADER", &self.loader);
        // The mock's types of memory are not the driver's.
        command.env_remove("VK_INSTANCE_LAYERS").env_remove("CUDA_VISIBLE_DEVICES");
        let done = command.envs(variables.iter().copied()).output().unwrap();
        (done.status.success(), String::from_utf8([done.stdout, done.stderr].concat()).unwrap())
    }
}

/// A model of 160 MB.
const LARGE: &str = "train corpus.txt -o m --subwords 3-4 --buckets 400000 --epochs 1 --batch-size 1024";

#[test]
fn a_model_past_the_card_s_budget_is_paged_within_it() {
    let Some(card) = Card::new() else { return };
    let (is_done, log) = card.run(&format!("{LARGE} --device gpu"), &[("OWN_MB", "100")]);
    let peak: u32 = log.rsplit("peak=").next().unwrap().trim().parse().unwrap();
    // The last block of 8 MB may pass it.
    assert!(is_done && log.contains("paged from the host") && peak < 108, "{log}");
}

#[test]
fn a_small_window_for_the_host_loses_no_device() {
    let Some(card) = Card::new() else { return };
    for (megabytes, must_fit) in [("1", false), ("8", false), ("12", false), ("32", true)] {
        let (is_done, log) = card.run(&format!("{LARGE} --device gpu"), &[("WINDOW_MB", megabytes)]);
        assert!(is_done || !must_fit && log.contains("room") && !log.contains("lost"), "{megabytes}: {log}");
    }
}

#[test]
fn a_small_job_opens_no_card_and_a_slow_card_gives_way() {
    let Some(card) = Card::new() else { return };
    let log = card.run("train corpus.txt -o m", &[]).1;
    assert!(log.contains("since the job is small") && log.contains("opened=0"), "{log}");
    // Which is the faster is no matter for a test. It is timed, and the model is that of the one that was taken.
    let job = "train corpus.txt --dim 1000 --sample 0 --epochs 70 --window 1 --negatives 1 --reproducible";
    let (is_done, log) = card.run(&format!("{job} -o timed -v"), &[]);
    assert!(is_done && log.contains("times as fast as Card"), "{log}");
    let device = if log.contains("training on the CPU") { "cpu" } else { "gpu" };
    assert!(card.run(&format!("{job} -o named --device {device}"), &[]).0);
    assert!(card.desk.read("timed") == card.desk.read("named"));
}

#[test]
fn a_card_that_the_job_was_not_given_is_not_seen() {
    let Some(card) = Card::new() else { return };
    for (visible, is_seen) in [("0", true), ("1", false), ("", false)] {
        let log = card.run("devices", &[("NVIDIA", "1"), ("CUDA_VISIBLE_DEVICES", visible)]).1;
        assert_eq!(log.contains("Card"), is_seen, "{log}");
    }
}
