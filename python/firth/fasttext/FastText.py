"""A model with fastText's methods. Programs import it from a module of this name."""

import json
import sys
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from .. import _engine
from .._files import from_bytes, to_bytes
from .._texts import decode, encode
from .._vectors import Floats, StrPath, Vectors
from ..errors import DataError, SettingError
from ._tokens import EOS, hash_of, subwords_of, tokenize

# A file up to this size goes into a pickle whole, so that the pickle opens on any machine.
SMALL_FILE = 16 << 20
# Many scripts silence fastText's warnings through this name.
eprint = None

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


def one_line(text: str) -> bytes:
    line = encode(text)
    if b"\n" in line:
        raise DataError("a text must be one line, as in fastText; replace its line ends with spaces")
    # `get_line` gives this token, which the engine adds itself.
    return line.removesuffix(b" </s>")


class Binding:
    """What programs reach as `model.f`."""

    def __init__(self, classifier: _engine.Classifier | None) -> None:
        self._classifier = classifier
        self.prefix = classifier.label_prefix() if classifier else "__label__"
        self.labels = [self.prefix + decode(label) for label in classifier.labels()] if classifier else []

    @property
    def classifier(self) -> _engine.Classifier:
        if self._classifier is None:
            raise SettingError("this model has word vectors only; train_supervised makes one that has labels")
        return self._classifier

    def predict(self, text: str, k: int, threshold: float, on_unicode_error: str = "strict") -> list[tuple[float, str]]:
        """For the first line of a text."""
        found = self.classifier.predict(one_line(text.partition("\n")[0]), most_labels(k), threshold)
        return [(probability, self.labels[at]) for at, probability in zip(*found, strict=True)]


