"""Encoders of text: running, scoring and distilling them."""

import json
import os
from collections.abc import Callable, Iterable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from . import _engine
from ._files import as_json
from ._training import INPUT_KEYS, WORD_KEYS
from ._vectors import Floats, Model, StrPath
from .errors import DataError, SettingError

RUN_SETTINGS = {"seed", "threads", "temp_dir", "cache", "checkpoint_every", "resume"}
READING_SETTINGS = {key.replace("-", "_") for key in INPUT_KEYS + WORD_KEYS} | RUN_SETTINGS


class Encodes(Protocol):
    def encode(self, texts: list[str], /) -> ArrayLike: ...


def call_encode(source: Encodes, texts: list[str]) -> Floats:
    rows = np.asarray(source.encode(texts), np.float32)
    if rows.ndim != 2:
        raise DataError(f"encode returned the shape {rows.shape}, but must return one vector for each text")
    return rows


class Encoder:
    """`"hf:OWNER/NAME"`, a local folder, or any object whose `encode(texts)` returns a vector for each text.

    `layer` takes a transformer's vectors from that layer and not its last. `prompt` goes before each text, as E5
    needs "query: ", and `prompt_name` picks one of the model's own. Without either, its default prompt is used.
    """

    def __init__(
        self,
        source: StrPath | Encodes,
        *,
        layer: int | None = None,
        threads: int | None = None,
        prompt: str | None = None,
        prompt_name: str | None = None,
    ) -> None:
        options = {"layer": layer, "threads": threads, "prompt": prompt, "prompt_name": prompt_name}
        is_folder = isinstance(source, str | PathLike) and Path(source).exists()
        self._arguments = Path(source).resolve() if is_folder else source, *options.values()  # type: ignore[arg-type]
        self._process = os.getpid()
        if isinstance(source, str | PathLike):
            self._opened = _engine.Encoder.open(source, layer, threads, prompt, prompt_name)
        elif not callable(getattr(source, "encode", None)):
            raise TypeError(f"an encoder is a name, a folder or an object with encode(texts), not {source!r}")
        elif any(value is not None for value in options.values()):
            raise SettingError("layer and threads, prompt and prompt_name are for the encoders that firth runs itself")
        else:
            self._opened = _engine.Encoder.calling(type(source).__name__, partial(call_encode, source))

    @property
    def _engine(self) -> "_engine.Encoder":
        # A fork copies the encoder without its threads.
        if self._process != os.getpid():
            self.__setstate__(self._arguments)
        return self._opened

    def __getstate__(self) -> tuple[Any, ...]:
        """A pickle names the encoder, and does not hold its weights."""
        return self._arguments

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        # Earlier pickles have no prompts.
        options = dict(zip(("layer", "threads", "prompt", "prompt_name"), state[1:], strict=False))
        Encoder.__init__(self, state[0], **options)

    @property
    def dim(self) -> int:
        return self._engine.dim()

    def __repr__(self) -> str:
        return f"<firth.Encoder: {self._engine.name()}, {self.dim} dims>"

    def encode(
        self, texts: str | Iterable[str], *, prompt: str | None = None, prompt_name: str | None = None
    ) -> Floats:
        """A row for each text, or the vector of one. A prompt takes the place of the encoder's."""
        if prompt_name is not None:
            if prompt is not None:
                raise SettingError("give a prompt or its name, but not both")
            prompt = self._engine.prompt_named(prompt_name)
        if isinstance(texts, str):
            return self._engine.texts([texts], prompt)
        return self._engine.texts(list(texts), prompt).reshape(-1, self.dim)

    def _search_prompts(self) -> list[str] | list[None]:
        """Its own for queries and for documents, unless it was given one."""
        has_prompt = any(option is not None for option in self._arguments[3:])
        return (None if has_prompt else self._engine.search_prompts()) or [None, None]

    def word(self, word: str, sentence: str) -> Floats:
        """A transformer's vector of a word where it first stands in a sentence."""
        return self._engine.word(word, sentence)

    def evaluate(self, path: StrPath) -> dict[str, Any]:
        """The score on a set, as `firth eval --json` gives it."""
        return dict(json.loads(self._engine.evaluate(path)))

    def distil(
        self,
        corpus: StrPath | Iterable[StrPath],
        output: StrPath,
        *,
        dim: int = 256,
        mode: str = "words",
        contexts: int | None = None,
        whiten: float | None = None,
        join: StrPath | None = None,
        join_share: float | None = None,
        on_progress: Callable[[int, int], object] = lambda done, total: None,
        **settings: Any,
    ) -> "Model | Encoder":
        """Static vectors for the words of some files, as `firth distil` makes them. The mode pieces gives an Encoder.

        `on_progress` gets the texts done and the texts in all. Ctrl-C, or an exception, leaves a checkpoint,
        from which `resume=True` continues.
        """
        if unknown := settings.keys() - READING_SETTINGS:
            raise SettingError(f"distil takes no {min(unknown)}; it takes {', '.join(sorted(READING_SETTINGS))}")
        files = [corpus] if isinstance(corpus, str | PathLike) else list(corpus)
        options = {"mode": mode, "contexts": contexts, "whiten": whiten, "join": join, "join_share": join_share}
        config = as_json({**settings, "corpus": files, "output": output, "dim": dim})
        report = json.loads(self._engine.distil(config, options, on_progress))
        opened = None if Path(output).is_dir() else _engine.Model.open(output)
        if not opened:
            return Encoder(output)
        model = Model(opened)
        model.report = report
        return model
