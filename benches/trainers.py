"""The command that gives each trainer the same job."""

import json
import shlex
import subprocess
import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

PEERS = [sys.executable, str(Path(__file__).with_name("peers.py"))]
REFERENCE = "--dim 100 --window 5 --negatives 5 --sample 1e-4 --min-count 5 --epochs 5 --learning-rate 0.025"
# For each model: firth's flags, gensim's arguments, fastText's and word2vec.c's flags. None where a peer lacks it.
MODELS: dict[str, tuple[str, dict[str, int] | None, str | None, str | None]] = {
    "skipgram": ("", {"sg": 1}, "skipgram -maxn 0", "-cbow 0"),
    "cbow": ("--model cbow", {"sg": 0}, "cbow -maxn 0", "-cbow 1"),
    "subwords": ("--subwords 3-6 --noise-exponent 0.5", None, "skipgram", None),
    "hs": (
        "--objective hs",
        {"sg": 1, "hs": 1, "negative": 0},
        "skipgram -maxn 0 -loss hs",
        "-cbow 0 -hs 1 -negative 0",
    ),
    "pv-dbow": ("--model pv-dbow", {"dm": 0}, None, None),
    "pv-dm": ("--model pv-dm", {"dm": 1}, None, None),
    "glove": ("--model glove --x-max 10 --sample 0 --learning-rate 0.05", None, None, None),
    "svd": ("--model svd --distance-weight linear", None, None, None),
}


@dataclass
class Trainer:
    name: str
    command: list[str]
    output: Path
    # Seconds of training alone, from its standard output, where it says.
    training: Callable[[str], float] | None = None


def settings(a: Namespace) -> list[float]:
    return [a.threads, a.dim, a.window, a.negatives, a.min_count, a.epochs, a.sample, a.learning_rate]


def flags(arguments: Namespace, names: str, dashes: str) -> list[str]:
    """The shared settings under a trainer's own names."""
    pairs = zip(names.split(), settings(arguments), strict=True)
    return [part for name, value in pairs for part in (dashes + name, str(value))]


def firth(arguments: Namespace, output: Path, extra: str) -> list[str]:
    shared = flags(arguments, "threads dim window negatives min-count epochs sample learning-rate", "--")
    own = shlex.split(f"{MODELS[arguments.model][0]} {extra}")
    return [arguments.firth, "train", str(arguments.corpus), "-o", str(output), "--json", *shared, *own]


def variants(arguments: Namespace, output: Path) -> list[Trainer]:
    return [
        Trainer(f"firth {extra}", firth(arguments, output, extra), output, lambda out: json.loads(out)["train_seconds"])
        for extra in arguments.variant or ["--device cpu"]
    ]


def peers(arguments: Namespace, output: Path) -> list[Trainer]:
    corpus, found = str(arguments.corpus), []
    _, gensim, fasttext, word2vec = MODELS[arguments.model]
    asked = [(arguments.gensim, gensim), (arguments.fasttext, fasttext), (arguments.word2vec, word2vec)]
    asked += [(arguments.glove, arguments.model == "glove"), (arguments.svds, arguments.model == "svd")]
    if any(wanted and not offered for wanted, offered in asked):
        sys.exit(f"one of those peers does not train the model {arguments.model}")
    if arguments.gensim and gensim:
        names = ["workers", "vector_size", "window", "negative", "min_count", "epochs", "sample", "alpha"]
        given = json.dumps(dict(zip(names, settings(arguments), strict=True)) | gensim)
        found.append(Trainer("gensim", [*PEERS, "gensim", corpus, str(output), given], output, float))
    if arguments.fasttext and fasttext:
        shared = flags(arguments, "thread dim ws neg minCount epoch t lr", "-")
        command = ["fasttext", *fasttext.split(), "-input", corpus, "-output", str(output), *shared]
        found.append(Trainer("fastText", command, output.with_suffix(".vec")))
    for program in map(shlex.split, arguments.word2vec):
        shared = flags(arguments, "threads size window negative min-count iter sample alpha", "-")
        command = [*program, "-train", corpus, "-output", str(output), "-binary", "1", *str(word2vec).split(), *shared]
        found.append(Trainer(Path(program[0]).name, command, output))
    if arguments.glove:
        found.append(stanford(arguments, output))
    if arguments.svds:
        sparse, matrix = output.with_suffix(".firth"), str(output.with_suffix(".mtx"))
        subprocess.check_output(firth(arguments, sparse, "--model ppmi"))
        subprocess.check_call([arguments.firth, "export", sparse, "-o", matrix, "--format", "matrix-market"])
        found.append(Trainer("SciPy", [*PEERS, "svds", matrix, str(output), str(arguments.dim)], output, float))
    return found


def stanford(a: Namespace, output: Path) -> Trainer:
    programs, corpus, folder = (shlex.quote(str(path.resolve())) for path in (a.glove, a.corpus, output.parent))
    steps = [
        f"cd {folder}",
        f"{programs}/vocab_count -min-count {a.min_count} <{corpus} >vocab",
        f"{programs}/cooccur -vocab-file vocab -window-size {a.window} <{corpus} >counts",
        f"{programs}/shuffle <counts >shuffled",
        f"{programs}/glove -input-file shuffled -vocab-file vocab -save-file {output.name} -x-max 10"
        f" -threads {a.threads} -iter {a.epochs} -vector-size {a.dim}",
    ]
    return Trainer("Stanford", ["sh", "-c", " && ".join(steps)], output.with_suffix(".txt"))
