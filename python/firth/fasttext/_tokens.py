"""Tokens and subwords, as fastText cuts and hashes them."""

import re

from .._texts import encode

BOW, EOW, EOS = "<", ">", "</s>"
TOKEN = re.compile(r"[^ \n\r\t\v\f\0]+|\n")


def tokenize(text: str) -> list[str]:
    """What stands between white space. Each line end is the token `EOS`."""
    return [EOS if token == "\n" else token for token in TOKEN.findall(text)]


def subwords_of(word: str, shortest: int, longest: int) -> list[str]:
    marked = BOW + word + EOW
    spans = (
        (start, start + length)
        for start in range(len(marked))
        for length in range(max(shortest, 1), min(longest, len(marked) - start) + 1)
    )
    marks = [(0, 1), (len(marked) - 1, len(marked))]
    return [] if word == EOS else [marked[start:end] for start, end in spans if (start, end) not in marks]


def hash_of(subword: str) -> int:
    """FNV-1a, but on signed bytes."""
    value = 2_166_136_261
    for byte in memoryview(encode(subword)).cast("b"):
        value = (value ^ byte) * 16_777_619 % (1 << 32)
    return value
