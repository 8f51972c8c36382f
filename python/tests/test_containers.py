"""The same records give the same results in every container, and ids keep their type."""

import json
import os
import pickle
import stat
import subprocess
import uuid
from pathlib import Path

import firth
import numpy as np
import pandas as pd
import polars as pl
import pytest

DATA = Path(__file__).parent / "data"
QUICK = {"dim": 8, "device": "cpu", "reproducible": True, "min_count": 1, "epochs": 2}
JOBS = {
    "words": {"column": "text", "sample": 0},
    "documents": {"column": "text", "id_field": "id", "model": "pv-dm", "sample": 0},
    "labels": {"column": "text", "label": "topic", "model": "classifier", "buckets": 99},
    "items": {"column": "item", "group_by": "user", "order_by": "id"},
    "nodes": {"column": "user,item", "graph": True},
}
COMMANDS = [
    "classify labels.firth FILE --id-field id",
    "eval labels.firth FILE",
    "recommend items.firth FILE",
    "eval items.firth FILE",
    "eval nodes.firth FILE",
    "infer words.firth FILE --column text --id-field id",
    "search FILE --column text --id-field id --query tea",
    "duplicates FILE --column text --id-field id --model words.firth",
    "vocab FILE --column text",
    "phrases FILE --column text --phrase-threshold 0",
]
FILES = ["t.csv", "t.jsonl", "t.json", "t.parquet", "parts", "-"]


@pytest.fixture
def records():
    texts = ['green tea, "hot"', "rye bread", "tea and\nmilk", "crème fraîche"]
    rows = [(10**18 + at, f"{texts[at % 4]} w{at % 7}", "ab"[at % 2], at % 9, 100 + at * 5 % 13) for at in range(60)]
    frame = pd.DataFrame(rows, columns=["id", "text", "topic", "user", "item"])
    frame.to_csv("t.csv", index=False)
    frame.to_json("t.jsonl", orient="records", lines=True)
    frame.to_json("t.json", orient="records", indent=2)
    frame.to_parquet("t.parquet")
    Path("parts").mkdir()
    frame[:25].to_csv("parts/0.csv.gz", index=False)
    frame[25:].to_parquet("parts/1.parquet")
    return frame


