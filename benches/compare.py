#!/usr/bin/env python3
"""Train firth and its peers in turn on one corpus, at equal settings and threads, and compare them.

Every trainer ends by writing vectors, and `firth eval` scores them all. Needs Linux or macOS.
"""

import argparse
import json
import os
import platform
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

GENSIM = """
import json, sys, time
from gensim.models import Word2Vec
corpus, output, settings = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
model = Word2Vec(**settings)
model.build_vocab(corpus_file=corpus)
start = time.perf_counter()
model.train(corpus_file=corpus, total_words=model.corpus_total_words, epochs=model.epochs)
print(time.perf_counter() - start)
model.wv.save_word2vec_format(output, binary=True)
"""


@dataclass
class Trainer:
    name: str
    command: list[str]
    vectors: Path
    # Seconds of training alone, from its standard output, where it says.
    training: Callable[[str], float] | None = None


@dataclass
class Run:
    seconds: float
    training: float | None
    peak_bytes: int
    scores: dict[str, float]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("corpus", type=Path)
    add("--eval", type=Path, nargs="*", default=[], metavar="FILE", help="word-pair and analogy sets")
    add("--firth", default=str(Path(__file__).parents[1] / "target/release/firth"))
    add("--variant", action="append", metavar="FLAGS", help="a firth run, such as --variant='--device gpu'")
    add("--gensim", action="store_true", help="gensim's corpus_file mode, from this Python")
    add("--fasttext", action="store_true", help="fasttext on the PATH, without subwords")
    add("--word2vec", action="append", default=[], metavar="COMMAND", help="a program with word2vec.c's flags")
    add("--rounds", type=int, default=1, help="runs of each peer; the median time counts")
    add("--firth-rounds", type=int, default=3, help="runs of each firth variant, spread between the peers")
    for name, default in {"threads": 2, "dim": 100, "window": 5, "negatives": 5, "min-count": 5, "epochs": 5}.items():
        add(f"--{name}", type=int, default=default)
    add("--sample", type=float, default=1e-4)
    add("--learning-rate", type=float, default=0.025)
    return parser.parse_args()


def flags(arguments: argparse.Namespace, names: str, dashes: str) -> list[str]:
    """The shared settings under a trainer's own names."""
    pairs = zip(names.split(), settings(arguments), strict=True)
    return [part for name, value in pairs for part in (dashes + name, str(value))]


def settings(a: argparse.Namespace) -> list[float]:
    return [a.threads, a.dim, a.window, a.negatives, a.min_count, a.epochs, a.sample, a.learning_rate]


def variants(arguments: argparse.Namespace, output: Path) -> list[Trainer]:
    shared = flags(arguments, "threads dim window negatives min-count epochs sample learning-rate", "--")
    command = [arguments.firth, "train", str(arguments.corpus), "-o", str(output), "--json", *shared]
    return [
        Trainer(f"firth {extra}", command + shlex.split(extra), output, lambda out: json.loads(out)["train_seconds"])
        for extra in arguments.variant or ["--device cpu"]
    ]


def peers(arguments: argparse.Namespace, output: Path) -> list[Trainer]:
    corpus, found = str(arguments.corpus), []
    if arguments.gensim:
        names = ["workers", "vector_size", "window", "negative", "min_count", "epochs", "sample", "alpha"]
        given = json.dumps(dict(zip(names, settings(arguments), strict=True), sg=1))
        found.append(Trainer("gensim", [sys.executable, "-c", GENSIM, corpus, str(output), given], output, float))
    if arguments.fasttext:
        shared = flags(arguments, "thread dim ws neg minCount epoch t lr", "-")
        command = ["fasttext", "skipgram", "-input", corpus, "-output", str(output), "-maxn", "0", *shared]
        found.append(Trainer("fastText", command, output.with_suffix(".vec")))
    for program in map(shlex.split, arguments.word2vec):
        shared = flags(arguments, "threads size window negative min-count iter sample alpha", "-")
        command = [*program, "-train", corpus, "-output", str(output), "-cbow", "0", "-binary", "1", *shared]
        found.append(Trainer(Path(program[0]).name, command, output))
    return found


def measure(trainer: Trainer, arguments: argparse.Namespace) -> Run:
    # These pin OpenBLAS to old kernels, which would slow the peers that use it.
    environment = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(trainer.command, stdout=out, stderr=log, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        out.seek(0)
        log.seek(0)
        if status != 0:
            sys.exit(f"{trainer.name} failed:\n{log.read()[-2000:]}")
        training = trainer.training(out.read()) if trainer.training else None
    print(f"{trainer.name}: {seconds:.1f} s", file=sys.stderr)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Run(seconds, training, peak, score(trainer.vectors, arguments))


def score(vectors: Path, arguments: argparse.Namespace) -> dict[str, float]:
    """The mean score for each kind of set."""
    if not arguments.eval:
        return {}
    results = json.loads(subprocess.check_output([arguments.firth, "eval", "--json", vectors, *arguments.eval]))
    scored = [result for result in results if result["score"] is not None]
    return {kind: statistics.mean(r["score"] for r in scored if r["kind"] == kind) for kind in {r["kind"] for r in scored}}


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.processor())


def report(runs: dict[str, list[Run]], peer_names: list[str], arguments: argparse.Namespace) -> None:
    with arguments.corpus.open("rb") as corpus:
        words = sum(len(line.split()) for line in corpus)
    print(f"{processor()}, {arguments.threads} threads; {words} words, dim {arguments.dim}, {arguments.epochs} epochs\n")
    head = ["trainer", "process s (range)", "training words/s", "peak MB", "similarity", "analogy"]
    rows = [head + [f"speed ÷ {name}" for name in peer_names], ["---"] * (len(head) + len(peer_names))]
    median = {name: statistics.median(run.seconds for run in own) for name, own in runs.items()}
    for name, own in runs.items():
        times = sorted(run.seconds for run in own)
        training = [run.training for run in own if run.training]
        row = [name, f"{median[name]:.1f}" + (f" ({times[0]:.1f} to {times[-1]:.1f})" if len(own) > 1 else "")]
        row.append(f"{words * arguments.epochs / statistics.median(training) / 1e6:.2f}M" if training else "not told")
        row.append(f"{max(run.peak_bytes for run in own) / 1e6:.0f}")
        for kind in ("similarity", "analogy"):
            row.append(f"{statistics.mean(run.scores[kind] for run in own):.3f}" if kind in own[0].scores else "")
        rows.append(row + [f"{median[peer] / median[name]:.1f}" for peer in peer_names])
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = variants(arguments, Path(folder) / "model"), peers(arguments, Path(folder) / "vectors")
        runs: dict[str, list[Run]] = {trainer.name: [] for trainer in ours + theirs}
        waiting = theirs * arguments.rounds
        for left in range(arguments.firth_rounds, 0, -1):
            # Taking turns spreads a noisy machine's slow spells over all trainers.
            share = len(waiting) if left <= 2 else len(waiting) // (left - 1)
            for trainer in ours + waiting[:share]:
                runs[trainer.name].append(measure(trainer, arguments))
            waiting = waiting[share:]
    report(runs, [trainer.name for trainer in theirs], arguments)


if __name__ == "__main__":
    main()
