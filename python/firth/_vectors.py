"""Vectors, models, and queries on them."""

import json
import warnings
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from os import PathLike
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _conversion, _engine
from ._classifying import Classifying, labelled_table
from ._engine import Classifier, Embedder, Recommender
from ._files import as_json, from_bytes, to_bytes
from ._frames import Columns, as_ids, as_table, columns_of, ids_like, is_frame, library_of
from ._texts import Key, Tokenizer, decode, each_text, encode, encode_all, encode_key, encode_keys
from .errors import DataError, FormatError, SettingError

StrPath: TypeAlias = str | PathLike[str]
Floats: TypeAlias = NDArray[np.float32]
Found: TypeAlias = list[tuple[str, float]]
# Ctrl-C is heard between these.
TEXTS_AT_ONCE = 512
RULE_KEYS = ("pairing", "decay", "popularity", "repeats")


class Vectors(Classifying):
    """A vector for each word, most frequent first. `firth.load` and `Vectors.from_array` make them."""

    _has_typed_keys = False
    # The latest for single histories, with its rule and its length of list. Making one takes as long as many searches.
    _recommender: tuple[str, int, Recommender] | None = None

    def __init__(self, engine: _engine.Vectors, *, has_typed_keys: bool = False) -> None:
        self._engine, self._has_typed_keys = engine, has_typed_keys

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
        """How often each word occurred, for a firth or fastText model."""
        return self._engine.counts()

    @cached_property
    def matrix(self) -> Floats:
        """A read-only row for each word. It is a view, unless it is stored in half precision or is a sum or a blend."""
        return self._engine.values().reshape(self._engine.shape())

    @property
    def _is_classifier(self) -> bool:
        return self._engine.classifier() is not None

    @cached_property
    def _classifier(self) -> Classifier:
        classifier = self._engine.classifier()
        if classifier is None:
            raise SettingError('these are word vectors; only model="classifier" learns labels')
        return classifier

    @property
    def dim(self) -> int:
        return self._engine.shape()[1]

    def __len__(self) -> int:
        return self._engine.shape()[0]

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: Key) -> bool:
        return self._engine.position(encode_key(word)) is not None

    def __getitem__(self, words: Key | Iterable[Key]) -> Floats:
        """A word's vector, or a row for each of a list. With subwords, a word outside the vocabulary has one too."""
        rows = [self._engine.vector(key) for key in encode_keys(words)]
        is_list = isinstance(words, Iterable) and not isinstance(words, str)
        return np.array(rows, np.float32).reshape(-1, self.dim) if is_list else rows[0]

    def __repr__(self) -> str:
        return f"<firth.{type(self).__name__}: {len(self)} words × {self.dim} dims>"

    def __reduce__(self) -> tuple[Any, ...]:
        return restore_vectors, (to_bytes(lambda path: self.export(path, "firth")),)

    def to_frame(self, library: str = "pandas") -> Any:
        """A pandas or Polars frame with `id` and `vector`. Whole numbers are integers, unless they came as strings."""
        ids = np.array(self.words, object) if self._engine.has_text_ids() else as_ids(self.words)
        return as_table({"id": ids, "vector": self.matrix}, library)

    def to_gensim(self) -> Any:
        """A copy as gensim's KeyedVectors, or with n-grams its FastTextKeyedVectors."""
        return _conversion.to_gensim(self._engine, has_typed_keys=self._has_typed_keys)

    def _embedder(self, epochs: int | None, learning_rate: float | None) -> Embedder:
        if epochs is not None or learning_rate is not None:
            raise SettingError("only the Doc2Vec models infer with epochs and a rate")
        return self._engine.embedder()

    def infer(
        self, text: str | Iterable[str], *, epochs: int | None = None, learning_rate: float | None = None
    ) -> Floats:
        """The vector of one text or one list of tokens: by Doc2Vec, by LSA, or else the mean of its words."""
        embedder = self._embedder(epochs, learning_rate)
        if isinstance(text, str):
            return embedder.each([encode(text)])
        tokens = encode_all(text)
        vector = embedder.each([tokens])
        holds_texts = any(len(token.split()) > 1 for token in tokens)
        if tokens and (holds_texts or not vector.any()) and not any(map(embedder.knows, tokens)):
            message = "infer takes a list as the tokens of one text, and knows none of these; infer_many takes texts"
            warnings.warn(message, stacklevel=2)
        return vector

    def infer_many(
        self,
        texts: Iterable[str | Iterable[str] | None],
        *,
        tokenizer: Tokenizer | None = None,
        epochs: int | None = None,
        learning_rate: float | None = None,
        mean: str | None = None,
    ) -> Floats:
        """A row for each string or list of tokens. Strings are split as the corpus was, or by `tokenizer`.

        `mean`, "plain" or "weighted", takes that mean of the words' vectors from any model.
        """
        if mean is not None and (epochs is not None or learning_rate is not None):
            raise SettingError("a mean takes no epochs or rate")
        embedder = self._embedder(epochs, learning_rate) if mean is None else self._engine.embedder(mean)
        given = (encode(text) if isinstance(text, str) else encode_all(text) for text in each_text(texts, tokenizer))
        parts = [np.zeros(0, np.float32)]
        while some := list(islice(given, TEXTS_AT_ONCE)):
            parts.append(embedder.each(some))
        return np.concatenate(parts).reshape(-1, embedder.dim())

    def similar(
        self,
        plus: Key | Iterable[Key],
        minus: Key | Iterable[Key] = (),
        *,
        top: int = 10,
        metric: str = "cosine",
        multiply: bool = False,
        allow_given: bool = False,
        among: Iterable[Key] | None = None,
    ) -> Found:
        """The words nearest to a word, or to a sum of words. `multiply` is 3CosMul."""
        candidates = None if among is None else [decode(key) for key in encode_keys(among)]
        return self._engine.search(
            [encode_keys(plus), encode_keys(minus)], top, metric, [multiply, allow_given], candidates
        )

    def neighbours(
        self,
        queries: Iterable[Key] | NDArray[np.floating[Any]] | None = None,
        *,
        top: int = 10,
        metric: str = "cosine",
        device: str = "auto",
    ) -> tuple[NDArray[np.int64], Floats]:
        """The positions in `words` and the scores of the nearest, with a row for each query, best first.

        The queries are words, the rows of a matrix, or by default every word. A word is not its own neighbour.
        """
        if top < 1:
            raise SettingError(f"top is {top}, but must be at least 1")
        words, rows = None, None
        if isinstance(queries, np.ndarray) and queries.dtype.kind == "f":
            if queries.shape[1:] != (self.dim,):
                raise DataError(f"the queries have the shape {queries.shape}, but need {self.dim} columns")
            rows = np.ascontiguousarray(queries, np.float32).ravel()
        elif queries is not None:
            words = encode_keys(cast(Iterable[Key], queries))
        top = max(1, min(top, len(self) - (rows is None)))
        positions, scores = self._engine.neighbours(words, rows, top, metric, str(device))
        return positions.reshape(-1, top), scores.reshape(-1, top)

    def top_contexts(self, word: str, *, top: int = 10) -> Found:
        """In a sparse model, the contexts or documents in which a word weighs most."""
        return self._engine.top_contexts(encode(word), top)

    def top_terms(self, document: str, *, top: int = 10) -> Found:
        """In a sparse model, the words that weigh most in a document."""
        return self._engine.top_terms(encode(document), top)

    def recall_against(self, full: "Vectors", *, top: int = 10) -> float:
        """The share of the full vectors' neighbours that these find too, as after quantising."""
        return self._engine.recall_against(full._engine, top)

    def analogy(self, a: str, b: str, c: str, *, top: int = 10) -> Found:
        """`a` is to `b` as `c` is to what?"""
        return self.similar([b, c], a, top=top)

    def score(self, a: Key, b: Key, *, metric: str = "cosine") -> float:
        """Of two words, or of the means of two texts' words. The metric is cosine, dot, euclidean or manhattan."""
        return self._engine.score(encode_key(a), encode_key(b), metric)

    def odd_one_out(self, words: Iterable[str]) -> Found:
        """The words by their cosine with the mean of them all, the odd one first."""
        return self._engine.odd_one_out(encode_all(words))

    def evaluate(
        self,
        path: Any,
        labels: Iterable[Any] | None = None,
        *,
        cut_off: int | None = None,
        multiply: bool = False,
        baselines: bool = False,
        **reading: Any,
    ) -> dict[str, Any]:
        """The score on a set, as `firth eval --json` gives it.

        Labelled texts, nodes or words may be a file, a frame with the settings `column` and `label`, or a list with
        its `labels`. A classifier predicts them, and reads a table as it read its corpus. Other vectors are scored by
        a logistic regression.
        """
        if labels is not None:
            path, reading = labelled_table(path, labels)
        if self._is_classifier:
            return dict(json.loads(self._classifier.evaluate(table_of(path, reading))))
        if reading or is_frame(path):
            return dict(json.loads(self._engine.evaluate_labelled(table_of(path, reading))))
        return dict(json.loads(self._engine.evaluate(path, cut_off, multiply, baselines)))

    def evaluate_held_out(self, path: Any, *, top: int = 20, future: Any = None, **reading: Any) -> dict[str, Any]:
        """Recall@`top` on events, or link prediction on edges. `reading` has settings such as `group_by` or `graph`.

        With `future`, the events are the users' histories, and that table has the items to find. Either may be a frame.
        """
        later = None if future is None else table_of(future, reading)
        return dict(json.loads(self._engine.evaluate_held_out(table_of(path, reading), later, top)))

    def recommend(self, events: Any, *, top: int = 10, device: str = "auto", **settings: Any) -> Any:
        """The best next items for every user of a frame or a file, as `user`, `rank`, `item` and `score`.

        A frame gives a frame, and a file a dict of arrays. They are read as the model's corpus was, unless settings
        such as `column` and `group_by` say otherwise. A list of items is one history, the latest last, and gives pairs
        of an item and its score. `pairing`, `decay`, `popularity` and `repeats` overrule the model's way of ranking.
        """
        if top < 1:
            raise SettingError(f"top is {top}, but must be at least 1")
        rule = as_json({key: settings.pop(key) for key in RULE_KEYS if key in settings})
        if not is_frame(events) and not isinstance(events, str | PathLike):
            if settings:
                raise SettingError(f"{min(settings)} is not a setting for one history")
            kept = self._recommender
            if kept is None or kept[:2] != (rule, top):
                kept = self._recommender = rule, top, Recommender(self._engine, rule, top)
            return kept[2].after(encode_keys(events))
        reading, frame = table_of(events, settings)
        (users, items), ranks, scores = _engine.recommend(self._engine, (reading, frame), rule, top, str(device))

        def ids(names: list[bytes], places: NDArray[Any], may_be_integers: bool, *, asked: int) -> Any:
            if frame:
                return ids_like(frame.asked[asked], names, places.astype(np.int64))
            texts = [decode(name) for name in names]
            return (as_ids(texts) if may_be_integers else np.array(texts, object))[places]

        # The engine asks for the items' column first.
        columns = {"user": ids(*users, asked=1), "rank": ranks.astype(np.int64), "item": ids(*items, asked=0)}
        return as_table(columns | {"score": scores}, library_of(events))

    def export(
        self, path: StrPath, format: str | None = None, *, bytes_per_vector: int | None = None, normalize: bool = False
    ) -> None:
        """Write the vectors as the name says, or in a format of `firth export`. `bytes_per_vector` is for firth-pq."""
        engine = self._engine.normalized() if normalize else self._engine
        if bytes_per_vector is None:
            engine.export(path, format)
        elif format in ("pq", "firth-pq"):
            engine.export_product(path, bytes_per_vector)
        else:
            raise SettingError("bytes_per_vector is for the format firth-pq")


