"""Putting the engine in the place of gensim's epochs. Nothing is stored on a model, so its files stay gensim's own."""

import sys
import warnings
from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from .. import _engine
from .._files import as_json
from ..errors import SettingError
from . import _fasttext
from ._record import FallbackError, FallbackWarning

if TYPE_CHECKING:
    from ._session import Session

# Words over all the epochs of a call. Fewer leave too little training to be worth opening a device.
SMALLEST_CORPUS = 200_000

ORIGINALS: dict[str, Callable[..., Any]] = {}
CURRENT: "ContextVar[Session | None]" = ContextVar("session", default=None)


def install(
    *,
    strict: bool = False,
    device: str = "auto",
    threads: int | None = None,
    reproducible: bool = False,
    smallest_corpus: int = SMALLEST_CORPUS,
    fasttext: bool = True,
) -> None:
    """From now on gensim trains on firth, whether it was imported before or not. A second call replaces the options.

    With `strict`, what the engine cannot do raises `FallbackError`. `threads` defaults to a model's `workers`.
    A call that passes fewer words than `smallest_corpus`, over all its epochs, is quietly left to gensim.
    With `fasttext`, a later `import fasttext` gives `firth.fasttext`.
    """
    run: dict[str, Any] = {"device": device, "reproducible": reproducible}
    run |= {} if threads is None else {"threads": threads}
    _engine.resolve(None, as_json(run))
    uninstall()
    if fasttext:
        _fasttext.supply()
        if "gensim" not in sys.modules and find_spec("gensim") is None:
            return
    try:
        from gensim.models import Doc2Vec, Word2Vec
    except ImportError as error:
        raise SettingError(f"firth.accel needs gensim, which cannot be imported ({error}); install it") from error
    from ._corpora import CorpusFile, count_words
    from ._models import is_tested
    from ._session import Options, Session

    options, warned = Options(strict, smallest_corpus, run), set[str]()

    def train(model: Any, *arguments: Any, **named: Any) -> Any:
        token = CURRENT.set(Session(model, options, warned))
        try:
            return originals["train"](model, *arguments, **named)
        finally:
            CURRENT.reset(token)

    def epoch_of(name: str) -> Callable[..., Any]:
        def epoch(model: Any, source: Any, *arguments: Any, **named: Any) -> Any:
            session, is_file = CURRENT.get(), name.endswith("corpusfile")
            totals = named.get("total_examples"), named.get("total_words")
            # Only `train` is known to call it this way. Without total_words, a file is gensim's to refuse.
            if session and session.model is model and "cur_epoch" in named and (totals[1] or not is_file):
                corpus = CorpusFile(source, isinstance(model, Doc2Vec)) if is_file else source
                if counts := session.epoch(corpus, named["cur_epoch"], totals):
                    return counts
            return originals[name](model, source, *arguments, **named)

        return epoch

    def scan(model: Any, sentences: Any, *arguments: Any, **named: Any) -> Any:
        totals = count_words(model, sentences) if is_tested() else None
        return totals or originals["_scan_vocab"](model, sentences, *arguments, **named)

    replacements = {"train": train, "_scan_vocab": scan} | {
        name: epoch_of(name) for name in ("_train_epoch", "_train_epoch_corpusfile")
    }
    originals = {name: getattr(Word2Vec, name) for name in replacements if hasattr(Word2Vec, name)}
    if len(originals) < len(replacements):
        reason = "this gensim trains in a way that firth does not know"
        if strict:
            raise FallbackError(reason)
        warnings.warn(f"{reason}, so nothing is accelerated", FallbackWarning, stacklevel=2)
        return
    ORIGINALS.update(originals)
    for name, replacement in replacements.items():
        setattr(Word2Vec, name, wraps(originals[name])(replacement))


def uninstall() -> None:
    """Gives gensim its own training back, and fastText its name."""
    _fasttext.withdraw()
    while ORIGINALS:
        from gensim.models import Word2Vec

        setattr(Word2Vec, *ORIGINALS.popitem())
