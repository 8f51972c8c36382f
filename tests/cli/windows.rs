//! The rules of Windows for files, arguments and consoles.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::process::CommandExt;
use std::process::{Command, Stdio};

use windows_sys::Win32::System::Console::{CTRL_C_EVENT, GenerateConsoleCtrlEvent, SetConsoleCtrlHandler};

use crate::support::{Desk, QUICK};

#[test]
fn a_model_that_another_process_has_mapped_is_replaced() {
    let desk = Desk::new();
    let before = desk.train("corpus.txt");
    let held = firth::Vectors::open(desk.path("model.firth")).unwrap();
    let answer = held.similar("tokyo", 3).unwrap();
    assert_ne!(desk.train("corpus.txt --seed 9"), before);
    assert_eq!(held.similar("tokyo", 3).unwrap(), answer);

    drop(held);
    desk.train("corpus.txt");
    assert_eq!(desk.contents().into_keys().collect::<Vec<_>>(), ["corpus.txt", "model.firth"]);
}

#[test]
fn an_output_that_a_spreadsheet_holds_is_refused_before_the_work() {
    const SHARE_READ: u32 = 1;
    let desk = Desk::new();
    desk.write("counts.csv", "old");
    let _held = File::options().read(true).share_mode(SHARE_READ).open(desk.path("counts.csv")).unwrap();
    desk.fails("vocab corpus.txt -o counts.csv", 1, "another program has it open");
    assert_eq!(desk.text("counts.csv"), "old");
}

#[test]
fn wildcards_are_expanded() {
    let desk = Desk::new();
    desk.write("more.txt", desk.read("corpus.txt"));
    assert_eq!(desk.train("*.txt"), desk.train("corpus.txt more.txt"));
}

#[test]
fn nul_takes_an_output_and_leaves_nothing() {
    let desk = Desk::new();
    desk.run(&format!("train corpus.txt {QUICK} -o NUL"));
    desk.run("vocab corpus.txt -o nul");
    assert_eq!(desk.contents().into_keys().collect::<Vec<_>>(), ["corpus.txt"]);
}

#[test]
fn paths_may_be_long_and_in_any_script() {
    let desk = Desk::new();
    let folder = vec!["données-語料"; 30].join("\\");
    desk.write(&format!("{folder}\\corpus.txt"), desk.read("corpus.txt"));
    desk.run(&format!("train {folder}\\corpus.txt {QUICK} -o {folder}\\model.firth"));
    assert_eq!(desk.vector(&format!("{folder}\\model.firth"), "tokyo").len(), 24);
}

/// Ctrl-C reaches every process of a console, so the test runs again in one of its own.
#[test]
fn ctrl_c_saves_a_checkpoint() {
    const HIDDEN_CONSOLE: u32 = 0x800_0000;
    if std::env::var_os("FIRTH_OWN_CONSOLE").is_none() {
        let mut again = Command::new(std::env::current_exe().unwrap());
        again.args(["--exact", "windows::ctrl_c_saves_a_checkpoint"]).env("FIRTH_OWN_CONSOLE", "1");
        let said = String::from_utf8(again.creation_flags(HIDDEN_CONSOLE).output().unwrap().stdout).unwrap();
        return assert!(said.contains("1 passed"), "{said}");
    }
    // SAFETY: the call takes no memory. A child takes over its parent's choice.
    let ignore_ctrl_c = |ignore: bool| unsafe { SetConsoleCtrlHandler(None, ignore.into()) };
    let desk = Desk::new();
    ignore_ctrl_c(false);
    let mut command = desk.command(&format!("train corpus.txt {QUICK} --epochs 20000 -o model.firth"));
    let mut run = command.stderr(Stdio::piped()).spawn().unwrap();
    ignore_ctrl_c(true);
    let mut log = BufReader::new(run.stderr.take().unwrap()).lines().map_while(Result::ok);
    assert!(log.any(|line| line.starts_with("epoch")));
    // SAFETY: the call takes two numbers.
    if unsafe { GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0) } == 0 {
        run.kill().unwrap();
    }
    let last_words = log.last();
    assert_eq!(run.wait().unwrap().code(), Some(130), "{last_words:?}");
    assert!(desk.path("model.firth.checkpoint").is_file());
}
