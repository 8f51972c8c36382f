"""Vectors to and from gensim's KeyedVectors. gensim is imported only when it is asked for."""

import json
import re
from typing import Any

import numpy as np

from . import _engine
from ._texts import decode, encode
from .errors import DataError


def has_typed_keys(model: _engine.Model, matrix: str | None) -> bool:
    """Whether its file says that a key may stand for an integer. In a file with any notes, a document's id may."""
    return model.notes() is not None if matrix == "documents" else bool(model.notes())


def typed(key: str) -> Any:
    """Digits are an integer, and a string that looks like one is in quotes."""
    return json.loads(key) if re.fullmatch(r'0|-?[1-9][0-9]*|"(?:[^"\\]|\\.)*"', key) else key


def to_gensim(vectors: _engine.Vectors, *, has_typed_keys: bool) -> Any:
    from gensim.models import KeyedVectors
    from gensim.models.fasttext import FastTextKeyedVectors

    words, dim = [decode(word) for word in vectors.words()], vectors.shape()[1]
    words = [typed(word) for word in words] if has_typed_keys else words
    subwords = vectors.subword_rows()
    if subwords:
        (shortest, longest), values = subwords
        own, buckets = np.split(values.reshape(-1, dim), [len(words)])
        keyed = FastTextKeyedVectors(dim, shortest, longest, len(buckets))
        keyed.vectors_vocab, keyed.vectors_ngrams = own, buckets
    else:
        keyed = KeyedVectors(dim)
    keyed.index_to_key = words
    keyed.key_to_index = {word: index for index, word in enumerate(words)}
    keyed.vectors = vectors.values().reshape(-1, dim).copy()
    keyed.next_index = len(words)
    if counts := vectors.counts():
        keyed.expandos["count"] = np.array(counts, np.int64)
    if subwords:
        keyed.recalc_char_ngram_buckets()
    return keyed


def from_gensim(source: Any) -> _engine.Vectors:
    keyed = getattr(source, "wv", source)
    if not hasattr(keyed, "expandos"):
        raise TypeError(f"from_gensim takes gensim 4's KeyedVectors or one of its models, not {source!r}")
    words = [encode(str(key)) for key in keyed.index_to_key]
    if len(set(words)) < len(words):
        raise DataError("two keys are the same as strings, such as 1 and '1'")
    has_ngrams = getattr(keyed, "bucket", 0) and keyed.max_n >= max(keyed.min_n, 1)
    rows = np.vstack([keyed.vectors_vocab, keyed.vectors_ngrams]) if has_ngrams else keyed.vectors
    values = np.ascontiguousarray(rows, np.float32).ravel()
    vectors = _engine.Vectors(words, keyed.vector_size, values, (keyed.min_n, keyed.max_n) if has_ngrams else None)
    counts = keyed.expandos.get("count")
    return vectors if counts is None else vectors.with_counts([int(count) for count in counts[: len(words)]])
