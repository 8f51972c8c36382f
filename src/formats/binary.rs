//! word2vec's binary format: each word, a space, little-endian floats, and perhaps a newline.

use std::path::Path;

use super::{Header, Rows};
use crate::{Error, Result};

/// Whether the bytes where the first vector would be are other than text.
pub fn is_likely(body: &[u8], header: Header) -> bool {
    let vector = body.iter().skip_while(|&&byte| byte != b' ').take(header.dim.saturating_mul(4).saturating_add(1));
    vector.into_iter().any(|byte| !byte.is_ascii_graphic() && !byte.is_ascii_whitespace())
}

pub fn read(path: &Path, header: Header, mut body: &[u8], limit: usize) -> Result<Rows> {
    let mut rows = Rows::default();
    for row in 0..header.count.min(limit) {
        let mut record = || {
            let rest = body.strip_prefix(b"\n").unwrap_or(body);
            let space = rest.iter().position(|&byte| byte == b' ')?;
            let values;
            (values, body) = rest[space + 1..].split_at_checked(header.dim.checked_mul(4)?)?;
            Some((&rest[..space], values))
        };
        let truncated = || {
            Error::format(
                path,
                format!(
                    "it is truncated: the header promises {} vectors of {}, but it ends after {row}",
                    header.count, header.dim
                ),
            )
        };
        let (word, values) = record().ok_or_else(truncated)?;
        rows.words.push(word);
        rows.values.extend(values.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)));
    }
    if limit < header.count || body.trim_ascii().is_empty() {
        Ok(rows)
    } else {
        Err(Error::format(
            path,
            format!("{} bytes follow the {} vectors that the header promises", body.len(), header.count),
        ))
    }
}

pub fn write_row(word: &[u8], values: &[f32], out: &mut Vec<u8>) {
    out.extend_from_slice(word);
    out.push(b' ');
    out.extend_from_slice(bytemuck::cast_slice(values));
    out.push(b'\n');
}
