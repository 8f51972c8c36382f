"""A scikit-learn transformer from texts to vectors."""

from collections.abc import Iterable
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


class TextVectorizer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Trains a model in `fit`, unless `pretrained` is given. Texts are strings or lists of tokens.

    `settings` has any further arguments of `firth.train`. The fitted model is `model_`.
    """

    def __init__(
        self,
        pretrained: StrPath | Vectors | Encoder | None = None,
        *,
        model: str = "skipgram",
        dim: int = 100,
        window: int = 5,
        epochs: int = 5,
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
            split = self.tokenizer if callable(self.tokenizer) else split_at_spaces
            self.model_: Vectors | Encoder = train(each_text(X, split), **settings)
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
