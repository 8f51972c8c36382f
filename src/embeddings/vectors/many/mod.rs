//! Many queries at once. A blocked matrix product keeps each query's best few candidates, and those are then
//! ranked as a single query would rank them, so that neither the device nor the order of a sum changes an answer.
//! Where rounding could have kept a better candidate off that list, the query is answered by itself.

mod cpu;
mod gpu;

use std::ops::Range;

use rayon::prelude::*;

use super::query::{Hit, Probe};
use super::{Metric, Search, Values, Vectors, inverse_root, mean};
use crate::basics::error::{Error, Result};
use crate::basics::ranges::split;
use crate::basics::simd::{add_scaled, dot};
use crate::config::Device;

/// Candidates beyond those that are wanted, for scores that rounding has put in the wrong order.
const SPARE: usize = 6;
/// Two sums of n products differ from the truth by less than this times √n roundings of their terms' size.
const ROUNDINGS: f32 = 4.0;
/// The rows whose mean is the centre.
const CENTRE_SAMPLE: usize = 4096;
/// Fewer queries are quicker one at a time, with every thread on each.
const FEWEST_QUERIES: usize = 4;
/// Below this many operations, the CPU is done before a GPU is open.
const FEWEST_FOR_A_GPU: f64 = 1e11;
/// Longer lists are quicker to select from all scores.
const LONGEST_LIST: usize = 1024;

/// Answers many queries on the same vectors.
pub struct Finder {
    candidates: Candidates,
    search: Search,
    device: Device,
    gpu: std::sync::OnceLock<Option<gpu::Gpu>>,
}

/// The rows that may be answers. A row's score is its product with a query, times its scale, plus its shift.
struct Candidates {
    vectors: Vectors,
    /// Ascending.
    positions: Vec<usize>,
    scales_and_shifts: Vec<[f32; 2]>,
    /// What is taken from rows and queries for a Euclidean product, which loses its digits far from the origin.
    centre: Option<Vec<f32>>,
    /// The length of the longest row, for the dot product.
    longest: f32,
}

impl Candidates {
    fn prepare(&mut self, metric: Metric) {
        let sample = self.positions.iter().step_by(self.positions.len().div_ceil(CENTRE_SAMPLE).max(1));
        let centre = || mean(self.vectors.dim(), sample.map(|&position| self.vectors.row(position)));
        self.centre = (metric == Metric::Euclidean).then(centre);
        let square = |spare: &mut Vec<f32>, place: usize| {
            let row = self.rows(place..place + 1, spare);
            dot(row, row)
        };
        let squares: Vec<f32> = (0..self.positions.len()).into_par_iter().map_init(Vec::new, square).collect();
        self.longest = squares.iter().copied().fold(0.0, f32::max).sqrt();
        let adjustment = |square: f32| match metric {
            Metric::Cosine => [inverse_root(square), 0.0],
            // The nearest row has the highest q·x − |x|²/2.
            Metric::Euclidean => [1.0, -square / 2.0],
            Metric::Dot | Metric::Manhattan => [1.0, 0.0],
        };
        self.scales_and_shifts = squares.into_iter().map(adjustment).collect();
    }

    fn rows<'a>(&'a self, places: Range<usize>, spare: &'a mut Vec<f32>) -> &'a [f32] {
        if self.positions.len() == self.vectors.len() && self.centre.is_none() {
            return self.vectors.rows(places, spare);
        }
        spare.clear();
        let mut row = Vec::new();
        for &position in &self.positions[places] {
            spare.extend_from_slice(self.vectors.rows(position..position + 1, &mut row));
        }
        spare.chunks_mut(self.vectors.dim()).for_each(|row| self.move_to_centre(row));
        spare
    }

    fn move_to_centre(&self, vector: &mut [f32]) {
        self.centre.iter().for_each(|centre| add_scaled(vector, -1.0, centre));
    }

    /// Whether rounding in the product is too small to swap a candidate with the score `best` and one with `worst`.
    /// `query` is as the product takes it.
    fn can_tell_apart(&self, metric: Metric, query: &[f32], best: f32, worst: f32) -> bool {
        let error = ROUNDINGS * (query.len() as f32).sqrt() * f32::EPSILON;
        let length = dot(query, query).sqrt();
        match metric {
            Metric::Cosine => best - worst > error,
            Metric::Dot => best - worst > error * length * self.longest,
            Metric::Euclidean | Metric::Manhattan => {
                worst * worst - best * best > 3.0 * error * (length + worst).powi(2)
            }
        }
    }
}

impl Finder {
    /// `auto` takes a GPU only for work that is worth its start. Manhattan distances, 3CosMul and sparse vectors
    /// are answered one at a time on the CPU, and so are lists of more than 1,024.
    pub fn new(vectors: &Vectors, search: &Search, device: &Device) -> Result<Self> {
        if device.entries().len() > 1 {
            return Err(Error::Setting("queries run on one device".into()));
        }
        let positions = vectors.candidates(search, &[]);
        let mut finder = Self {
            candidates: Candidates {
                vectors: vectors.clone(),
                positions,
                scales_and_shifts: Vec::new(),
                centre: None,
                longest: 0.0,
            },
            search: search.clone(),
            device: device.clone(),
            gpu: Default::default(),
        };
        if finder.has_product() {
            finder.candidates.prepare(search.metric);
        }
        Ok(finder)
    }

