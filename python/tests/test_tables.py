"""Tables and graphs as pandas, pyarrow and networkx write them give exactly their cells, or a refusal."""

import csv
import datetime as dt
import json
import random
import subprocess
import sys
import uuid
from collections import Counter
from decimal import Decimal
from pathlib import Path

import firth
import networkx as nx
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


class Refusal(Exception):
    pass


def counted(path, **settings):
    flags = [f"--{key.replace('_', '-')}={str(value).lower()}" for key, value in settings.items()]
    done = subprocess.run(["firth", "vocab", path, "--min-count=1", "--json", *flags], capture_output=True, text=True)
    print(done.stderr, file=sys.stderr)
    assert done.returncode in (0, 1)
    if done.returncode:
        raise Refusal(done.stderr.splitlines()[-1])
    return {own["word"]: own["count"] for own in json.loads(done.stdout)["words"]}


def random_column(generator, rows):
    pieces = ["a", "b", "tea", "7", ",", ";", "|", "\t", " ", '"', "#", "%", "é", "::"]
    kind = generator.choice(["number", "word", "text", "text"])
    if kind == "number":
        return [str(generator.randrange(12)) for _ in range(rows)]
    if kind == "word":
        return [generator.choice(["ann", "bob", "#tea", "user", "item"]) for _ in range(rows)]
    return ["".join(generator.choices(pieces, k=generator.randint(1, 4))).strip() + "x" for _ in range(rows)]


def test_what_pandas_writes_is_read_exactly_or_refused_until_flags_say_how():
    generator, refused = random.Random(1), 0
    for _ in range(300):
        rows = generator.randint(4, 30)
        frame = pd.DataFrame({name: random_column(generator, rows) for name in ["user", "item", "note"]})
        separator, header, index = generator.choice(",;|\t"), generator.random() < 0.5, generator.random() < 0.3
        quoting = generator.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        frame.to_csv("t.csv", sep=separator, header=header, index=index, quoting=quoting)
        columns = {"column": "item", "group_by": "user"} if header else {"column": f"{2 + index}", "group_by": "1"}
        expected = Counter(frame["item"])
        try:
            assert counted("t.csv", **columns) == expected, Path("t.csv").read_text()
        except Refusal as error:
            assert "--" in str(error)
            refused += 1
        given = {"separator": separator, "header": header, "comment": "none", "quoting": "double"}
        assert counted("t.csv", **columns, **given) == expected
    assert refused < 30


def test_empty_and_commented_texts_keep_their_row_numbers():
    texts = ["alpha one", "# beta two", "", "two\nlines", "#tea time"]
    for frame in [pd.DataFrame({"text": texts}), pd.DataFrame({"text": texts, "label": ["x", "y", "", "z", "z"]})]:
        for separator in ",\t":
            frame.to_csv("t.csv", sep=separator, index=False)
            model = firth.train("t.csv", column="text", model="pv-dbow", min_count=1, sample=0, dim=4, device="cpu")
            assert list(model.vectors("documents").words) == ["1", "2", "3", "4", "5"]


MOMENTS = [dt.datetime(2024, 3, 1, 12, 0, 0, micro) for micro in (3, 1, 2)]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([Decimal(100), Decimal(-7), Decimal(10**30)], pa.decimal128(38, 0)),
        ([Decimal("1.50"), Decimal("-0.05"), Decimal("0.00")], pa.decimal128(5, 2)),
        ([Decimal(10**50), Decimal(1), Decimal(2)], pa.decimal256(60, 0)),
        ([uuid.UUID(int=number).bytes for number in (10, 2**127, 3)], pa.uuid()),
        ([2**64 - 1, 2**63, 1], pa.uint64()),
        ([2**32 - 1, 2**31, 1], pa.uint32()),
        ([-128, 127, 0], pa.int8()),
        (["NA", "null", "x"], pa.dictionary(pa.int8(), pa.string())),
        ([dt.date(2024, 2, 29), dt.date(1969, 12, 31), dt.date(1, 1, 1)], pa.date32()),
        ([dt.time(23, 59, 1), dt.time(0, 0, 0), dt.time(1, 2, 3)], pa.time32("ms")),
        ([1.5, 0.25, 1e-3], pa.float64()),
    ],
)
def test_an_id_in_parquet_is_what_pyarrow_says(values, kind):
    pq.write_table(pa.table({"user": [1, 1, 1], "item": pa.array(values, kind)}), "t.parquet", compression="brotli")
    expected = Counter(str(value) for value in pq.read_table("t.parquet")["item"].to_pylist())
    assert counted("t.parquet", column="item", group_by="user") == expected


