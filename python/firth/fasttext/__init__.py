"""fastText's Python interface, with its names and results: `import firth.fasttext as fasttext`."""

from . import FastText, util
from ._tokens import BOW, EOS, EOW, tokenize
from ._training import train_supervised, train_unsupervised

# Stored pickles name these two here.
from .FastText import from_content as from_content
from .FastText import from_path as from_path
from .FastText import load_model

__all__ = ["BOW", "EOS", "EOW", "FastText", "load_model", "tokenize", "train_supervised", "train_unsupervised", "util"]
