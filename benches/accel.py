#!/usr/bin/env python3
"""Run unchanged gensim scripts with and without the accelerator, and compare their times and scores.

A time is that of the whole process, from starting Python to the saved vectors.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SCRIPT = """
import sys
from gensim.models import Doc2Vec, FastText, Word2Vec
from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.doc2vec import TaggedDocument

class Watch(CallbackAny2Vec):
    def on_epoch_end(self, model):
        print(model.wv.most_similar(model.wv.index_to_key[500], topn=3), file=sys.stderr)

sentences = [line.split() for line in open(sys.argv[1])]
common = dict(workers=int(sys.argv[3]), epochs=5, callbacks=[Watch()])
model = {training}
model.wv.save_word2vec_format(sys.argv[2], binary=True)
"""
DOCUMENTS = "[TaggedDocument(words, [at]) for at, words in enumerate(sentences)]"
TRAININGS = {
    "skipgram": "Word2Vec(sentences, sg=1, **common)",
    "cbow": "Word2Vec(sentences, **common)",
    "fasttext": "FastText(sentences, **common)",
    "doc2vec": f"Doc2Vec({DOCUMENTS}, **common)",
    "dbow-words": f"Doc2Vec({DOCUMENTS}, dm=0, dbow_words=1, **common)",
}
RUNNERS = {"gensim": [], "accelerated": ["-m", "firth.accel", "--strict"]}


def scores(firth: str, vectors: Path, sets: list[Path]) -> str:
    """The mean over the sets of word pairs, and over the others."""
    scored = json.loads(subprocess.check_output([firth, "--quiet", "eval", "--json", vectors, *sets]))
    pairs = [one["score"] for one in scored if one["kind"] == "similarity"]
    others = [one["score"] for one in scored if one["kind"] != "similarity"]
    return " / ".join(f"{sum(kind) / len(kind):.3f}" for kind in (pairs, others) if kind)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--eval", type=Path, nargs="+", required=True, metavar="FILE")
    parser.add_argument("--model", choices=TRAININGS, nargs="+", default=list(TRAININGS))
    parser.add_argument("--runner", choices=RUNNERS, nargs="+", default=list(RUNNERS))
    parser.add_argument("--threads", default="2")
    parser.add_argument("--firth", default="firth")
    given = parser.parse_args()

    print("| model | run by | seconds | scores |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        script, vectors = Path(folder, "script.py"), Path(folder, "vectors.bin")
        for model in given.model:
            script.write_text(SCRIPT.format(training=TRAININGS[model]))
            for runner in given.runner:
                command = [sys.executable, *RUNNERS[runner], *map(str, (script, given.corpus, vectors)), given.threads]
                start = time.perf_counter()
                subprocess.run(command, check=True)
                seconds = time.perf_counter() - start
                print(
                    f"| {model} | {runner} | {seconds:.1f} | {scores(given.firth, vectors, given.eval)} |", flush=True
                )


if __name__ == "__main__":
    main()
