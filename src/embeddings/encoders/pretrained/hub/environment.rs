//! The variables that the hub's clients heed.

use std::path::PathBuf;

pub fn home() -> Option<PathBuf> {
    let in_home = || Some(std::env::home_dir()?.join(".cache"));
    let usual = || Some(path("XDG_CACHE_HOME").or_else(in_home)?.join("huggingface"));
    path("HF_HOME").or_else(usual)
}

/// With a `~` in front expanded, which a shell leaves in quotes and in files of variables.
pub fn path(name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(variable(name)?);
    let in_home = ["~", "$HOME", "${HOME}"].iter().find_map(|home| path.strip_prefix(home).ok());
    Some(in_home.and_then(|rest| Some(std::env::home_dir()?.join(rest))).unwrap_or(path))
}

/// The name of the variable that forbids the network, if one does.
pub fn offline_switch() -> Option<&'static str> {
    ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"]
        .into_iter()
        .find(|name| variable(name).is_some())
        .filter(|name| is_switched_on(name))
}

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn is_switched_on(name: &str) -> bool {
    variable(name).is_some_and(|value| ["1", "true", "yes", "on"].contains(&value.to_lowercase().as_str()))
}
