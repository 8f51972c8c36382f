#!/usr/bin/env python3
"""Every word's ten neighbours: firth against faiss's exact index, each as a whole process on the same threads."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

FAISS = """
import faiss, numpy as np
matrix = np.load("vectors.npy")
faiss.normalize_L2(matrix)
index = faiss.IndexFlatIP(matrix.shape[1])
index.add(matrix)
np.save("faiss.npy", index.search(matrix, 11)[1])
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--limit", default="200000")
    parser.add_argument("--firth", default="firth")
    parser.add_argument("--threads", default="2")
    given = parser.parse_args()

    source = [str(given.model.resolve()), "--limit", given.limit]
    commands = {
        "firth": [given.firth, "--quiet", "neighbours", *source, "-o", "firth.tsv", "--device", "cpu"],
        "faiss": [sys.executable, "-c", FAISS],
    }
    threads = dict.fromkeys(("RAYON_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), given.threads)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([given.firth, "export", *source, "-o", "vectors.npy", "--format", "npy"], cwd=folder, check=True)
        print("| search | seconds | peak MB |\n| --- | --- | --- |")
        for name, command in commands.items():
            start = time.perf_counter()
            _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, env=os.environ | threads).pid, 0)
            if status:
                sys.exit(f"{name} failed")
            print(f"| {name} | {time.perf_counter() - start:.1f} | {usage.ru_maxrss // 1024} |", flush=True)

        words = Path(folder, "vectors.npy.words").read_text().splitlines()
        theirs = np.load(Path(folder, "faiss.npy"))
        rows = Path(folder, "firth.tsv").read_text().splitlines()[1:]
        shared = sum(row.split("\t")[2] in [words[found] for found in theirs[at // 10]] for at, row in enumerate(rows))
        print(f"faiss also lists {shared} of firth's {len(rows)} neighbours")


if __name__ == "__main__":
    main()
