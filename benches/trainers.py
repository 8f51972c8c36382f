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
    "cbow-subwords": ("--model cbow --subwords 3-6 --noise-exponent 0.5", None, "cbow", None),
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
    is_firth: bool = False


def settings(a: Namespace) -> list[float]:
    return [a.threads, a.dim, a.window, a.negatives, a.min_count, a.epochs, a.sample, a.learning_rate]


def flags(arguments: Namespace, names: str, dashes: str) -> list[str]:
    """The shared settings under a trainer's own names."""
    pairs = zip(names.split(), settings(arguments), strict=True)
    return [part for name, value in pairs for part in (dashes + name, str(value))]


def firth(arguments: Namespace, output: Path, extra: str) -> list[str]:
    shared = flags(arguments, "threads dim window negatives min-count epochs sample learning-rate", "--")
    own = on_cpu(shlex.split(f"{MODELS[arguments.model][0]} {extra}"))
    return [arguments.firth, "train", str(arguments.corpus), "-o", str(output), "--json", *shared, *own]


def firth_trainer(name: str, command: list[str], output: Path) -> Trainer:
    return Trainer(name, command, output, lambda out: json.loads(out)["train_seconds"], is_firth=True)


def on_baseline(trainer: Trainer, program: str) -> Trainer:
    return firth_trainer(f"baseline {trainer.name}", [program, *trainer.command[1:]], trainer.output)


def variants(arguments: Namespace, output: Path) -> list[Trainer]:
    extras = arguments.variant or [""]
    return [firth_trainer(f"firth {extra}".strip(), firth(arguments, output, extra), output) for extra in extras]


def tuned(a: Namespace, output: Path, line: str) -> Trainer:
    """From a line such as 'gensim: sg=1 epochs=2'."""
    program, _, own = line.partition(":")
    name, words = f"{program} {own.strip()}", shlex.split(own)
    if program == "firth":
        shared = f"--json --threads {a.threads} --dim {a.dim} --min-count {a.min_count}".split()
        return firth_trainer(
            name, [a.firth, "train", str(a.corpus), "-o", str(output), *shared, *on_cpu(words)], output
        )
    if program == "gensim":
        given = {"workers": a.threads, "vector_size": a.dim, "min_count": a.min_count}
        given |= {key: json.loads(value) for key, _, value in (word.partition("=") for word in words)}
        return Trainer(name, [*PEERS, "gensim", str(a.corpus), str(output), json.dumps(given)], output, float)
    if program == "fasttext":
        shared = f"-thread {a.threads} -dim {a.dim} -minCount {a.min_count}".split()
        command = ["fasttext", *words, "-input", str(a.corpus), "-output", str(output), *shared]
        return Trainer(name, command, output.with_suffix(".vec"))
    sys.exit(f"--tuned takes firth, gensim or fasttext before its colon, not {program}")


def on_cpu(words: list[str]) -> list[str]:
    """Unless they name a device."""
    return words if any(word.startswith("--device") for word in words) else [*words, "--device", "cpu"]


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
