//! Scoring search by trec_eval's `ndcg_cut.10`, `recall.100` and `recip_rank`, on lists of a hundred.

use super::next_items::gain;
use super::search_set::{Judged, SearchSet};
use super::{Benchmark, Evaluation, Kind, Subscore, statistics};
use crate::analysis::documents::{Collection, Query};
use crate::basics::error::Result;
use crate::config::{Config, Device};
use crate::embeddings::vectors::{Hit, Vectors};

const LISTED: usize = 100;
const FIRST: usize = 10;

fn marks(query: &Judged, hits: &[Hit]) -> [f64; 3] {
    let grade = |hit: &Hit| query.relevant.iter().find(|own| own.0 == Some(hit.position)).map_or(0.0, |own| own.1);
    let gains =
        |grades: &[f64]| grades.iter().take(FIRST).enumerate().map(|(at, own)| own * gain(at)).fold(0.0, |a, b| a + b);
    let found: Vec<f64> = hits.iter().map(grade).collect();
    let ideal: Vec<f64> = query.relevant.iter().map(|own| own.1).collect();
    [
        gains(&found) / gains(&ideal),
        found.iter().filter(|&&grade| grade > 0.0).count() as f64 / ideal.len() as f64,
        found.iter().position(|&grade| grade > 0.0).map_or(0.0, |at| 1.0 / (at + 1) as f64),
    ]
}

impl SearchSet {
    /// The vectors of the documents and of the queries are row after row. A query without one finds nothing.
    pub fn score(&self, set: &Benchmark, documents: Vec<f32>, queries: &[f32]) -> Result<Evaluation> {
        let (len, dim) = (self.documents.texts.len(), queries.len() / self.queries.len());
        let documents = Vectors::new((0..len).map(|place| place.to_string()), dim, documents)?;
        let queries: Vec<Query> = queries.chunks(dim).map(Query::Vector).collect();
        let [ndcg, recall, mrr] = self.search(&Collection::of_vectors(documents), &queries, "")?;
        if self.baseline.get().is_none() {
            let mut config = Config::default();
            config.input.column = Some("text".into());
            config.read_frame(Some(self.documents.clone()));
            let quiet = tracing::subscriber::NoSubscriber::default();
            let by_terms = tracing::subscriber::with_default(quiet, || Collection::by_terms(&config))?;
            let queries: Vec<Query> = self.queries.iter().map(|own| Query::Text(own.text.as_bytes())).collect();
            let _ = self.baseline.set(self.search(&by_terms, &queries, "BM25, ")?);
        }
        let alternatives =
            [recall, mrr].into_iter().chain(self.baseline.get().into_iter().flatten().cloned()).collect();
        Ok(Evaluation { alternatives, ..set.evaluation(Kind::Search, 0, ndcg) })
    }

    fn search(&self, collection: &Collection, queries: &[Query], name: &str) -> Result<[Subscore; 3]> {
        let lists = collection.find(queries, LISTED, &Device::Cpu)?;
        let all: Vec<[f64; 3]> =
            self.queries.iter().zip(lists).map(|(query, hits)| marks(query, &hits.unwrap_or_default())).collect();
        Ok([(0, "nDCG@10"), (1, "recall@100"), (2, "MRR@100")].map(|(at, measure)| {
            statistics::mean(&format!("{name}{measure}"), &all.iter().map(|own| own[at]).collect::<Vec<_>>(), all.len())
        }))
    }
}
