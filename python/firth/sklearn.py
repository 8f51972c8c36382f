"""A scikit-learn transformer from texts to vectors."""

import logging
from collections.abc import Iterable, Iterator
from itertools import chain
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ._encoders import Encoder
from ._texts import Tokenizer, each_text, split_at_spaces
from ._training import train
from ._vectors import Floats, StrPath, Vectors, load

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
