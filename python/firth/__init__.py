"""Fast, repeatable word embeddings on any GPU or CPU. `firth.gensim` offers gensim's interface."""

from . import errors
from ._encoders import Encoder
from ._engine import VERSION as __version__
from ._training import Progress, default_settings, devices, train
from ._vectors import Model, Vectors, load

__all__ = [
    "Encoder",
    "Model",
    "Progress",
    "Vectors",
    "__version__",
    "default_settings",
    "devices",
    "errors",
    "load",
    "train",
]
