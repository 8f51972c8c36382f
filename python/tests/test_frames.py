import firth
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

QUICK = {"dim": 8, "device": "cpu", "reproducible": True}
EVENTS = {"column": "item", "group_by": "user", "order_by": "time", "min_count": 1}


@pytest.fixture
def events():
    generator = np.random.default_rng(1)
    users = np.repeat(np.arange(200), 5)
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(generator.permutation(1000), "h")
    return pd.DataFrame({"user": users, "item": users % 10 * 100 + generator.integers(0, 9, 1000), "time": times})


def test_a_frame_of_either_library_trains_as_its_file_would(events):
    events.to_csv("events.csv", index=False)
    expected = firth.train("events.csv", **EVENTS, **QUICK)
    with_gap = pd.concat([events, pd.DataFrame({"user": [1], "item": [np.nan], "time": events["time"][:1]})])
    for frame in (
        events,
        with_gap,
        pl.from_pandas(events),
        pl.from_pandas(with_gap),
        events.astype({"item": "category"}),
    ):
        model = firth.train(frame, **EVENTS, **QUICK)
        assert model.words == expected.words and np.array_equal(model.matrix, expected.matrix)
    assert np.array_equal(model[[101, np.int64(5)]], [model["101"], model[5]]) and 101 in model and 99 not in model
    assert model.similar(101) == model.similar(101.0) == model.similar("101")
    for frame in (model.to_frame(), model.to_frame("polars")):
        assert frame["id"][0] == int(model.words[0]) and np.array_equal(frame["vector"][0], model.matrix[0])
    with pytest.raises(ValueError, match='no column "film"'):
        firth.train(events, column="film", group_by="user")
    for library in (pd, pl):
        with pytest.raises(ValueError, match="holds lists"):
            firth.train(library.DataFrame({"items": [["a", "b"]] * 9, "by": range(9)}), column="items", group_by="by")


def test_edges_come_as_arrays_lists_and_frames():
    edges = np.array([[node, (node * 3 + 1) % 20] for node in range(20)])
    expected = firth.train(edges, graph=True, **QUICK)
    assert sorted(map(int, expected.words)) == list(range(20))
    for other in (edges.T, edges.astype(float), list(map(tuple, edges)), pd.DataFrame(edges)):
        assert np.array_equal(firth.train(other, graph=True, **QUICK).matrix, expected.matrix)
    friends = pd.DataFrame({"person": list("xyz"), "friend": list("yzx")})
    assert sorted(firth.train(friends, graph=True, **QUICK)) == list("xyz")


def test_recommendations_come_back_in_the_kind_and_with_the_ids_of_the_events(events):
    model = firth.train(events, epochs=30, **EVENTS, **QUICK)
    best = model.recommend(events, top=2, popularity=0)
    assert best["rank"].tolist() == [1, 2] * 200 and best.merge(events, on=["user", "item"]).empty
    assert (best["item"] // 100 == best["user"] % 10).mean() > 0.9
    assert model.recommend(pl.from_pandas(events), top=2, popularity=0)["item"].to_list() == best["item"].tolist()
    assert model.recommend(events.astype({"user": str}))["user"][0] == "0"
    history = events[events["user"] == 0].sort_values("time")["item"]
    assert [int(item) for item, _ in model.recommend(history, top=2, popularity=0)] == best["item"][:2].tolist()
    later = model.recommend(events, top=1)[["user", "item"]]
    assert model.evaluate_held_out(events, future=later, top=1)["score"] == 1


def test_parquet_has_an_id_and_a_list_of_floats():
    vectors = firth.Vectors.from_array(["=a", "é"], [[1, 2.5, 3], [4, 5, 6]])
    vectors.export("v.parquet", "parquet")
    table = pq.read_table("v.parquet")
    assert table.to_pydict() == {"id": ["=a", "é"], "vector": vectors.matrix.tolist()}
    assert table.schema.field("vector").type.value_type == pa.float32()


def test_an_index_answers_and_refuses_another_model():
    model = firth.Vectors.from_array(["tea", "milk", "rye"], [[1, 0], [1, 1], [0, 1]])
    index = firth.Index(["tea", None, "rye", "tea tea"], model, ids=np.array([7, 8, 9, 10]))
    index.save("index")
    with pytest.warns(UserWarning, match="zebra"):
        found = firth.Index.load("index", model).search(["zebra", "rye"], top=1)
    assert {key: own.tolist() for key, own in found.items()} == {
        "query": ["rye"], "rank": [1], "id": [9], "score": [1], "text": ["rye"]
    }  # fmt: skip
    pairs = firth.Index(pl.Series(["tea", "rye", "tea tea"]), model).duplicates(0.9)
    assert pairs.rows() == [(0, 2, 1.0, "tea", "tea tea")]
    with pytest.raises(ValueError, match="another model"):
        firth.Index.load("index", firth.Vectors.from_array(["tea"], [[0, 1]]))
    counted = firth.train("corpus.txt", **QUICK)
    plain, weighted = (counted.infer_many(["the tokyo"], mean=mean) for mean in ("plain", "weighted"))
    assert np.array_equal(plain, counted.infer_many(["the tokyo"])) and not np.allclose(plain, weighted)


def test_a_column_of_raw_texts_gets_a_tokenizer_and_tokens_stay():
    text = "After the war, they came home."
    for corpus, word in [(pd.Series([text] * 9), "war"), (pl.Series([text] * 9), "war"), ([text.split()] * 9, "war,")]:
        assert word in firth.train(corpus, **QUICK).words
    assert "war," in firth.train(pd.DataFrame({"t": [text.split()] * 9}), column="t", **QUICK).words
