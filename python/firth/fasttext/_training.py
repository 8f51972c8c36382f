"""Training with fastText's arguments and defaults."""

import json
import os
from pathlib import Path
from typing import Any

from .. import _engine
from .._files import temporary_file
from .._training import run
from .._vectors import StrPath
from ..errors import MissingFileError, SettingError
from .FastText import _FastText

# In the order in which they may be given without their names.
FLAGS = ("lr", "dim", "ws", "epoch", "minCount", "minCountLabel", "minn", "maxn", "neg", "wordNgrams", "loss", "bucket")
OTHER_SPELLINGS = {
    "min_count": "minCount",
    "word_ngrams": "wordNgrams",
    "lr_update_rate": "lrUpdateRate",
    "label_prefix": "label",
    "pretrained_vectors": "pretrainedVectors",
}


def train_supervised(input: StrPath, *values: Any, **flags: Any) -> _FastText:
    """Train a classifier on a file of labelled lines. `device` is an argument too."""
    return train("classifier", input, values, flags)


def train_unsupervised(input: StrPath, model: str = "skipgram", *values: Any, **flags: Any) -> _FastText:
    """Train word vectors on a file of text. `device` is an argument too."""
    if model not in ("skipgram", "cbow"):
        raise SettingError(f"model is {model!r}, but must be skipgram or cbow")
    with temporary_file() as corpus:
        copy_with_line_ends(Path(input), corpus)
        return train(model, corpus, values, flags)


def copy_with_line_ends(source: Path, copy: Path) -> None:
    """fastText learns a vector for the end of a line, as for any word."""
    if not source.exists():
        raise MissingFileError(f"cannot read {source}: there is no such file")
    with source.open("rb") as given, copy.open("wb") as out:
        while block := given.read(1 << 22):
            out.write(block.replace(b"\n", b" </s>\n"))


def train(model: str, corpus: StrPath, values: tuple[Any, ...], flags: dict[str, Any]) -> _FastText:
    given = dict(zip(FLAGS[: len(values)], values, strict=True)) | flags
    texts = {OTHER_SPELLINGS.get(flag, flag): str(value) for flag, value in given.items()}
    settings = json.loads(_engine.fasttext_settings(model, texts | {"input": os.fspath(corpus)}))
    with temporary_file() as path:
        progress = None if given.get("verbose", 2) else False
        run(None, None, progress, None, settings | {"output": path, "checkpoint_every": 0}, is_verbatim=True)
        return _FastText(path)
