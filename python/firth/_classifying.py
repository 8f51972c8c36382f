"""The labels of texts."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _engine
from ._frames import Columns
from ._texts import decode, each_text, encode
from .errors import DataError

# Ctrl-C is heard between these.
TEXTS_AT_ONCE = 8192


class Classifying:
    """What a model can do if it is a classifier. Texts are strings or lists of tokens, in any iterable or column."""

    @property
    def _classifier(self) -> _engine.Classifier:
        raise NotImplementedError

    @property
    def labels(self) -> list[str]:
        """Without their prefix, the most frequent first."""
        return [decode(label) for label in self._classifier.labels()]

    def predict(self, texts: str | Iterable[Any]) -> Any:
        """The likeliest label of one text, or a list of them. It is None where the model knows nothing in a text."""
        if isinstance(texts, str):
            return self.predict([texts])[0]
        labels = self.labels
        found = (at for some in in_batches(texts) for at in self._classifier.predict_known(some))
        return [None if at is None else labels[at] for at in found]

    def predict_proba(self, texts: str | Iterable[Any]) -> NDArray[np.float32]:
        """The probability of each of `labels`: for one text, or in a row for each."""
        if isinstance(texts, str):
            return self.predict_proba([texts]).ravel()
        parts = [np.zeros(0, np.float32), *map(self._classifier.probabilities, in_batches(texts))]
        return np.concatenate(parts).reshape(-1, len(self.labels))


def as_strings(texts: Iterable[Any]) -> Iterator[str]:
    for text in each_text(texts):
        if not isinstance(text, Iterable) or isinstance(text, bytes):
            raise TypeError(f"a text must be a string or a list of tokens, not {text!r}")
        yield text if isinstance(text, str) else " ".join(text)


def in_batches(texts: Iterable[Any]) -> Iterator[list[bytes]]:
    encoded = map(encode, as_strings(texts))
    while some := list(islice(encoded, TEXTS_AT_ONCE)):
        yield some


def labelled_table(texts: Iterable[Any], labels: Iterable[Any]) -> tuple[Columns, dict[str, Any]]:
    """With the settings that read it."""
    columns = [list(as_strings(texts)), labels.tolist() if isinstance(labels, np.ndarray) else list(labels)]
    if len(columns[0]) != len(columns[1]):
        raise DataError(f"there are {len(columns[0])} texts, but {len(columns[1])} labels")
    return Columns(["text", "label"], columns.__getitem__), {"column": "text", "label": "label"}