    fn has_product(&self) -> bool {
        let Search { metric, multiply, top, .. } = self.search;
        let is_sparse = matches!(self.candidates.vectors.values, Values::Sparse(_));
        !is_sparse && !multiply && metric != Metric::Manhattan && top <= LONGEST_LIST
    }

    /// Each probe's answers, best first.
    pub fn find(&self, probes: &[Probe]) -> Result<Vec<Vec<Hit>>> {
        let (Candidates { vectors, positions, .. }, search) = (&self.candidates, &self.search);
        if !self.has_product() || probes.len() < FEWEST_QUERIES {
            return probes.par_iter().map(|probe| vectors.hits(probe, search)).collect();
        }
        probes.iter().try_for_each(|probe| vectors.check_probe(probe, search))?;
        let mut queries: Vec<Vec<f32>> = probes.par_iter().map(|probe| probe.sum(search.metric)).collect();
        queries.iter_mut().for_each(|query| self.candidates.move_to_centre(query));
        let may_answer = |query: usize, position: usize| search.allow_given || !probes[query].given.contains(&position);

        // A GPU cannot leave out a query's own words, so it lists as many more.
        let listed_on_gpu = search.top + SPARE + probes.iter().map(|probe| probe.given.len()).max().unwrap_or(0);
        let lists = match self.gpu(probes.len())?.filter(|_| listed_on_gpu <= gpu::LONGEST_LIST) {
            Some(gpu) => gpu.best(&self.candidates, &queries, listed_on_gpu)?,
            None => cpu::best(&self.candidates, &queries, search.top + SPARE, |query, place| {
                may_answer(query, positions[place])
            }),
        };
        let rank = |(query, places): (usize, Vec<u32>)| {
            let listed = places.iter().filter_map(|&place| positions.get(place as usize).copied());
            let mut listed: Vec<usize> = listed.filter(|&position| may_answer(query, position)).collect();
            listed.sort_unstable();
            let probe = &probes[query];
            let scores = vectors.scores(&probe.sum(search.metric), &listed, search.metric);
            let mut hits = search.ranked(&listed, &scores, listed.len());
            let is_sure = match hits.get(search.top.saturating_sub(1)..) {
                Some([last_wanted, .., worst]) => {
                    self.candidates.can_tell_apart(search.metric, &queries[query], last_wanted.score, worst.score)
                }
                _ => false,
            };
            hits.truncate(search.top);
            if is_sure { Ok(hits) } else { vectors.hits(probe, search) }
        };
        lists.into_par_iter().enumerate().map(rank).collect()
    }

    /// The neighbours of the words at these positions.
    pub fn of_words(&self, positions: impl IntoIterator<Item = usize>) -> Result<Vec<Vec<Hit>>> {
        let vectors = &self.candidates.vectors;
        let probe = |position: usize| {
            if position >= vectors.len() {
                return Err(Error::Setting(format!("there is no word {position} among {}", vectors.len())));
            }
            Ok(Probe { terms: vec![(self.search.metric.prepare(vectors.row(position)), 1.0)], given: vec![position] })
        };
        self.find(&positions.into_iter().map(probe).collect::<Result<Vec<_>>>()?)
    }

    /// Stretches of this many queries in all, each large enough to keep the device busy and small enough for memory.
    pub fn stretches(&self, queries: usize) -> Result<impl Iterator<Item = Range<usize>> + use<>> {
        let busy =
            if self.gpu(queries)?.is_some() { gpu::QUERIES } else { cpu::QUERIES * rayon::current_num_threads() };
        let widest = self.candidates.vectors.dim().max(self.search.top.min(self.candidates.positions.len()));
        Ok(split(0..queries, busy.min((1 << 24) / widest).max(1)))
    }

    pub(crate) fn vectors(&self) -> &Vectors {
        &self.candidates.vectors
    }

    fn gpu(&self, queries: usize) -> Result<Option<&gpu::Gpu>> {
        let operations = 2.0 * queries as f64 * self.candidates.positions.len() as f64 * self.vectors().dim() as f64;
        let is_automatic = self.device == Device::Auto;
        if self.gpu.get().is_none() && self.has_product() && (!is_automatic || operations >= FEWEST_FOR_A_GPU) {
            let opened = match crate::device::choose(&self.device)?.map(|adapter| gpu::Gpu::open(&adapter)).transpose()
            {
                Err(error) if is_automatic => {
                    tracing::warn!("using the CPU, since {error}");
                    None
                }
                opened => opened?,
            };
            self.gpu.get_or_init(|| opened);
        }
        Ok(self.gpu.get().and_then(Option::as_ref))
    }
}

#[cfg(test)]
mod tests;
