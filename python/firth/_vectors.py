"""Vectors, models, and queries on them."""

import json
from collections.abc import Iterable, Iterator
from functools import cached_property
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _engine
from .errors import DataError, SettingError

StrPath: TypeAlias = str | PathLike[str]
Floats: TypeAlias = NDArray[np.float32]
Found: TypeAlias = list[tuple[str, float]]


def encode(word: str) -> bytes:
    if not isinstance(word, str):
        raise TypeError(f"a word must be a string, not {word!r}")
    return word.encode("utf-8", "surrogateescape")


def decode(word: bytes) -> str:
    return word.decode("utf-8", "surrogateescape")


def encode_all(words: str | Iterable[str]) -> list[bytes]:
    return [encode(words)] if isinstance(words, str) else [encode(word) for word in words]


class Vectors:
    """A vector for each word, most frequent first. `firth.load` and `Vectors.from_array` make them."""

    def __init__(self, engine: _engine.Vectors) -> None:
        self._engine = engine

    @staticmethod
    def from_array(words: Iterable[str], matrix: ArrayLike) -> "Vectors":
        """From a copy of a matrix with a row for each word."""
        values = np.ascontiguousarray(matrix, np.float32)
        if values.ndim != 2:
            raise DataError(f"the matrix has the shape {values.shape}, but must have a row for each word")
        return Vectors(_engine.Vectors(encode_all(words), values.shape[1], values.ravel()))

    @cached_property
    def words(self) -> list[str]:
        """Broken UTF-8 is kept as by `surrogateescape`."""
        return [decode(word) for word in self._engine.words()]

    @cached_property
    def counts(self) -> list[int] | None:
        """How often each word occurred, for a firth model."""
        return self._engine.counts()

    @cached_property
    def matrix(self) -> Floats:
        """A read-only row for each word. It is a view, unless it is stored in half precision or is a sum."""
        return self._engine.values().reshape(self._engine.shape())

    @property
    def dim(self) -> int:
        return self._engine.shape()[1]

    def __len__(self) -> int:
        return self._engine.shape()[0]

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: str) -> bool:
        return self._engine.position(encode(word)) is not None

    def __getitem__(self, word: str) -> Floats:
        """With subwords, a word outside the vocabulary has a vector too."""
        return self._engine.vector(encode(word))

    def __repr__(self) -> str:
        return f"<firth.{type(self).__name__}: {len(self)} words × {self.dim} dims>"

    def similar(
        self,
        plus: str | Iterable[str],
        minus: str | Iterable[str] = (),
        *,
        top: int = 10,
        metric: str = "cosine",
        multiply: bool = False,
        allow_given: bool = False,
        among: Iterable[str] | None = None,
    ) -> Found:
        """The words nearest to a word, or to a sum of words. `multiply` is 3CosMul."""
        candidates = None if among is None else list(among)
        return self._engine.search(
            [encode_all(plus), encode_all(minus)], top, metric, [multiply, allow_given], candidates
        )

    def analogy(self, a: str, b: str, c: str, *, top: int = 10) -> Found:
        """`a` is to `b` as `c` is to what?"""
        return self.similar([b, c], a, top=top)

    def score(self, a: str, b: str, *, metric: str = "cosine") -> float:
        """The metric is cosine, dot, euclidean or manhattan."""
        return self._engine.score(encode(a), encode(b), metric)

    def odd_one_out(self, words: Iterable[str]) -> Found:
        """The words by their cosine with the mean of them all, the odd one first."""
        return self._engine.odd_one_out(encode_all(words))

    def evaluate(
        self, path: StrPath, *, cut_off: int | None = None, multiply: bool = False, baselines: bool = False
    ) -> dict[str, Any]:
        """The score on a set, as `firth eval --json` gives it."""
        return dict(json.loads(self._engine.evaluate(path, cut_off, multiply, baselines))[0])

    def export(self, path: StrPath, format: str) -> None:
        """Write the vectors in one of `firth export`'s formats."""
        self._engine.export(path, format)


class Model(Vectors):
    """A firth model, which answers queries with its usual vectors."""

    def __init__(self, model: _engine.Model, matrix: str | None = None, limit: int | None = None) -> None:
        self._model, self._part = model, (matrix, limit)
        self._embedders: dict[tuple[int | None, float | None], _engine.Embedder] = {}
        settings, training = json.loads(model.facts())
        self.settings: dict[str, Any] = {key.replace("-", "_"): value for key, value in settings.items()}
        """The settings that defined it, as `firth.train` takes them."""
        self.training: dict[str, Any] = training
        """Its device, losses and so on."""
        self.report: dict[str, Any] | None = None
        """What `firth train --json` prints, if it was just trained."""

    # Lazy, since a Doc2Vec model may have no word vectors at all.
    @cached_property
    def _engine(self) -> _engine.Vectors:  # type: ignore[override]
        return self._model.vectors(*self._part)

    def vectors(self, matrix: str) -> Vectors:
        """Its target, context, sum or documents vectors."""
        return Vectors(self._model.vectors(matrix, None))

    def infer(
        self, text: str | Iterable[str], *, epochs: int | None = None, learning_rate: float | None = None
    ) -> Floats:
        """The vector of a text or a list of tokens: by Doc2Vec, by LSA, or else the mean of its words."""
        if (epochs, learning_rate) not in self._embedders:
            self._embedders = {(epochs, learning_rate): self._model.embedder(epochs, learning_rate)}
        embedder = self._embedders[epochs, learning_rate]
        return embedder.text(encode(text)) if isinstance(text, str) else embedder.tokens(encode_all(text))

    def save(self, path: StrPath) -> None:
        """Save the whole model, replacing `path` atomically."""
        self._model.save(path)


def load(path: StrPath, *, matrix: str | None = None, limit: int | None = None) -> Vectors:
    """Open a firth model as a `Model`, or a word2vec, GloVe or fastText file. `limit` keeps the first words."""
    if limit is not None and limit < 1:
        raise SettingError(f"limit is {limit}, but must be at least 1")
    model = _engine.Model.open(path)
    return Model(model, matrix, limit) if model else Vectors(_engine.Vectors.open(path, matrix, limit))
