//! The tokenised corpus, kept in a file. It can always be made again, so any doubt rebuilds it.

use std::collections::BTreeMap;
use std::path::Path;

use safetensors::Dtype;
use serde_json::json;

use super::{Contents, Documents, Draft, Ids, Phrase, Vocabulary, uncached};
use crate::basics::container::{self, Container};
use crate::basics::error::{Error, Result};
use crate::basics::files;
use crate::basics::ranks::Ranks;
use crate::config::{Config, Settings, entries};
use crate::reading::source::Source;

const FORMAT: &str = "firth-cache";

/// A digest of everything that the token ids depend on: the files' lengths and times, and the
/// settings for reading them.
pub fn key(config: &Config) -> Result<String> {
    let stamp = |source: &Source| {
        let unrepeatable = || {
            Error::Setting(format!(
                "{} can be read only once, so it cannot be cached or swept; save it as a file",
                source.name().display()
            ))
        };
        let path = source.file().ok_or_else(unrepeatable)?;
        Ok((source.label.clone(), files::stamp(path)?))
    };
    let corpus = Source::list(&config.corpus)?.iter().map(stamp).collect::<Result<Vec<_>>>()?;
    let lists = [
        config.vocab.as_deref().map(files::stamp).transpose()?,
        config.start_from.as_deref().map(files::stamp).transpose()?,
    ];
    let settings = &config.settings;
    let mut words = entries(settings);
    words.retain(|key, _| Settings::WORD_KEYS.contains(&key.as_str()));
    if settings.phrases == 0 && lists.iter().all(Option::is_none) {
        // With every word in it, one cache serves any of these.
        words.retain(|key, _| key != "min-count" && key != "max-vocab");
    }
    let records = json!([
        settings.model.has_documents(),
        settings.documents,
        settings.model.has_labels(),
        settings.session_gap,
        settings.hold_out,
        settings.hold_out_by
    ]);
    let Settings { directed, weighted, walks, walk_length, p, q, seed, .. } = *settings;
    let walks = settings.graph.then(|| json!([directed, weighted, walks, walk_length, p, q, seed]));
    let all = json!([corpus, lists, config.input, records, walks, words]);
    Ok(format!("{:08x}", crc32fast::hash(all.to_string().as_bytes())))
}

/// The ranks read the corpus unless every one of them has the cache. Only the first writes it.
pub(super) fn open_or_build(
    path: &Path,
    config: &Config,
    ranks: Ranks,
    build: impl FnOnce() -> Result<(Draft, Vec<Phrase>)>,
) -> Result<Contents> {
    // Another version of firth may tokenise differently.
    let key = format!("{}-{}", env!("CARGO_PKG_VERSION"), key(config)?);
    let found = find(path, &key)?;
    if ranks.all(found.is_some())
        && let Some(contents) = found
    {
        tracing::info!("using the tokenised corpus in {}", path.display());
        return Ok(contents);
    }
    let (draft, phrases) = build()?;
    if !ranks.is_first() {
        return uncached(draft, phrases, config);
    }
    let Draft { vocabulary, ids, documents } = &draft;
    let metadata = BTreeMap::from([("format", FORMAT.into()), ("key", key)]);
    let listed = json!(phrases).to_string();
    let tensors = [
        ("starts", Dtype::U64, vec![documents.starts.len()]),
        ("tokens", Dtype::U32, vec![ids.len() / 4]),
        ("phrases", Dtype::U8, vec![listed.len()]),
    ];
    let parts = [bytemuck::cast_slice(&documents.starts), &ids[..], listed.as_bytes()];
    let fill = |writer: &mut container::Writer| {
        parts.iter().try_for_each(|part| writer.write(part)).map_err(Error::io("write", path))
    };
    container::save(path, metadata, [&vocabulary.words, &documents.names()], &vocabulary.counts, &tensors, fill)?;
    // By now, another run may have put its own cache there.
    uncached(draft, phrases, config)
}

/// The cache, if there is one that is whole and up to date.
fn find(path: &Path, key: &str) -> Result<Option<Contents>> {
    if !path.metadata().is_ok_and(|found| found.len() > 0) {
        return Ok(None);
    }
    let marker = format!("\"format\":\"{FORMAT}\"");
    if !files::map(path)?.windows(marker.len()).take(256).any(|found| found == marker.as_bytes()) {
        return Err(Error::format(
            path,
            "this is not a firth cache, so it is not replaced; give the cache another name, or delete it",
        ));
    }
    Ok(open(path, key).inspect_err(|why| tracing::info!("{why}, so it is made again")).ok())
}

fn open(path: &Path, key: &str) -> Result<Contents> {
    let file = Container::open(path, FORMAT, "firth cache")?;
    if file.metadata("key") != Some(key) {
        return Err(Error::format(path, "the cache is stale: the corpus, or a setting for reading it, has changed"));
    }
    file.verify_header()?;
    let (words, counts) = file.words_and_counts()?;
    let vocabulary = Vocabulary { words, counts: counts.to_vec() };
    let phrases = serde_json::from_slice(file.vector("phrases", Dtype::U8)?)
        .map_err(|error| Error::format(path, error.to_string()))?;
    let tokens = file.tensor("tokens", Dtype::U32)?.1;
    let documents = Documents::new(&file.labels()?, file.vector("starts", Dtype::U64)?.to_vec());
    Ok((vocabulary, phrases, Ids::Cached(file, tokens), documents))
}
