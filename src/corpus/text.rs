//! A file's text as blocks that end between tokens.

use std::path::Path;

use super::split::is_space;
use crate::{Error, Result, files};

/// Large enough to hide the cost of a round, small enough to stay in cache.
const BLOCK: usize = 1 << 20;

/// Calls `take` with consecutive blocks, one for each thread.
pub fn for_each_round(path: &Path, mut take: impl FnMut(&[&[u8]]) -> Result<()>) -> Result<()> {
    let map = files::map(path)?;
    let mut rest = map.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&map);
    while !rest.is_empty() {
        let start = map.len() - rest.len();
        let mut blocks = Vec::new();
        while !rest.is_empty() && blocks.len() < rayon::current_num_threads() {
            let len = match rest.get(..BLOCK) {
                None => rest.len(),
                Some(block) => 1 + block.iter().rposition(|&byte| is_space(byte)).ok_or_else(|| {
                    Error::format(path, "a megabyte passes without white space, so this is not text split into tokens")
                })?,
            };
            blocks.extend(rest.split_off(..len));
        }
        take(&blocks)?;
        files::release(&map, start..map.len() - rest.len());
    }
    Ok(())
}
