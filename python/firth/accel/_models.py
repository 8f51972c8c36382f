"""A gensim model in the engine's terms."""

import os
from collections.abc import Sequence
from typing import Any

import gensim
import numpy as np
from gensim.models import Doc2Vec, FastText

from .._trainer import Sentences, Trained, Trainer

TESTED_VERSIONS = ("4.3.", "4.4.")
# A subclass that replaces one of these trains in a way of its own.
TRAINING_METHODS = (
    *("_do_train_job", "_do_train_epoch", "_job_producer", "_get_next_alpha"),
    *("_worker_loop", "_worker_loop_corpusfile"),
)


def is_tested() -> bool:
    return bool(gensim.__version__.startswith(TESTED_VERSIONS))


def obstacle(model: Any) -> str | None:
    """Why the engine would not train this model as gensim does."""
    if not is_tested():
        return f"gensim {gensim.__version__} is not tested with this firth"
    for name in TRAINING_METHODS:
        if not getattr(getattr(model, name), "__module__", "").startswith("gensim."):
            return f"{type(model).__name__} has its own {name}"
    if getattr(model, "dm_concat", 0) and not model.sg:
        return "dm_concat=1 joins the contexts, and firth only averages them"
    if not model.sg and not model.cbow_mean:
        return "cbow_mean=0 and dm_mean=0 sum the contexts, and firth only averages them"
    if not model.hs and not model.negative:
        return "hs and negative are both 0"
    return None


def has_subwords(model: Any) -> bool:
    return isinstance(model, FastText) and model.wv.bucket > 0


def trainer_for(model: Any, run_options: dict[str, Any]) -> Trainer:
    wv, words = model.wv, len(model.wv)
    has_windows = not (isinstance(model, Doc2Vec) and model.sg and not model.dbow_words)
    method = ("pv-dbow", "pv-dm") if isinstance(model, Doc2Vec) else ("skipgram", "cbow")
    settings = {
        "model": method[not model.sg],
        "dim": wv.vector_size,
        "window": model.window if has_windows else 1,
        "window_kind": "dynamic" if model.shrink_windows else "fixed",
        "sample": min(model.sample or 0, 1),
        "epochs": model.epochs,
        # gensim's generator moves on with each call, and is saved with the model.
        "seed": int(model.random.randint(2**31)),
        "threads": max(1, min(model.workers, os.cpu_count() or 1)),
    }
    if model.negative:
        settings |= {"negatives": model.negative, "noise_exponent": model.ns_exponent}
    else:
        settings["objective"] = "hierarchical-softmax"
    return Trainer(
        wv.expandos["count"][:words],
        keep=wv.expandos["sample_int"][:words] / (2**32 - 1) if model.sample else None,
        subwords=wv.buckets_word if has_subwords(model) else None,
        paths=list(zip(wv.expandos["point"], wv.expandos["code"], strict=True))[:words] if model.hs else None,
        both_objectives=bool(model.hs and model.negative),
        **(settings | run_options),
    )


def factors(locks: Sequence[float], rows: int) -> Any:
    """gensim repeats a short list of lock factors over the rows."""
    return None if np.all(np.equal(locks, 1)) else np.resize(locks, rows)


def train_epoch(model: Any, trainer: Trainer, sentences: Sentences, epoch: int, share: float) -> Trained:
    """`share` is the part of a whole epoch that the sentences are, by the totals that the caller gave.

    The arrays are looked up each time, since a callback may have replaced them.
    """
    wv, extra, extra_locks = model.wv, None, [1]
    if isinstance(model, FastText):
        words, word_locks = wv.vectors_vocab, wv.vectors_vocab_lockf
    else:
        words, word_locks = wv.vectors, wv.vectors_lockf
    if has_subwords(model):
        extra, extra_locks = wv.vectors_ngrams, wv.vectors_ngrams_lockf
    if isinstance(model, Doc2Vec):
        extra, extra_locks = model.dv.vectors, model.dv.vectors_lockf
    first, last = (float(model._get_next_alpha(progress, epoch)) for progress in (0.0, share))
    return trainer.train(
        sentences,
        words,
        model.syn1neg if model.negative else model.syn1,
        extra,
        nodes=model.syn1 if model.hs and model.negative else None,
        rates=(first, last),
        # With more sentences than were announced, the rate reaches its floor early.
        falling_share=min(1.0, (model.epochs - epoch) / share) if share else 1.0,
        epoch=epoch,
        word_factors=factors(word_locks, len(words)),
        extra_factors=None if extra is None else factors(extra_locks, len(extra)),
        words_too=isinstance(model, Doc2Vec) and bool(model.sg and model.dbow_words),
    )
