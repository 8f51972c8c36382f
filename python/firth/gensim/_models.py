"""gensim's Word2Vec, FastText and Doc2Vec."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np

from .. import _engine
from .._files import as_json
from .._texts import decode, encode_all
from .._training import Progress, run
from .._vectors import Floats, Model, StrPath, Vectors, load
from ..errors import DataError, FormatError, SettingError
from ._arguments import only_defaults
from ._corpora import Keys, LineSentence, TaggedDocument, as_tag, open_text, tagged
from ._keyed_vectors import TYPED_KEYS, KeyedVectors

Self = TypeVar("Self", bound="Word2Vec")
# gensim's names for the settings that differ in nothing else.
RENAMED = {
    "vector_size": "dim",
    "alpha": "learning_rate",
    "window": "window",
    "min_count": "min_count",
    "sample": "sample",
    "seed": "seed",
    "ns_exponent": "noise_exponent",
    "epochs": "epochs",
    "max_final_vocab": "max_vocab",
}
UNSUPPORTED = {
    "max_vocab_size": None,
    "cbow_mean": 1,
    "hashfxn": hash,
    "null_word": 0,
    "trim_rule": None,
    "sorted_vocab": 1,
}
# Where gensim's rate ends by default. Up to this, firth's ends at zero.
LAST_RATE = 0.0001


class CallbackAny2Vec:
    """Hooks into training. The vectors are on the device meanwhile, so `wv` cannot be read before `on_train_end`."""

    def on_train_begin(self, model: Any) -> None: ...
    def on_epoch_begin(self, model: Any) -> None: ...
    def on_epoch_end(self, model: Any) -> None: ...
    def on_train_end(self, model: Any) -> None: ...


def final_rate(rate: float) -> float:
    return 0.0 if 0 <= rate <= LAST_RATE else rate


class Word2Vec:
    """Skip-gram or CBOW. `device` is firth's own: auto, cpu, gpu, or a name."""

    def __init__(
        self,
        sentences: Iterable[Any] | None = None,
        corpus_file: StrPath | None = None,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: int = 5,
        *,
        sample: float = 0.001,
        seed: int = 1,
        workers: int = 3,
        min_alpha: float = LAST_RATE,
        sg: int = 0,
        hs: int = 0,
        negative: int = 5,
        ns_exponent: float = 0.75,
        epochs: int = 5,
        compute_loss: bool = False,
        callbacks: Sequence[CallbackAny2Vec] = (),
        comment: str | None = None,
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
        batch_words: int = 10000,
        device: str = "auto",
        **others: Any,
    ) -> None:
        only_defaults(others, **UNSUPPORTED)
        # It only sizes gensim's jobs, which firth does not have.
        self.batch_words = batch_words
        self._keys = Keys()
        self.vector_size, self.alpha, self.window, self.min_count = vector_size, alpha, window, min_count
        self.sample, self.seed, self.workers, self.min_alpha, self.sg, self.hs = (
            sample,
            seed,
            workers,
            min_alpha,
            sg,
            hs,
        )
        self.negative, self.ns_exponent, self.epochs, self.compute_loss = negative, ns_exponent, epochs, compute_loss
        self.comment, self.max_final_vocab, self.shrink_windows, self.device = (
            comment,
            max_final_vocab,
            shrink_windows,
            device,
        )
        self.corpus_count = self.corpus_total_words = self.train_count = 0
        self._wv, self._loss, self._is_training = KeyedVectors(vector_size), 0.0, False
        self._model: Model | None = None
        # The matrix that `wv` was given, by which a script's own changes show.
        self._given = self._wv.vectors
        _engine.resolve(None, as_json(self._settings()))
        if sentences is not None or corpus_file is not None:
            with self._corpus(sentences, corpus_file) as (corpus, self.corpus_count):
                self.corpus_total_words = self._fit(corpus, self._settings(), callbacks)

    def __repr__(self) -> str:
        return f"{type(self).__name__}<vocab={len(self._wv)}, vector_size={self.vector_size}, alpha={self.alpha}>"

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        # A copy is writable, and changes to it would go unseen.
        self._given.flags.writeable = False

    @property
    def wv(self) -> KeyedVectors:
        if self._is_training:
            raise DataError("the vectors cannot be read while they are being trained; call train once for each stretch")
        return self._wv

    def _settings(self) -> dict[str, Any]:
        if bool(self.hs) == bool(self.negative):
            raise SettingError("choose either negative sampling, or hs=1 with negative=0")
        return {ours: getattr(self, theirs) for theirs, ours in RENAMED.items()} | {
            "model": "skipgram" if self.sg else "cbow",
            "final_rate": final_rate(self.min_alpha),
            "window_kind": "dynamic" if self.shrink_windows else "fixed",
            "threads": min(self.workers, os.cpu_count() or 1),
            "device": self.device,
            **({"objective": "hierarchical-softmax"} if self.hs else {"negatives": self.negative}),
        }

    def _spool(self, sentences: Iterable[Any], path: Path) -> int:
        return _engine.spool(map(self._keys.words, sentences), path, False)

    def _from_file(self, path: StrPath) -> Iterable[Any] | None:
        """What stands for a file, if it cannot be trained on as it is."""
        return None

    @contextmanager
    def _corpus(self, sentences: Iterable[Any] | None, file: StrPath | None) -> Iterator[tuple[StrPath, int]]:
        """A file with the corpus, and its number of sentences where that is known."""
        if (sentences is None) == (file is None):
            raise TypeError("give either the sentences or corpus_file")
        if isinstance(sentences, LineSentence) and sentences.is_whole_file():
            file = sentences.source
        if file is not None:
            if self._keys.are_integers:
                raise TypeError("this model's tokens are integers, but a file's are strings")
            self._keys.are_integers = False
            sentences = self._from_file(file)
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            path = Path(folder, "corpus")
            yield (file or path, 0) if sentences is None else (path, self._spool(sentences, path))

    def build_vocab(
        self,
        corpus_iterable: Iterable[Any] | None = None,
        corpus_file: StrPath | None = None,
        update: bool = False,
        **others: Any,
    ) -> None:
        """With `update`, new words join the vocabulary. They have zero vectors until `train`."""
        only_defaults(others, progress_per=10000, keep_raw_vocab=False, trim_rule=None)
        if update and not self.wv:
            raise DataError("there is no vocabulary to update; call build_vocab without update first")
        if not update:
            self._keys = Keys()
        with self._corpus(corpus_iterable, corpus_file) as (corpus, self.corpus_count):
            settings = self._settings() | {"corpus": corpus, "min_count": 1, "max_vocab": None}
            words, counts, self.corpus_total_words = _engine.count(as_json(settings))
        if not update:
            self._model = None
            self.wv._take([], self.wv.vectors[:0])
            self._given = self.wv.vectors
        wv, is_changed = self.wv, self._is_changed()
        known = {key: wv._counts.get(key, 0) for key in wv.index_to_key}
        for word, count in zip(map(self._keys.key, map(decode, words)), counts, strict=True):
            if word in known or count >= self.min_count and len(known) < (self.max_final_vocab or np.inf):
                known[word] = known.get(word, 0) + count
        vectors = np.pad(wv.vectors, ((0, len(known) - len(wv)), (0, 0)))
        vectors.flags.writeable = False
        wv._take(list(known), vectors, known.values(), wv._subwords)
        self._given = self._given if is_changed else vectors

    def _is_changed(self) -> bool:
        return self._wv.vectors is not self._given

    def train(
        self,
        corpus_iterable: Iterable[Any] | None = None,
        corpus_file: StrPath | None = None,
        total_examples: int | None = None,
        total_words: int | None = None,
        epochs: int | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
        *,
        compute_loss: bool = False,
        callbacks: Sequence[CallbackAny2Vec] = (),
        **others: Any,
    ) -> tuple[int, int]:
        """Returns the words of the vocabulary and all words, over the epochs. The totals are only checked."""
        only_defaults(others, word_count=0, queue_factor=2, report_delay=1.0)
        if not self.wv:
            raise DataError("you must first build the vocabulary, with build_vocab, before training the model")
        if epochs is None:
            raise SettingError("give epochs, usually as epochs=model.epochs")
        self.compute_loss = compute_loss
        # Another seed each time, or repeated calls would draw the same samples.
        settings: dict[str, Any] = self._settings() | {
            "epochs": epochs,
            "seed": self.seed + self.train_count,
            "max_vocab": None,
        }
        settings["learning_rate"] = self.alpha if start_alpha is None else start_alpha
        settings["final_rate"] = final_rate(self.min_alpha if end_alpha is None else end_alpha)
        with (
            self._corpus(corpus_iterable, corpus_file) as (corpus, sentences),
            TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        ):
            wv, start = self.wv, Path(folder, "start")
            settings["vocab"] = Path(folder, "vocab")
            listed = ([str(key), str(max(wv._counts.get(key, 0), self.min_count))] for key in wv.index_to_key)
            _engine.spool(listed, settings["vocab"], False)
            if self._is_changed():
                self._export_changed(start)
            elif self._model:
                self._model.save(start)
            before = sum(self._model.counts or ()) if self._model and not self._is_changed() else 0
            words = self._fit(corpus, settings | ({"start_from": start} if start.exists() else {}), callbacks)
        for name, given, real in (("total_examples", total_examples, sentences), ("total_words", total_words, words)):
            if given and real and given != real:
                logging.getLogger("firth").warning("%s is %d, but the corpus has %d, which is used", name, given, real)
        return epochs * (sum(self._trained().counts or ()) - before), epochs * words

    def _export_changed(self, path: Path) -> None:
        """The vectors as a script left them. Rows that are still zero start at random."""
        if self._model and isinstance(self, FastText | Doc2Vec):
            raise DataError("training cannot go on after a change to wv, which would lose the n-grams or documents")
        rows = np.flatnonzero(self.wv.vectors.any(axis=1))
        Vectors.from_array([str(self.wv.index_to_key[row]) for row in rows], self.wv.vectors[rows]).export(
            path, "firth"
        )

    def _fit(self, corpus: StrPath, settings: dict[str, Any], callbacks: Sequence[CallbackAny2Vec]) -> int:
        def call(*hooks: str) -> None:
            for hook in hooks:
                for callback in callbacks:
                    getattr(callback, hook)(self)

        def on_epoch(now: Progress) -> None:
            self._loss += now.loss
            call("on_epoch_end", *["on_epoch_begin"] * (now.epoch < now.epochs))

        self._loss, self._is_training = 0.0, True
        try:
            call("on_train_begin", "on_epoch_begin")
            model = run(corpus, None, None, on_epoch, settings, allows_no_pairs=True)
        finally:
            self._is_training = False
        self._adopt(model)
        self.train_count += 1
        call("on_train_end")
        return int(model.training["corpus_words"])

    def _adopt(self, model: Model) -> None:
        """Keeps the counts of a vocabulary that was built before."""
        self._model, wv = model, self._wv
        keys = [self._keys.key(word) for word in model.words]
        counts = [wv._counts.get(key, 0) for key in keys] if wv else model.counts or []
        wv._take(keys, model.matrix, counts, model if model._engine.has_subwords() else None)
        self._given = wv.vectors

    def _trained(self) -> Model:
        if self._model is None or self._is_training:
            raise DataError("the model is not trained yet")
        return self._model

    def get_latest_training_loss(self) -> float:
        """The sum of the epochs' mean losses so far, in the latest call of `train`."""
        return self._loss

    def save(self, fname_or_handle: StrPath) -> None:
        """As a firth model, which the command line opens too. gensim cannot `load` it."""
        model = self._trained()
        if self._is_changed() or len(self.wv) != len(model):
            raise DataError("wv has changed since training; train again, or use wv.save")
        model._model.save_annotated(
            fname_or_handle, self.wv._listed_counts(), TYPED_KEYS if self._keys.are_integers else ""
        )

    @classmethod
    def _arguments(cls, settings: dict[str, Any]) -> dict[str, Any]:
        is_tree = settings["objective"] == "hierarchical-softmax"
        return {theirs: settings[ours] for theirs, ours in RENAMED.items()} | {
            "sg": int(settings["model"] == "skipgram"),
            "min_alpha": settings["final_rate"] or LAST_RATE,
            "hs": int(is_tree),
            "negative": 0 if is_tree else settings["negatives"],
            "shrink_windows": settings["window_kind"] in ("dynamic", "weighted"),
        }

    @classmethod
    def load(cls: type[Self], fname: StrPath, mmap: str | None = None) -> Self:
        """What `save` wrote. It is always mapped, and read-only."""
        only_defaults({"mmap": mmap or "r"}, mmap="r")
        model = load(fname)
        kinds = {"skipgram": Word2Vec, "cbow": Word2Vec, "pv-dbow": Doc2Vec, "pv-dm": Doc2Vec}
        kind = isinstance(model, Model) and (
            FastText if model.settings["subwords"] != "none" else kinds.get(model.settings["model"])
        )
        if not isinstance(model, Model) or not kind or not issubclass(cls, kind) or not model.training["losses"]:
            raise FormatError(f"{fname} is not a {cls.__name__} model of firth's; KeyedVectors.load opens its vectors")
        loaded = cls(**cls._arguments(model.settings))
        loaded._keys = Keys(model._model.notes() == TYPED_KEYS)
        loaded._adopt(model)
        loaded.train_count, loaded.corpus_total_words = 1, model.training["corpus_words"]
        return loaded


