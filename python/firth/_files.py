"""The engine's objects are mapped files, so they travel as those files' bytes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

Opened = TypeVar("Opened")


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
