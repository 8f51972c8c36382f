"""What Python's users expect of any library: pickles, columns, callbacks, conversions and Ctrl-C."""

import copy
import os
import pickle
import signal
import threading
import time
from pathlib import Path

import firth
import gensim.models
import numpy as np
import pandas as pd
import pytest
from firth.sklearn import TextVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

QUICK = {"dim": 16, "sample": 0, "device": "cpu", "reproducible": True}


@pytest.mark.parametrize(
    "settings",
    [{}, {"subwords": "3-4", "buckets": 99}, {"model": "pv-dbow", "objective": "hs"}, {"model": "ppmi"}],
)
def test_models_pickle_and_copy(settings):
    model = firth.train("corpus.txt", epochs=1, lowercase=True, **QUICK, **settings)
    assert "118 words" in repr(model) and model.settings["model"] in repr(model)
    for again in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert (type(again), again.report, again.settings) == (firth.Model, model.report, model.settings)
        assert again.infer("Tokyo yen").any() and np.array_equal(again.infer("Tokyo yen"), model.infer("tokyo yen"))


def test_vectors_pickle():
    vectors = firth.train("corpus.txt", subwords="3-4", buckets=99, epochs=1, **QUICK).vectors("target")
    again = copy.deepcopy(vectors)
    assert again.counts == vectors.counts and np.array_equal(again["unseen"], vectors["unseen"])


def test_on_epoch_reads_saves_and_stops():
    seen = []

    def watch(now):
        seen.append(now)
        now.model.save(f"epoch{now.epoch}")
        if now.epoch == 2:
            now.stop()

    model = firth.train("corpus.txt", epochs=9, output="m", on_epoch=watch, **QUICK)
    assert len(seen) == len(model.training["losses"]) == 2 and not Path("m.checkpoint").exists()
    assert np.array_equal(model.matrix, firth.load("epoch2").matrix)
    assert not np.array_equal(model.matrix, seen[0].model.matrix)
    with pytest.raises(firth.errors.DataError, match="has gone on"):
        seen[0].stop()


def test_columns_and_raw_strings_train_and_infer(sentences):
    texts = [", ".join(words).upper() + "!" for words in sentences]
    expected = firth.train(sentences, epochs=1, **QUICK)
    for corpus, settings in [
        (pd.Series([*texts, None]), {"tokenizer": "words", "lowercase": True}),
        (iter(texts), {"tokenizer": lambda text: text[:-1].lower().split(", ")}),
        (pd.Series(map(" ".join, sentences), dtype="string"), {}),
        (pd.Series(sentences), {}),
    ]:
        assert np.array_equal(firth.train(corpus, epochs=1, **QUICK, **settings).matrix, expected.matrix)
    with pytest.raises(TypeError, match="choose its column"):
        firth.train(pd.DataFrame({"text": texts}))

    rows = expected.infer_many(pd.Series(["tokyo yen", None, ["tokyo", "yen"]] * 200))
    assert rows.shape == (600, 16) and not rows[598].any()
    np.testing.assert_allclose(rows[[0, 599]], [(expected["tokyo"] + expected["yen"]) / 2] * 2, equal_nan=False)
    assert expected.infer_many([]).shape == (0, 16)
    with pytest.warns(UserWarning, match="infer_many takes texts"):
        expected.infer(["tokyo yen", "another"])


@pytest.mark.parametrize("subwords", [False, True])
def test_conversions_carry_vectors_counts_and_ngrams(subwords, sentences):
    words = ["tokyo", "yen"] + ["токио"] * subwords
    options = {"vector_size": 8, "epochs": 1}
    theirs = gensim.models.FastText(sentences, bucket=99, **options) if subwords else gensim.models.Word2Vec(sentences)
    ours = firth.from_gensim(theirs)
    back = ours.to_gensim()
    assert type(back) is type(theirs.wv) and ours.counts[0] == back.get_vecattr("the", "count") == 6000
    for vectors in (ours, back):
        np.testing.assert_allclose([vectors[word] for word in words], theirs.wv[words], atol=1e-5, equal_nan=False)
    assert back.most_similar("tokyo")[0][0] == ours.similar("tokyo")[0][0]


