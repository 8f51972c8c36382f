//! What to change when a model does not fit a device.

use crate::config::{Shape, Storage};

/// Names the settings under which a model would need at most `room` bytes, given the `size` of any shape.
pub fn to_fit(shape: &Shape, room: u64, size: impl Fn(&Shape) -> u64) -> String {
    let fits = |shape: Shape| size(&shape) <= room;
    let [input_rows, words] = shape.rows;
    let buckets_or_documents = input_rows.saturating_sub(words);

    let mut options = Vec::new();
    if fits(Shape { precision: Storage::F16, ..*shape }) {
        options.push("--precision f16".to_owned());
    }
    if let Some(dim) = largest_below(shape.dim, |dim| fits(Shape { dim, ..*shape })) {
        options.push(format!("--dim {dim}"));
    }
    let with_words = |words: usize| Shape { rows: [words + buckets_or_documents, words], ..*shape };
    if let Some(words) = largest_below(words, |words| fits(with_words(words))) {
        options.push(format!("--max-vocab {words}"));
    }
    if buckets_or_documents > 0 && fits(Shape { rows: [words, words], ..*shape }) {
        options.push("fewer --buckets or documents".to_owned());
    }

    if options.is_empty() {
        "lower --dim, --max-vocab and --batch-size together".into()
    } else {
        format!("it would fit with {}", options.join(" or "))
    }
}

/// The largest positive number below `limit` that fits, by bisection.
pub fn largest_below(limit: usize, fits: impl Fn(usize) -> bool) -> Option<usize> {
    let mut fitting = 0;
    let mut failing = limit;
    while failing - fitting > 1 {
        let middle = fitting.midpoint(failing);
        if fits(middle) {
            fitting = middle;
        } else {
            failing = middle;
        }
    }
    (fitting > 0).then_some(fitting)
}
