mod distilling;
mod hub;
mod running;
mod tiny;

use crate::support::{Desk, numbers};

fn desk_with(architecture: &str) -> Desk {
    let desk = Desk::with_lines(300);
    tiny::write(&desk, architecture);
    desk
}

/// The vector of each line of a text. `arguments` start with the encoder.
fn infer(desk: &Desk, arguments: &str, text: &str) -> Vec<Vec<f64>> {
    desk.write("texts.txt", text);
    let printed = desk.json(&format!("infer {arguments} texts.txt"));
    printed.as_array().unwrap().iter().map(|document| numbers(&document["vector"])).collect()
}

fn cosine(a: &[f64], b: &[f64]) -> f64 {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()
}
