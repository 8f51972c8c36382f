//! Imports point down the layers, and nowhere else.

use std::path::Path;

/// The library's modules, lowest first. Each may use only those before it.
const LIBRARY: &[&str] = &[
    "basics",
    "config",
    "device",
    "reading::table",
    "reading::text",
    "reading::sequences",
    "reading::corpus",
    "reading::sampling",
    "reading::counts",
    "embeddings::model",
    "embeddings::vectors",
    "embeddings::formats",
    "embeddings::encoders",
    "analysis::eval",
    "analysis::documents",
    "analysis::senses",
    "analysis::study",
    "analysis::plot",
    "engine::batch",
    "engine::backend",
    "runs::train",
    "runs::given",
    "runs::distil",
    "runs::sweep",
    "runs::bench",
];
const COMMAND_LINE: &[&str] = &["terminal", "arguments", "reading", "embeddings", "analysis", "runs"];

fn rank(order: &[&str], module: &str) -> Option<usize> {
    order.iter().position(|known| module == *known || module.starts_with(&format!("{known}::")))
}

/// The paths in some code that start with `crate::` or `super::`, as seen from the root. `a::{b, c}` is two.
fn paths_used(module: &str, code: &str) -> Vec<String> {
    let is_path = |character: char| character.is_alphanumeric() || "_:".contains(character);
    let mut found = Vec::new();
    for (at, _) in code.match_indices("crate::").chain(code.match_indices("super::")) {
        if code[..at].ends_with(is_path) {
            continue;
        }
        let path: String = code[at..].chars().take_while(|&character| is_path(character)).collect();
        let list = code[at + path.len()..].strip_prefix('{').and_then(|rest| rest.split('}').next()).unwrap_or("");
        let mut from: Vec<&str> = module.split("::").collect();
        for part in path.split("::").filter(|part| !part.is_empty()) {
            match part {
                "crate" => from.clear(),
                "super" => drop(from.pop()),
                _ => from.push(part),
            }
        }
        for name in list.trim().trim_end_matches(',').split(',') {
            found.push(format!("{}::{}", from.join("::"), name.trim()).trim_matches(':').to_owned());
        }
    }
    found
}

fn wrong_imports(order: &[&str], module: &str, source: &str) -> Vec<String> {
    // Unit tests may use anything, and links in comments are not imports.
    let product = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code: Vec<&str> = product.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let used = paths_used(module, &code.join("\n"));
    let own = rank(order, module);
    let is_wrong = |path: &String| own.is_none() || rank(order, path).is_none_or(|theirs| Some(theirs) > own);
    used.into_iter().filter(is_wrong).map(|path| format!("{module} uses {path}")).collect()
}

fn check(root: &str, order: &[&str]) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(root);
    let (mut wrong, mut files) = (Vec::new(), 0);
    for entry in walkdir::WalkDir::new(&root).min_depth(2) {
        let path = entry.unwrap().into_path();
        let inner = path.strip_prefix(&root).unwrap().with_extension("");
        if path.extension().is_none_or(|extension| extension != "rs")
            || inner.starts_with("bin")
            || inner.ends_with("tests")
            || inner.ends_with("cases")
        {
            continue;
        }
        let parts: Vec<&str> = inner.iter().map(|part| part.to_str().unwrap()).filter(|&part| part != "mod").collect();
        wrong.extend(wrong_imports(
            order,
            &parts.join("::"),
            &std::fs::read_to_string(&path).unwrap().replace('\r', ""),
        ));
        files += 1;
    }
    assert!(files > order.len() && wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn the_library_imports_only_downwards() {
    check("src", LIBRARY);
}

#[test]
fn the_command_line_imports_only_downwards() {
    check("src/bin/firth", COMMAND_LINE);
}

#[test]
fn the_check_sees_every_way_up() {
    let wrong = |code: &str| wrong_imports(LIBRARY, "reading::corpus::cache", code).len();
    assert_eq!(wrong("use crate::reading::{text, corpus::Draft};\nuse super::Draft;\ncrate::basics::simd::dot()"), 0);
    for code in [
        "use crate::engine::batch::Plan;",
        "use crate::Result;",
        "use super::super::counts;",
        "use crate::reading::{text, counts};",
    ] {
        assert_eq!(wrong(code), 1, "{code}");
    }
}
