"""Corpora as gensim scripts pass them, and documents' tags as ids in a model."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

from .._vectors import StrPath
from ..errors import SettingError


class TaggedDocument(NamedTuple):
    """A document's tokens, and a list of one tag."""

    words: Sequence[str]
    tags: Sequence[str | int]


class LineSentence:
    """A text file with a sentence on each line. Given to a model, it may be compressed."""

    def __init__(self, source: StrPath) -> None:
        self.source = Path(source)

    def __iter__(self) -> Iterator[list[str]]:
        with self.source.open(encoding="utf-8-sig") as lines:
            yield from filter(None, map(str.split, lines))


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
