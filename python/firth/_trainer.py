"""Training arrays that the caller keeps."""

import json
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _engine
from ._files import as_json
from ._vectors import Floats
from .errors import DataError


@dataclass(frozen=True)
class Trained:
    """What a pass did. `kept` counts the tokens after subsampling, and `loss` is summed over the `pairs`."""

    device: str
    kept: int
    pairs: int
    loss: float


class Sentences:
    """Sentences as rows, ready for any number of passes. They hold no reference to what they were read from."""

    def __init__(self, engine: _engine.Sentences) -> None:
        self._engine = engine
        self.count, self.tokens, self.tags = engine.totals

    def __repr__(self) -> str:
        return f"<firth.Sentences: {self.count} with {self.tokens} tokens>"


def joined(lists: Sequence[Any]) -> tuple[NDArray[np.uint32], list[int]]:
    values = np.concatenate([np.zeros(0), *lists])
    if not np.all((values >= 0) & (values < 2**31)):
        raise DataError("rows must be from 0 to 2**31")
    return values.astype(np.uint32), [len(one) for one in lists]


class Trainer:
    """Trains given matrices on a given vocabulary, an epoch at a time.

    `counts` has an entry for each word's row. So may `keep`, the chance that its tokens are kept; `subwords`, its
    rows of `extra`; and for hierarchical softmax `paths`, its context rows with a code of 1 for each that is to
    score low. The settings are those of `firth.train`, and `epochs` is the length of the whole schedule.
    `both_objectives` adds hierarchical softmax, on the array `nodes`, to negative sampling.
    """

    def __init__(
        self,
        counts: ArrayLike,
        *,
        keep: ArrayLike | None = None,
        subwords: Sequence[Sequence[int]] | None = None,
        paths: Sequence[tuple[Sequence[int], Sequence[int]]] | None = None,
        both_objectives: bool = False,
        **settings: Any,
    ) -> None:
        numbers = np.asarray(counts)
        if numbers.ndim != 1 or not np.all((numbers >= 0) & (numbers < 2**63)):
            raise DataError("the counts must be a list of numbers that are not negative")
        if any(len(rows) != len(codes) for rows, codes in paths or ()):
            raise DataError("each path needs a code for each of its rows")
        resolved, self._has_tags = _engine.resolve(None, as_json(settings))
        self._dim: int = json.loads(resolved)["dim"]
        self._engine = _engine.Trainer(
            as_json(settings),
            np.ceil(numbers).astype(np.int64).tolist(),
            None if keep is None else np.asarray(keep, float).tolist(),
            None if subwords is None else joined(subwords),
            None if paths is None else (joined([rows for rows, _ in paths]), joined([codes for _, codes in paths])[0]),
            both_objectives,
        )

    def read(self, sentences: Iterable[Any], rows: Mapping[Hashable, int]) -> Sentences:
        """Reads lists of keys once. `rows` has each known key's row, and other keys are left out.

        For pv-dbow and pv-dm, each item is a tuple of such a list and of its tags' rows in `extra`.
        """
        return Sentences(self._engine.read(sentences, rows if type(rows) is dict else dict(rows), self._has_tags))

    def train(
        self,
        sentences: Sentences,
        words: Floats,
        contexts: Floats,
        extra: Floats | None = None,
        *,
        rates: tuple[float, float],
        epoch: int = 0,
        word_factors: ArrayLike | None = None,
        extra_factors: ArrayLike | None = None,
        words_too: bool = False,
        nodes: Floats | None = None,
        falling_share: float = 1.0,
    ) -> Trained:
        """Takes one pass, with the rate going evenly between `rates`, and changes the arrays in place.

        The rate gets there after `falling_share` of the pass. A row's factor multiplies its rate, and 0 freezes it.
        `words_too` adds skip-gram to pv-dbow. After an error or Ctrl-C, the arrays are as they were.
        """
        arrays = [words, contexts]
        arrays += [np.zeros((0, self._dim), np.float32) if own is None else own for own in (extra, nodes)]
        for name, array in zip(("words", "contexts", "extra", "nodes"), arrays, strict=True):
            is_usable = isinstance(array, np.ndarray) and array.dtype == np.float32 and array.shape[1:] == (self._dim,)
            if not (is_usable and array.flags.c_contiguous and array.flags.writeable and array.flags.aligned):
                raise DataError(f"{name} must be a writable, contiguous float32 array with {self._dim} columns")
        if any(np.may_share_memory(*pair) for pair in combinations(arrays, 2)):
            raise DataError("words, contexts, extra and nodes must not share memory")
        factors = [None if own is None else np.array(own, np.float32).ravel() for own in (word_factors, extra_factors)]
        schedule = (epoch, *rates, falling_share)
        return Trained(**json.loads(self._engine.train(sentences._engine, arrays, factors, schedule, words_too)))