class FastText(Word2Vec):
    """Word2Vec with character n-grams."""

    def __init__(
        self,
        sentences: Iterable[Any] | None = None,
        corpus_file: StrPath | None = None,
        *,
        min_n: int = 3,
        max_n: int = 6,
        bucket: int = 2000000,
        word_ngrams: int = 1,
        **others: Any,
    ) -> None:
        only_defaults({"word_ngrams": word_ngrams}, word_ngrams=1)
        self._ngrams = {"subwords": f"{min_n}-{max_n}", "buckets": bucket} if min_n <= max_n and bucket else {}
        super().__init__(sentences, corpus_file, **others)

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | self._ngrams

    def _spool(self, sentences: Iterable[Any], path: Path) -> int:
        """Only strings have n-grams."""
        return _engine.spool(sentences, path, False)

    @classmethod
    def _arguments(cls, settings: dict[str, Any]) -> dict[str, Any]:
        min_n, max_n = map(int, settings["subwords"].replace("none", "1-0").split("-"))
        return super()._arguments(settings) | {"min_n": min_n, "max_n": max_n, "bucket": settings["buckets"]}


class Doc2Vec(Word2Vec):
    """PV-DM, or PV-DBOW with `dm=0`, whose `wv` are its context vectors. Each document has one tag."""

    def __init__(
        self,
        documents: Iterable[Any] | None = None,
        corpus_file: StrPath | None = None,
        vector_size: int = 100,
        *,
        dm: int = 1,
        epochs: int = 10,
        **others: Any,
    ) -> None:
        fixed = {
            "dm_mean": 1,
            "dbow_words": 0,
            "dm_concat": 0,
            "dm_tag_count": 1,
            "dv": None,
            "dv_mapfile": None,
            "sg": 0,
        }
        given = {name: others.pop(name) for name in fixed if name in others}
        only_defaults({name: value for name, value in given.items() if value is not None}, **fixed)
        self.dm, self.dv = dm, KeyedVectors(vector_size)
        super().__init__(documents, corpus_file, vector_size, epochs=epochs, **others)

    def __getitem__(self, tag: Any) -> Floats:
        return self.dv[tag] if not isinstance(tag, str) or tag in self.dv else self.wv[tag]

    def _settings(self) -> dict[str, Any]:
        if self.hs and not self.dm:
            raise SettingError("dm=0 with hs=1 has no word vectors for wv; use firth.train for it")
        return super()._settings() | {"model": "pv-dm" if self.dm else "pv-dbow", "documents": "tagged"}

    def _spool(self, sentences: Iterable[Any], path: Path) -> int:
        return _engine.spool(((tag, self._keys.words(words)) for tag, words in tagged(sentences)), path, True)

    def _from_file(self, path: StrPath) -> Iterator[Any]:
        with open_text(path) as lines:
            yield from (TaggedDocument(line.split(), [at]) for at, line in enumerate(lines))

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        documents = model.vectors("documents")
        tags, matrix = [as_tag(word) for word in documents.words], documents.matrix
        # Scripts take an integer tag for its row.
        if all(isinstance(tag, int) for tag in tags) and tags != sorted(tags):
            tags, matrix = sorted(tags), matrix[np.argsort(tags)]
        self.dv._take(tags, matrix)

    @classmethod
    def _arguments(cls, settings: dict[str, Any]) -> dict[str, Any]:
        return super()._arguments(settings) | {"dm": int(settings["model"] == "pv-dm")}

    def infer_vector(
        self,
        doc_words: Iterable[str],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> Floats:
        """The same words always give the same vector."""
        model = self._trained()
        if isinstance(doc_words, str):
            raise TypeError("doc_words is a string, but must be a list of tokens, as in text.split()")
        last = final_rate(self.min_alpha if min_alpha is None else min_alpha)
        embedder = model._embedder(epochs or self.epochs, alpha or self.alpha, last)
        return embedder.each([encode_all(self._keys.words(doc_words))])
