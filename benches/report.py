#!/usr/bin/env python3
"""Measure the tables and the plot of docs/performance.md, by runs of compare.py.

Each section leaves NAME.md and NAME.json in the folder --out. One that is already there is not run again.
Needs gensim, matplotlib and fasttext. Any flag that is not listed here goes to compare.py.
"""

import argparse
import json
import statistics
import subprocess
import sys
from itertools import cycle
from pathlib import Path

import matplotlib.pyplot as plt

FAST, BEST = "--tuned=firth: --preset fast", "--tuned=firth: --preset best"
ONCE = ["--rounds", "1", "--firth-rounds", "1"]
# The peers at higher rates, which is the best trade of quality for time that a short search found.
TUNED_PEERS = [
    "gensim: sg=1 sample=1e-4 alpha=0.06 epochs=2",
    "gensim: sg=0 sample=1e-4 alpha=0.075 epochs=5",
    "fasttext: cbow -maxn 0 -lr 0.1 -epoch 5",
]
COLOURS = {"firth": "#1f6fb5", "gensim": "#c8571b", "fastText": "#2c8c4b"}


def sections(arguments: argparse.Namespace) -> dict[str, list[object]]:
    corpus, rounds = arguments.corpus, ["--rounds", arguments.peer_rounds, "--firth-rounds", arguments.rounds]
    steps = ["--variant=", "--variant=--reproducible", "--variant=--precision f32"]
    word2vec = [f"--word2vec={program}" for program in arguments.word2vec]
    tuned_peers = [f"--tuned={line}" for line in TUNED_PEERS]
    found: dict[str, list[object]] = {
        "skipgram": [corpus, *rounds, *steps, FAST, BEST, "--gensim", *word2vec, *tuned_peers],
        "subwords": [corpus, *rounds, "--model", "subwords", "--learning-rate", 0.05, "--epochs", 1, "--fasttext"],
        "cbow": [corpus, *rounds, "--model", "cbow", "--learning-rate", 0.05, "--gensim"],
        "hs": [corpus, *ONCE, "--model", "hs", "--epochs", 1, "--gensim"],
        "svd": [corpus, *ONCE, "--model", "svd", "--svds"],
    }
    if arguments.glove:
        found["glove"] = [corpus, *ONCE, "--model", "glove", "--epochs", 3, "--glove", arguments.glove]
    if arguments.documents:
        for model in ("pv-dbow", "pv-dm"):
            found[model] = [arguments.documents, *ONCE, "--model", model, "--epochs", 20, "--gensim"]
    for other in arguments.other_corpora:
        found[f"presets-{other.stem}"] = [other, *ONCE, FAST, BEST]
    return found


def plot(folder: Path) -> None:
    """Quality against time, for every run on the main corpus that predicts words."""
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "firth", "font.size": 8})
    figure, panels = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
    models = {"skipgram": " skip-gram", "cbow": " CBOW", "subwords": " subwords, 1 epoch"}
    # A program has a colour, and each of its runs a shape.
    markers = {program: cycle("osD^v") for program in COLOURS}
    for section, model in models.items():
        path = folder / f"{section}.json"
        for name, runs in (json.loads(path.read_text()) if path.exists() else {}).items():
            program = name.split()[0].replace("fasttext", "fastText")
            if program not in COLOURS or "--reproducible" in name or "--precision" in name:
                continue
            label = name if "--preset" in name else name + model
            if " " in name and program != "firth":
                label = f"{program} {'skip-gram' if 'sg=1' in name else 'CBOW'}, tuned"
            seconds = statistics.median(run["seconds"] for run in runs)
            marker = next(markers[program])
            for panel, kind in zip(panels, ("similarity", "analogy"), strict=True):
                score = statistics.mean(run["scores"][kind] for run in runs)
                panel.plot(seconds, score, marker, color=COLOURS[program], label=label)
                panel.set(xscale="log", xlabel="seconds on two threads", ylabel=kind)
                panel.xaxis.set_major_formatter("{x:g}")
    points = sorted(panels[0].get_lines(), key=lambda point: list(COLOURS.values()).index(point.get_color()))
    figure.legend(handles=points, loc="outside right center", frameon=False)
    figure.savefig(folder / "quality-against-time.svg", metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("corpus", type=Path)
    add("--out", type=Path, default=Path("report"), metavar="FOLDER")
    add("--rounds", type=int, default=3, help="runs of firth, for skip-gram, the presets, CBOW and subwords")
    add("--peer-rounds", type=int, default=1, help="runs of their peers")
    add("--word2vec", action="append", default=[], metavar="COMMAND", help="a program with word2vec.c's flags")
    add("--glove", type=Path, metavar="FOLDER", help="Stanford's four programs")
    add("--documents", type=Path, metavar="FILE", help="a document on each line, for Doc2Vec")
    add("--other-corpora", type=Path, nargs="*", default=[], metavar="FILE", help="text that no preset was tuned on")
    add("--only", nargs="*", metavar="SECTION")
    arguments, passed_on = parser.parse_known_args()
    arguments.out.mkdir(exist_ok=True)
    for name, flags in sections(arguments).items():
        table = arguments.out / f"{name}.md"
        if not table.exists() and (arguments.only is None or name in arguments.only):
            command = [sys.executable, Path(__file__).with_name("compare.py"), *flags, *passed_on]
            command += ["--json", arguments.out / f"{name}.json"]
            table.write_text(subprocess.check_output(list(map(str, command)), text=True))
        if table.exists():
            print(f"## {name}\n\n{table.read_text()}")
    plot(arguments.out)


if __name__ == "__main__":
    main()
