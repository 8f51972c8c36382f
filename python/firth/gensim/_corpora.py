"""Corpora as gensim scripts pass them, and documents' tags as ids in a model."""

import bz2
import gzip
import json
import lzma
import operator
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

from .._vectors import StrPath
from ..errors import SettingError

OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


class TaggedDocument(NamedTuple):
    """A document's tokens, and a list of one tag."""

    words: Sequence[str]
    tags: Sequence[str | int]


def open_text(path: StrPath) -> Any:
    return OPENERS.get(Path(path).suffix.lower(), open)(path, "rt", encoding="utf-8-sig")


class LineSentence:
    """A text file with a sentence on each line, which may be compressed. `limit` takes only its first lines."""

    def __init__(self, source: StrPath, max_sentence_length: int = 10000, limit: int | None = None) -> None:
        self.source = Path(source)
        self.max_sentence_length = max_sentence_length
        self.limit = limit

    def __iter__(self) -> Iterator[list[str]]:
        step = self.max_sentence_length
        with open_text(self.source) as lines:
            for words in map(str.split, islice(lines, self.limit)):
                yield from (words[start : start + step] for start in range(0, len(words), step))

    def is_whole_file(self) -> bool:
        return self.limit is None and self.max_sentence_length >= 10000


class Keys:
    """A model's words are strings. If its first token is an integer, all must be, and their digits stand for them."""

    def __init__(self, are_integers: bool | None = None) -> None:
        self.are_integers = are_integers

    def words(self, sentence: Any) -> Any:
        if self.are_integers is False or isinstance(sentence, str | bytes):
            return sentence
        tokens = list(sentence)
        if self.are_integers is None and tokens:
            self.are_integers = isinstance(tokens[0], Integral)
        if not self.are_integers:
            return tokens
        try:
            return [str(operator.index(token)) for token in tokens]
        except TypeError:
            raise TypeError(f"tokens must be all strings or all integers, but there is {tokens!r:.60}") from None

    def key(self, word: str) -> Any:
        return int(word) if self.are_integers else word


def tagged(documents: Iterable[Any]) -> Iterator[tuple[str, Sequence[str]]]:
    for at, document in enumerate(documents):
        if not hasattr(document, "words") or not hasattr(document, "tags"):
            raise TypeError(f"document {at} must be a TaggedDocument(words, tags), not a {type(document).__name__}")
        if isinstance(document.tags, str) or len(document.tags) != 1:
            raise SettingError(f"document {at} has the tags {document.tags!r}, but must have a list of one tag")
        yield as_id(document.tags[0]), document.words


def as_id(tag: object) -> str:
    """A string is quoted where it would otherwise come back as a number, or not fit on a line."""
    if isinstance(tag, Integral):
        return str(tag)
    if not isinstance(tag, str):
        raise TypeError(f"a tag must be a string or an integer, not {tag!r}")
    is_plain = tag and tag == tag.strip() and tag.isprintable() and not re.fullmatch(r'-?[0-9]+|".*', tag)
    return tag if is_plain else json.dumps(tag)


def as_tag(text: str) -> Any:
    try:
        tag = json.loads(text)
    except ValueError:
        return text
    return tag if type(tag) in (int, str) and as_id(tag) == text else text
