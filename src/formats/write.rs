//! Writing vectors in each format.

use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use half::f16;
use rayon::prelude::*;

use super::{Format, binary, fasttext, text};
use crate::backend::{Shape, split};
use crate::counts::market;
use crate::model::{Contents, Training};
use crate::settings::{Precision, Settings};
use crate::vectors::{Values, Vectors};
use crate::words::Words;
use crate::{Error, Result, files};

pub fn write(vectors: &Vectors, path: &Path, format: Format) -> Result<()> {
    let (words, len, dim) = (&*vectors.words, vectors.len(), vectors.dim());
    if format != Format::MatrixMarket {
        vectors.check_dense()?;
    }
    if matches!(format, Format::NpyF16 | Format::FirthF16)
        && (0..len).any(|id| vectors.row(id).iter().any(|value| value.abs() > f16::MAX.to_f32()))
    {
        return Err(Error::Data(format!("some values are larger than {}, the most in half precision", f16::MAX)));
    }
    match format {
        Format::Word2vecText | Format::Word2vecBinary | Format::Glove => {
            words.refuse(b" \t\r\n\x0c", "white space")?;
            let header = if format == Format::Glove { String::new() } else { format!("{len} {dim}\n") };
            let row = if format == Format::Word2vecBinary { binary::write_row } else { text::write_row };
            save(path, |out| out.write_all(header.as_bytes()).and_then(|()| write_rows(vectors, out, row)))
        }
        Format::Npy | Format::NpyF16 => {
            words.refuse(b"\r\n", "a line break")?;
            let is_half = format == Format::NpyF16;
            let header = format!("{{'descr': '<f{}', 'fortran_order': False, 'shape': ({len}, {dim}), }}", if is_half { 2 } else { 4 });
            let row = |_: &[u8], values: &[f32], out: &mut Vec<u8>| match is_half {
                true => out.extend(values.iter().flat_map(|&value| f16::from_f32(value).to_le_bytes())),
                false => out.extend_from_slice(bytemuck::cast_slice(values)),
            };
            // Version 1.0, with the data from byte 128 on.
            let header = [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes()].concat();
            save(path, |out| out.write_all(&header).and_then(|()| write_rows(vectors, out, row)))?;
            words.save(&path.with_added_extension("words"))
        }
        Format::Projector => {
            words.refuse(b"\t\r\n", "a tab or a line break")?;
            let row = |_: &[u8], values: &[f32], out: &mut Vec<u8>| {
                out.extend(values.iter().map(f32::to_string).collect::<Vec<_>>().join("\t").bytes().chain([b'\n']));
            };
            save(path, |out| write_rows(vectors, out, row))?;
            (0..len).map(|id| files::as_text(words.text(id))).collect::<Words>().save(&path.with_added_extension("labels.tsv"))
        }
        Format::Fasttext => {
            words.refuse(b"\0", "a zero byte")?;
            let model = fasttext::Export::of(vectors)?;
            save(path, |out| model.write(out))
        }
        Format::Firth | Format::FirthF16 => {
            let precision = if format == Format::Firth { Precision::F32 } else { Precision::F16 };
            let mut settings = Settings { dim, precision, ..Settings::default() };
            vectors.spelling.impose(&mut settings);
            let (zeros, training) = (vec![0; len], Training { device: "none: exported vectors".into(), ..Training::default() });
            let contents = Contents { words, counts: vectors.counts().unwrap_or(&zeros), labels: &Words::default(), settings: &settings, training, checkpoint: None };
            contents.save(path, &Shape { rows: [len, 0], dim, precision }, &[], |_, rows| Ok(vectors.rows(rows, &mut Vec::new()).to_vec()))
        }
        Format::MatrixMarket => match (&vectors.values, &vectors.model) {
            (Values::Sparse(matrix), Some(model)) => market::write(path, matrix, [words, &model.labels()?]),
            _ => Err(Error::Setting("matrix-market is for the sparse models: ppmi, cooccurrence and term-document; export these vectors as npy".into())),
        },
    }
}

fn save(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    files::replace(path, |out| {
        if path.extension().is_some_and(|extension| extension == "gz") {
            let mut packed = flate2::write::GzEncoder::new(out, flate2::Compression::default());
            write(&mut packed).and_then(|()| packed.try_finish())
        } else {
            write(out)
        }
        .map_err(Error::io("write", path))
    })
}

fn write_rows(
    vectors: &Vectors,
    out: &mut dyn Write,
    row: impl Fn(&[u8], &[f32], &mut Vec<u8>) + Sync,
) -> io::Result<()> {
    let encode = |rows: &Range<usize>| {
        let mut bytes = Vec::new();
        for (id, values) in rows.clone().zip(vectors.rows(rows.clone(), &mut Vec::new()).chunks_exact(vectors.dim())) {
            row(vectors.words.get(id), values, &mut bytes);
        }
        bytes
    };
    let blocks: Vec<_> = split(0..vectors.len(), 1024).collect();
    for round in blocks.chunks(2 * rayon::current_num_threads()) {
        round.par_iter().map(encode).collect::<Vec<_>>().iter().try_for_each(|bytes| out.write_all(bytes))?;
    }
    Ok(())
}
