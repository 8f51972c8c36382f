//! Criterion benchmarks of the host's stages, on one thread: `cargo bench`.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use firth::bench::Workload;
use firth::{Config, Result};

fn workload(dim: usize) -> Workload {
    let mut config = Config::default();
    config.settings.dim = dim;
    Workload::new(&config, 70_000, 4_000_000).expect("the corpus is generated")
}

fn time(criterion: &mut Criterion, name: &str, unit: fn(u64) -> Throughput, mut work: impl FnMut() -> Result<u64>) {
    let mut work = move || work().expect("the stage runs");
    criterion
        .benchmark_group("stages")
        .sample_size(20)
        .throughput(unit(work()))
        .bench_function(name, |timer| timer.iter(&mut work));
}

fn stages(criterion: &mut Criterion) {
    let narrow = workload(100);
    time(criterion, "tokeniser", Throughput::Bytes, narrow.tokeniser().expect("a thread starts"));
    time(criterion, "batch builder", Throughput::Elements, narrow.builder());
    for (dim, workload) in [(100, &narrow), (300, &workload(300))] {
        time(
            criterion,
            &format!("tile kernel, dim {dim}"),
            Throughput::Elements,
            workload.kernel().expect("the matrices fit"),
        );
    }
}

criterion_group!(benches, stages);
criterion_main!(benches);
