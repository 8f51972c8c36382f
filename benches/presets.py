#!/usr/bin/env python3
"""Every preset against every predictive model and kind of data, as means over seeds.

A pairing that firth refuses is run from the preset's printed settings, and shown in brackets. A dash means that those
settings cannot go together.
"""

import argparse
import json
import re
import statistics
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

MODELS = ["skipgram", "skipgram --objective hs", "cbow", "pv-dbow", "pv-dm", "sent2vec"]
PRESETS = ["", "--preset fast", "--preset best --buckets 200000"]
TEXT_COLUMN = ["--column", "1", "--header", "yes"]


def same_label(firth: str, model: Path, tables: list[Path]) -> float:
    """How often the nearest training text has a test text's label."""
    units, labels = [], []
    for table in tables:
        saved = model.with_suffix(".npy")
        line = [firth, "-q", "infer", str(model), str(table), *TEXT_COLUMN, "-o", str(saved), "--format", "npy"]
        subprocess.run(line, check=True, capture_output=True)
        rows = np.load(saved)
        units.append(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9))
        labels.append(np.array([row.split("\t")[1] for row in table.read_text().splitlines()[1:]]))
    return float(np.mean(labels[0][np.argmax(units[1] @ units[0].T, axis=1)] == labels[1]))


def cell(given: argparse.Namespace, flags: list[str], is_labelled: bool) -> str:
    with tempfile.TemporaryDirectory() as folder:
        model, config = Path(folder, "model"), Path(folder, "config.toml")

        def train(*more: str) -> subprocess.CompletedProcess[str]:
            line = [given.firth, "train", "-o", str(model), "--threads", "1", *more]
            return subprocess.run(line, capture_output=True, text=True)

        scores, is_refused = [], False
        for seed in range(1, given.seeds + 1):
            done = train(*flags, "--seed", str(seed), "--json")
            if "does not suit" in done.stderr:
                is_refused = True
                config.write_text(re.sub("(?m)^preset = .*", "", train(*flags, "--print-config").stdout))
                done = train("--config", str(config), "--seed", str(seed), "--json")
            if done.returncode:
                return "-"
            own = [one["score"] for one in json.loads(done.stdout)["scores"]]
            scores.append(same_label(given.firth, model, given.labelled) if is_labelled else statistics.mean(own))
    return f"({statistics.mean(scores):.3f})" if is_refused else f"{statistics.mean(scores):.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prose", required=True)
    parser.add_argument("--eval", nargs="+", required=True, help="sets of word pairs, for the prose")
    parser.add_argument("--labelled", nargs=2, type=Path, required=True, help="training and test TSV: text, label")
    parser.add_argument("--events", required=True, help="a table with the columns user and item")
    parser.add_argument("--edges", required=True)
    parser.add_argument("--firth", default="firth")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=2)
    given = parser.parse_args()

    kinds = {
        "prose": [given.prose, *(f"--eval={path}" for path in given.eval)],
        "short texts": [str(given.labelled[0]), *TEXT_COLUMN, "--tokenizer", "words", "--lowercase"],
        "items": [given.events, "--column", "item", "--group-by", "user", "--hold-out", "0.5"],
        "graph": [given.edges, "--graph", "--hold-out", "0.2"],
    }
    print("| data | model | defaults | `fast` | `best` |\n| --- | --- | --- | --- | --- |")
    with ThreadPoolExecutor(given.jobs) as pool:
        rows = {
            (kind, model): [
                pool.submit(cell, given, [*data, *f"--model {model} {preset}".split()], kind == "short texts")
                for preset in PRESETS
            ]
            for kind, data in kinds.items()
            for model in MODELS
        }
        for (kind, model), cells in rows.items():
            print(f"| {kind} | `{model}` | {' | '.join(one.result() for one in cells)} |", flush=True)


if __name__ == "__main__":
    main()
