"""Answering `import fasttext` with firth.fasttext. It goes by the path, which a program's workers inherit."""

import sys
import warnings
from pathlib import Path

from .. import fasttext
from ._record import FallbackWarning

FOLDER = str(Path(__file__).with_name("supplied"))


def supply() -> None:
    if sys.modules.get("fasttext", fasttext) is not fasttext:
        message = "fastText itself is imported already, and stays; call install before importing it"
        warnings.warn(message, FallbackWarning, stacklevel=3)
        return
    # The first place is the script's own folder.
    sys.path.insert(1, FOLDER)


def withdraw() -> None:
    if FOLDER in sys.path:
        sys.path.remove(FOLDER)
    if sys.modules.get("fasttext") is fasttext:
        for name in ("fasttext", "fasttext.FastText", "fasttext.util"):
            sys.modules.pop(name, None)
