"""Runs the epochs of gensim's Word2Vec, FastText and Doc2Vec on firth's engine. All else stays gensim's own.

It also answers `import fasttext` with `firth.fasttext`.

python -m firth.accel script.py
import firth.accel; firth.accel.install()
"""

from ._patch import SMALLEST_CORPUS, install, uninstall
from ._record import Call, FallbackError, FallbackWarning, calls, report

__all__ = ["SMALLEST_CORPUS", "Call", "FallbackError", "FallbackWarning", "calls", "install", "report", "uninstall"]
