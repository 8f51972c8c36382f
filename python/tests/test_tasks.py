"""Scores on a user's own labels and queries, against scikit-learn and trec_eval."""

import json
import random
from pathlib import Path

import firth
import numpy as np
import pytest
import pytrec_eval
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.preprocessing import normalize

WORDS = [f"w{number}" for number in range(300)]


@pytest.fixture
def vectors():
    return firth.Vectors.from_array(WORDS, np.random.default_rng(1).normal(size=(len(WORDS), 12)))


def scores(evaluation):
    return {own["name"]: own["score"] for own in evaluation["alternatives"]} | {
        evaluation["measure"]: evaluation["score"]
    }


def cross_validated(features, labels):
    folds = [labels[:at].count(label) % 5 for at, label in enumerate(labels)]
    regression = LogisticRegression(C=10, tol=1e-8, max_iter=2000)
    given = cross_val_predict(regression, features, labels, cv=PredefinedSplit(folds))
    return pytest.approx([accuracy_score(labels, given), f1_score(labels, given, average="macro")], abs=0.004)


def text_about(topic, generator):
    return " ".join(generator.choices(WORDS[20 * topic : 20 * topic + 30], k=3) + generator.choices(WORDS, k=6))


@pytest.mark.parametrize("shares", [[3, 1], [5, 3, 2, 1, 1]])
def test_labelled_texts_score_as_in_scikit_learn(vectors, shares):
    generator = random.Random(2)
    labels = generator.choices(range(len(shares)), shares, k=900)
    texts = [text_about(label, generator) for label in labels]
    Path("topics.txt").write_text("".join(f"__label__{a} {b}\n" for a, b in zip(labels, texts, strict=True)))
    own = scores(vectors.evaluate("topics.txt"))
    assert [own["accuracy"], own["macro-F1"]] == cross_validated(normalize(vectors.infer_many(texts)), labels)
    baseline = [own["TF-IDF, accuracy"], own["TF-IDF, macro-F1"]]
    assert baseline == cross_validated(TfidfVectorizer().fit_transform(texts), labels)
    assert scores(vectors.evaluate(texts, labels)) == own
    assert scores(vectors.evaluate([text.upper().replace(" ", ", ") for text in texts], labels)) == own


@pytest.mark.parametrize("row", ["{},{}\n", "{}\t{}\r\n", "{};{}\n\n", "{} {}\n"])
def test_labelled_nodes_score_as_in_scikit_learn_and_unknown_ones_are_left_out(vectors, row):
    labels = (vectors.matrix[:, :3] + np.random.default_rng(3).normal(size=(len(WORDS), 3))).argmax(axis=1).tolist()
    rows = [("id", "target"), *zip(WORDS, labels, strict=True), ("unknown", 0)]
    Path("nodes.csv").write_text("".join(row.format(*cells) for cells in rows), encoding="utf-8-sig")
    evaluation = vectors.evaluate("nodes.csv")
    assert (evaluation["used"], evaluation["total"]) == (300, 301)
    assert [evaluation["score"], scores(evaluation)["macro-F1"]] == cross_validated(normalize(vectors.matrix), labels)


def test_labels_need_no_header_and_twins_are_refused(vectors):
    lines = [f"{word} {'ham' if at % 3 else 'spam'}\n" for at, word in enumerate(WORDS)]
    Path("nodes.txt").write_text("".join(lines))
    assert vectors.evaluate("nodes.txt")["used"] == 300
    Path("nodes.txt").write_text("".join(lines).replace("w7 ham", "w7 Ham"))
    with pytest.raises(firth.errors.FirthError, match="twin-labels"):
        vectors.evaluate("nodes.txt")


def write_trec(documents, queries, grades):
    marked = (f"<DOC>\n<DOCNO> {name} </DOCNO>\n<TEXT>\n{text}\n</TEXT>\n</DOC>\n" for name, text in documents.items())
    Path("set/news").write_text("".join(marked))
    topics = (f"<top>\n<num> Number: {name}\n<title> {text}\n<desc> w299\n</top>\n" for name, text in queries.items())
    Path("set/topics.txt").write_text("".join(topics))
    lines = (f"{query} 0 {name} {grade}\n" for query in grades for name, grade in grades[query].items())
    Path("set/qrels.txt").write_text("".join(lines))


def write_beir(documents, queries, grades):
    for file, texts in [("corpus", documents), ("queries", queries)]:
        records = (json.dumps({"_id": name, "title": "", "text": text}) + "\n" for name, text in texts.items())
        Path(f"set/{file}.jsonl").write_text("".join(records))
    Path("set/qrels").mkdir()
    lines = (f"{query}\t{name}\t{grade}\n" for query in grades for name, grade in grades[query].items())
    Path("set/qrels/test.tsv").write_text("query-id\tcorpus-id\tscore\n" + "".join(lines))
    Path("set/qrels/train.tsv").write_text("query-id\tcorpus-id\tscore\n301\td0\t1\n")


def write_beir_from_a_spreadsheet(documents, queries, grades):
    write_beir(documents, queries, grades)
    lines = (f'{grade},"{name}","{query}"\r\n' for query in grades for name, grade in grades[query].items())
    Path("set/qrels/test.tsv").write_text("Score,Corpus-id,Query-id\r\n" + "".join(lines), encoding="utf-8-sig")


@pytest.mark.parametrize("write", [write_trec, write_beir, write_beir_from_a_spreadsheet])
def test_search_scores_as_in_trec_eval(vectors, write):
    generator = random.Random(4)
    documents = {f"d{number}": text_about(number % 10, generator) for number in range(400)}
    queries = {str(301 + number): text_about(number % 10, generator) for number in range(30)}
    grades = {
        query: {name: generator.choice([0, 1, 1, 3]) for name in list(documents)[at % 10 :: 10]} | {"lost": 1}
        for at, query in enumerate(queries)
    }
    Path("set").mkdir()
    write(documents, queries, grades)

    cosines = normalize(vectors.infer_many(queries.values())) @ normalize(vectors.infer_many(documents.values())).T
    run = {
        query: {f"d{at}": float(row[at]) for at in np.argsort(-row)[:100]}
        for query, row in zip(queries, cosines, strict=True)
    }
    measures = {"nDCG@10": "ndcg_cut_10", "recall@100": "recall_100", "MRR@100": "recip_rank"}
    by_query = pytrec_eval.RelevanceEvaluator(grades, set(measures.values())).evaluate(run).values()
    own = scores(vectors.evaluate("set"))
    for name, theirs in measures.items():
        assert own[name] == pytest.approx(np.mean([query[theirs] for query in by_query]), abs=1e-6)
    assert own["BM25, nDCG@10"] > own["nDCG@10"]


def test_a_sweep_ranks_by_a_function_and_refuses_nan():
    Path("grid.toml").write_text("corpus = 'corpus.txt'\n[sweep]\ndim = [4, 16, 8]\nseed = [1, 2]")
    ranking = firth.sweep("grid.toml", lambda model: {"width": np.float32(model.dim)}, rank_by="width", epochs=1)
    assert [group["values"] for group in ranking["groups"]] == [["16"], ["8"], ["4"]]
    assert firth.load("grid.runs/best.firth").dim == 16
    with pytest.raises(firth.errors.DataError, match="finite"):
        firth.sweep("grid.toml", lambda _: {"width": float("nan")}, epochs=1)
