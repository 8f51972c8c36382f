//! The variables that the hub's clients heed.

use std::path::PathBuf;

pub fn home() -> Option<PathBuf> {
    let in_home = || Some(std::env::home_dir()?.join(".cache"));
    let usual = || Some(variable("XDG_CACHE_HOME").map(PathBuf::from).or_else(in_home)?.join("huggingface"));
    variable("HF_HOME").map(PathBuf::from).or_else(usual)
}

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn is_switched_on(name: &str) -> bool {
    variable(name).is_some_and(|value| ["1", "true", "yes", "on"].contains(&value.to_lowercase().as_str()))
}