class Model(Vectors):
    """A firth model, which answers queries with its usual vectors."""

    def __init__(self, model: _engine.Model, matrix: str | None = None, limit: int | None = None) -> None:
        self._model, self._part = model, (matrix, limit)
        self._has_typed_keys = _conversion.has_typed_keys(model, matrix)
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

    @property
    def _is_classifier(self) -> bool:
        return bool(self.settings["model"] == "classifier")

    @cached_property
    def _classifier(self) -> Classifier:
        return self._model.classifier()

    def vectors(self, matrix: str) -> Vectors:
        """Its target, context, sum or documents vectors."""
        return Vectors(
            self._model.vectors(matrix, None), has_typed_keys=_conversion.has_typed_keys(self._model, matrix)
        )

    def __repr__(self) -> str:
        method, subwords = self.settings["model"], self.settings["subwords"]
        is_sparse = method in ("ppmi", "cooccurrence", "term-document")
        size = f"{min(self._model.vocabulary(), self._part[1] or np.inf)} words"
        size += "" if is_sparse else f" × {self.settings['dim']} dims"
        size += "" if subwords == "none" else f", subwords {subwords}"
        return f"<firth.Model: {size}, {method}>" if self.training["corpus_words"] else f"<firth.Model: {size}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return restore_model, (to_bytes(self.save), *self._part), {"report": self.report}

    def _embedder(self, epochs: int | None, learning_rate: float | None) -> Embedder:
        schedule = epochs, learning_rate
        if schedule not in self._embedders:
            self._embedders = {schedule: self._model.embedder(*schedule)}
        return self._embedders[schedule]

    def save(self, path: StrPath) -> None:
        """Save the whole model, replacing `path` atomically."""
        self._model.save(path)


