use crate::support::Desk;

#[test]
fn the_help_lists_each_command_once_and_the_shell_completes_them() {
    let desk = Desk::with_lines(0);
    let (help, script) = (desk.run("--help").0, desk.run("completions fish").0);
    let offers = script.lines().filter(|line| line.contains("needs_command\" -f -a \""));
    let commands: Vec<&str> = offers.filter_map(|line| line.split('"').nth(3)).filter(|&name| name != "help").collect();
    assert!(commands.len() > 30, "{commands:?}");
    for command in commands {
        assert_eq!(help.lines().filter(|line| line.starts_with(&format!("  {command} "))).count(), 1, "{command}");
    }
}

#[test]
fn the_short_help_of_train_fits_a_screen_and_its_examples_are_real() {
    let desk = Desk::with_lines(0);
    let (short, long) = (desk.run("train -h").0, desk.run("train --help").0);
    assert!(short.lines().count() <= 24);
    for flag in short.split([' ', '`', '\n']).filter(|word| word.starts_with("--")) {
        assert!(long.contains(flag), "{flag}");
    }
    let examples: Vec<&str> = short.lines().filter_map(|line| line.strip_prefix("  firth ")).collect();
    assert_eq!(examples.len(), 5);
    for example in examples {
        desk.run(&format!("{example} --print-config"));
    }
}
