//! One HTML page that needs no other file and no network.

use std::path::Path;

use rayon::prelude::*;
use serde_json::json;

use super::svg::escape;
use super::{Figure, Projection};
use crate::basics::error::{Error, Result};
use crate::basics::files;
use crate::basics::simd::dot;
use crate::embeddings::vectors::{Best, Values, Vectors, best};

const MAX_MAPPED: usize = 20_000;
const NEIGHBOURS: usize = 8;

/// A page that is built up a section at a time. All text that it is given stays text.
#[derive(Clone, Debug)]
pub struct Page {
    title: String,
    body: String,
}

impl Page {
    /// An empty page.
    pub fn new(title: &str) -> Self {
        Self { title: escape(title), body: String::new() }
    }

    /// Adds a table whose first row names its columns.
    pub fn table(&mut self, heading: &str, rows: &[Vec<String>]) {
        self.body += &format!("<h2>{}</h2>\n<div class=\"wide\"><table>\n", escape(heading));
        for (row, tag) in rows.iter().zip(["th"].into_iter().chain(std::iter::repeat("td"))) {
            let cells: String = row.iter().map(|cell| format!("<{tag}>{}</{tag}>", escape(cell))).collect();
            self.body += &format!("<tr>{cells}</tr>\n");
        }
        self.body += "</table></div>\n";
    }

    /// Adds a picture.
    pub fn figure(&mut self, heading: &str, figure: &Figure) {
        self.figures(heading, std::slice::from_ref(figure));
    }

    /// Adds some under one heading, or nothing if there are none.
    pub fn figures(&mut self, heading: &str, figures: &[Figure]) {
        if !figures.is_empty() {
            self.body += &format!("<h2>{}</h2>\n", escape(heading));
            self.body.extend(figures.iter().map(Figure::svg));
        }
    }

    /// Adds a map of the first `words`, which can be searched and zoomed.
    pub fn map(&mut self, heading: &str, vectors: &Vectors, words: usize) -> Result<()> {
        if !(1..=MAX_MAPPED).contains(&words) {
            return Err(Error::Setting(format!("a map takes from 1 to {MAX_MAPPED} words, not {words}")));
        }
        let len = words.min(vectors.len());
        let units: Vec<Vec<f32>> = (0..len).map(|id| sketch(vectors, id)).collect();
        let places =
            if len < 7 || !cfg!(feature = "tsne") { Projection::Pca } else { Projection::Tsne }.apply(&units)?;
        let entry = |id: usize| {
            let cosines: Vec<f32> = units.iter().map(|unit| dot(unit, &units[id])).collect();
            let near: Vec<usize> =
                best(&cosines, NEIGHBOURS + 1, Best::Highest).filter(|&other| other != id).take(NEIGHBOURS).collect();
            let [x, y] = places[id].map(|place| (f64::from(place) * 1e3).round() / 1e3);
            json!({ "word": vectors.words.text(id), "x": x, "y": y, "near": near })
        };
        // Without a <, nothing in the data can end its element.
        let data = json!((0..len).into_par_iter().map(entry).collect::<Vec<_>>()).to_string().replace('<', "\\u003c");
        self.body +=
            &format!("<h2>{}</h2>\n{}", escape(heading), include_str!("map.html").replacen("/*words*/", &data, 1));
        Ok(())
    }

    /// Saves the page.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (Self { title, body }, path, style) = (self, path.as_ref(), include_str!("page.css"));
        let page = format!(
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width\">\n\
             <title>{title}</title>\n<style>\n{style}</style>\n<h1>{title}</h1>\n{body}</html>\n"
        );
        files::write_file(path, page.as_bytes())
    }
}

/// A unit vector. A wide sparse one is first hashed into fewer dims with random signs, which about keeps cosines.
fn sketch(vectors: &Vectors, id: usize) -> Vec<f32> {
    const DIM: usize = 1024;
    let matrix = match &vectors.values {
        Values::Sparse(matrix) if matrix.width() > DIM => matrix,
        _ => return vectors.unit(id),
    };
    let mut sums = vec![0.0; DIM];
    for (column, value) in matrix.row(id) {
        let hash = crate::basics::random::mix(column as u32 + 1);
        sums[hash as usize % DIM] += if hash >> 31 == 0 { value } else { -value };
    }
    crate::embeddings::vectors::unit(sums)
}
