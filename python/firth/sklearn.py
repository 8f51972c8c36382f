"""scikit-learn estimators for texts: a transformer to vectors, and a classifier."""

import logging
from collections.abc import Iterable, Iterator
from itertools import chain
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from ._classifying import labelled_table
from ._encoders import Encoder
from ._texts import Tokenizer, each_text, split_at_spaces
from ._training import train
from ._vectors import Floats, StrPath, Vectors, load
from .errors import DataError

FEWEST_EPOCHS, MOST_EPOCHS = 5, 20
# Characters over all epochs, which are about three million words in any script.
WANTED_CHARACTERS = 15_000_000


def with_epochs(texts: Iterator[Any]) -> tuple[Iterator[Any], int]:
    """The same texts, and the epochs that suit them. Only the start of a large corpus is held."""
    start, characters = [], 0
    for tokens in texts:
        start.append(list(tokens) if isinstance(tokens, Iterator) else tokens)
        characters += sum(len(token) for token in start[-1] if isinstance(token, str))
        if characters * FEWEST_EPOCHS >= WANTED_CHARACTERS:
            return chain(start, texts), FEWEST_EPOCHS
    epochs = min(MOST_EPOCHS, WANTED_CHARACTERS // max(characters, 1))
    logging.getLogger("firth").info("epochs is %d, since the corpus is small; set epochs to overrule that", epochs)
    return iter(start), epochs


class TextVectorizer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Trains a model in `fit`, unless `pretrained` is given. Texts are strings or lists of tokens.

    `settings` has any further arguments of `firth.train`. The fitted model is `model_`.
    Unless `epochs` or a preset is given, few texts get up to 20 epochs, and many get 5.
    """

    def __init__(
        self,
        pretrained: StrPath | Vectors | Encoder | None = None,
        *,
        model: str = "skipgram",
        dim: int = 100,
        window: int = 5,
        epochs: int | None = None,
        min_count: int = 5,
        tokenizer: str | Tokenizer = "words",
        lowercase: bool = True,
        seed: int = 1,
        settings: dict[str, Any] | None = None,
    ) -> None:
        self.pretrained = pretrained
        self.model = model
        self.dim = dim
        self.window = window
        self.epochs = epochs
        self.min_count = min_count
        self.tokenizer = tokenizer
        self.lowercase = lowercase
        self.seed = seed
        self.settings = settings

    def fit(self, X: Iterable[Any], y: object = None) -> "TextVectorizer":
        if self.pretrained is None:
            names = ("model", "dim", "window", "epochs", "min_count", "tokenizer", "lowercase", "seed")
            settings: dict[str, Any] = (
                {name: getattr(self, name) for name in names} | {"progress": False} | (self.settings or {})
            )
            # Split here, so that no text can pass for the name of a file.
            texts = each_text(X, self.tokenizer if callable(self.tokenizer) else split_at_spaces)
            if settings["epochs"] is None:
                del settings["epochs"]
                if "preset" not in settings and "config" not in settings:
                    texts, settings["epochs"] = with_epochs(texts)
            self.model_: Vectors | Encoder = train(texts, **settings)
        else:
            self.model_ = load(self.pretrained) if isinstance(self.pretrained, str | PathLike) else self.pretrained
        return self

    def transform(self, X: Iterable[Any]) -> Floats:
        check_is_fitted(self)
        if isinstance(self.model_, Encoder):
            return self.model_.encode([text if isinstance(text, str) else " ".join(text) for text in each_text(X)])
        return self.model_.infer_many(X, tokenizer=self.tokenizer if callable(self.tokenizer) else None)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        return np.array([f"firth{at}" for at in range(self.transform([]).shape[1])], object)


class TextClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Learns one label for each text. Texts are strings or lists of tokens.

    An argument that is None takes firth's default, and `settings` has any further ones of `firth.train`.
    The fitted model is `model_`, whose labels are places in `classes_`.
    """

    def __init__(
        self,
        *,
        balance: bool = False,
        dim: int | None = None,
        epochs: int | None = None,
        learning_rate: float | None = None,
        word_ngrams: int | None = None,
        subwords: str | None = None,
        label_smoothing: float | None = None,
        threads: int | None = 1,
        seed: int = 1,
        settings: dict[str, Any] | None = None,
    ) -> None:
        self.balance = balance
        self.dim = dim
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.word_ngrams = word_ngrams
        self.subwords = subwords
        self.label_smoothing = label_smoothing
        self.threads = threads
        self.seed = seed
        self.settings = settings

    def fit(self, X: Iterable[Any], y: Any) -> "TextClassifier":
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        classes, places = np.unique(y, return_inverse=True)
        table, reading = labelled_table(X, places)
        if len(classes) < 2:
            raise DataError(f"a classifier needs two classes or more, but y has {len(classes)} class")
        given = {name: value for name, value in self.get_params(deep=False).items() if value is not None}
        further = given.pop("settings", {})
        fixed = {"model": "classifier", "min_label_count": 1, "progress": False}
        self.model_ = train(table, **(reading | fixed | given | further))  # type: ignore[arg-type]
        self.classes_ = classes
        return self

    def predict_proba(self, X: Iterable[Any]) -> NDArray[np.float64]:
        check_is_fitted(self)
        found = self.model_.predict_proba(each_text(X))
        # A class whose texts were all empty has not been learned.
        probabilities = np.zeros((len(found), len(self.classes_)))
        probabilities[:, [int(label) for label in self.model_.labels]] = found
        return probabilities / probabilities.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]

    def predict(self, X: Iterable[Any]) -> NDArray[Any]:
        places = self.predict_proba(X).argmax(axis=1)
        return self.classes_[places]  # type: ignore[no-any-return]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags
