//! The build with no default features.

use crate::support::Desk;

#[test]
fn it_trains_and_names_the_feature_that_a_missing_part_needs() {
    let desk = Desk::with_lines(20_000);
    desk.train("corpus.txt");
    assert!(desk.planted_score("model.firth") > 0.9);
    desk.run("report model.firth -o report.html");
    desk.write("table.parquet", "PAR1\x15\x04\x15");
    desk.write("chinese.txt", "我们今天去北京大学参观图书馆和博物馆。\n".repeat(20));
    for (line, feature) in [
        ("vector hf:owner/name word", "encoders"),
        ("train table.parquet --column text -o m", "parquet"),
        ("export model.firth -o vectors.parquet", "parquet"),
        ("neighbours model.firth -o near.parquet", "parquet"),
        ("plot words model.firth -o words.png", "png"),
        ("train chinese.txt -o m", "segmenters"),
        ("train corpus.txt -o m --tokenizer segmented", "segmenters"),
        ("plot words model.firth --by tsne -o words.svg", "tsne"),
    ] {
        desk.fails(line, 2, &format!("needs the feature {feature}"));
    }
}
