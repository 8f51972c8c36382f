#!/usr/bin/env python3
"""node2vec from an edge list to saved vectors: firth against PecanPy, with and without the accelerator.

All train on the same nine tenths of the edges with PecanPy's defaults, and are scored on the rest.
"""

import argparse
import csv
import json
import random
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path


def split(edges_file: Path, folder: Path) -> None:
    """No node loses its last edge."""
    with edges_file.open() as lines:
        edges = [(row[0], row[1]) for row in list(csv.reader(lines))[1:] if row[0] != row[1]]
    degrees = Counter(node for edge in edges for node in edge)
    generator = random.Random(1)
    with (folder / "train.edg").open("w") as train, (folder / "test.edg").open("w") as test:
        for edge in edges:
            is_held = generator.random() < 0.1 and min(degrees[node] for node in edge) > 1
            degrees.subtract(edge if is_held else ())
            print(*edge, sep="\t", file=test if is_held else train)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("edges", type=Path, help="CSV with a header and two columns")
    parser.add_argument("--python", default="python", help="one that has PecanPy and firth")
    parser.add_argument("--firth", default="firth")
    parser.add_argument("--threads", default="2")
    parser.add_argument("--p", default="0.5")
    parser.add_argument("--q", default="2")
    given = parser.parse_args()

    walks = ["--p", given.p, "--q", given.q]
    own = [given.firth, "--quiet", "train", "train.edg", "-o", "vectors", "--graph", "--dim", "128", *walks]
    own += ["--threads", given.threads]
    peer = ["-m", "pecanpy.cli", "--input", "train.edg", "--output", "vectors", "--workers", given.threads, *walks]
    commands = {
        "firth": own,
        "firth `--reproducible`": [*own, "--reproducible"],
        "PecanPy, accelerated": [given.python, "-m", "firth.accel", "--strict", *peer],
        "PecanPy with gensim": [given.python, *peer],
    }
    print("| trainer | seconds | AUC |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        split(given.edges, Path(folder))
        for name, command in commands.items():
            start = time.perf_counter()
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
            seconds = time.perf_counter() - start
            scoring = [given.firth, "eval", "vectors", "test.edg", "--graph", "--json"]
            score = json.loads(subprocess.check_output(scoring, cwd=folder))[0]["score"]
            print(f"| {name} | {seconds:.1f} | {score:.3f} |", flush=True)


if __name__ == "__main__":
    main()
