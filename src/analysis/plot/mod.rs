//! Pictures of vectors, as SVG and PNG, and a page about a model.

mod curves;
#[cfg(feature = "png")]
mod png;
mod projection;
mod report;
mod scatter;
mod svg;
#[cfg(feature = "tsne")]
mod tsne;

use std::path::Path;

use crate::analysis::senses::Senses;
use crate::analysis::study::{Periods, warn_of};
use crate::basics::error::{Error, Result};
use crate::basics::files;
use crate::embeddings::vectors::Vectors;
pub use projection::Projection;
pub use report::Page;
use scatter::{Point, Scatter};

/// More labels than this cannot be read on one picture.
const MAX_WORDS: usize = 1000;

/// A finished picture.
#[derive(Clone, Debug)]
pub struct Figure {
    svg: String,
}

impl Figure {
    /// Named groups of words, each in its own colour. Unknown words are left out with a warning.
    pub fn words(vectors: &Vectors, groups: &[(String, Vec<String>)], projection: Projection) -> Result<Self> {
        let (mut scatter, mut rows, mut missing) = (Scatter::default(), Vec::new(), Vec::new());
        check_len(groups.iter().map(|(_, words)| words.len()).sum())?;
        for (group, (_, words)) in groups.iter().enumerate() {
            for (word, vector) in vectors.known(words, &mut missing)? {
                if scatter.points.iter().all(|point| point.label != word) {
                    scatter.points.push(Point {
                        label: word.into(),
                        group,
                        strong: groups.iter().any(|(name, _)| name == word),
                    });
                    rows.push(vector);
                }
            }
        }
        warn_of(&missing);
        scatter.title = format!("{} words by {}", rows.len(), projection.name());
        scatter.legend = groups.iter().filter(|_| groups.len() > 1).map(|(name, _)| name.clone()).collect();
        Ok(scatter.draw(&projection.apply(&rows)?))
    }

    /// Each of `words` with its `top` neighbours.
    pub fn neighbourhoods(vectors: &Vectors, words: &[String], top: usize, projection: Projection) -> Result<Self> {
        check_len(words.len().saturating_mul(top.saturating_add(1)))?;
        let group = |word: &String| {
            let near =
                vectors.similar(word, top)?.into_iter().map(|near| near.word).filter(|near| !words.contains(near));
            Ok((word.clone(), [word.clone()].into_iter().chain(near).collect()))
        };
        Self::words(vectors, &words.iter().map(group).collect::<Result<Vec<_>>>()?, projection)
    }

    /// An arrow for each pair. By PCA, which keeps parallel arrows parallel.
    pub fn arrows(vectors: &Vectors, pairs: &[[String; 2]]) -> Result<Self> {
        let (mut scatter, mut rows, mut missing) = (Scatter::default(), Vec::new(), Vec::new());
        check_len(2 * pairs.len())?;
        for pair in pairs {
            missing.extend(pair.iter().filter(|word| vectors.listed(word).is_none()).cloned());
            let [Some(from), Some(to)] = pair.each_ref().map(|word| vectors.listed(word)) else { continue };
            scatter.arrows.push([rows.len(), rows.len() + 1]);
            scatter.points.extend(pair.iter().enumerate().map(|(group, word)| Point {
                label: word.clone(),
                group,
                strong: false,
            }));
            rows.extend([from, to]);
        }
        warn_of(&missing);
        scatter.title = format!("{} pairs by PCA", scatter.arrows.len());
        Ok(scatter.draw(&Projection::Pca.apply(&rows)?))
    }

