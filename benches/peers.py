"""The peers that are Python libraries, each as a program that compare.py can time."""

import json
import sys
import time
from pathlib import Path

import numpy as np


def gensim(corpus: str, output: str, settings: str) -> None:
    """Train in corpus_file mode, and print the seconds of training alone."""
    from gensim.models import Doc2Vec, Word2Vec

    given = json.loads(settings)
    model = (Doc2Vec if "dm" in given else Word2Vec)(**given)
    model.build_vocab(corpus_file=corpus)
    start = time.perf_counter()
    model.train(
        corpus_file=corpus, total_examples=model.corpus_count, total_words=model.corpus_total_words, epochs=model.epochs
    )
    print(time.perf_counter() - start)
    if "dm" in given:
        model.save(output)
    else:
        model.wv.save_word2vec_format(output, binary=True)


def gensim_infer(corpus: str, model: str, stored: str, inferred: str) -> None:
    from gensim.models import Doc2Vec

    loaded = Doc2Vec.load(model)
    np.save(stored, loaded.dv.vectors)
    np.save(inferred, [loaded.infer_vector(line.split()) for line in Path(corpus).read_text().splitlines()])


def retrieval(stored: str, inferred: str) -> None:
    """Print how often a document's inferred vector is nearest to its own stored one."""
    rows, queries = np.load(stored), np.load(inferred)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    nearest = np.concatenate([(block @ rows.T).argmax(axis=1) for block in np.array_split(queries, 100)])
    print(np.mean(nearest == np.arange(len(rows))))


def svds(matrix: str, output: str, dim: str) -> None:
    """Factorise a matrix that firth exported, and print the seconds of svds alone."""
    from scipy.io import mmread
    from scipy.sparse.linalg import svds

    loaded = mmread(matrix).tocsr().astype(np.float32)
    start = time.perf_counter()
    vectors, values, _ = svds(loaded, int(dim))
    print(time.perf_counter() - start)
    print("singular values:", *np.sort(values)[::-1], file=sys.stderr)
    rows = zip(Path(f"{matrix}.rows").read_text().splitlines(), vectors * np.sqrt(values), strict=True)
    Path(output).write_text("".join(f"{word} {' '.join(map(str, row))}\n" for word, row in rows))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
