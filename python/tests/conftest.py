import multiprocessing
import os
import random
import sysconfig

import pytest
from firth import accel

COUNTRIES = [
    ("japan", "tokyo", "yen"),
    ("poland", "warsaw", "zloty"),
    ("korea", "seoul", "won"),
    ("peru", "lima", "sol"),
]


@pytest.fixture(scope="session")
def sentences():
    """Each holds one word of COUNTRIES among cues to its row and to its column."""
    generator = random.Random(1)
    made = []
    for _ in range(6000):
        row, column = generator.randrange(4), generator.randrange(3)
        cues = [f"{kind}{generator.randrange(15)}" for kind in (f"row{row}_", f"column{column}_") * 2]
        made.append(generator.sample([COUNTRIES[row][column], *cues, "the"], 6))
    return made


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, sentences):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    (tmp_path / "corpus.txt").write_text("".join(" ".join(words) + "\n" for words in sentences))
    yield tmp_path
    accel.uninstall()


@pytest.fixture
def in_fork():
    """Calls a function in a forked process, and returns its result."""

    def call(function):
        context = multiprocessing.get_context("fork")
        results = context.Queue()
        child = context.Process(target=lambda: results.put(function()))
        child.start()
        try:
            return results.get(timeout=60)
        finally:
            child.kill()

    return call
