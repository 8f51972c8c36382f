use crate::resuming::assert_resumes;
use crate::support::{Desk, QUICK, assert_close, assert_failure, numbers};

#[test]
fn replicas_learn_the_planted_relations() {
    let desk = Desk::with_lines(4000);
    let report = desk.json(&format!("train corpus.txt -o m {QUICK} --device cpu,cpu,cpu"));
    assert_eq!((&report["device"], &report["replicas"]), (&"cpu".into(), &3.into()));
    assert!(desk.planted_score("m") > 0.9);
}

#[test]
fn replicas_repeat_on_any_threads_with_any_pauses_and_from_their_model() {
    let desk = Desk::with_lines(600);
    let first = desk.train("corpus.txt --device cpu,cpu,cpu --threads 1");
    assert!(desk.train("corpus.txt --device cpu,cpu,cpu --threads 7 --metrics log") == first);
    assert!(desk.train("corpus.txt --device cpu,cpu,cpu --merge-every 5000") != first);

    desk.write("first.firth", &first);
    desk.write("again.toml", desk.run("info first.firth --print-config").0);
    desk.run("train corpus.txt --config again.toml -o again.firth");
    assert!(desk.read("again.firth") == first);

    assert_resumes(&desk, "--device cpu,cpu --batch-size 300 --precision f16");
    if desk.has_gpu() {
        assert_resumes(&Desk::with_lines(200), "--device 0,0 --batch-size 300");
    }
}

/// A released version wrote this checkpoint. It is never regenerated.
#[test]
fn a_stored_checkpoint_of_replicas_goes_on_from_where_it_stood() {
    let desk = Desk::with_lines(0);
    desk.write("corpus.txt", "the cat the café\n".repeat(200));
    desk.write("m.checkpoint", include_bytes!("../data/v1-replicas.checkpoint"));
    let run = "train corpus.txt --dim 4 --window 2 --sample 0 --epochs 300 --batch-size 80 --learning-rate 0.05 \
               --device cpu,cpu --reproducible";
    let stored = numbers(&desk.json("info m.checkpoint")["training"]["losses"]);
    let (_, log) = desk.run(&format!("{run} -o m --resume"));
    assert!(log.contains("resuming at step 68 "), "{log}");
    let losses = numbers(&desk.json("info m")["training"]["losses"]);
    assert!(losses.len() == 300 && losses[..stored.len()] == stored);
    assert_close(&[losses[7], losses[10], losses[15]], &[2.73; 3], 0.05);
}

#[test]
fn replicas_that_will_lose_to_one_device_are_warned_of() {
    let desk = Desk::with_lines(300);
    let log = |devices: &str| desk.run(&format!("train corpus.txt -o m {QUICK} --device {devices}")).1;
    assert!(log("cpu,cpu").contains("slower than one device, since they share the cores"));
    let warns_of_scores = |epochs: u32| {
        let run = format!("train corpus.txt -o m --dim 4 --sample 0 --device cpu,cpu --epochs {epochs}");
        desk.run(&run).1.contains("replicas may score well below one device")
    };
    assert_eq!([1, 100].map(warns_of_scores), [true, false]);
    if desk.has_gpu() {
        assert!(log("0,0 --merge-every 100").contains("slower than one device, since merging may take"));
    }
}

#[test]
fn a_list_of_devices_is_read_as_people_write_it() {
    let desk = Desk::with_lines(50);
    for written in ["[0, 1]", "[\"0\", \"1\"]", "\"0,1\"", "\" 0, 1 \""] {
        desk.write("run.toml", format!("device = {written}"));
        assert_eq!(desk.json("train --config run.toml --print-config")["device"], "0,1");
    }
    let name = "llvmpipe (LLVM 15.0.6, 256 bits)";
    assert_eq!(name.parse(), Ok(firth::Device::Name(name.into())));
    for model in ["glove", "svd"] {
        desk.fails(&format!("train corpus.txt -o m --model {model} --device cpu,cpu"), 2, "only the predictive models");
    }
    desk.fails(&format!("train corpus.txt -o m --device {}cpu", "cpu,".repeat(256)), 2, "the number of devices is 257");
    desk.fails("bench --device cpu,cpu", 2, "only one can be used here");
}

#[test]
fn ranks_that_cannot_train_together_refuse() {
    let desk = Desk::with_lines(50);
    let as_rank = |variable: &str, line: &str| desk.command(line).env(variable, "4").output().unwrap();
    for variable in ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"] {
        assert_failure(&as_rank(variable, "word2vec -train corpus.txt -output m"), 2, "only firth train uses ranks");
    }
    // With MPI, this process finds itself alone, as under a launcher that its library does not know.
    let cause = if cfg!(feature = "mpi") { "but MPI finds 1" } else { "built without MPI" };
    assert_failure(&as_rank("PMI_SIZE", "train corpus.txt -o m"), 2, cause);
    assert!(!desk.path("m").exists());
    // A batch script has this, and is still one process.
    assert!(as_rank("SLURM_NTASKS", &format!("train corpus.txt -o m {QUICK}")).status.success());
}
