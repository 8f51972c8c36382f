#!/usr/bin/env python3
"""Time what surrounds training beside gensim: phrases, analogies, loading, and a first query.

Firth's time is its whole process, and the median of three. Gensim's leaves out starting Python.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors, Phrases
from gensim.models.word2vec import LineSentence


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def write_vectors(path: Path, rows: int, dim: int) -> None:
    generator = np.random.default_rng(1)
    with path.open("wb") as file:
        file.write(f"{rows} {dim}\n".encode())
        for row in range(rows):
            file.write(f"w{row} ".encode() + generator.standard_normal(dim, np.float32).tobytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("model", type=Path, help="a firth model of that corpus")
    parser.add_argument("analogies", type=Path, help="questions in Google's layout")
    parser.add_argument("--firth", default="firth")
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the generated vectors")
    given = parser.parse_args()

    def firth(*arguments: object) -> None:
        subprocess.run([given.firth, "--quiet", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)

    def compare(job: str, ours: list[object], theirs: Callable[[], object]) -> None:
        own, other = statistics.median(seconds(lambda: firth(*ours)) for _ in range(3)), seconds(theirs)
        print(f"| {job} | {own:.2f} | {other:.1f} | {other / own:.1f} |", flush=True)

    print("| job | seconds | gensim's | × gensim |\n| --- | --- | --- | --- |")
    compare("learn phrases", ["phrases", given.corpus], lambda: Phrases(LineSentence(given.corpus), threshold=100))
    with tempfile.TemporaryDirectory() as folder:
        binary, text, native, theirs = (Path(folder, name) for name in ("binary", "text", "native", "theirs"))
        firth("export", given.model, "-o", binary, "--format", "word2vec-binary")
        vectors = KeyedVectors.load_word2vec_format(binary, binary=True)
        compare(
            "analogies",
            ["eval", binary, given.analogies, "--cut-off", 30_000],
            lambda: vectors.evaluate_word_analogies(given.analogies, restrict_vocab=30_000),
        )

        write_vectors(binary, given.rows, 300)
        firth("export", binary, "-o", text, "--format", "word2vec-text")
        firth("export", binary, "-o", native, "--format", "firth")
        KeyedVectors.load_word2vec_format(binary, binary=True).save(str(theirs))
        compare(
            "first query, own format",
            ["similar", native, "w1"],
            lambda: KeyedVectors.load(str(theirs), mmap="r").most_similar("w1"),
        )
        compare(
            "first query, text",
            ["similar", text, "w1"],
            lambda: KeyedVectors.load_word2vec_format(text).most_similar("w1"),
        )


if __name__ == "__main__":
    main()