    /// A word's path through the periods, among the `top` neighbours that it had in each. Those
    /// are drawn where the latest period that has them puts them.
    pub fn path(periods: &Periods, word: &str, top: usize, projection: Projection) -> Result<Self> {
        let (mut scatter, mut rows, mut last) = (Scatter::default(), Vec::new(), None);
        check_len(periods.names.len().saturating_mul(top.saturating_add(1)))?;
        for (group, (period, vectors)) in periods.history(word, top)?.into_iter().zip(&periods.aligned).enumerate() {
            let Some(id) = vectors.position(word) else { continue };
            scatter.arrows.extend(last.replace(rows.len()).map(|before| [before, rows.len()]));
            scatter.points.push(Point { label: format!("{word} ({})", period.period), group, strong: true });
            rows.push(vectors.unit(id));
            for near in period.neighbours {
                let vector = periods.aligned.iter().rev().find_map(|vectors| vectors.listed(&near.word));
                if let Some(vector) = vector.filter(|_| scatter.points.iter().all(|point| point.label != near.word)) {
                    scatter.points.push(Point { label: near.word, group, strong: false });
                    rows.push(vector);
                }
            }
        }
        scatter.title = format!("{word} over time, by {}", projection.name());
        scatter.legend.clone_from(&periods.names);
        Ok(scatter.draw(&projection.apply(&rows)?))
    }

    /// A dot for each use of a word, in the colour of its sense. The most typical ones show their text.
    pub fn senses(senses: &Senses, projection: Projection) -> Result<Self> {
        const LABELLED: usize = 3;
        const WORDS_EACH_SIDE: usize = 2;
        let (mut scatter, mut rows) = (Scatter::default(), Vec::new());
        for (group, sense) in senses.senses.iter().enumerate() {
            scatter.legend.push(sense.words.iter().take(3).cloned().collect::<Vec<_>>().join(", "));
            for (rank, one) in sense.uses.iter().enumerate() {
                let label = if rank < LABELLED { one.excerpt(WORDS_EACH_SIDE) } else { String::new() };
                scatter.points.push(Point { label, group, strong: rank < LABELLED });
                rows.push(one.vector.clone());
            }
        }
        scatter.title = format!("{} uses of {}, by {}", rows.len(), senses.word, projection.name());
        Ok(scatter.draw(&projection.apply(&rows)?))
    }

    /// Each named run's loss by epoch.
    pub fn losses(runs: &[(String, Vec<f64>)]) -> Result<Self> {
        match runs.iter().find(|(_, losses)| losses.is_empty() || !losses.iter().all(|loss| loss.is_finite())) {
            Some((name, _)) => Err(Error::Data(format!("{name} has no losses: only models that train in epochs do"))),
            None if runs.is_empty() => Err(Error::Data("there are no runs to draw".into())),
            None => {
                let line = |(name, losses): &(String, Vec<f64>)| {
                    (name.clone(), losses.iter().map(|&loss| Some([loss, 0.0])).collect())
                };
                Ok(curves::draw("Mean loss by epoch", "epoch", &[], &runs.iter().map(line).collect::<Vec<_>>()))
            }
        }
    }

    /// Named lines, each with a value and its spread at some of the `ticks`, or without those in each epoch.
    /// `None` if there is no value, or one that is not finite.
    #[doc(hidden)]
    pub fn lines(title: &str, axis: &str, ticks: &[String], lines: &[curves::Line]) -> Option<Self> {
        let mut values = lines.iter().flat_map(|(_, values)| values).flatten().flatten().peekable();
        (values.peek().is_some() && values.all(|value| value.is_finite()))
            .then(|| curves::draw(&format!("{title} by {axis}"), axis, ticks, lines))
    }

    /// As an SVG document.
    fn svg(&self) -> &str {
        &self.svg
    }

    /// Saves it as SVG or PNG, as the name ends.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        Self::check_name(path)?;
        #[cfg(feature = "png")]
        if has_extension(path, "png") {
            return files::write_file(path, &png::draw(&self.svg)?);
        }
        files::write_file(path, self.svg.as_bytes())
    }

    /// Fails if [`save`](Self::save) would not know this name's format.
    pub fn check_name(path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        if has_extension(path, "png") && !cfg!(feature = "png") {
            return Err(
                Error::needs_feature(format!("drawing {}", path.display()), "png").with_advice("SVG needs none")
            );
        }
        if has_extension(path, "svg") || has_extension(path, "png") {
            return Ok(());
        }
        Err(Error::Setting(format!("the output {} must end in .svg or .png", path.display())))
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

fn check_len(words: usize) -> Result<()> {
    if words > MAX_WORDS {
        return Err(Error::Setting(format!(
            "a picture takes {MAX_WORDS} words, not {words}; `firth report` has a map of more"
        )));
    }
    Ok(())
}
