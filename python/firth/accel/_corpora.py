"""gensim's corpora as the engine's sentences, and knowing when one need not be read again."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from gensim.models import Doc2Vec
from gensim.models.doc2vec import TaggedDocument, TaggedLineDocument
from gensim.models.word2vec import LineSentence, PathLineSentences, Text8Corpus

from .. import _engine

# The attribute in which each of gensim's readers names its file or files.
FILE_READERS = {
    LineSentence: "source",
    TaggedLineDocument: "source",
    Text8Corpus: "fname",
    PathLineSentences: "input_files",
}


class CorpusFile:
    """What gensim makes of `corpus_file`: a sentence on each line, and for Doc2Vec its number as its tag."""

    def __init__(self, path: Any, is_tagged: bool) -> None:
        self.path = path
        self.is_tagged = is_tagged

    def __iter__(self) -> Iterator[Any]:
        with open(self.path, "rb") as lines:
            for number, line in enumerate(lines):
                words = line.decode("utf-8", "replace").split()
                yield TaggedDocument(words, [number]) if self.is_tagged else words


def items(model: Any, corpus: Iterable[Any]) -> Iterable[Any]:
    if not isinstance(model, Doc2Vec):
        return corpus
    tags = model.dv
    return ((one.words, [tags.get_index(tag) for tag in one.tags if tag in tags]) for one in corpus)


def stamp(model: Any, corpus: Any) -> object:
    """Something that changes when the corpus does, or None if that cannot be known without reading it."""
    if type(corpus) in (list, tuple):
        if not isinstance(model, Doc2Vec):
            return _engine.fingerprint(corpus)
        if all(type(one) is TaggedDocument for one in corpus):
            return _engine.fingerprint([part for one in corpus for part in one])
        return None
    if isinstance(corpus, CorpusFile):
        paths = [corpus.path]
    elif type(corpus) in FILE_READERS:
        named = getattr(corpus, FILE_READERS[type(corpus)])
        paths = named if isinstance(named, list) else [named]
    else:
        return None
    if not all(isinstance(path, str | os.PathLike) and os.path.isfile(path) for path in paths):
        return None
    return repr(vars(corpus)), [(found.st_size, found.st_mtime_ns) for found in map(os.stat, paths)]


def count_words(model: Any, corpus: Any) -> tuple[int, int] | None:
    """What gensim's first scan would find, or None if it has more to do than to count lists."""
    is_plain = type(corpus) is list and all(type(sentence) is list for sentence in corpus)
    if not is_plain or model.max_vocab_size:
        return None
    keys, counts = _engine.tally(corpus)
    model.raw_vocab = defaultdict(int, zip(keys, counts, strict=True))
    return sum(counts), len(corpus)


def expected_words(model: Any, total_examples: int | None, total_words: int | None) -> float:
    """The length of an epoch, before it is read."""
    if total_words:
        return total_words
    mean_length = model.corpus_total_words / model.corpus_count if model.corpus_count else 0
    return (total_examples or 0) * (mean_length or 100)
