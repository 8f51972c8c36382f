//! word2vec's binary format: each word, a space, little-endian floats, and perhaps a newline.

use std::io::{BufRead, BufReader, Read};

use super::Header;
use super::rows::{Collector, LONGEST_KEY, Rows};
use crate::basics::error::{Error, Result};
use crate::basics::files::Opened;

/// Values that are read before they are handed on.
const VALUES_AT_ONCE: usize = 1 << 20;

/// Whether the bytes where the first vector would be are other than text.
pub fn is_likely(body: &[u8], header: Header) -> bool {
    let vector = body.iter().skip_while(|&&byte| byte != b' ').take(header.dim.saturating_mul(4).saturating_add(1));
    vector.into_iter().any(|byte| !byte.is_ascii_graphic() && !byte.is_ascii_whitespace())
}

pub fn read(input: Opened, header: Header, collector: &mut Collector) -> Result<()> {
    let Opened { name, stream, .. } = input;
    let fail = Error::io("read", &name);
    let mut stream = BufReader::with_capacity(1 << 20, stream);
    stream.read_exact(&mut vec![0; header.bytes]).map_err(fail)?;

    let wanted = header.count.min(collector.room());
    let vector_bytes = (header.dim as u64).saturating_mul(4);
    let mut rows = Rows::default();
    let (mut key, mut vector) = (Vec::new(), Vec::new());
    for row in 0..wanted {
        key.clear();
        vector.clear();
        stream.by_ref().take(LONGEST_KEY as u64).read_until(b' ', &mut key).map_err(fail)?;
        if key.len() == LONGEST_KEY {
            return Err(Error::format(&name, format!("key {} is longer than {LONGEST_KEY} bytes", row + 1)));
        }
        // No more than a row may have, whatever the header says.
        stream.by_ref().take(vector_bytes.min(1 << 26)).read_to_end(&mut vector).map_err(fail)?;
        if key.pop() != Some(b' ') || (vector.len() as u64) < vector_bytes {
            let Header { count, dim, .. } = header;
            let problem =
                format!("it is truncated: the header promises {count} vectors of {dim}, but it ends after {row}");
            return Err(Error::format(&name, problem));
        }
        rows.words.push(key.strip_prefix(b"\n").unwrap_or(&key));
        rows.values.extend(vector.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)));
        if rows.values.len() >= VALUES_AT_ONCE {
            collector.add(&std::mem::take(&mut rows))?;
        }
    }
    collector.add(&rows)?;

    let mut after = Vec::new();
    if wanted == header.count {
        stream.take(1 << 16).read_to_end(&mut after).map_err(fail)?;
    }
    if !after.trim_ascii().is_empty() {
        return Err(Error::format(&name, format!("more bytes follow the {wanted} vectors that the header promises")));
    }
    Ok(())
}

pub fn write_row(word: &[u8], values: &[f32], out: &mut Vec<u8>) {
    out.extend_from_slice(word);
    out.push(b' ');
    out.extend_from_slice(bytemuck::cast_slice(values));
    out.push(b'\n');
}
