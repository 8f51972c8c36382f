//! Imports point down the layers, and nowhere else.

use std::collections::BTreeMap;
use std::path::Path;

/// The library's modules, lowest first. Each may use only those before it.
const LIBRARY: &[&str] = &[
    "basics",
    "config",
    "device",
    "reading::faults",
    "reading::source",
    "reading::digest",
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
    "analysis::recommend",
    "analysis::documents",
    "analysis::eval",
    "analysis::classify",
    "analysis::filter",
    "analysis::senses",
    "analysis::study",
    "analysis::plot",
    "engine::batch",
    "engine::backend",
    "runs::checkpoints",
    "runs::train",
    "runs::given",
    "runs::distil",
    "runs::sweep",
    "runs::bench",
    "cli::terminal",
    "cli::arguments",
    "cli::reading",
    "cli::embeddings",
    "cli::analysis",
    "cli::runs",
];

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

fn imports_of(module: &str, source: &str) -> Vec<String> {
    // Unit tests may use anything, and links in comments are not imports.
    let product = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code: Vec<&str> = product.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    paths_used(module, &code.join("\n"))
}

fn wrong_imports(order: &[&str], module: &str, source: &str) -> Vec<String> {
    let used = imports_of(module, source);
    let own = rank(order, module);
    let is_wrong = |path: &String| match rank(order, path) {
        // The command line takes what the root exports.
        None => !module.starts_with("cli"),
        theirs => theirs > own && module != "cli",
    };
    used.into_iter().filter(is_wrong).map(|path| format!("{module} uses {path}")).collect()
}

/// Each file's module, and its source.
fn modules(root: &str) -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(root);
    let mut found = Vec::new();
    for entry in walkdir::WalkDir::new(&root).min_depth(2) {
        let path = entry.unwrap().into_path();
        let inner = path.strip_prefix(&root).unwrap().with_extension("");
        if path.extension().is_none_or(|extension| extension != "rs")
            || inner.to_string_lossy().ends_with("tests")
            || inner.ends_with("cases")
        {
            continue;
        }
        let parts: Vec<&str> = inner.iter().map(|part| part.to_str().unwrap()).filter(|&part| part != "mod").collect();
        let source = std::fs::read_to_string(&path).unwrap().replace('\r', "");
        found.push((parts.join("::"), source));
    }
    found
}

#[test]
fn imports_point_only_downwards() {
    let files = modules("src");
    let wrong: Vec<String> = files.iter().flat_map(|(module, source)| wrong_imports(LIBRARY, module, source)).collect();
    assert!(files.len() > LIBRARY.len() && wrong.is_empty(), "{wrong:#?}");
}

/// The modules that lead back to themselves, or to such a circle, through their imports.
fn in_circles(mut imports: Vec<(String, Vec<String>)>) -> Vec<String> {
    loop {
        let left: Vec<String> = imports.iter().map(|(module, _)| module.clone()).collect();
        let is_in = |path: &String, module: &String| path == module || path.starts_with(&format!("{module}::"));
        let is_left = |path: &String| left.iter().any(|module| is_in(path, module));
        imports.retain(|(module, used)| used.iter().any(|path| is_left(path) && !is_in(path, module)));
        if imports.len() == left.len() {
            return left;
        }
    }
}

/// For each file or folder directly in `parent`, all that it imports.
fn imports_within(parent: &str, files: &[(String, String)]) -> Vec<(String, Vec<String>)> {
    let mut imports = BTreeMap::<String, Vec<String>>::new();
    for (module, source) in files {
        if let Some(inner) = module.strip_prefix(&format!("{parent}::")) {
            let child = format!("{parent}::{}", inner.split("::").next().unwrap());
            imports.entry(child).or_default().extend(imports_of(module, source));
        }
    }
    imports.into_iter().collect()
}

#[test]
fn no_files_or_folders_import_each_other_in_a_circle() {
    let circles = |files: &[(String, String)]| -> Vec<String> {
        files.iter().flat_map(|(parent, _)| in_circles(imports_within(parent, files))).collect()
    };
    assert_eq!(circles(&modules("src")), [""; 0]);
    let files =
        [("a", ""), ("a::b", "use super::c::X;"), ("a::c", ""), ("a::c::d", "use crate::a::b::Y;"), ("a::e", "")];
    assert_eq!(circles(&files.map(|(module, source)| (module.into(), source.into()))), ["a::b", "a::c"]);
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
