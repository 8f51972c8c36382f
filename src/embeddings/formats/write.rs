//! Writing vectors in each format.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use half::f16;
use rayon::prelude::*;

use super::{Format, Quantisation, binary, fasttext, npy, quantise, tables, text};
use crate::basics::container;
use crate::basics::error::{Error, Result, quote};
use crate::basics::files::{self, Staged, TableFormat};
use crate::basics::ranges::split;
use crate::basics::words::Words;
use crate::config::{Input, Settings, Shape, Storage};
use crate::embeddings::model::{Contents, Training};
use crate::embeddings::vectors::{Values, Vectors};
use crate::reading::counts::market;

impl Format {
    /// The one that is given, or else the one that a file's name asks for. `None` if the name has no ending.
    pub fn of_output(path: &Path, given: Option<Self>) -> Result<Option<Self>> {
        let named = match (TableFormat::named_by(path), files::ending(path).as_str()) {
            _ if given.is_some() => given,
            (Some(TableFormat::Parquet), _) => Some(Self::Parquet),
            (Some(TableFormat::Csv), _) => Some(Self::SafeCsv),
            (Some(TableFormat::Json), _) => Some(Self::Json),
            (Some(TableFormat::JsonLines), _) => Some(Self::Jsonl),
            (Some(_), _) => Some(Self::Tsv),
            (_, "npy") => Some(Self::Npy),
            (_, "firth") => Some(Self::Firth),
            (_, "txt" | "vec") => Some(Self::Word2vecText),
            (_, "bin") => Some(Self::Word2vecBinary),
            (_, "mtx") => Some(Self::MatrixMarket),
            (_, "") => None,
            _ => return Err(Self::unnamed(path)),
        };
        if matches!(named, Some(Self::Parquet | Self::Firth | Self::FirthF16 | Self::FirthInt8 | Self::FirthPq)) {
            container::check_name(path)?;
        }
        Ok(named)
    }

    /// For a format that a name asked for. Two tools end their files in `.bin`, and only fastText's holds n-grams and labels.
    pub fn suited_to(self, vectors: &Vectors) -> Self {
        let needs_fasttext = vectors.has_subwords() || vectors.classifier().is_some();
        if self == Self::Word2vecBinary && needs_fasttext { Self::Fasttext } else { self }
    }

    /// The error for a name that asks for none.
    pub fn unnamed(path: &Path) -> Error {
        Error::Setting(format!(
            "the name {} gives no format; end it in .firth, .vec, .txt, .bin, .npy, .parquet, .csv, .tsv, .json, .jsonl or .mtx, or give --format",
            path.display()
        ))
    }

    /// Every file that an export to `path` writes: `path`, and any that hold its labels.
    pub fn files(self, path: &Path) -> Vec<PathBuf> {
        let mut files = vec![path.to_owned()];
        match self {
            Self::Npy | Self::NpyF16 => files.push(npy::words_file(path)),
            Self::Projector => files.push(path.with_added_extension("labels.tsv")),
            Self::MatrixMarket => files.extend(files::matrix_labels(path)),
            _ => {}
        }
        files
    }
}

pub fn write(vectors: &Vectors, path: &Path, format: Format) -> Result<()> {
    Format::of_output(path, Some(format))?;
    let paths = format.files(path);
    if paths.len() > 1 && files::is_stream(path) {
        let problem = format!("this format keeps its labels in {}, so the output must be a file", paths[1].display());
        return Err(Error::Setting(problem));
    }
    if format != Format::MatrixMarket {
        vectors.check_dense()?;
    }
    let header = format!("{} {}\n", vectors.len(), vectors.dim());
    // All of a format's files are safely written before any replaces an old one.
    let staged = match format {
        Format::Word2vecText => vec![stage_keyed_rows(vectors, path, &header, text::write_row)?],
        Format::Word2vecBinary => vec![stage_keyed_rows(vectors, path, &header, binary::write_row)?],
        Format::Glove => vec![stage_keyed_rows(vectors, path, "", text::write_row)?],
        Format::Npy => stage_npy(vectors, &paths, Storage::F32)?,
        Format::NpyF16 => stage_npy(vectors, &paths, Storage::F16)?,
        Format::Projector => stage_projector(vectors, &paths)?,
        Format::Fasttext | Format::FasttextTokenised => {
            vectors.words.refuse(b"\0", "a zero byte")?;
            let model = fasttext::Export::of(vectors)?;
            vec![stage(path, |out| model.write(out))?]
        }
        Format::MatrixMarket => stage_matrix_market(vectors, &paths)?,
        Format::Csv => vec![stage_csv(vectors, path)?],
        Format::Parquet => return tables::save(vectors, path, TableFormat::Parquet),
        Format::SafeCsv => return tables::save(vectors, path, TableFormat::Csv),
        Format::Tsv => return tables::save(vectors, path, TableFormat::Tsv),
        Format::Json => return tables::save(vectors, path, TableFormat::Json),
        Format::Jsonl => return tables::save(vectors, path, TableFormat::JsonLines),
        Format::Firth => return save_model(vectors, path, Storage::F32, BTreeMap::new(), &Words::default()),
        Format::FirthF16 => return save_model(vectors, path, Storage::F16, BTreeMap::new(), &Words::default()),
        Format::FirthInt8 => return save_quantised(vectors, path, Quantisation::Int8),
        Format::FirthPq => return save_quantised(vectors, path, Quantisation::Product(None)),
    };
    staged.into_iter().rev().try_for_each(Staged::publish)
}

