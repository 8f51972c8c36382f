"""fastText's classifiers, with its names and results: `import firth.fasttext as fasttext`."""

import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from . import _engine
from ._files import from_bytes, temporary_file, to_bytes
from ._texts import decode, encode
from ._training import run
from ._vectors import Floats, StrPath
from .errors import DataError, SettingError

__all__ = ["Classifier", "FastText", "load_model", "train_supervised"]

# A file up to this size goes into a pickle whole, so that the pickle opens on any machine.
SMALL_FILE = 16 << 20
OTHER_SPELLINGS = {
    "min_count": "minCount",
    "word_ngrams": "wordNgrams",
    "lr_update_rate": "lrUpdateRate",
    "label_prefix": "label",
    "pretrained_vectors": "pretrainedVectors",
}

Stamp = tuple[int, int]


def stamp_of(path: Path) -> Stamp | None:
    if not path.is_file():
        return None
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def most_labels(k: int) -> int:
    if k < 1 and k != -1:
        raise SettingError(f"k is {k}, but must be at least 1, or -1 for all labels")
    return sys.maxsize if k == -1 else k


def or_nan(score: float | None) -> float:
    return float("nan") if score is None else score


class Classifier:
    """What `load_model` and `train_supervised` return. Several threads may use one at once."""

    def __init__(self, path: StrPath) -> None:
        self._engine = _engine.Classifier(path)
        self._labels = list(map(decode, self._engine.labels()))
        self._remember(path)

    def _remember(self, path: StrPath) -> None:
        """Note a file that holds this model, for pickles."""
        self._path = Path(path).absolute()
        self._stamp = stamp_of(self._path)
        self._content = self._path.read_bytes() if self._stamp and self._stamp[0] <= SMALL_FILE else None

    @property
    def labels(self) -> list[str]:
        """With their prefix, the most frequent first."""
        return list(self._labels)

    @property
    def words(self) -> list[str]:
        return list(map(decode, self._engine.words()))

    def get_labels(self) -> list[str]:
        return self.labels

    def get_words(self) -> list[str]:
        return self.words

    def get_dimension(self) -> int:
        return self._engine.dim()

    @overload
    def predict(
        self, text: str, k: int = 1, threshold: float = 0.0, on_unicode_error: str = "strict"
    ) -> tuple[tuple[str, ...], NDArray[np.float64]]: ...

    @overload
    def predict(
        self, text: list[str], k: int = 1, threshold: float = 0.0, on_unicode_error: str = "strict"
    ) -> tuple[list[list[str]], list[Floats]]: ...

    def predict(self, text: Any, k: int = 1, threshold: float = 0.0, on_unicode_error: str = "strict") -> Any:
        """The likeliest `k` labels and their probabilities: for one text, or for each of a list, on all cores.

        Line ends in a text count as spaces. No label fails to decode, so `on_unicode_error` is never needed.
        """
        if isinstance(text, str) or not isinstance(text, Iterable):
            positions, probabilities = self._engine.predict(encode(text), most_labels(k), threshold)
            return tuple(self._labels[at] for at in positions), np.array(probabilities)
        found = self._engine.predict_many([encode(one) for one in text], most_labels(k), threshold)
        labels = [[self._labels[at] for at in positions] for positions, _ in found]
        return labels, [np.array(probabilities, np.float32) for _, probabilities in found]

    def test(self, path: StrPath, k: int = 1, threshold: float = 0.0) -> tuple[int, float, float]:
        """The number of texts, the precision and the recall on a file of labelled lines."""
        scores = json.loads(self._engine.test(path, most_labels(k), threshold))
        return scores["texts"], or_nan(scores["overall"]["precision"]), or_nan(scores["overall"]["recall"])

    def test_label(self, path: StrPath, k: int = 1, threshold: float = 0.0) -> dict[str, dict[str, float]]:
        """Each label's `precision`, `recall` and `f1score`."""
        scores = json.loads(self._engine.test(path, most_labels(k), threshold))
        names = {"precision": "precision", "recall": "recall", "f1score": "f1"}
        return {
            label: {name: or_nan(own[key]) for name, key in names.items()}
            for label, own in zip(self._labels, scores["labels"], strict=True)
        }

    def get_word_vector(self, word: str) -> Floats:
        return self._engine.word_vector(encode(word))

    def __getitem__(self, word: str) -> Floats:
        return self.get_word_vector(word)

    def __contains__(self, word: str) -> bool:
        return encode(word) in self._engine.words()

    def get_sentence_vector(self, text: str) -> Floats:
        return self._engine.text_vector(encode(text))

    def save_model(self, path: StrPath) -> None:
        """Write a `.bin` that fastText reads."""
        self._engine.save_for_fasttext(path)
        if not self._content and self._stamp != stamp_of(self._path) and self._engine.is_whole_in_fasttext():
            self._remember(path)

    def quantize(self, *_: object, **__: object) -> None:
        raise SettingError('firth writes no .ftz; for a small model, use firth.load(path).export(small, "firth-pq")')

    def __reduce__(self) -> tuple[Any, ...]:
        """A large model travels as the name of its file, which the workers then open."""
        if self._content:
            return from_content, (self._content,)
        if self._stamp is None or self._stamp != stamp_of(self._path):
            return from_content, (to_bytes(self._engine.save),)
        return from_path, (self._path, self._stamp)


def from_content(content: bytes) -> Classifier:
    return from_bytes(content, Classifier)


def from_path(path: Path, stamp: Stamp) -> Classifier:
    if stamp_of(path) != stamp:
        raise DataError(f"this pickle stands for the model {path}, which has changed or gone")
    return Classifier(path)


def load_model(path: StrPath) -> Classifier:
    """Open a supervised `.bin` or `.ftz` of fastText's, or a firth classifier."""
    return Classifier(path)


def train_supervised(input: StrPath, **flags: Any) -> Classifier:
    """Train on a file of labelled lines, with fastText's arguments and defaults, and `device`."""
    texts = {OTHER_SPELLINGS.get(flag, flag): str(value) for flag, value in flags.items()}
    settings = json.loads(_engine.supervised_settings({**texts, "input": os.fspath(input)}))
    with temporary_file() as path:
        progress = None if flags.get("verbose", 2) else False
        run(None, None, progress, None, settings | {"output": path, "checkpoint_every": 0}, is_verbatim=True)
        return Classifier(path)


# Many scripts silence fastText's warnings through this name.
FastText = SimpleNamespace(eprint=None, load_model=load_model, _FastText=Classifier)
