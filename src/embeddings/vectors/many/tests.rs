use rand::RngExt;

use super::*;
use crate::testing;

/// With repeated rows and a zero one, so that scores tie.
fn vectors(len: usize, dim: usize) -> Vectors {
    let mut generator = testing::generator(len as u64);
    let mut values: Vec<f32> = (0..len * dim).map(|_| generator.random_range(-1.0..1.0)).collect();
    for row in (4..len).step_by(9) {
        values.copy_within(dim..2 * dim, row * dim);
    }
    values[..dim].fill(0.0);
    Vectors::new((0..len).map(|id| id.to_string()), dim, values).unwrap()
}

fn assert_answers_are_those_of_single_queries(device: &Device) {
    for (len, dim, top) in [(5, 3, 10), (131, 17, 1), (700, 40, 50)] {
        let vectors = vectors(len, dim);
        let searches = [
            Search::top(top),
            Search { metric: Metric::Dot, allow_given: true, ..Search::top(top) },
            Search { metric: Metric::Euclidean, among: Some((0..len + 9).step_by(2).collect()), ..Search::top(top) },
            Search { metric: Metric::Manhattan, ..Search::top(top) },
        ];
        for search in searches {
            let words = [0, 1].into_iter().chain(2..len.min(70));
            let probe =
                |id: usize| vectors.probe(&[id.to_string()], &vec!["2".to_owned(); id % 2], search.metric).unwrap();
            let probes: Vec<Probe> = words.map(probe).collect();
            let expected: Vec<_> = probes.iter().map(|probe| vectors.hits(probe, &search).unwrap()).collect();
            let finder = Finder::new(&vectors, &search, device).unwrap();
            assert_eq!(finder.find(&probes).unwrap(), expected, "{len} × {dim}, {search:?}");
            assert_eq!(finder.gpu.get().is_some_and(Option::is_some), *device == Device::Gpu && finder.has_product());
        }
    }
}

/// In one cloud, and in two that no centre can bring near the origin.
fn assert_answers_hold_far_from_the_origin(device: &Device) {
    for (clouds, metric) in [(1, Metric::Euclidean), (2, Metric::Euclidean), (1, Metric::Cosine), (1, Metric::Dot)] {
        let mut values = vectors(300, 20).to_vec().unwrap();
        for (id, row) in values.chunks_mut(20).enumerate() {
            row.iter_mut().for_each(|value| *value += [1e4, -1e4][id % clouds]);
        }
        let vectors = Vectors::new((0..300).map(|id| id.to_string()), 20, values).unwrap();
        let search = Search { metric, ..Search::top(5) };
        let finder = Finder::new(&vectors, &search, device).unwrap();
        let alone: Vec<_> = (0..300).flat_map(|id| finder.of_words([id]).unwrap()).collect();
        assert_eq!(finder.of_words(0..300).unwrap(), alone, "{clouds} clouds, {metric:?}");
    }
}

#[test]
fn the_cpu_gives_the_answers_of_single_queries() {
    assert_answers_are_those_of_single_queries(&Device::Cpu);
    assert_answers_hold_far_from_the_origin(&Device::Cpu);
}

#[test]
fn the_gpu_gives_the_answers_of_single_queries() {
    if testing::adapter().is_some() {
        assert_answers_are_those_of_single_queries(&Device::Gpu);
        assert_answers_hold_far_from_the_origin(&Device::Gpu);
    }
}

#[test]
fn the_shader_fits_every_device_s_workgroup_memory() {
    use naga::valid::{Capabilities, ValidationFlags, Validator};
    let module = naga::front::wgsl::parse_str(gpu::SOURCE).unwrap();
    Validator::new(ValidationFlags::all(), Capabilities::IMMEDIATES).validate(&module).unwrap();
    let shared = module.global_variables.iter().filter(|(_, variable)| variable.space == naga::AddressSpace::WorkGroup);
    let bytes: u32 = shared.map(|(_, variable)| module.types[variable.ty].inner.size(module.to_ctx())).sum();
    assert!((1..=16_384).contains(&bytes));
}