class _FastText:
    """A classifier or word vectors. Several threads may use one at once.

    No word or label fails to decode, so `on_unicode_error` is never needed.
    """

    def __init__(self, model_path: StrPath) -> None:
        self._classifier = _engine.Classifier.open(model_path)
        self._model = None if self._classifier else _engine.Model.open(model_path)
        self._engine = self._classifier or _engine.Vectors.open(model_path, None, None)
        self.f = Binding(self._classifier)
        self._remember(model_path)

    def _remember(self, path: StrPath) -> None:
        """Note a file that holds this model, for pickles."""
        self._path = Path(path).absolute()
        self._stamp = stamp_of(self._path)
        self._content = self._path.read_bytes() if self._stamp and self._stamp[0] <= SMALL_FILE else None

    # Lazy, since a classifier needs no vectors of its words to predict.
    @cached_property
    def _vectors(self) -> Vectors:
        return Vectors(self._engine.vectors() if isinstance(self._engine, _engine.Classifier) else self._engine)

    @cached_property
    def _word_ids(self) -> dict[str, int]:
        return {word: at for at, word in enumerate(self.words)}

    @property
    def labels(self) -> list[str]:
        """With their prefix, the most frequent first. Word vectors have their words as labels."""
        return list(self.f.labels or self.words)

    @property
    def words(self) -> list[str]:
        return self._vectors.words

    def get_labels(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        if not self._classifier:
            return self.get_words(include_freq)
        return (self.labels, np.array(self._classifier.label_counts())) if include_freq else self.labels

    def get_words(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        counts = self._vectors.counts or [0] * len(self.words)
        return (list(self.words), np.array(counts)) if include_freq else list(self.words)

    def get_word_id(self, word: str) -> int:
        return self._word_ids.get(word, -1)

    def get_label_id(self, label: str) -> int:
        return self.f.labels.index(label) if label in self.f.labels else -1

    def get_subword_id(self, subword: str) -> int:
        buckets = self._vectors._engine.hashing()[2]
        if not buckets:
            raise SettingError("this model has no subwords")
        return len(self.words) + hash_of(subword) % buckets

    def get_subwords(self, word: str, on_unicode_error: str = "strict") -> tuple[list[str], NDArray[np.int64]]:
        """The word if it is known, and its subwords, with their rows of the input matrix."""
        own = [word] if word in self else []
        subwords = subwords_of(word, *self._vectors._engine.hashing()[:2])
        return own + subwords, np.array([*map(self.get_word_id, own), *map(self.get_subword_id, subwords)], np.int64)

    def get_line(self, text: Any, on_unicode_error: str = "strict") -> Any:
        """The words of a line, and those of its labels that the model knows. A list of lines gives lists of both."""
        if isinstance(text, list):
            lines = [self.get_line(line) for line in text]
            return [words for words, _ in lines], [labels for _, labels in lines]
        tokens = [*tokenize(decode(one_line(text))), EOS]
        labels = [token for token in tokens if token.startswith(self.f.prefix)]
        return [token for token in tokens if token not in labels], [own for own in labels if own in self.f.labels]

    def get_dimension(self) -> int:
        return self._vectors.dim

    def is_quantized(self) -> bool:
        return self._classifier is not None and self._classifier.is_quantised()

    @overload
    def predict(
        self, text: str, k: int = 1, threshold: float = 0.0, on_unicode_error: str = "strict"
    ) -> tuple[tuple[str, ...], NDArray[np.float64]]: ...

    @overload
    def predict(
        self, text: list[str], k: int = 1, threshold: float = 0.0, on_unicode_error: str = "strict"
    ) -> tuple[list[list[str]], list[Floats]]: ...

    def predict(self, text: Any, k: int = 1, threshold: float = 0.0, on_unicode_error: str = "strict") -> Any:
        """The likeliest `k` labels and their probabilities: for one text, or for each of a list, on all cores."""
        classifier, names = self.f.classifier, self.f.labels
        if isinstance(text, str) or not isinstance(text, Iterable):
            positions, probabilities = classifier.predict(one_line(text), most_labels(k), threshold)
            return tuple(names[at] for at in positions), np.array(probabilities)
        found = classifier.predict_many([one_line(one) for one in text], most_labels(k), threshold)
        labels = [[names[at] for at in positions] for positions, _ in found]
        return labels, [np.array(probabilities, np.float32) for _, probabilities in found]

    def test(self, path: StrPath, k: int = 1, threshold: float = 0.0) -> tuple[int, float, float]:
        """The number of texts, the precision and the recall on a file of labelled lines."""
        scores = json.loads(self.f.classifier.test(path, most_labels(k), threshold))
        return scores["texts"], or_nan(scores["overall"]["precision"]), or_nan(scores["overall"]["recall"])

    def test_label(self, path: StrPath, k: int = 1, threshold: float = 0.0) -> dict[str, dict[str, float]]:
        """Each label's `precision`, `recall` and `f1score`."""
        scores = json.loads(self.f.classifier.test(path, most_labels(k), threshold))
        names = {"precision": "precision", "recall": "recall", "f1score": "f1"}
        return {
            label: {name: or_nan(own[key]) for name, key in names.items()}
            for label, own in zip(self.f.labels, scores["labels"], strict=True)
        }

    def get_word_vector(self, word: str) -> Floats:
        return self._engine.word_vector(encode(word))

    def __getitem__(self, word: str) -> Floats:
        return self.get_word_vector(word)

    def __contains__(self, word: str) -> bool:
        return word in self._word_ids

    def get_sentence_vector(self, text: str) -> Floats:
        return self._engine.text_vector(one_line(text))

    def get_nearest_neighbors(
        self, word: str, k: int = 10, on_unicode_error: str = "strict"
    ) -> list[tuple[float, str]]:
        return [(score, near) for near, score in self._vectors.similar(word, top=k)]

    def get_analogies(
        self, wordA: str, wordB: str, wordC: str, k: int = 10, on_unicode_error: str = "strict"
    ) -> list[tuple[float, str]]:
        """The words nearest to A - B + C."""
        return [(score, near) for near, score in self._vectors.similar([wordA, wordC], wordB, top=k)]

    def get_input_vector(self, ind: int) -> Floats:
        return self._vectors._engine.input_rows(ind, ind + 1)

    def get_input_matrix(self) -> Floats:
        """A copy of the words' own rows, and then the buckets'."""
        self._check_not_quantized()
        rows = len(self.words) + self._vectors._engine.hashing()[2]
        return self._vectors._engine.input_rows(0, rows).reshape(rows, -1)

    def get_output_matrix(self) -> Floats:
        self._check_not_quantized()
        shape = -1, self.get_dimension()
        if self._classifier:
            return self._classifier.output_matrix().reshape(shape)
        if self._model:
            return self._model.vectors("context", None).values().reshape(shape).copy()
        # The engine never reads it, and a .bin ends with it, after its shape.
        values = len(self.words) * shape[1]
        if self._stamp and self._stamp == stamp_of(self._path) and self._stamp[0] > 4 * values + 16:
            end = np.fromfile(self._path, np.uint8, offset=self._stamp[0] - 4 * values - 16)
            if end[:16].view(np.int64).tolist() == [len(self.words), shape[1]]:
                return end[16:].view(np.float32).reshape(shape)
        raise DataError(f"the output matrix is read from {self._path}, which has changed or is no plain .bin")

    def _check_not_quantized(self) -> None:
        if self.is_quantized():
            raise DataError("a quantised model has no matrices")

    def save_model(self, path: StrPath) -> None:
        """Write a `.bin` that fastText reads."""
        if self._classifier:
            self._classifier.save_for_fasttext(path)
        else:
            self._vectors.export(path, "fasttext")
        is_whole = self._classifier is None or self._classifier.is_whole_in_fasttext()
        if not self._content and self._stamp != stamp_of(self._path) and is_whole:
            self._remember(path)

    def quantize(self, *_: object, **__: object) -> None:
        raise SettingError('firth writes no .ftz; for a small model, use firth.load(path).export(small, "firth-pq")')

    def __reduce__(self) -> tuple[Any, ...]:
        """A large model travels as the name of its file, which the workers then open."""
        if self._content:
            return from_content, (self._content,)
        if self._stamp is None or self._stamp != stamp_of(self._path):
            save = self._classifier.save if self._classifier else lambda path: self._vectors.export(path, "firth")
            return from_content, (to_bytes(save),)
        return from_path, (self._path, self._stamp)


def from_content(content: bytes) -> _FastText:
    return from_bytes(content, _FastText)


def from_path(path: Path, stamp: Stamp) -> _FastText:
    if stamp_of(path) != stamp:
        raise DataError(f"this pickle stands for the model {path}, which has changed or gone")
    return _FastText(path)


def load_model(path: StrPath) -> _FastText:
    """Open a `.bin` or `.ftz` of fastText's, or a firth model."""
    return _FastText(path)