def run(line):
    with open("t.jsonl") as pipe:
        done = subprocess.run(["firth", *line.split()], stdin=pipe, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_every_container_gives_every_command_the_same_result(records):
    for name, settings in JOBS.items():
        expected = firth.train("t.csv", output=f"{name}.firth", **settings, **QUICK)
        flags = " ".join(f"--{key.replace('_', '-')}={str(value).lower()}" for key, value in (settings | QUICK).items())
        models = [firth.train(frame, **settings, **QUICK) for frame in (records, pl.from_pandas(records))]
        for file in FILES:
            run(f"train {file} -o other.firth {flags}")
            models.append(firth.load("other.firth"))
        assert all(own.words == expected.words and np.array_equal(own.matrix, expected.matrix) for own in models), name

    for command in COMMANDS:
        # A pipe cannot be read again for the texts to show, and a score is named by its file.
        shown = slice(0, 2) if command.startswith(("search", "duplicates")) else slice(-7, None)
        results = [[line.split()[shown] for line in run(command.replace("FILE", file)).splitlines()] for file in FILES]
        if command.startswith("eval"):
            scored = [json.loads(run(command.replace("FILE", file) + " --json"))[0] for file in FILES]
            results = [[own["score"], own["used"], own["alternatives"]] for own in scored]
        assert results[0] and all(result == results[0] for result in results), command

    model = firth.load("items.firth")
    expected = [line.split("\t")[:3] for line in run("recommend items.firth t.csv").splitlines()]
    score = json.loads(run("eval items.firth t.csv --json"))[0]["score"]
    for table in [records, pl.from_pandas(records), *FILES[:-1]]:
        best = model.recommend(table)
        assert [list(map(str, row)) for row in zip(best["user"], best["rank"], best["item"], strict=True)] == expected
        assert model.evaluate_held_out(table)["score"] == score


def test_an_id_leaves_a_command_in_the_type_that_it_came_in(records):
    for name in ("labels", "items", "words"):
        firth.train(records, output=f"{name}.firth", **JOBS[name], **QUICK)
    records.astype({"id": str, "user": str, "item": str}).to_parquet("texts.parquet")
    records.astype({"id": "uint64"}).assign(id=lambda own: own["id"] + 2**63).to_parquet("large.parquet")
    for command, columns in [
        (COMMANDS[0], {"id": "id"}),
        (COMMANDS[2], {"user": "user", "item": "item"}),
        (COMMANDS[5], {"id": "id"}),
        (COMMANDS[6] + " --model words.firth --index kept", {"id": "id"}),
        (COMMANDS[7], {"first": "id", "second": "id"}),
    ]:
        # Events are in the order of the ids, and no time is so large.
        large = [] if "user" in columns else ["large.parquet"]
        for file in ["t.parquet", "t.parquet", "texts.parquet", *large]:
            run(command.replace("FILE", file) + " -o out.parquet")
            given, found = pl.read_parquet(file), pl.read_parquet("out.parquet")
            for ours, theirs in columns.items():
                assert found[ours].dtype == given[theirs].dtype and set(found[ours]) <= set(given[theirs]), command
    assert firth.load("items.firth").recommend("texts.parquet")["user"][0] == "0"


@pytest.mark.parametrize("names", [["2", "1"], [1, 0], [0, 1]])
def test_columns_named_by_numbers_go_by_their_names(records, names):
    expected = firth.train(records, column="item", group_by="user", **QUICK).recommend(records)
    frame = records[["user", "item"]].set_axis(names, axis=1)
    model = firth.train(frame, column=names[1], group_by=names[0], **QUICK)
    frame.to_csv("named.csv", index=False)
    for table in (frame, frame.iloc[:, ::-1], "named.csv"):
        assert pd.DataFrame(model.recommend(table)).equals(expected)


@pytest.mark.parametrize(
    "convert",
    [
        lambda ids: ids + 9 * 10**18,
        lambda ids: ids.astype("uint64") + 2**63,
        lambda ids: ids.astype("int16"),
        lambda ids: ids.astype(float),
        lambda ids: ids.astype(float).astype("category"),
        lambda ids: (ids + 9 * 10**18).astype("category").mask(ids.index == 3),
        lambda ids: (ids + 9 * 10**18).astype("Int64").mask(ids.index == 3),
        lambda ids: ids.map(lambda own: {1: "NA", 101: "NA", 2: "null"}.get(own, f"00{own}")),
        lambda ids: ids.astype(str),
        lambda ids: ids.map(lambda own: uuid.UUID(int=own)),
    ],
)
def test_ids_of_a_frame_come_back_with_their_type_and_value(records, convert):
    frame = records[["user", "item"]].apply(convert)
    model = firth.train(frame, column="item", group_by="user", **QUICK)
    assert len(model) == 13 and not any(word.endswith(".0") for word in model.words)
    best = model.recommend(frame, top=13, repeats=True)
    for name in ("user", "item"):
        assert best[name].dtype == frame[name].dtype and set(best[name]) == set(frame[name].dropna())
    assert set(model.recommend(frame[:2], top=13, repeats=True)["item"]) == set(best["item"])
    if frame["item"].dtype.kind in "iuf":
        other = pl.from_pandas(frame)
        found = model.recommend(other, top=13, repeats=True)
        assert found["item"].dtype == other["item"].dtype and found["item"].to_list() == best["item"].tolist()


def test_a_list_in_a_cell_is_several_labels_or_tokens():
    tags = [["billing", "late delivery"], ["billing"], [], ["NA"]] * 5
    frame = pd.DataFrame({"text": ["pay late", "pay", "none", "other"] * 5, "tags": tags})
    frame.to_parquet("t.parquet")
    frame.to_csv("t.csv")
    frame.to_json("t.jsonl", orient="records", lines=True)
    for table in (frame, pl.from_pandas(frame), pd.read_parquet("t.parquet"), "t.parquet", "t.csv", "t.jsonl"):
        firth.train(table, output="m", **JOBS["labels"] | {"label": "tags"}, **QUICK)
        labels = json.loads(run("eval m t.parquet --json"))[0]["labels"]["labels"]
        assert {own["label"]: own["texts"] for own in labels} == {"billing": 10, "late delivery": 5, "NA": 5}
    assert sorted(firth.train(frame, column="tags", sample=0, **QUICK)) == ["NA", "billing", "late_delivery"]


def test_token_lists_are_never_taken_for_a_table_or_another_encoding(records):
    firth.train(records, output="m", tokenizer="whitespace", **JOBS["words"], **QUICK)
    for tokens in (["__label__a", "b"], ['{"a":', "1}"], ["1,2", "3"], ["caf\udce9", "cr\udce8me"]):
        assert set(tokens) <= set(firth.train([tokens] * 50, start_from="m", **QUICK))


def test_an_index_is_saved_as_every_other_output_is():
    model = firth.Vectors.from_array(["tea", "milk", "rye"], [[1, 0], [1, 1], [0, 1]])
    Path("private").touch(0o600)
    os.symlink("private", "link")
    firth.Index(["tea", "rye"], model, ids=[7, 9]).save("link")
    assert Path("link").is_symlink() and stat.S_IMODE(Path("private").stat().st_mode) == 0o600
    assert firth.load("private").words == ["7", "9"]
    for path in ("link", DATA / "index.npz"):
        found = firth.Index.load(path, model).search("rye", top=1)
        assert (found["id"].tolist(), found["text"].tolist()) == ([9], ["rye"])


def test_stored_files_with_typed_keys_give_them_to_gensim():
    keyed = firth.load(DATA / "gensim-keys.firth").to_gensim()
    assert keyed.index_to_key == [7, "7", "tea"] and keyed["7"].tolist() == [0, 1] and keyed[7].tolist() == [1, 0]
    model = firth.load(DATA / "gensim-documents.firth")
    words, documents = model.to_gensim(), model.vectors("documents").to_gensim()
    assert words.index_to_key == [1, 2, 3] and np.allclose(words[2], [-0.5165607, -0.7718104])
    assert documents.index_to_key == [0, "5", "a"] and np.allclose(documents["5"], [0.06505806, 0.0275277])


@pytest.mark.parametrize("kind", [int, str])
def test_a_model_s_vectors_join_with_the_frame_that_it_was_trained_on(kind):
    events = pd.DataFrame({"user": [1, 1, 2, 2, 2, 3] * 20, "item": [10, 11, 10, 11, 12, 10] * 20}).astype(kind)
    for frame in (events, pl.from_pandas(events).lazy()):
        model = firth.train(frame, column="item", group_by="user", dim=4, device="cpu")
        assert len(events.merge(model.to_frame(), left_on="item", right_on="id")) == len(events)


def test_a_model_is_not_exported_over_itself_and_an_unknown_word_pickles():
    model = firth.train([["tokyo", "yen"]] * 9, dim=4, device="cpu", output="m.firth")
    for loaded in (model, firth.load("m.firth")):
        with pytest.raises(ValueError, match="another name"):
            loaded.export("m.firth", "csv")
    model.save("copy.firth")
    with pytest.raises(ValueError, match="another name"):
        model.export("copy.firth")
    model.export("unit.npy", normalize=True)
    assert abs((firth.load("unit.npy")["yen"] ** 2).sum() - 1) < 1e-6
    with pytest.raises(KeyError) as caught:
        model["tokio"]
    assert 'did you mean "tokyo"' in str(pickle.loads(pickle.dumps(caught.value)))
