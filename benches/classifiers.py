#!/usr/bin/env python3
"""`fasttext supervised` against `firth fasttext supervised`, whole processes in turn, both scored by fastText.

Give the files, and then the flags: benches/classifiers.py cooking.train cooking.valid -lr 1 -epoch 25
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--firth", default="firth")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("flags", nargs=argparse.REMAINDER)
    given = parser.parse_args()

    programs = {"fastText": ["fasttext"], "firth": [given.firth, "--quiet", "fasttext"]}
    seconds: dict[str, list[float]] = {name: [] for name in programs}
    precisions: dict[str, list[float]] = {name: [] for name in programs}
    for seed in range(given.runs):
        for name, program in programs.items():
            with tempfile.TemporaryDirectory() as folder:
                model = Path(folder, "model")
                files = ["-input", given.train, "-output", str(model), "-verbose", "0", "-seed", str(seed)]
                start = time.perf_counter()
                subprocess.run([*program, "supervised", *files, *given.flags], check=True)
                seconds[name].append(time.perf_counter() - start)
                scores = subprocess.check_output(["fasttext", "test", f"{model}.bin", given.test], text=True)
                precisions[name].append(float(scores.split()[3]))

    print("| trainer | P@1 | seconds | × fastText |\n| --- | --- | --- | --- |")
    for name in programs:
        precision, time_taken = statistics.mean(precisions[name]), statistics.median(seconds[name])
        ratio = statistics.median(seconds["fastText"]) / time_taken
        print(f"| {name} | {precision:.3f} | {time_taken:.1f} | {ratio:.1f} |")


if __name__ == "__main__":
    main()
