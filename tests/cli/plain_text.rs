//! Users' text stays text, and nothing but firth's own words reaches their terminal.

use crate::support::Desk;

#[cfg(target_os = "linux")]
const RED: &str = "\x1b[31m";

#[test]
#[cfg(target_os = "linux")]
fn no_escape_code_reaches_a_terminal_and_a_pipe_gets_the_exact_bytes() {
    let desk = Desk::with_lines(0);
    desk.write("corpus.txt", format!("a{RED} b\u{9b}\n").repeat(5));
    desk.write("v", format!("a{RED} 1 0\nb\u{9b} 1 1\n"));
    desk.write("queries", format!("a{RED}\n"));
    desk.write("tagged", format!("id{RED}\tb\u{9b}\n"));
    for line in [
        "vocab corpus.txt",
        "vocab corpus.txt --json",
        "similar v --batch <queries",
        "infer v tagged --documents tagged",
    ] {
        // `script` gives the command a terminal.
        let shown =
            String::from_utf8(desk.shell(&format!("script -qec 'firth -q {line}' /dev/null </dev/null")).stdout)
                .unwrap();
        assert!(shown.contains("\\u001b[31m") && !shown.contains(['\x1b', '\u{9b}']), "{line}: {shown:?}");
    }
    assert!(desk.run("vocab corpus.txt").0.contains(RED));

    let failure = desk.command("info").arg(format!("no{RED}such")).output().unwrap();
    assert!(String::from_utf8(failure.stderr).unwrap().contains("cannot read no\\u001b[31msuch"));
}

#[test]
fn projector_labels_are_one_cell_on_each_line() {
    let desk = Desk::with_lines(0);
    desk.write("v", "\"open 1 0\nplain 0 1\n  2 2\nin\"side 1 1\n=1+1 3 3\n");
    desk.run("export v -o p --format projector");
    let mut reader =
        csv::ReaderBuilder::new().delimiter(b'\t').has_headers(false).from_path(desk.path("p.labels.tsv")).unwrap();
    let labels: Vec<String> = reader.records().map(|record| record.unwrap()[0].to_owned()).collect();
    assert_eq!(labels, ["\"open", "plain", " ", "in\"side", "'=1+1"]);
}

#[test]
fn a_query_takes_every_flag_that_its_help_lists() {
    let desk = Desk::with_lines(0);
    desk.write("v", crate::queries::COMPASS);
    let flags = ["--top 2", "--metric dot", "--multiply", "--allow-given", "--among east,west", "--limit 5"];
    for (command, words) in [
        ("similar", "east"),
        ("analogy", "east west north"),
        ("score", "east west"),
        ("odd", "east west north"),
        ("vector", "east"),
    ] {
        let help = desk.run(&format!("{command} --help")).0;
        for flag in flags {
            let is_taken = desk.command(&format!("{command} v {words} {flag}")).output().unwrap().status.success();
            assert_eq!(help.contains(flag.split(' ').next().unwrap()), is_taken, "{command} {flag}");
        }
    }
}

#[test]
fn the_graphics_stack_says_nothing_without_a_desktop() {
    let desk = Desk::with_lines(0);
    for folder in [None, Some(""), Some("relative")] {
        let mut command = desk.command("devices");
        command
            .env_remove("NODEVICE_SELECT")
            .env_remove("XDG_RUNTIME_DIR")
            .envs(folder.map(|folder| ("XDG_RUNTIME_DIR", folder)));
        assert_eq!(String::from_utf8_lossy(&command.output().unwrap().stderr), "", "{folder:?}");
    }
}
