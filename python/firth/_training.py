"""Training from files or from lists of tokens."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from . import _engine
from ._files import as_json, temporary_file
from ._frames import columns_of, columns_of_edges, is_frame
from ._texts import Tokenizer, each_text, is_column, split_at_spaces
from ._vectors import Model, StrPath, open_model
from .errors import DataError, SettingError

INPUT_KEYS = list(json.loads(_engine.reading_keys()[0]))
WORD_KEYS = _engine.reading_keys()[1]


@dataclass(frozen=True)
class Progress:
    """How far a run has come. `words` counts corpus words over all epochs."""

    epoch: int
    epochs: int
    epoch_done: bool
    words: int
    total_words: int
    words_per_second: float
    loss: float
    rate: float


class Epoch(Progress):
    """A run that is resting after an epoch, as `on_epoch` gets it."""

    def __init__(self, record: str, pause: _engine.Pause, folder: str | None) -> None:
        super().__init__(**json.loads(record))
        self._pause: _engine.Pause | None = pause
        self._folder = folder
        self._model: Model | None = None
        self._stops = False

    @property
    def model(self) -> Model:
        """A copy of the model as it is now. It is made when first asked for, and stays as it is."""
        if self._model is None:
            with temporary_file(self._folder) as path:
                self._resting().save(path)
                self._model = Model(open_model(path))
        return self._model

    def stop(self) -> None:
        """End the run here. `train` then saves and returns the model as usual."""
        self._resting()
        self._stops = True

    def _resting(self) -> _engine.Pause:
        if self._pause is None:
            raise DataError("the run has gone on; use model and stop within on_epoch")
        return self._pause

    def __reduce__(self) -> tuple[Any, ...]:
        return Progress, tuple(getattr(self, name) for name in Progress.__dataclass_fields__)


def devices() -> list[dict[str, Any]]:
    """The GPU adapters, best first."""
    return list(json.loads(_engine.devices()))


def default_settings() -> dict[str, Any]:
    """Every setting that `train` takes. None stands for a default that depends on the others."""
    return {key.replace("-", "_"): value for key, value in json.loads(_engine.resolve(None, "{}")[0]).items()}


def train(
    corpus: StrPath | Iterable[Any] | None = None,
    *,
    config: StrPath | None = None,
    progress: bool | None = None,
    on_epoch: Callable[[Epoch], object] | None = None,
    **settings: Any,
) -> Model:
    """Train a model. The settings are the command line's, with underscores, and win over `config`.

    `corpus` is a path, a list of paths, or any iterable of token lists, which is read once. With `column` or `graph`
    it may be a pandas or Polars frame, and with `graph` an array or a list of edges. A column of a frame may hold
    raw strings, and so may any iterable if `tokenizer` is given, by name or as a function. The model is saved
    to `output` if that is set. `progress` defaults to whether this is a terminal or a notebook. Ctrl-C, or an
    exception from `on_epoch`, stops the run and leaves a checkpoint beside `output`.
    """
    return run(corpus, config, progress, on_epoch, settings, is_verbatim=False)


def run(
    corpus: StrPath | Iterable[Any] | None,
    config: StrPath | None,
    progress: bool | None,
    on_epoch: Callable[[Epoch], object] | None,
    settings: dict[str, Any],
    *,
    is_verbatim: bool,
) -> Model:
    """With `is_verbatim`, files are read as fastText reads them."""
    own_tokenizer = settings.pop("tokenizer") if callable(settings.get("tokenizer")) else None
    resolved, has_documents = _engine.resolve(config, as_json(settings))
    known = json.loads(resolved)
    named = json.loads(_engine.resolve(config, as_json(settings | {"start_from": None}))[0])
    takes_strings = (
        "tokenizer" in settings or known["tokenizer"] != "whitespace" or known["token-pattern"] or is_column(corpus)
    )
    are_edges = known["graph"] and not is_frame(corpus) and not names_files(corpus)
    frame = columns_of_edges(corpus) if are_edges else columns_of(corpus) if is_frame(corpus) else None
    if frame and not (known["column"] or known["json-field"] or known["graph"]):
        raise TypeError('the texts are a whole table; choose its column, as in column="text", or give table["text"]')
    tokenizer = own_tokenizer or (split_at_spaces if takes_strings else None)
    are_raw_texts = not own_tokenizer and holds_strings(corpus)
    files, sentences = ([], None) if frame else sort_out(corpus, tokenizer)
    if own_tokenizer and sentences is None:
        raise SettingError("a function can tokenize only texts in Python; for files, name a tokenizer")

    with temporary_file(known["temp-dir"]) as temporary:
        output = Path(known["output"] or temporary)
        settings["output"] = output
        if not known["output"]:
            if known["resume"]:
                raise SettingError("resume continues from the checkpoint beside the output, so give output too")
            settings["checkpoint_every"] = 0
        if frame:
            # So that the model reads a file of the same columns by their names, even if those are numbers.
            settings["header"] = "yes"
        if files:
            settings["corpus"] = files
        if sentences is not None:
            for_files = [
                key for key in INPUT_KEYS if named[key] and key not in ("lines", "label-prefix", "twin-labels")
            ]
            if for_files or named["documents"] not in ("line", "tagged"):
                name = (for_files or ["documents"])[0].replace("-", "_")
                raise SettingError(f"{name} is for files, not for lists")
            settings |= {"corpus": temporary.with_name("corpus"), "lines": True}
            if has_documents:
                settings["documents"] = "tagged"
                sentences = ((str(at), tokens) for at, tokens in enumerate(sentences))
            _engine.spool(sentences, settings["corpus"], has_documents)

        def rest(record: str, pause: _engine.Pause) -> bool:
            now = Epoch(record, pause, known["temp-dir"])
            try:
                if on_epoch:
                    on_epoch(now)
            finally:
                now._pause = None
            return now._stops

        display = Display(sys.stderr.isatty() or "ipykernel" in sys.modules if progress is None else progress)
        try:
            is_verbatim |= sentences is not None and not are_raw_texts
            report = _engine.train(
                config, as_json(settings), frame, is_verbatim, display.show, rest if on_epoch else None
            )
        except KeyboardInterrupt:
            can_resume = known["output"] and Path(f"{output}.checkpoint").exists()
            advice = f"resume=True continues from {output}.checkpoint" if can_resume else "nothing was saved"
            raise KeyboardInterrupt(f"interrupted; {advice}") from None
        finally:
            display.close()
        opened = _engine.Model.open(output)
    if not opened:
        raise DataError(f"the output {output} is not a plain file, so the model cannot be opened")
    model = Model(opened)
    model.report = json.loads(report)
    return model


def sort_out(corpus: Any, tokenizer: Tokenizer | None) -> tuple[list[StrPath], Iterator[Any] | None]:
    """A corpus's files, or else its sentences."""
    if corpus is None or is_path(corpus):
        return [] if corpus is None else [corpus], None
    if not isinstance(corpus, Iterable):
        raise TypeError(f"the corpus must be a path, paths, texts or lists of tokens, not {corpus!r}")
    rest = each_text(corpus)
    # One short text may well be the name of a file, but not a hundred.
    first = list(islice(rest, 1))
    if tokenizer and first and is_file(first[0]):
        first += islice(rest, 99)
    if first and all(map(is_file, first)):
        return [*first, *rest], None
    return [], each_text(chain(first, rest), tokenizer)


