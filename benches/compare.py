#!/usr/bin/env python3
"""Train firth and its peers in turn on one corpus, at equal settings and threads, and compare them.

Every trainer ends by writing vectors, and `firth eval` scores them all. Needs Linux or macOS.
"""

import argparse
import json
import math
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from trainers import MODELS, PEERS, Trainer, on_baseline, peers, tuned, variants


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
    add("--model", choices=MODELS, default="skipgram")
    add("--eval", type=Path, nargs="*", default=[], metavar="FILE", help="word-pair and analogy sets")
    add("--firth", default=str(Path(__file__).parents[1] / "target/release/firth"))
    add("--baseline", metavar="FIRTH", help="another build of firth, which takes every firth run too")
    add("--variant", action="append", metavar="FLAGS", help="a firth run, such as --variant='--device gpu'")
    add(
        "--tuned",
        action="append",
        default=[],
        metavar="'TRAINER: SETTINGS'",
        help="a run that shares only threads, dim and min-count: 'firth: --preset fast', 'gensim: sg=1 epochs=2'"
        " or 'fasttext: cbow -epoch 2'",
    )
    add("--held-out", type=Path, nargs="*", default=[], metavar="FILE", help="more sets, scored apart")
    add("--json", type=Path, metavar="FILE", help="write every run here too")
    add("--gensim", action="store_true", help="gensim's corpus_file mode, from this Python")
    add("--fasttext", action="store_true", help="fasttext on the PATH")
    add("--word2vec", action="append", default=[], metavar="COMMAND", help="a program with word2vec.c's flags")
    add("--glove", type=Path, metavar="FOLDER", help="Stanford's four programs")
    add("--svds", action="store_true", help="SciPy's svds, on firth's matrix")
    add("--rounds", type=int, default=1, help="runs of each peer; the median time counts")
    add("--firth-rounds", type=int, default=3, help="runs of each firth variant, with seeds from 1, between the peers")
    for name, default in {"threads": 2, "dim": 100, "window": 5, "negatives": 5, "min-count": 5, "epochs": 5}.items():
        add(f"--{name}", type=int, default=default)
    add("--sample", type=float, default=1e-4)
    add("--learning-rate", type=float, default=0.025)
    return parser.parse_args()


def measure(trainer: Trainer, arguments: argparse.Namespace, seed: int) -> Run:
    command = trainer.command + (["--seed", str(seed)] if trainer.is_firth else [])
    # These pin OpenBLAS to old kernels, which would slow the peers that use it.
    environment = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=out, stderr=log, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        out.seek(0)
        log.seek(0)
        if status != 0:
            sys.exit(f"{trainer.name} failed:\n{log.read()[-2000:]}")
        training = trainer.training(out.read()) if trainer.training else None
    print(f"{trainer.name}: {seconds:.1f} s", file=sys.stderr)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Run(seconds, training, peak, score(trainer, arguments))


def retrieval(trainer: Trainer, arguments: argparse.Namespace) -> float:
    """For Doc2Vec, on a corpus without blank lines."""
    model, corpus = trainer.output, arguments.corpus
    stored, inferred = model.with_name("stored.npy"), model.with_name("inferred.npy")
    if trainer.name == "gensim":
        subprocess.check_call([*PEERS, "gensim_infer", corpus, model, stored, inferred])
    else:
        for command in (
            ["export", model, "--matrix", "documents", "-o", stored],
            ["infer", model, corpus, "-o", inferred],
        ):
            subprocess.check_call([arguments.firth, *map(str, command), "--quiet", "--format", "npy"])
    return float(subprocess.check_output([*PEERS, "retrieval", stored, inferred]))


def score(trainer: Trainer, arguments: argparse.Namespace) -> dict[str, float]:
    """The mean score for each kind of set."""
    if arguments.model.startswith("pv-"):
        return {"retrieval": retrieval(trainer, arguments)}
    means = {}
    for prefix, sets in [("", arguments.eval), ("held-out ", arguments.held_out)]:
        command = [arguments.firth, "eval", "--json", trainer.output, *sets]
        results = json.loads(subprocess.check_output(command)) if sets else []
        for kind in sorted({result["kind"] for result in results}, reverse=True):
            means[prefix + kind] = statistics.mean(result["score"] for result in results if result["kind"] == kind)
    return means


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.processor())


def report(runs: dict[str, list[Run]], peer_names: list[str], arguments: argparse.Namespace) -> None:
    with arguments.corpus.open("rb") as corpus:
        words = sum(len(line.split()) for line in corpus)
    print(f"{processor()}, {arguments.threads} threads; {words:,} words, dim {arguments.dim}\n")
    kinds = list(dict.fromkeys(kind for own in runs.values() for kind in own[0].scores))
    head = ["trainer", "runs", "seconds (range)", "training", "peak MB", *kinds, *(f"× {name}" for name in peer_names)]
    rows = [head, ["---"] * len(head)]
    median = {name: statistics.median(run.seconds for run in own) for name, own in runs.items()}
    for name, own in runs.items():
        times = sorted(run.seconds for run in own)
        training = [run.training for run in own if run.training]
        spread = f" ({times[0]:.1f} to {times[-1]:.1f})" if len(own) > 1 else ""
        row = [name, str(len(own)), f"{median[name]:.1f}{spread}"]
        row.append(f"{statistics.median(training):.1f}" if training else "")
        row.append(f"{max(run.peak_bytes for run in own) / 1e6:.0f}")
        for kind in kinds:
            row.append(f"{statistics.mean(run.scores[kind] for run in own):.3f}" if kind in own[0].scores else "")
        rows.append(row + [f"{median[peer] / median[name]:.1f}" for peer in peer_names])
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as folder:
        equal_peers = peers(arguments, Path(folder) / "vectors")
        trainers = variants(arguments, Path(folder) / "model") + equal_peers
        trainers += [tuned(arguments, Path(folder) / "tuned", line) for line in arguments.tuned]
        if arguments.baseline:
            trainers += [on_baseline(trainer, arguments.baseline) for trainer in trainers if trainer.is_firth]
        runs: dict[str, list[Run]] = {trainer.name: [] for trainer in trainers}
        ours = [trainer for trainer in trainers if trainer.is_firth]
        waiting = [trainer for trainer in trainers if not trainer.is_firth] * arguments.rounds
        for turn in range(arguments.firth_rounds):
            # Taking turns spreads a noisy machine's slow spells over all trainers.
            share = math.ceil(len(waiting) / (arguments.firth_rounds - turn))
            for trainer in ours + waiting[:share]:
                runs[trainer.name].append(measure(trainer, arguments, seed=turn + 1))
            waiting = waiting[share:]
    if arguments.json:
        arguments.json.write_text(json.dumps({name: [asdict(run) for run in own] for name, own in runs.items()}))
    report(runs, [trainer.name for trainer in equal_peers], arguments)


if __name__ == "__main__":
    main()
