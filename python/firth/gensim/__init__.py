"""gensim 4's common interface on firth's engine. What is not supported raises; nothing is ignored."""

from ._corpora import LineSentence, TaggedDocument
from ._keyed_vectors import KeyedVectors, load_facebook_vectors
from ._models import CallbackAny2Vec, Doc2Vec, FastText, Word2Vec

__all__ = [
    "CallbackAny2Vec",
    "Doc2Vec",
    "FastText",
    "KeyedVectors",
    "LineSentence",
    "TaggedDocument",
    "Word2Vec",
    "load_facebook_vectors",
]
