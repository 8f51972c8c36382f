"""gensim 4's common interface on firth's engine. Where gensim is installed, `firth.accel` follows it more closely.

An argument that firth has no counterpart for raises unless it has its default: `max_vocab_size`, `trim_rule`,
`cbow_mean`, `hashfxn`, `dbow_words` and `dm_concat`, among others. So do `hs=1` with negative sampling, and a document
with several tags. These things differ from gensim:

- `save` and `load` use firth's model file, not pickles. Bring gensim's vectors over with `save_word2vec_format`.
- Tokens are all strings or all integers.
- `min_alpha` counts as 0 up to gensim's default of 0.0001.
- `wv.vectors` is a read-only view. `wv[word] = vector` and `add_vectors` change it, and `Word2Vec.train` starts from
  the changes, with fresh context vectors.
- After `build_vocab`, new words have zero vectors until `train`.
- Callbacks cannot read `wv` before `on_train_end`, since the vectors are on the device.
- `get_latest_training_loss` is the sum of each epoch's mean loss.
- `total_examples` and `total_words` are only checked, since firth counts for itself.
- `infer_vector` gives the same words the same vector every time.
- The argument `device` is added: `auto`, `cpu`, `gpu` or a name.
"""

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