@pytest.mark.parametrize("preset", ["fast", "best"])
def test_gensim_gets_the_vectors_that_a_preset_answers_with(preset, sentences):
    model = firth.train(sentences, preset=preset, dim=16, epochs=2, buckets=999, device="cpu")
    theirs = model.to_gensim()
    if preset == "best":
        # gensim makes the words' vectors from their rows again whenever it loads them.
        theirs.adjust_vectors()
    for word in ["tokyo", "yen"] + ["tokyos"] * (preset == "best"):
        np.testing.assert_allclose(theirs[word], model[word], atol=1e-4, equal_nan=False)


def test_the_transformer_works_in_a_pipeline(sentences):
    texts = pd.Series(" ".join(words) for words in sentences[:1500])
    vectorizer = TextVectorizer(dim=16, epochs=10, settings={"sample": 0, "device": "cpu"})
    pipeline, labels = make_pipeline(vectorizer, LogisticRegression()), texts.str.contains("row1")
    assert cross_val_score(pipeline, texts, labels, cv=2).min() > 0.95
    again = pickle.loads(pickle.dumps(pipeline.fit(texts, labels)))
    assert list(again.predict(["Row1_3, Warsaw!", "row0_3 tokyo"])) == [True, False]
    assert len(vectorizer.get_feature_names_out()) == 16


def test_ctrl_c_is_heard_while_a_corpus_is_still_being_read():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.mkfifo("pipe")
    heard = threading.Event()

    def feed():
        with open("pipe", "w") as pipe:
            os.kill(os.getpid(), signal.SIGINT)
            # The corpus does not end before the interruption is heard.
            pipe.write("a b\n" * 99 * heard.wait(60))

    feeder = threading.Thread(target=feed)
    feeder.start()
    with pytest.raises(KeyboardInterrupt, match="nothing was saved"):
        firth.train("pipe", model="ppmi", output="m")
    assert feeder.is_alive()
    heard.set()
    feeder.join()
    time.sleep(0.3)
    assert not Path("m").exists()


def test_the_trainer_refuses_arrays_that_it_cannot_change_in_place():
    trainer = firth.Trainer([1, 1], dim=2, device="cpu")
    sentences, good = trainer.read([["a", "b", "?"]], {"a": 0, "b": 1}), np.ones((2, 2), np.float32)
    assert (sentences.count, sentences.tokens) == (1, 3)
    for bad in (good, np.ones((2, 2)), np.ones((2, 4), np.float32)[:, ::2], np.ones((3, 2), np.float32)):
        with pytest.raises(firth.errors.DataError, match="contexts"):
            trainer.train(sentences, good, bad, rates=(0.1, 0))


def test_neighbours_are_numpy_s():
    matrix = np.random.default_rng(1).normal(size=(300, 9)).astype(np.float32)
    vectors = firth.Vectors.from_array(map(str, range(300)), matrix)
    units = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    order = np.argsort(-units @ units.T, axis=1)
    positions, scores = vectors.neighbours(top=5)
    assert np.array_equal(positions, order[:, 1:6]) and scores[7, 0] == pytest.approx(units[7] @ units[order[7, 1]])
    assert np.array_equal(vectors.neighbours(["7", "9"], top=999)[0], order[[7, 9], 1:])
    assert np.array_equal(vectors.neighbours(matrix[:20], top=2)[0], order[:20, :2])
    assert vectors.score("1 2", "2 1 unknown") == pytest.approx(1)


def test_tables_that_pandas_saved_are_read(sentences):
    table = pd.DataFrame({"item": sentences, "user": range(len(sentences))})
    table.to_parquet("lists.parquet")
    expected = firth.train("corpus.txt", epochs=1, **QUICK)
    assert np.array_equal(firth.train("lists.parquet", column="item", epochs=1, **QUICK).matrix, expected.matrix)

    events = table.explode("item").assign(time=pd.date_range("2024-01-01", periods=36000, freq="s", tz="CET"))
    events.to_csv("events.csv")
    events[::-1].to_parquet("events.parquet", compression="zstd")
    reading = {"column": "item", "group_by": "user", "order_by": "time", "session_gap": "1m", "hold_out": 0.1}
    first, second = (firth.train(f"events.{kind}", epochs=1, **reading, **QUICK) for kind in ("csv", "parquet"))
    assert np.array_equal(first.matrix, second.matrix)
    assert first.evaluate_held_out("events.csv", **reading) == first.report["scores"][0]
