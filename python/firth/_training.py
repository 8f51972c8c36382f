"""Training from files or from lists of tokens."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import numpy as np

from . import _engine
from ._vectors import Model, StrPath
from .errors import DataError, SettingError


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


def devices() -> list[dict[str, Any]]:
    """The GPU adapters, best first."""
    return list(json.loads(_engine.devices()))


def default_settings() -> dict[str, Any]:
    """Every setting that `train` takes. None stands for a default that depends on the others."""
    return {key.replace("-", "_"): value for key, value in json.loads(_engine.resolve(None, "{}")[0]).items()}


def as_json(settings: dict[str, Any]) -> str:
    def plain(value: Any) -> object:
        return value.item() if isinstance(value, np.generic) else os.fspath(value)

    return json.dumps({key.replace("_", "-"): value for key, value in settings.items()}, default=plain)


def train(
    corpus: StrPath | Iterable[StrPath] | Iterable[Iterable[str]] | None = None,
    *,
    config: StrPath | None = None,
    progress: bool | None = None,
    on_epoch: Callable[[Progress], object] | None = None,
    **settings: Any,
) -> Model:
    """Train a model. The settings are the command line's, with underscores, and win over `config`.

    `corpus` is a path, a list of paths, or any iterable of token lists, which is read once. The model is saved
    to `output` if that is set. `progress` defaults to whether this is a terminal or a notebook. Ctrl-C, or an
    exception from `on_epoch`, stops the run and leaves a checkpoint beside `output`.
    """
    resolved, has_documents = _engine.resolve(config, as_json(settings))
    known = json.loads(resolved)
    with TemporaryDirectory(dir=known["temp-dir"], ignore_cleanup_errors=True) as folder:
        output = Path(known["output"] or Path(folder, "model"))
        settings["output"] = output
        if not known["output"]:
            if known["resume"]:
                raise SettingError("resume continues from the checkpoint beside the output, so give output too")
            settings["checkpoint_every"] = 0
        if isinstance(corpus, Iterable) and not is_path(corpus):
            rest = iter(corpus)
            first = list(islice(rest, 1))
            corpus = cast(Any, chain(first, rest))
            if first and is_file(first[0]):
                settings["corpus"], corpus = list(corpus or ()), None
        if is_path(corpus):
            settings["corpus"] = corpus
        elif isinstance(corpus, Iterable):
            if known["encoding"] or known["json-field"] or known["documents"] not in ("line", "tagged"):
                raise SettingError("encoding, json_field and documents are for files, not for lists of tokens")
            settings["corpus"] = Path(folder, "corpus")
            if has_documents:
                settings["documents"] = "tagged"
            sentences = ((str(at), tokens) for at, tokens in enumerate(corpus)) if has_documents else corpus
            _engine.spool(sentences, settings["corpus"], has_documents)
        elif corpus is not None:
            raise TypeError(f"the corpus must be a path, paths, or lists of tokens, not {corpus!r}")

        display = Display(sys.stderr.isatty() or "ipykernel" in sys.modules if progress is None else progress)

        def listen(record: str) -> None:
            now = Progress(**json.loads(record))
            display.show(now)
            if on_epoch and now.epoch_done:
                on_epoch(now)

        try:
            report = json.loads(_engine.train(config, as_json(settings), listen))
        except KeyboardInterrupt:
            advice = f"resume=True continues from {output}.checkpoint" if known["output"] else "nothing was saved"
            raise KeyboardInterrupt(f"interrupted; {advice}") from None
        finally:
            display.close()
        # It stays mapped once a temporary file is gone.
        opened = _engine.Model.open(output)
    if not opened:
        raise DataError(f"the output {output} is not a plain file, so the model cannot be opened")
    model = Model(opened)
    model.report = report
    return model


def is_path(item: object) -> bool:
    return isinstance(item, str | os.PathLike)


def is_file(item: Any) -> bool:
    """A string in a list is far more often an unsplit sentence, so it is a path only if it exists."""
    return isinstance(item, os.PathLike) or isinstance(item, str) and os.path.exists(item)


class Display:
    """One line that rewrites itself, which terminals and notebooks both show."""

    def __init__(self, wanted: bool) -> None:
        self.wanted, self.shown = wanted, 0.0

    def show(self, now: Progress) -> None:
        if self.wanted and (time.monotonic() - self.shown > 0.2 or now.words == now.total_words):
            self.shown, share = time.monotonic(), now.words / now.total_words
            left = (now.total_words - now.words) / max(now.words_per_second, 1)
            line = f"[{'#' * int(20 * share):20}] epoch {now.epoch}/{now.epochs}  loss {now.loss:.4f}"
            line += f"  {now.words_per_second / 1e6:.1f}M words/s  {left:.0f} s left"
            print(f"\r{line:79}", end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self.shown:
            print(file=sys.stderr)