pub fn stage(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Staged> {
    Staged::write_packed(path, |out| write(out).map_err(Error::io("write", path)))
}

/// A word on each line.
fn stage_lines(path: &Path, words: &Words) -> Result<Staged> {
    stage(path, |out| {
        for word in words.iter() {
            out.write_all(word)?;
            out.write_all(b"\n")?;
        }
        Ok(())
    })
}

fn stage_keyed_rows(
    vectors: &Vectors,
    path: &Path,
    header: &str,
    row: fn(&[u8], &[f32], &mut Vec<u8>),
) -> Result<Staged> {
    vectors.words.refuse(b" \t\r\n\x0c", "white space")?;
    stage(path, |out| write_rows(vectors, header.as_bytes(), out, row))
}

fn stage_npy(vectors: &Vectors, paths: &[PathBuf], precision: Storage) -> Result<Vec<Staged>> {
    vectors.words.refuse(b"\r\n", "a line break")?;
    for rows in split(0..vectors.len(), 1024) {
        check_range(vectors.rows(rows, &mut Vec::new()), precision)?;
    }
    let header = npy::header(precision.bytes(), vectors.len(), vectors.dim());
    let row = |_: &[u8], values: &[f32], out: &mut Vec<u8>| match precision {
        Storage::F32 => out.extend_from_slice(bytemuck::cast_slice(values)),
        Storage::F16 => out.extend(values.iter().flat_map(|&value| f16::from_f32(value).to_le_bytes())),
    };
    let array = stage(&paths[0], |out| write_rows(vectors, &header, out, row))?;
    Ok(vec![array, stage_lines(&paths[1], &vectors.words)?])
}

fn stage_projector(vectors: &Vectors, paths: &[PathBuf]) -> Result<Vec<Staged>> {
    vectors.words.refuse(b"\t\r\n", "a tab or a line break")?;
    let row = |_: &[u8], values: &[f32], out: &mut Vec<u8>| {
        let cells: Vec<String> = values.iter().map(f32::to_string).collect();
        out.extend_from_slice(cells.join("\t").as_bytes());
        out.push(b'\n');
    };
    let label = |id: usize| {
        let label = String::from_utf8_lossy(&files::as_text(vectors.words.get(id))).into_owned();
        // A reader of TSV would take a first quote for the start of a quoted cell, and would skip a blank line.
        if label.starts_with('"') || label.trim().is_empty() {
            format!("\"{}\"", label.replace('"', "\"\""))
        } else {
            label
        }
    };
    let values = stage(&paths[0], |out| write_rows(vectors, b"", out, row))?;
    Ok(vec![values, stage_lines(&paths[1], &(0..vectors.len()).map(label).collect())?])
}

/// An id must join with the user's own tables, so it gets no apostrophe.
fn stage_csv(vectors: &Vectors, path: &Path) -> Result<Staged> {
    tables::check_ids(vectors)?;
    if let Some(id) = vectors.words().find(|id| files::as_text(id) != *id) {
        tracing::warn!(
            "{} is for a database: a spreadsheet would run ids such as {} as formulas",
            path.display(),
            quote(id)
        );
    }
    let row = |id: &[u8], values: &[f32], out: &mut Vec<u8>| {
        let id = String::from_utf8_lossy(id).replace('"', "\"\"");
        let values: Vec<String> = values.iter().map(f32::to_string).collect();
        out.extend_from_slice(format!("\"{id}\",\"[{}]\"\n", values.join(",")).as_bytes());
    };
    stage(path, |out| write_rows(vectors, b"id,vector\n", out, row))
}

fn stage_matrix_market(vectors: &Vectors, paths: &[PathBuf]) -> Result<Vec<Staged>> {
    let (Values::Sparse(matrix), Some(model)) = (&vectors.values, &vectors.model) else {
        return Err(Error::Setting(
            "matrix-market is for the sparse models: ppmi, cooccurrence and term-document; export these vectors as npy"
                .into(),
        ));
    };
    let columns = model.labels()?;
    vectors.words.refuse(b"\r\n", "a line break")?;
    columns.refuse(b"\r\n", "a line break")?;
    let entries = Staged::write_packed(&paths[0], |out| market::write(&paths[0], out, matrix, vectors.len()))?;
    Ok(vec![entries, stage_lines(&paths[1], &vectors.words)?, stage_lines(&paths[2], &columns)?])
}

/// Hands `save` all but the matrix of a model with only these vectors.
fn with_contents(
    vectors: &Vectors,
    precision: Storage,
    inputs: BTreeMap<String, u32>,
    save: impl FnOnce(Contents) -> Result<()>,
) -> Result<()> {
    let mut settings = Settings { dim: vectors.dim(), precision: precision.precision(), ..Settings::default() };
    settings.tokens = vectors.spelling.rules.clone();
    if let Some(ngrams) = vectors.ngrams.as_ref().filter(|_| vectors.has_subwords()) {
        settings.set_hashing(ngrams.hashing)?;
    }
    let mut training = Training { device: "none: exported vectors".into(), inputs, ..Training::default() };
    training.seen = (*vectors.seen).clone();
    let of_events = vectors.model.as_ref().filter(|model| model.training().input.group_by.is_some());
    if let Some(model) = of_events {
        let (own, its) = (model.settings(), model.training());
        settings.session_gap = own.session_gap;
        settings.hold_out = own.hold_out;
        settings.hold_out_by = own.hold_out_by;
        training.input = Input { id_field: None, ..its.input.clone() };
        training.recommending = its.recommending;
        training.recommending_otherwise = its.recommending_otherwise;
        training.last_time = its.last_time;
    }
    let no_counts = vec![0; vectors.len()];
    save(Contents {
        words: &vectors.words,
        counts: vectors.counts().unwrap_or(&no_counts),
        labels: &Words::default(),
        label_counts: &[],
        settings: &settings,
        training,
        checkpoint: None,
        buckets: None,
        item_counts: vectors.item_counts()?,
    })
}

pub fn save_quantised(vectors: &Vectors, path: &Path, quantisation: Quantisation) -> Result<()> {
    vectors.check_dense()?;
    files::check_writable(path)?;
    with_contents(vectors, Storage::F32, BTreeMap::new(), |contents| {
        contents.save_quantised(path, &quantise::encode(vectors, quantisation)?, &[])
    })
}

/// A model with only these vectors, or with the rows that they are made of if they have n-grams.
pub fn save_model(
    vectors: &Vectors,
    path: &Path,
    precision: Storage,
    inputs: BTreeMap<String, u32>,
    labels: &Words,
) -> Result<()> {
    let (len, dim) = (vectors.len(), vectors.dim());
    let ngrams = vectors.ngrams.as_ref().filter(|_| vectors.has_subwords());
    let buckets = ngrams.map_or(0..0, |ngrams| ngrams.bucket_rows());
    let source = ngrams.map_or(&vectors.values, |ngrams| &ngrams.rows);
    let stored = ngrams.and_then(|ngrams| ngrams.rows.stored_buckets());
    let bucket_at = |place: usize| stored.map_or(place, |stored| stored.numbers[place] as usize);
    let read = |_, rows: Range<usize>| {
        let mut values = Vec::with_capacity(rows.len() * dim);
        let mut spare = Vec::new();
        for row in rows {
            let row = if row < len { row } else { buckets.start + bucket_at(row - len) };
            values.extend_from_slice(source.rows(dim, row..row + 1, &mut spare));
        }
        check_range(&values, precision)?;
        Ok(values)
    };
    let shape = Shape { rows: [len + stored.map_or(buckets.len(), |stored| stored.numbers.len()), 0], dim, precision };
    with_contents(vectors, precision, inputs, |contents| {
        Contents { labels, buckets: stored.cloned(), ..contents }.save(path, &shape, &[], read)
    })
}

pub fn check_range(values: &[f32], precision: Storage) -> Result<()> {
    if precision == Storage::F16 && values.iter().any(|value| value.abs() > f16::MAX.to_f32()) {
        return Err(Error::Data(format!("some values are larger than {}, the most in half precision", f16::MAX)));
    }
    Ok(())
}

/// Writes a header, and then what `row` makes of each word and its vector.
fn write_rows(
    vectors: &Vectors,
    header: &[u8],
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
    out.write_all(header)?;
    let blocks: Vec<_> = split(0..vectors.len(), 1024).collect();
    for round in blocks.chunks(2 * rayon::current_num_threads()) {
        for bytes in round.par_iter().map(encode).collect::<Vec<_>>() {
            out.write_all(&bytes)?;
        }
    }
    Ok(())
}
