"""gensim's KeyedVectors. Queries run on `vectors` in NumPy, so that they follow a script's changes to it."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._files import temporary_file
from .._vectors import Floats, Model, StrPath, Vectors, load, open_model
from ..errors import DataError, SettingError, UnknownWordError
from ._arguments import only_defaults
from ._corpora import as_id, as_tag
from ._statistics import Correlation, pearson, spearman

Key = str | int | np.integer[Any]
SINGLE = (str, int, np.integer)
# The notes of a file whose words are written as `as_id` writes them.
TYPED_KEYS = '{"keys": "typed"}'


def unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1), np.float32)


class KeyedVectors:
    """Keys with their vectors. `vectors` is read-only while it is a view of a file; `add_vectors` changes rows."""

    def __init__(self, vector_size: int, **others: Any) -> None:
        only_defaults(others, count=0, dtype=np.float32, mapfile_path=None)
        self._take([], np.zeros((0, vector_size), np.float32))

    def _take(
        self, keys: Sequence[Key], vectors: Floats, counts: Iterable[int] = (), subwords: Vectors | None = None
    ) -> None:
        self.index_to_key: list[Any] = list(keys)
        self.key_to_index: dict[Any, int] = {key: index for index, key in enumerate(keys)}
        self.vectors, self.vector_size = vectors, vectors.shape[1]
        self._counts, self._subwords = dict(zip(keys, counts, strict=False)), subwords
        self._norms: tuple[Floats, Floats] | None = None

    @classmethod
    def _of(cls, source: Vectors) -> "KeyedVectors":
        vectors = cls(source.dim)
        vectors._take(
            source.words, source.matrix, source.counts or (), source if source._engine.has_subwords() else None
        )
        return vectors

    def _native(self, limit: int | None = None) -> Vectors:
        return Vectors.from_array(map(str, self.index_to_key[:limit]), self.vectors[:limit])

    def _listed_counts(self) -> list[int]:
        return [self._counts.get(key, 0) for key in self.index_to_key]

    def __len__(self) -> int:
        return len(self.index_to_key)

    def __contains__(self, key: Key) -> bool:
        return self._subwords is not None or self.has_index_for(key)

    def __getitem__(self, keys: Key | Iterable[Key]) -> Floats:
        return self.get_vector(keys) if isinstance(keys, SINGLE) else np.vstack([self.get_vector(key) for key in keys])

    def __setitem__(self, keys: Key | Sequence[Key], vectors: ArrayLike) -> None:
        self.add_vectors(keys, vectors, replace=True)

    def __repr__(self) -> str:
        return f"KeyedVectors<vector_size={self.vector_size}, {len(self)} keys>"

    def has_index_for(self, key: Key) -> bool:
        return self.get_index(key, -1) >= 0

    def get_index(self, key: Key, default: int | None = None) -> int:
        """An integer that is not a key is a position."""
        is_position = not isinstance(key, str) and 0 <= key < len(self)
        index = self.key_to_index.get(key, int(key) if is_position else default)
        if index is None:
            raise UnknownWordError(f"Key {key!r} not present")
        return index

    def get_vector(self, key: Key, norm: bool = False) -> Floats:
        if self._subwords is not None and isinstance(key, str) and key not in self.key_to_index:
            vector = self._subwords[key]
        else:
            vector = self.vectors[self.get_index(key)]
        return unit(vector) if norm else vector

    def get_vecattr(self, key: Key, attr: str) -> int:
        only_defaults({"attr": attr}, attr="count")
        index = self.get_index(key)
        # As gensim does, a file without counts gets falling ones.
        return self._counts.get(self.index_to_key[index]) or len(self) - index

    def get_normed_vectors(self) -> Floats:
        return unit(self.vectors)

    def get_mean_vector(
        self,
        keys: Sequence[Any],
        weights: ArrayLike | None = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> Floats:
        if len(keys) == 0:
            raise DataError("cannot compute a mean with no input")
        total, weight_sum = np.zeros(self.vector_size, np.float32), 0.0
        for key, weight in zip(keys, np.ones(len(keys)) if weights is None else np.asarray(weights), strict=True):
            if isinstance(key, np.ndarray) or key in self or not ignore_missing:
                total += weight * (key if isinstance(key, np.ndarray) else self.get_vector(key, pre_normalize))
                weight_sum += abs(float(weight))
        return unit(total) if post_normalize else total / (weight_sum or 1)

    def add_vectors(self, keys: Key | Sequence[Key], weights: ArrayLike, replace: bool = False) -> None:
        keys = [keys] if isinstance(keys, SINGLE) else keys
        rows = dict(zip(keys, np.asarray(weights, np.float32).reshape(len(keys), self.vector_size), strict=True))
        new = [key for key in rows if key not in self.key_to_index]
        if new or not self.vectors.flags.writeable:
            self.vectors = np.vstack([self.vectors, *(rows[key] for key in new)])
        self.key_to_index.update((key, index) for index, key in enumerate(new, len(self)))
        self.index_to_key += new
        for key in rows if replace else ():
            self.vectors[self.key_to_index[key]] = rows[key]

    def add_vector(self, key: Key, vector: ArrayLike) -> int:
        self.add_vectors([key], vector)
        return self.key_to_index[key]

    def _cosines(self, vector: Floats, limit: int | None) -> Floats:
        # Lengths are kept only for a matrix that cannot change.
        if self._norms is None or self._norms[0] is not self.vectors or self.vectors.flags.writeable:
            self._norms = self.vectors, np.sqrt(np.einsum("ij,ij->i", self.vectors, self.vectors)).clip(1e-30)
        return np.asarray(self.vectors[:limit] @ unit(vector) / self._norms[1][:limit], np.float32)

    def _ranked(self, scores: Floats, given: Iterable[Any], topn: int | None) -> Any:
        if topn is None:
            return scores
        left_out = {self.get_index(key, -1) for key in given if isinstance(key, SINGLE)}
        wanted = min(max(topn, 0) + len(left_out), len(scores))
        best = np.argpartition(-scores, wanted - 1)[:wanted]
        order = [index for index in best[np.argsort(-scores[best], kind="stable")] if index not in left_out]
        return [(self.index_to_key[index], float(scores[index])) for index in order[: max(topn, 0)]]

    def most_similar(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        *,
        restrict_vocab: int | None = None,
        **others: Any,
    ) -> Any:
        """Keys, vectors, or (key, weight) pairs. With `topn=None`, every key's cosine."""
        only_defaults(others, clip_start=0, clip_end=None, indexer=None)
        signed = [(term, sign) for terms, sign in ((positive, 1.0), (negative, -1.0)) for term in listed(terms)]
        terms = [term if isinstance(term, tuple) else (term, sign) for term, sign in signed]
        keys, weights = [term[0] for term in terms], [term[1] for term in terms]
        mean = self.get_mean_vector(keys, weights, ignore_missing=False)
        return self._ranked(self._cosines(mean, restrict_vocab), keys, topn)

    def most_similar_cosmul(
        self, positive: Any = None, negative: Any = None, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        sides = [listed(positive), listed(negative)]
        if not sides[0]:
            raise DataError("cannot compute a similarity with no positive input")
        above, below = (
            np.prod(
                [
                    (1 + self._cosines(self.get_mean_vector([term], ignore_missing=False), restrict_vocab)) / 2
                    for term in terms
                ],
                axis=0,
            )
            for terms in sides
        )
        return self._ranked(above / (below + 1e-6), sides[0] + sides[1], topn)

    def similar_by_key(self, key: Any, topn: int | None = 10, restrict_vocab: int | None = None) -> Any:
        return self.most_similar([key], topn=topn, restrict_vocab=restrict_vocab)

    def similar_by_word(self, word: Key, topn: int | None = 10, restrict_vocab: int | None = None) -> Any:
        return self.similar_by_key(word, topn, restrict_vocab)

    def similar_by_vector(self, vector: ArrayLike, topn: int | None = 10, restrict_vocab: int | None = None) -> Any:
        return self.similar_by_key(np.asarray(vector), topn, restrict_vocab)

    def similarity(self, w1: Key, w2: Key) -> float:
        return float(self.get_vector(w1, True) @ self.get_vector(w2, True))

    def distance(self, w1: Key, w2: Key) -> float:
        return 1 - self.similarity(w1, w2)

    def n_similarity(self, ws1: Sequence[Key], ws2: Sequence[Key]) -> float:
        first, second = (self.get_mean_vector(keys, pre_normalize=False, post_normalize=True) for keys in (ws1, ws2))
        return float(first @ second)

    def doesnt_match(self, words: Iterable[Key]) -> Key:
        """Unknown words are left out."""
        known = [word for word in words if word in self]
        mean = self.get_mean_vector(known)
        return min(known, key=lambda word: float(self.get_vector(word, True) @ mean))

    def _outcomes(self, path: StrPath, kind: str, limit: int) -> list[tuple[dict[str, Any], float | None]]:
        scored, items, outcomes = json.loads(self._native(limit)._engine.evaluate(path, limit, False, False))
        if scored["kind"] != kind:
            raise DataError(f"{path} is a set of the kind {scored['kind']}, not {kind}")
        return list(zip(items, outcomes, strict=True))

    def evaluate_word_pairs(
        self,
        pairs: StrPath,
        delimiter: str = "\t",
        *,
        restrict_vocab: int = 300000,
        dummy4unknown: bool = False,
        **others: Any,
    ) -> tuple[Correlation, Correlation, float]:
        """Pearson's and Spearman's correlations, and the percentage of pairs with an unknown word."""
        only_defaults(others, encoding="utf8", case_insensitive=True)
        if delimiter not in ("\t", ",", ";", "|", " "):
            raise SettingError(
                f"the delimiter {delimiter!r} is not supported: a tab, comma, semicolon, bar or space is"
            )
        outcomes = self._outcomes(pairs, "similarity", restrict_vocab)
        used = [(item["rating"], cosine or 0.0) for item, cosine in outcomes if cosine is not None or dummy4unknown]
        if len(used) < 2:
            raise DataError(f"fewer than two pairs of {pairs} are in the vocabulary")
        ratings, cosines = zip(*used, strict=True)
        unknown = sum(cosine is None for _, cosine in outcomes)
        return pearson(ratings, cosines), spearman(ratings, cosines), 100 * unknown / len(outcomes)

    def evaluate_word_analogies(
        self, analogies: StrPath, restrict_vocab: int = 300000, *, dummy4unknown: bool = False, **others: Any
    ) -> tuple[float, list[dict[str, Any]]]:
        """The accuracy, and each section's correct and incorrect questions, with their total last."""
        only_defaults(others, case_insensitive=True, similarity_function="most_similar")
        sections: dict[str, dict[str, Any]] = {}
        for item, right in self._outcomes(analogies, "analogy", restrict_vocab):
            section = sections.setdefault(item["section"], {"section": item["section"], "correct": [], "incorrect": []})
            if right is not None or dummy4unknown:
                section["correct" if right else "incorrect"].append(tuple(word.upper() for word in item["words"]))
        total = {
            side: [one for section in sections.values() for one in section[side]] for side in ("correct", "incorrect")
        }
        accuracy = len(total["correct"]) / max(len(total["correct"]) + len(total["incorrect"]), 1)
        return accuracy, [*sections.values(), {"section": "Total accuracy", **total}]

    def save_word2vec_format(
        self, fname: StrPath, *, binary: bool = False, write_header: bool = True, **others: Any
    ) -> None:
        only_defaults(others, fvocab=None, total_vec=None, prefix="", append=False, sort_attr="count")
        if binary and not write_header:
            raise SettingError("a binary file without its header is not supported")
        # Keys without counts stay in their order, after the others.
        order = np.argsort([-count for count in self._listed_counts()], kind="stable")
        ordered = Vectors.from_array([str(self.index_to_key[index]) for index in order], self.vectors[order])
        ordered.export(fname, "word2vec-binary" if binary else "word2vec-text" if write_header else "glove")

    @classmethod
    def load_word2vec_format(
        cls,
        fname: StrPath,
        *,
        binary: bool = False,
        limit: int | None = None,
        no_header: bool = False,
        unicode_errors: str = "strict",
        **others: Any,
    ) -> "KeyedVectors":
        """Any file that firth reads. Its content says what `binary` and `no_header` would."""
        only_defaults(others, fvocab=None, encoding="utf8", datatype=np.float32)
        source, vectors = load(fname, limit=limit), cls(1)
        vectors._take([word.decode("utf-8", unicode_errors) for word in source._engine.words()], source.matrix)
        return vectors

    def save(self, fname_or_handle: StrPath) -> None:
        """As a firth model, or with subwords as fastText's .bin. gensim cannot `load` either."""
        if self._subwords is None:
            with temporary_file() as plain:
                Vectors.from_array(map(as_id, self.index_to_key), self.vectors).export(plain, "firth")
                open_model(plain).save_annotated(fname_or_handle, self._listed_counts(), TYPED_KEYS)
        elif np.array_equal(self.vectors, self._subwords.matrix):
            self._subwords._engine.with_counts(self._listed_counts()).export(fname_or_handle, "fasttext")
        else:
            raise DataError("changed vectors no longer follow from their n-grams; use save_word2vec_format")

    @classmethod
    def load(cls, fname: StrPath, mmap: str | None = None) -> "KeyedVectors":
        """What `save` wrote. It is always mapped, and read-only."""
        only_defaults({"mmap": mmap or "r"}, mmap="r")
        source = load(fname)
        vectors = cls._of(source)
        # A file with neither notes nor counts is from a `save` that kept only the keys' types.
        if isinstance(source, Model) and (source._model.notes() == TYPED_KEYS or not source.counts):
            vectors._take([as_tag(word) for word in source.words], source.matrix, source.counts or ())
        return vectors


def load_facebook_vectors(path: StrPath) -> KeyedVectors:
    """The vectors of fastText's .bin, with those of unknown words."""
    return KeyedVectors._of(load(path))


def listed(terms: Any) -> list[Any]:
    is_one = isinstance(terms, SINGLE) or isinstance(terms, np.ndarray) and terms.ndim == 1
    return [] if terms is None else [terms] if is_one else list(terms)
