"""Answering `import fasttext` with firth.fasttext."""

import sys
import warnings
from collections.abc import Iterator
from importlib.metadata import Distribution, DistributionFinder
from pathlib import Path
from typing import Any

from .. import fasttext
from ._record import FallbackWarning

MODULES = {"fasttext": fasttext, "fasttext.FastText": fasttext.FastText, "fasttext.util": fasttext.util}
# Programs look for one of these packages before they import it.
PACKAGES = ("fasttext", "fasttext-numpy2-wheel")
VERSION = "0.9.2"


class Package(Distribution):
    def __init__(self, name: str) -> None:
        self._metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {VERSION}\nSummary: Supplied by firth.accel\n"

    def read_text(self, filename: str) -> str | None:
        return self._metadata if filename == "METADATA" else None

    def locate_file(self, path: Any) -> Any:
        return Path(fasttext.__file__).parent / path


class Finder(DistributionFinder):
    def find_spec(self, *_: object, **__: object) -> None:
        return None

    def find_distributions(self, context: Any = None) -> Iterator[Package]:
        wanted = getattr(context, "name", None)
        return (Package(name) for name in PACKAGES if wanted is None or wanted.lower().replace("_", "-") == name)


FINDER = Finder()


def supply() -> None:
    if sys.modules.get("fasttext", fasttext) is not fasttext:
        message = "fastText itself is imported already, and stays; call install before importing it"
        warnings.warn(message, FallbackWarning, stacklevel=3)
        return
    sys.modules.update(MODULES)
    sys.meta_path.append(FINDER)


def withdraw() -> None:
    if FINDER in sys.meta_path:
        sys.meta_path.remove(FINDER)
        for name in MODULES:
            sys.modules.pop(name, None)
