"""Words and texts as callers give them, and as the engine takes them."""

import sys
from collections.abc import Callable, Iterable, Iterator
from numbers import Integral
from typing import Any, TypeAlias

from ._frames import is_frame, library_of

Key: TypeAlias = str | int
Tokenizer: TypeAlias = Callable[[str], Iterable[str]]


def encode(word: str) -> bytes:
    if not isinstance(word, str):
        raise TypeError(f"a word must be a string, not {word!r}")
    return word.encode("utf-8", "surrogateescape")


def decode(word: bytes) -> str:
    return word.decode("utf-8", "surrogateescape")


def encode_all(words: str | Iterable[str]) -> list[bytes]:
    return [encode(words)] if isinstance(words, str) else [encode(word) for word in words]


def encode_key(key: Key) -> bytes:
    """An integer id stands for its digits, also as the float that a column with gaps makes of it."""
    is_whole = isinstance(key, Integral) or isinstance(key, float) and key % 1 == 0
    return encode(str(int(key)) if is_whole else key)  # type: ignore[arg-type]


def encode_keys(keys: Key | Iterable[Key]) -> list[bytes]:
    return [encode_key(key) for key in ([keys] if isinstance(keys, str) or not isinstance(keys, Iterable) else keys)]


def is_column(texts: object) -> bool:
    """Whether this is a pandas or Polars column."""
    return library_of(texts) is not None and not is_frame(texts)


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
