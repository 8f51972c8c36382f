"""What ran where."""

from collections import Counter
from dataclasses import dataclass

from ..errors import FirthError


class FallbackWarning(UserWarning):
    """gensim's own code is training, for the reason given."""


class FallbackError(FirthError, RuntimeError):
    """The same, under the strict switch."""


@dataclass
class Call:
    """One call of a model's `train`. `reason` says why any of its epochs ran on gensim."""

    model: str
    firth_epochs: int = 0
    gensim_epochs: int = 0
    device: str | None = None
    reason: str | None = None


CALLS: list[Call] = []


def calls() -> list[Call]:
    """This process's calls since the accelerator was first installed, oldest first."""
    return list(CALLS)


def report() -> str:
    """A line for each model, place and reason, with its number of calls."""
    tally = Counter(
        (call.model, f"gensim, since {call.reason}" if call.reason else f"firth on {call.device or 'no words'}")
        for call in CALLS
    )
    lines = [f"{count:5} × {model}: {place}" for (model, place), count in tally.most_common()]
    on_firth = sum(not call.reason for call in CALLS)
    return "\n".join([f"{on_firth} of {len(CALLS)} training calls ran on firth", *lines])
