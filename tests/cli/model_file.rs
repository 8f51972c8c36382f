use firth::{Matrix, Model, Vectors};

use crate::support::Desk;

/// Files that released versions wrote. They are never regenerated: each must open for ever.
#[test]
fn stored_files_of_every_format_version_open_whole() {
    for name in ["v1-f32", "v1-f16"] {
        let stored = |extension| format!("{}/tests/data/{name}.{extension}", env!("CARGO_MANIFEST_DIR"));
        let model = Model::open(stored("firth")).unwrap();
        model.verify().unwrap();
        assert_eq!(
            (model.format_version(), model.counts().unwrap(), model.settings().window),
            (1, &[40, 20, 20][..], 2)
        );
        let (sums, expected) = (Vectors::of(&model, Matrix::Sum).unwrap(), Vectors::open(stored("sum.txt")).unwrap());
        assert!(sums.words().eq(["the", "café", "cat"].map(str::as_bytes)));
        assert!(sums.words().all(|word| sums.vector(word).unwrap() == expected.vector(word).unwrap()));
    }
}

#[test]
fn a_model_is_plain_safetensors() {
    let desk = Desk::new();
    let bytes = desk.train("corpus.txt");
    let file = safetensors::SafeTensors::deserialize(&bytes).unwrap();
    let first: Vec<f32> = bytemuck::pod_collect_to_vec(&file.tensor("target").unwrap().data()[..24 * 4]);
    let vectors = Vectors::open(desk.path("model.firth")).unwrap();
    assert_eq!(first, vectors.vector(vectors.words().next().unwrap()).unwrap());
    assert_eq!(file.tensor("context").unwrap().shape(), [vectors.len(), 24]);
}

#[test]
fn damage_anywhere_is_found() {
    let desk = Desk::new();
    // Several checksum blocks.
    let bytes = desk.train("corpus.txt --dim 1500 --epochs 1");
    for at in (0..bytes.len()).step_by(bytes.len() / 23).chain((0..800).step_by(53)).chain([bytes.len() - 1]) {
        let mut damaged = bytes.clone();
        damaged[at] ^= 1;
        desk.write("bad", damaged);
        desk.fails("info bad", 1, "bad");
        desk.fails("export bad -o out --format glove --matrix sum", 1, "bad");
    }
    for len in [9, 300, 5000, bytes.len() - 1] {
        desk.write("cut", &bytes[..len]);
        desk.fails("similar cut tokyo", 1, "truncated");
    }
}

#[test]
fn a_newer_format_asks_for_an_upgrade() {
    let desk = Desk::new();
    let mut bytes = desk.train("corpus.txt");
    let marker = br#""format_version":""#;
    let at = bytes.windows(marker.len()).position(|found| found == marker).unwrap();
    bytes[at + marker.len()] = b'9';
    desk.write("new", bytes);
    desk.fails("info new", 1, "upgrade firth");
}