def holds_strings(corpus: Any) -> bool:
    """Whether it is a frame's column of texts, for which the engine chooses a tokenizer as for a file."""
    return is_column(corpus) and any(isinstance(text, str) for text in islice(corpus, 1000))


def names_files(corpus: object) -> bool:
    return corpus is None or is_path(corpus) or isinstance(corpus, list | tuple) and all(map(is_path, corpus))


def is_path(item: object) -> bool:
    return isinstance(item, str | os.PathLike)


def is_file(item: Any) -> bool:
    """A string in a list is far more often an unsplit sentence, so it is a path only if it exists."""
    return isinstance(item, os.PathLike) or isinstance(item, str) and os.path.exists(item)


class Display:
    """One line that rewrites itself, which terminals and notebooks both show."""

    def __init__(self, wanted: bool) -> None:
        self.wanted, self.shown = wanted, 0.0

    def show(self, record: str) -> None:
        now = Progress(**json.loads(record))
        if self.wanted and (time.monotonic() - self.shown > 0.2 or now.words == now.total_words):
            self.shown, share = time.monotonic(), now.words / now.total_words
            left = (now.total_words - now.words) / max(now.words_per_second, 1)
            line = f"[{'#' * int(20 * share):20}] epoch {now.epoch}/{now.epochs}  loss {now.loss:.4f}"
            line += f"  {now.words_per_second / 1e6:.1f}M words/s  {left:.0f} s left"
            print(f"\r{line:79}", end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self.shown:
            print(file=sys.stderr)