def table_of(table: Any, settings: dict[str, Any]) -> tuple[str, Columns | None]:
    """The settings that read a file or a frame, and any frame's columns."""
    return (as_json(settings), columns_of(table)) if is_frame(table) else (as_json(settings | {"corpus": table}), None)


def load(path: StrPath, *, matrix: str | None = None, limit: int | None = None) -> Vectors:
    """Open a firth model as a `Model`, or a word2vec, GloVe or fastText file. `limit` keeps the first words."""
    if limit is not None and limit < 1:
        raise SettingError(f"limit is {limit}, but must be at least 1")
    model = _engine.Model.open(path)
    return Model(model, matrix, limit) if model else Vectors(_engine.Vectors.open(path, matrix, limit))


def from_gensim(source: Any) -> Vectors:
    """A copy of gensim's KeyedVectors, or of a model's `wv`, with any counts and n-grams. Keys become strings."""
    return Vectors(_conversion.from_gensim(source))


def open_model(path: StrPath) -> _engine.Model:
    model = _engine.Model.open(path)
    if not model:
        raise FormatError(f"{path} is not a plain file that holds a firth model")
    return model


# Pickles name these two, so they must stay.
def restore_vectors(content: bytes) -> Vectors:
    return Vectors(from_bytes(content, open_model).vectors(None, None))


def restore_model(content: bytes, matrix: str | None, limit: int | None) -> Model:
    return Model(from_bytes(content, open_model), matrix, limit)
