"""Fast, repeatable word embeddings on any GPU or CPU. `firth.accel` runs gensim's own code on the same engine."""

from . import _engine, errors
from ._encoders import Encoder
from ._engine import VERSION as __version__
from ._index import Index
from ._sweeps import sweep
from ._trainer import Sentences, Trained, Trainer
from ._training import Epoch, Progress, default_settings, devices, train
from ._vectors import Model, Vectors, from_gensim, load

_engine.log_to_python()

__all__ = [
    "Encoder",
    "Epoch",
    "Index",
    "Model",
    "Progress",
    "Sentences",
    "Trained",
    "Trainer",
    "Vectors",
    "__version__",
    "default_settings",
    "devices",
    "errors",
    "from_gensim",
    "load",
    "sweep",
    "train",
]
