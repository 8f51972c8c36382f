//! The `firth` command. The wheel's command calls the same function.

use std::process::ExitCode;

fn main() -> ExitCode {
    if let Some((name, value)) = firth::headless_variable() {
        // SAFETY: no other thread exists yet.
        unsafe { std::env::set_var(name, value) };
    }
    ExitCode::from(firth::run_command(std::env::args_os().len() - 1))
}