@pytest.mark.parametrize(
    ("times", "options"),
    [
        (pa.array(MOMENTS, pa.timestamp("us")), {}),
        (pa.array(MOMENTS, pa.timestamp("ns", "Asia/Tokyo")), {}),
        (pa.array(MOMENTS, pa.timestamp("ns")), {"use_deprecated_int96_timestamps": True}),
        (pa.array([3, 1, 2], pa.time64("ns")), {}),
        (pa.array([3, -1, 2], pa.duration("ms")), {}),
        (pa.array([dt.date(2024, 1, 1), dt.date(1, 1, 1), dt.date(1969, 1, 1)]), {}),
        (pa.array([Decimal(f"1700000000.00000000{last}") for last in (3, 1, 2)]), {}),
    ],
)
def test_a_time_in_parquet_has_pyarrow_s_order(times, options):
    events = {"user": [1, 1, 1, 2, 3, 4], "item": ["last", "a", "b"] * 2, "at": pa.concat_arrays([times, times])}
    pq.write_table(pa.table(events), "t.parquet", **options)
    kept = counted("t.parquet", column="item", group_by="user", order_by="at", hold_out=1)
    assert kept == {"a": 2, "b": 2, "last": 1}


def test_a_page_that_fails_its_checksum_is_refused(capfd):
    table = pa.table({"user": [1, 2], "item": ["apple", "pear"]})
    pq.write_table(table, "t.parquet", compression="none", write_page_checksum=True)
    Path("t.parquet").write_bytes(Path("t.parquet").read_bytes().replace(b"apple", b"ample", 1))
    with pytest.raises(Refusal, match="(?i)checksum"):
        counted("t.parquet", column="item", group_by="user")
    assert "panic" not in capfd.readouterr().err


def test_a_partitioned_dataset_has_pyarrow_s_rows():
    table = pa.table({"user": ["a b", "a b", "c/d", "é=1"], "item": [1, 2, 3, 3]})
    pq.write_to_dataset(table, "events", partition_cols=["user"])
    Path("events/_SUCCESS").touch()
    pq.write_metadata(table.schema, "events/_common_metadata")
    assert counted("events", column="user", group_by="item") == Counter(table["user"].to_pylist())


GRAPHS = {
    "numbers": nx.karate_club_graph(),
    "words": nx.florentine_families_graph(),
    "names with spaces": nx.davis_southern_women_graph(),
    "tuples": nx.grid_2d_graph(3, 4),
    "hashtags": nx.Graph([("ann", "bob"), ("#tea", "ann"), ("#tea", "cy"), ("u", "v")]),
    "letters": nx.Graph([("u", "v"), ("v", "w"), ("w", "u")]),
}
WRITERS = {
    "edges": (nx.write_edgelist, {}),
    "bare": (lambda graph, path, **options: nx.write_edgelist(graph, path, data=False, **options), {}),
    "weights": (nx.write_weighted_edgelist, {}),
    "lists": (nx.write_adjlist, {"adjacency": True}),
}


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("name", GRAPHS)
def test_what_networkx_writes_is_its_graph_or_a_refusal(name, writer, delimiter, capfd):
    graph, (write, settings) = GRAPHS[name], WRITERS[writer]
    write(graph, "graph.txt", delimiter=delimiter)
    holds_delimiter = any(delimiter in str(node) for node in graph)
    # Nothing in such lists tells a space in a name from one between names.
    if holds_delimiter and (name, writer) == ("names with spaces", "lists"):
        return
    settings = {"graph": True, "walks": 1, "walk_length": 2, **settings}
    try:
        nodes = counted("graph.txt", **settings)
    except Refusal as error:
        if holds_delimiter or "networkx's attributes" in str(error):
            return
        assert "two readings fit" in str(error)
        nodes = counted("graph.txt", **settings, separator=delimiter, header=False)
    assert set(nodes) == {str(node) for node in graph}
    assert f"{graph.number_of_nodes()} nodes and {graph.number_of_edges()} edges" in capfd.readouterr().err
