//! NumPy's arrays, with the words in a file beside them.

use std::io::Read;
use std::path::{Path, PathBuf};

use half::f16;
use regex::bytes::Regex;

use super::rows::{Collector, Rows};
use crate::basics::error::{Error, Result};
use crate::basics::files::{self, Opened};

pub const MAGIC: &[u8] = b"\x93NUMPY";

pub fn words_file(array: &Path) -> PathBuf {
    array.with_added_extension("words")
}

/// Version 1.0, with the data from byte 128 on.
pub fn header(bytes_per_value: usize, len: usize, dim: usize) -> Vec<u8> {
    let description = format!("{{'descr': '<f{bytes_per_value}', 'fortran_order': False, 'shape': ({len}, {dim}), }}");
    [MAGIC, b"\x01\x00\x76\x00", format!("{description:117}\n").as_bytes()].concat()
}

pub fn read(path: &Path, mut file: Opened, collector: &mut Collector) -> Result<()> {
    let header =
        r"'descr': '<f([248])', 'fortran_order': False, 'shape': \(([0-9]{1,10}), ([1-9][0-9]{0,5})\),? *\} *\n";
    let found = Regex::new(header).expect("the pattern is fixed").captures(&file.start);
    let found = found
        .ok_or_else(|| Error::format(path, "expected a NumPy array of floats in C order, with a row for each word"))?;
    let [width, len, dim] =
        found.extract::<3>().1.map(|digits| String::from_utf8_lossy(digits).parse().unwrap_or(usize::MAX));
    let mut bytes = vec![0; found.get_match().end()];
    file.stream.read_exact(&mut bytes).map_err(Error::io("read", path))?;

    let list = words_file(path);
    if !list.exists() {
        return Err(Error::format(
            path,
            format!("a NumPy array has no words; put one on each line of {}", list.display()),
        ));
    }
    let text = files::read_decoded(Opened::open(&list)?, "a list of words", 4096)?;
    let lines = text.strip_suffix(b"\n").unwrap_or(&text).split(|&byte| byte == b'\n');
    let words: Vec<&[u8]> = lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line)).collect();
    if words.len() != len {
        return Err(Error::format(&list, format!("it has {} words, but the array has {len} rows", words.len())));
    }
    for words in words[..len.min(collector.room())].chunks((1 << 18) / dim + 1) {
        bytes.resize(words.len() * dim * width, 0);
        file.stream.read_exact(&mut bytes).map_err(Error::io("read", path))?;
        let values = match width {
            2 => bytes.as_chunks().0.iter().map(|&own| f16::from_le_bytes(own).to_f32()).collect(),
            4 => bytes.as_chunks().0.iter().map(|&own| f32::from_le_bytes(own)).collect(),
            _ => bytes.as_chunks().0.iter().map(|&own| f64::from_le_bytes(own) as f32).collect(),
        };
        collector.add(&Rows { words: words.iter().collect(), values })?;
    }
    Ok(())
}
