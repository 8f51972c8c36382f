"""One call of `train`: each of its epochs on the engine, or the decision to leave them to gensim."""

import sys
import time
import warnings
from dataclasses import dataclass
from typing import Any

from gensim.models import Doc2Vec, FastText

from .._trainer import Sentences, Trainer
from ..errors import FirthError
from . import _corpora, _models
from ._record import CALLS, Call, FallbackError, FallbackWarning

TOO_SMALL = "the corpus is too small to gain"


@dataclass(frozen=True)
class Options:
    strict: bool
    smallest_corpus: int
    run: dict[str, Any]


class Session:
    def __init__(self, model: Any, options: Options, warned: set[str]) -> None:
        self.model = model
        self.options = options
        self.warned = warned
        self.call: Call | None = None
        self.trainer: Trainer | None = None
        self.sentences: Sentences | None = None
        self.stamp: object = None

    def epoch(self, corpus: Any, number: int, totals: tuple[int | None, int | None]) -> tuple[int, int, int] | None:
        """What gensim's epoch would return, or None if gensim is to train it."""
        if self.call is None:
            self.call = Call(type(self.model).__name__)
            CALLS.append(self.call)
            if _corpora.expected_words(self.model, *totals) * self.model.epochs < self.options.smallest_corpus:
                self.call.reason = TOO_SMALL
        call = self.call
        if call.reason is None and (obstacle := _models.obstacle(self.model)):
            self.fall_back(call, obstacle)
        if call.reason is None:
            previous, draws = self.sentences, self.model.random.get_state()
            try:
                return self.train(call, corpus, number, totals)
            except FirthError as error:
                # gensim would find nothing left in an iterator that was read.
                if hasattr(corpus, "__next__") and self.sentences is not previous:
                    raise
                self.model.random.set_state(draws)
                self.fall_back(call, str(error))
        call.gensim_epochs += 1
        return None

    def fall_back(self, call: Call, reason: str) -> None:
        call.reason = reason
        self.trainer = self.sentences = None
        if self.options.strict:
            raise FallbackError(f"firth cannot train this {call.model}, since {reason}")
        if reason not in self.warned:
            self.warned.add(reason)
            message = f"{call.model} trains on gensim's own code, since {reason}"
            warnings.warn(message, FallbackWarning, stacklevel=user_level())

    def train(
        self, call: Call, corpus: Any, number: int, totals: tuple[int | None, int | None]
    ) -> tuple[int, int, int]:
        model, start = self.model, time.perf_counter()
        if self.trainer is None:
            self.trainer = _models.trainer_for(model, self.options.run)
        stamp = _corpora.stamp(model, corpus)
        if self.sentences is None or stamp is None or stamp != self.stamp:
            self.sentences = self.trainer.read(_corpora.items(model, corpus), model.wv.key_to_index)
            self.stamp = stamp
        sentences = self.sentences
        examples, words = totals
        share = sentences.count / examples if examples else sentences.tokens / words if words else 1.0
        trained = _models.train_epoch(model, self.trainer, sentences, number, share)
        call.firth_epochs += 1
        call.device = trained.device or call.device

        # gensim counts a document's tags as trained words, and keeps a loss only for Word2Vec.
        effective = trained.kept + sentences.tags
        if model.compute_loss and not isinstance(model, Doc2Vec | FastText):
            model.running_training_loss += trained.loss
        seconds = time.perf_counter() - start
        model.total_train_time += seconds
        is_file = isinstance(corpus, _corpora.CorpusFile)
        model._log_epoch_end(
            number, sentences.count, totals[0], sentences.tokens, totals[1], effective, seconds, is_file
        )
        return effective, sentences.tokens, -(-sentences.tokens // model.batch_words)


def user_level() -> int:
    """The `stacklevel` of the first caller outside gensim and firth."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("gensim.models.", "firth.")):
        level, frame = level + 1, frame.f_back
    return level
