"""Words and texts as callers give them, and as the engine takes them."""

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

Tokenizer: TypeAlias = Callable[[str], Iterable[str]]


def encode(word: str) -> bytes:
    if not isinstance(word, str):
        raise TypeError(f"a word must be a string, not {word!r}")
    return word.encode("utf-8", "surrogateescape")


def decode(word: bytes) -> str:
    return word.decode("utf-8", "surrogateescape")


def encode_all(words: str | Iterable[str]) -> list[bytes]:
    return [encode(words)] if isinstance(words, str) else [encode(word) for word in words]


def is_column(texts: object) -> bool:
    """Whether this is a pandas column. If pandas was never imported, nothing is."""
    return "pandas" in sys.modules and isinstance(texts, sys.modules["pandas"].Series)


def each_text(texts: Iterable[Any], tokenizer: Tokenizer | None = None) -> Iterator[Any]:
    """Each as a string or as tokens. A missing value is an empty text."""
    if isinstance(texts, str | bytes):
        raise TypeError("the texts are one string, but must be a list or a column of them")
    if hasattr(texts, "columns"):
        raise TypeError('the texts are a whole table; choose its column, as in table["text"]')
    missing = getattr(sys.modules.get("pandas"), "NA", None)
    for text in texts:
        if text is None or text is missing or isinstance(text, float) and text != text:
            yield []
        else:
            yield tokenizer(text) if tokenizer and isinstance(text, str) else text


def split_at_spaces(text: str) -> list[str]:
    """As the engine splits a file: at ASCII white space only."""
    return text.split() if text.isascii() else [decode(token) for token in encode(text).split()]
