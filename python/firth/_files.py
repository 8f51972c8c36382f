"""How things cross to the engine and back: its objects as the bytes of their files, and settings as JSON."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np

Opened = TypeVar("Opened")
COLUMN_KEYS = ("column", "group-by", "order-by", "label", "id-field")


@contextmanager
def temporary_file(folder: str | None = None) -> Iterator[Path]:
    """A file that is mapped meanwhile stays readable afterwards."""
    with TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as made:
        yield Path(made, "model")


def to_bytes(save: Callable[[Path], None]) -> bytes:
    with temporary_file() as path:
        save(path)
        return path.read_bytes()


def from_bytes(content: bytes, open_file: Callable[[Path], Opened]) -> Opened:
    with temporary_file() as path:
        path.write_bytes(content)
        return open_file(path)


def as_json(settings: dict[str, Any]) -> str:
    def plain(value: Any) -> object:
        return value.item() if isinstance(value, np.generic) else os.fspath(value)

    keys = {key.replace("_", "-"): value for key, value in settings.items()}
    # A frame's columns may be named by integers.
    keys |= {key: str(keys[key]) for key in COLUMN_KEYS if isinstance(keys.get(key), Integral)}
    return json.dumps(keys, default=plain)
